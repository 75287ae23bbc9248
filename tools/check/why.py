"""Whether `why` names known and planted causes, and how long it takes."""

import json
import os
import re
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cuda_overhead.system import Json, git
from tools.check import common, toy

PARTS = ("known", "planted", "speed")
LIMIT_S, NAMED_SHARE = 20, 0.9
KNOWN = ("v13.1.1", "v13.2.0", "-b", "event.Query")
IMPORT = "startup.ImportDriver"
EXPECTED = {
    "helper": ("python", r"_validate \(cuda/bindings/driver.py:\d+\)"),
    "loop": ("native", r"event_query in cuda.bindings._fast"),
    "allocation": ("native", r"(malloc|free), called by event_query .*"),
    "driver call": ("driver", r"cuEventQuery in the driver"),
    "import": ("import", r"fractions, imported by cuda.bindings.driver"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", choices=PARTS, action="append", help="default: all")


def main(args: Namespace) -> int:
    targets, parts = common.Targets(), args.only or PARTS
    with tempfile.TemporaryDirectory() as folder:
        workspace = common.scratch_workspace(Path(folder, "workspace"))
        if "known" in parts:
            _known(workspace, targets)
        if "planted" in parts:
            _planted(workspace, Path(folder, "repo"), targets)
        if "speed" in parts:
            _speed(workspace, targets)
    return targets.status


def _run(workspace: Path, *arguments: str, repo: Path | str = "releases") -> str:
    command = [common.program("cuda-overhead"), *arguments]
    env = os.environ | {"CUDA_OVERHEAD_REPO": str(repo)}
    return subprocess.check_output(command, cwd=workspace, env=env, text=True)


def _why(workspace: Path, *arguments: str, repo: Path | str = "releases") -> list[Json]:
    said = _run(workspace, "why", *arguments, "--format=json", repo=repo)
    return list(json.loads(said)["series"])


def _change(each: Json) -> float:
    return float(each["head"] - each["base"])


def _known(workspace: Path, targets: common.Targets) -> None:
    series = _why(workspace, *KNOWN)[0]
    top = series["causes"][0]["name"]
    targets.report("__new__" in top and "enum" in top, f"13.2.0: {top}")
    share = sum(_change(c) for c in series["causes"] if c["kind"] != "other") / _change(series)
    targets.report(
        abs(share - 1) <= 1 - NAMED_SHARE,
        f"13.2.0: named causes are {share:.1%} of {_change(series):+,.0f} instructions",
    )
    series = _why(workspace, "v13.3.1", "v13.4.1", "-b", IMPORT)[0]
    top = series["causes"][0]
    targets.report(
        top["name"].startswith("cuda.pathfinder, imported by cuda.bindings."),
        f"13.4.1: {top['name']}, {_change(top) / 1e6:+.0f} of {_change(series) / 1e6:+.0f} ms",
    )


def _planted(workspace: Path, repo: Path, targets: common.Targets) -> None:
    toy.start(repo)
    base = toy.commit(repo, "Base")
    for fault, edit in toy.FAULTS.items():
        git.run(repo, "checkout", "--quiet", "--detach", base)
        toy.edit(repo, *edit)
        head = toy.commit(repo, fault)
        pattern = IMPORT if fault == "import" else toy.SERIES
        found = _why(workspace, base, head, "-b", pattern, repo=repo)
        causes = found[0]["causes"] if found else []
        listed = "; ".join(f"{cause['name']} {_change(cause):+,.0f}" for cause in causes[:3])
        if fault not in EXPECTED:  # two faults in one, so neither need be the top
            print(f"       {fault}: {listed}")
            continue
        kind, name = EXPECTED[fault]
        is_top = any(c["kind"] == kind and re.fullmatch(name, c["name"]) for c in causes[:1])
        targets.report(is_top, f"{fault}: {listed or 'no cause'}")
    # Other wheels, so that the two sides do not simply share a folder.
    git.run(repo, "checkout", "--quiet", "--detach", base)
    toy.edit(repo, "cuda_bindings/cuda/bindings/fast.c", "enum {", "/* The same. */ enum {")
    for label, head in (("one commit", base), ("a comment", toy.commit(repo, "Comment"))):
        found = _why(workspace, base, head, "-b", "event.Query", "-b", IMPORT, repo=repo)
        targets.report(not found, f"identical sides, {label}: {len(found)} series with a cause")


def _speed(workspace: Path, targets: common.Targets) -> None:
    _why(workspace, *KNOWN)  # fetches the wheels, and compiles what is compiled once
    start_s = time.monotonic()
    _why(workspace, *KNOWN)
    elapsed_s, cores = time.monotonic() - start_s, len(os.sched_getaffinity(0))
    targets.report(elapsed_s <= LIMIT_S, f"one operation in {elapsed_s:.1f} s on {cores} cores")
