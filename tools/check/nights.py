"""Thirty nights of the nightly gate on a toy checkout: does it fail for the slowdowns alone?"""

import contextlib
import json
import os
import random
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.system import Json
from tools.check import common, toy

NIGHTS, SLOWDOWNS, HARMLESS, COMMITS_A_NIGHT = 30, 5, 10, 2
SLOWDOWN = 0.05
BENCH = r"^event\.Query\.(time|track)_(c|bindings|core)$"
_FIRST_WORK = 2000
"""Steps of the toy's loop. With so many, 5% more of them make the call 5% slower."""
_BEFORE_THE_CALL = "static PyObject *event_query"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the order of the edits")
    parser.add_argument("--busy", action="store_true", help="start a busy neighbour")


def main(args: Namespace) -> int:
    rng, wrong = random.Random(args.seed), 0
    kinds = ["slowdown"] * SLOWDOWNS + ["harmless"] * HARMLESS
    kinds += ["docs"] * (NIGHTS - len(kinds))
    rng.shuffle(kinds)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUDA_OVERHEAD_REPO"] = f"{folder}/repo"
        repo = _Repo(Path(folder, "repo"), rng)
        root = common.scratch_workspace(Path(folder, "workspace"))
        with contextlib.chdir(root), common.neighbour() if args.busy else contextlib.nullcontext():
            _asv_run("HEAD^!")
            for night, kind in enumerate(kinds, 1):
                start_s, planted = time.monotonic(), set(repo.day(kind))
                status, found = _night()
                blamed = [s for s in found["changes"] if s["slowdown"]]
                named = {s["commit"] if s["commits"] == 1 else "a range" for s in blamed}
                is_right = (status, named) == (1 if planted else 0, planted)
                wrong += not is_right
                sizes = [
                    f"{s['layer']} {s['after'] / s['before'] - 1:+.1%} in {s['unit']}"
                    for s in blamed
                ]
                outcome = f"status {status}, {'right' if is_right else 'WRONG'}"
                print(
                    f"  {night:2} {kind:8} {time.monotonic() - start_s:4.0f} s  {outcome}",
                    *sizes,
                    *found["problems"],
                    sep="; ",
                    flush=True,
                )
    targets = common.Targets()
    targets.report(
        not wrong,
        f"{NIGHTS - wrong} of {NIGHTS} nights were right: a slowdown fails its night and is put "
        "down to its commit, and no other night fails",
    )
    return targets.status


class _Repo:
    def __init__(self, path: Path, rng: random.Random) -> None:
        self._path, self._rng, self._work, self._count = path, rng, _FIRST_WORK, 0
        toy.start(path)
        toy.edit(path, toy.C, "WORK = 200", f"WORK = {self._work}")
        toy.commit(path, "The first")

    def day(self, kind: str) -> Iterator[str]:
        """Make a day's commits, of which one is of that kind. Yield the one that is slower."""
        special = self._rng.randrange(COMMITS_A_NIGHT)
        for index in range(COMMITS_A_NIGHT):
            self._count += 1
            (self._path / "README.md").write_text(f"Commit {self._count}\n")
            is_slower = index == special and kind == "slowdown"
            if is_slower:
                old, self._work = self._work, round(self._work * (1 + SLOWDOWN))
                toy.edit(self._path, toy.C, f"WORK = {old}", f"WORK = {self._work}")
            elif index == special and kind == "harmless":
                self._add_unused_function()
            commit = toy.commit(self._path, f"Commit {self._count}")
            if is_slower:
                yield commit

    def _add_unused_function(self) -> None:
        """Put it before the timed function, so that this moves."""
        body = " ".join(f'puts("{n}");' for n in range(self._rng.randrange(1, 9)))
        function = f"void unused_{self._count}(void) {{ {body} }}\n\n"
        toy.edit(self._path, toy.C, _BEFORE_THE_CALL, function + _BEFORE_THE_CALL)


def _night() -> tuple[int, Json]:
    """Run the commands of docs/examples/nightly.yml. Return the gate's status and its answer."""
    since = _changes()[1]["newest"]
    _asv_run("NEW")
    return _changes("--since", since, "--confirm", "-b", BENCH)


def _asv_run(commits: str) -> None:
    command = [common.program("asv"), "run", commits, "-b", BENCH]
    subprocess.run(command, check=True, capture_output=True)


def _changes(*arguments: str) -> tuple[int, Json]:
    command = [common.program("cuda-overhead"), "changes", "--format=json", *arguments]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)
