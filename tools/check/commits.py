"""On a toy checkout: how often `asv find` names the slow commit, and what a cached commit costs."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cuda_overhead import cli
from tools.check import common, toy

SWITCH_LIMIT_S = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--busy", action="store_true", help="start a busy neighbour")


def main(args: Namespace) -> int:
    targets = common.Targets()
    with tempfile.TemporaryDirectory() as folder:
        commits = toy.create(Path(folder, "repo"))
        os.environ["CUDA_OVERHEAD_REPO"] = f"{folder}/repo"
        with contextlib.chdir(common.scratch_workspace(Path(folder, "workspace"))):
            working = [c for c in commits if c != commits[toy.BROKEN]]
            _switches_s(working)
            slowest_s = max(_switches_s(working))
            with common.neighbour() if args.busy else contextlib.nullcontext():
                named = [_find(f"{commits[0]}..main") for _ in range(args.runs)]
    targets.report(
        slowest_s <= SWITCH_LIMIT_S, f"a cached commit is ready in {slowest_s:.2f} s at most"
    )
    right = named.count(commits[toy.SLOWER][:8])
    targets.report(
        right >= 0.9 * args.runs, f"`asv find` named the commit in {right} of {args.runs} runs"
    )
    return targets.status


def _switches_s(commits: list[str]) -> list[float]:
    """Return each commit's seconds from opening the workspace until a worker could start."""
    found = []
    for commit in commits:
        start_s = time.monotonic()
        workspace = cli.open_workspace()
        with workspace.measuring():
            workspace.recorder().command(commit)
        found.append(time.monotonic() - start_s)
    return found


def _find(span: str) -> str | None:
    said = subprocess.check_output([common.program("asv"), "find", span, toy.SERIES], text=True)
    print(" ", *said.splitlines()[-2:], flush=True)
    found = re.search(r"Greatest regression found: (\w+)", said)
    return found[1] if found else None
