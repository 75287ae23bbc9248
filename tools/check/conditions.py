"""The conditions: beside a plain script, on a planted release of the GIL, and what they add."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import Any

from cuda_overhead.measure.timing import cores
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.series import Series
from cuda_overhead.system import git, processes
from tools.check import common, toy

TOLERANCE, ADDED_S = 0.15, 20
FAMILIES = r"(cold|after_kernel|threads)\."
_CALLS = r"(EventQuery|StreamSynchronize|LaunchEmpty)\.time_"
_QUERY = 'return Py_BuildValue("(i)", query(PyLong_AsVoidPtr(event)));'
_RELEASING = """CUevent handle = PyLong_AsVoidPtr(event);
    PyThreadState *state = PyEval_SaveThread();
    CUresult status = query(handle);
    PyEval_RestoreThread(state);
    return Py_BuildValue("(i)", status);"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("part", choices=("agree", "planted", "cost"))
    parser.add_argument(
        "--runs", type=int, default=8, help="processes, comparisons or pairs of runs"
    )


def main(args: Namespace) -> int:
    targets = common.Targets()
    {"agree": _agree, "planted": _planted, "cost": _cost}[args.part](targets, args.runs)
    return targets.status


def _agree(targets: common.Targets, runs: int) -> None:
    plain_ns = defaultdict(list)
    with common.head() as (workspace, recorder, target):
        operations = workspace.catalogue.select_times([f"^{FAMILIES}{_CALLS}"]).operations
        sampler = recorder.sampler([target], operations, Options())
        script = [str(target.python), "-P", str(Path(__file__).with_name("plain_conditions.py"))]
        for count in range(1, runs + 1):  # in turns, so that drift hits both
            sampler.sample_until(count, operations)
            path = json.dumps([target.spec.build, *target.spec.fallbacks])
            given = [path, json.dumps(cores.ranked()), *target.spec.libraries["nvrtc"]]
            said = processes.output([*script, *given], "The plain script failed", env=target.env)
            for name, ns in json.loads(said).items():
                plain_ns[name].append(ns)
    (side,) = sampler.sides
    print(side.estimates.loudness)
    for name, samples_ns in plain_ns.items():
        ours = statistics.median(side.layer(Series(name, "bindings")).samples_ns)
        theirs = statistics.median(samples_ns)
        text = f"{name:32} {ours:8.0f} ns, plain {theirs:8.0f} ns, {ours / theirs - 1:+.0%}"
        targets.report(abs(ours / theirs - 1) <= TOLERANCE, text)


def plant_release(repo: Path) -> None:
    """Commit a change to the stand-in that only lets go of the GIL around `cuEventQuery`."""
    toy.edit(repo, "cuda_bindings/cuda/bindings/fast.c", _QUERY, _RELEASING)
    toy.commit(repo, "Release the GIL")


def _planted(targets: common.Targets, runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, repo = common.scratch_workspace(Path(folder, "workspace")), Path(folder, "repo")
        toy.start(repo)
        git.run(repo, "tag", "v13.0.0", toy.commit(repo, "Start"))
        plant_release(repo)

        def run(*words: str) -> Any:
            command = [common.program("cuda-overhead"), *words, "--format=json"]
            command += ["-b", r"threads.EventQuery.time_bindings"]
            env = os.environ | {"CUDA_OVERHEAD_REPO": str(repo)}
            done = subprocess.run(command, cwd=root, env=env, stdout=subprocess.PIPE, check=False)
            return json.loads(done.stdout)

        audits = (run("audit", side)["operations"][0]["layers"] for side in ("HEAD^", "HEAD"))
        releases = [layers["bindings"]["gil_releases"] for layers in audits]
        targets.report(releases == [0, 1], "audit: {} releases, then {}".format(*releases))
        for _ in range(runs):
            rows = sorted(run("compare", "HEAD^", "HEAD")["series"], key=lambda row: row["name"])
            text = "; ".join("{operation} {change:+.0%} {verdict}".format_map(r) for r in rows)
            targets.report({row["verdict"] for row in rows[1:]} == {"slower"}, text)


def _cost(targets: common.Targets, runs: int) -> None:
    def run_s(*pattern: str) -> float:
        start_s = time.monotonic()
        processes.output([common.program("asv"), "run", "HEAD^!", "-n", *pattern], "asv failed")
        return time.monotonic() - start_s

    run_s("--quick")  # builds whatever is missing
    pairs = [(run_s("-b", f"^(?!{FAMILIES})"), run_s()) for _ in range(runs)]
    without_s, with_s = map(statistics.median, zip(*pairs, strict=True))
    text = f"a run takes {with_s:.0f} s with the conditions, and {without_s:.0f} s without"
    targets.report(with_s - without_s <= ADDED_S, text)
