"""Plant each kind of slowdown in a toy checkout, and put it to every gate. Does any pass it?"""

import os
import re
import shutil
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from cuda_overhead.system import FINE, WORSE, CannotMeasure
from tools.check import common, toy, workflows
from tools.check.slowdowns import HARMLESS, SLOWDOWNS, Edit

GATES = ("compare", "required job", "continuous", "nightly", "timeit")
_WORDS = {FINE: "PASS", WORSE: "fails"}
_SETUP = "from cuda.core import Device; event = Device(0).create_stream({}).record({})"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-k", "--kind", default="", metavar="REGEX", help="default: all")
    parser.add_argument("-g", "--gate", action="append", choices=GATES, help="default: all")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for each kind's output")


def main(args: Namespace) -> int:
    os.environ["CUDA_OVERHEAD_DRIVER"] = "null"
    gates = [gate for gate in GATES if gate in (args.gate or GATES)]
    print(f"{'':36}", *(f"{gate:12}" for gate in gates), flush=True)
    targets = common.Targets()
    for edits, right, what in (
        (SLOWDOWNS, WORSE, "slowdowns fail"),
        (HARMLESS, FINE, "harmless edits pass"),
    ):
        chosen = [kind for kind in edits if re.search(args.kind, kind)]
        cells = [status for kind in chosen for status in _row(kind, edits[kind], gates, args.keep)]
        if cells:
            targets.report(
                set(cells) == {right},
                f"{len(chosen)} {what} in {cells.count(right)} of {len(cells)} cells",
            )
    return targets.status


def _row(kind: str, edit: Edit, gates: list[str], keep: Path | None) -> list[int]:
    start_s = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        statuses = _statuses(Path(folder), edit, gates)
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(folder, "log"), keep / f"{kind}.txt")
    words = (f"{_WORDS.get(statuses[gate], 'unmeasured'):12}" for gate in gates)
    print(f"{kind:36}", *words, f"{time.monotonic() - start_s:3.0f} s", flush=True)
    return list(statuses.values())


def _statuses(folder: Path, edit: Edit, gates: list[str]) -> dict[str, int]:
    """The night comes first, so that no verdict of another gate is in its history."""
    repo, runner = folder / "repo", folder / "runner"
    os.environ["CUDA_OVERHEAD_REPO"] = str(repo)
    toy.start(repo)
    edit.commit_base(repo)
    workspace = common.scratch_workspace(folder / "workspace")
    toy.narrow_suite(workspace)

    def run(program: str, *arguments: str) -> int:
        command = [common.program(program), *arguments]
        with (folder / "log").open("a") as log:
            done = subprocess.run(command, cwd=workspace, stdout=log, stderr=log, check=False)
        return done.returncode

    def nightly() -> int:
        job = workflows.load("nightly")["jobs"]["nightly"]
        variables = job["env"] | {"CUDA_OVERHEAD_REPO": str(repo)}
        return workflows.run_steps(workspace, job, ("Note", "Measure", "Confirm"), variables)[-1]

    def required_job() -> int:
        job = workflows.load("pull-request")["jobs"]["overhead"]
        runner.mkdir()
        workflows.run_steps(runner, job, ["Make a workspace"], {})
        toy.narrow_suite(common.share_cache(runner / "overhead"))
        matrix = job["strategy"]["matrix"]["include"][0]
        return workflows.run_steps(runner, job, ["Compare"], {}, matrix)[-1]

    (folder / "log").touch()
    if "nightly" in gates and run("asv", "run", "HEAD^!"):
        raise CannotMeasure(f"The base was not measured:\n{(folder / 'log').read_text()}")
    edit.commit_head(repo)
    sides = "--on", "HEAD^", "--on", "HEAD"
    ways: dict[str, Callable[[], int]] = {
        "nightly": nightly,
        "required job": required_job,
        "compare": lambda: run("cuda-overhead", "compare", "HEAD^", "HEAD"),
        "continuous": lambda: run("asv", "continuous", "HEAD^", "HEAD"),
        "timeit": lambda: run("cuda-overhead", "timeit", "-s", _SETUP, "event.is_done", *sides),
    }
    return {gate: way() for gate, way in ways.items() if gate in gates}
