"""How often a comparison says "slower": for identical code, and for a planted slowdown."""

import contextlib
import json
import re
import statistics
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path

from tools.check import common, planting

SUBSET = r"^(event\.|stream\.|memory\.Memset).*time_"
"""For planted slowdowns."""
ALSO_PLANTED = "stream.RecordNewEvent.time_bindings"
"""It calls a planted function among others, so it is slower too, but by less."""


@dataclass(frozen=True)
class Outcome:
    status: int
    slower: list[str]
    uncertain: int
    planted: str = ""
    """What `compare` read for the planted series, which tells noise from a smaller effect."""
    problems: str = ""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", choices=("compare", "continuous", "instructions"))
    parser.add_argument("--plant", type=float, default=0, metavar="PERCENT", help="default: none")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--tolerate", type=int, default=0, metavar="N", help="wrong verdicts")
    parser.add_argument("--busy", action="store_true", help="start a busy neighbour")
    parser.add_argument(
        "-b", "--bench", metavar="REGEX", help="default: the whole suite, or a subset if planted"
    )


def main(args: Namespace) -> int:
    pattern = args.bench or (SUBSET if args.plant else ".")
    kind = "track_" if args.command == "instructions" else "time_"
    sought = [name.replace("time_", kind) for name in planting.SERIES.values() if args.plant]
    outcomes, times_s = [], []
    with tempfile.TemporaryDirectory() as folder:
        root = common.scratch_workspace(Path(folder, "workspace"))
        if args.plant:
            _plant(root, args.plant / 100, counted=args.command == "instructions")
        sides = ["HEAD^" if args.plant else "HEAD", "HEAD", "-b", pattern]
        with common.neighbour() if args.busy else contextlib.nullcontext():
            for _ in range(args.runs):
                start_s = time.monotonic()
                outcomes.append(_run(root, args.command, sides))
                times_s.append(time.monotonic() - start_s)
                print(f"  {times_s[-1]:4.0f} s  {outcomes[-1]}", flush=True)
    targets = common.Targets()
    changed = {*sought, ALSO_PLANTED.replace("time_", kind)} if sought else set()
    alarms = sum(bool(set(o.slower) - changed) for o in outcomes)
    unmeasured = sum(o.status == 2 for o in outcomes)
    for name in sought:
        found = sum(name in o.slower and o.status == 1 for o in outcomes)
        targets.report(args.runs - found <= args.tolerate, f"{found} runs found {name}")
    targets.report(
        (alarms if sought else sum(o.status != 0 for o in outcomes)) <= args.tolerate,
        f"of {args.runs} runs, {alarms} called an unchanged series slower, and {unmeasured} ended "
        f"unmeasured; median {statistics.median(times_s):.0f} s, longest {max(times_s):.0f} s",
    )
    return targets.status


def _plant(root: Path, size: float, *, counted: bool) -> None:
    with common.head() as (workspace, recorder, _):
        planter = planting.Planter(workspace, recorder, root.parent)
        wheel, confirmed = planter.longer_by(size) if counted else planter.slower_by(size)
        if not counted:
            planting.release(root, planter.idle())
    planting.release(root, wheel)
    for function, found in confirmed.items():
        print(f"Planted in {function}: {found:+.2%}, measured without the harness", flush=True)


def _run(root: Path, command: str, sides: list[str]) -> Outcome:
    if command == "continuous":
        words = [common.program("asv"), "continuous", *sides]
    else:
        words = [common.program("cuda-overhead"), "compare", *sides, "--format=json"]
        words += ["--instructions"] * (command == "instructions")
        # --self-check also ignores cached counts. Only a verdict on counts needs that in every run.
        words += ["--self-check"] * (command == "instructions" or sides[0] == sides[1])
    done = subprocess.run(words, cwd=root, stdout=subprocess.PIPE, text=True, check=False)
    if command == "continuous":
        slower = re.findall(r"^\| \+ .*\| (\S+) *\|$", done.stdout, re.MULTILINE)
        return Outcome(done.returncode, slower, done.stdout.partition("Too noisy")[2].count("%)"))
    data = json.loads(done.stdout)
    rows = [row for row in data["series"] if not row["control"]]
    slower = [row["name"] for row in rows if row["verdict"] == "slower"]
    planted = "; ".join(
        "{change:+.1%} ({low:+.1%} to {high:+.1%}) in {pairs} pairs".format_map(row)
        for row in rows
        if row["name"] in planting.SERIES.values()
    )
    uncertain = sum(row["verdict"] == "uncertain" for row in rows)
    return Outcome(done.returncode, slower, uncertain, planted, " ".join(data["problems"]))
