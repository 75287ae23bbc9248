"""The harness's times beside a plain timeit loop's, and beside a standalone C program's."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.timing import cores
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.series import Series
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.system import processes
from tools.check import common, plain

TOLERANCE, TOLERANCE_NS = 0.05, 10.0
C_TARGET = 5, Series("launch.Empty", "c")
"""How many C series must agree, and one that must be among them."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("-b", "--bench", action="append", metavar="REGEX")


def main(args: Namespace) -> int:
    independent: dict[Series, list[float]] = defaultdict(list)
    loops_ns = []
    with common.head() as (workspace, recorder, target), tempfile.TemporaryDirectory() as folder:
        program = _compile(workspace, recorder, Path(folder))
        selected, core = workspace.catalogue.select_times(args.bench).operations, cores.choose()
        # A plain loop meets no condition. `check conditions agree` has a script for those.
        operations = {name: kind for name, kind in selected.items() if not kind.wraps}
        sampler = recorder.sampler([target], operations, Options(affinity=[core]))
        (side,) = sampler.sides
        for count in range(1, args.processes + 1):  # in turns, so that drift hits all three
            sampler.sample_until(count, operations)
            wanted = [s for s in side.batch_ns if side.measured(s) and s[1] != "c"]
            found, loop_ns, cubin = _timeit(target, core, wanted)
            loops_ns.append(loop_ns)
            for series, ns in (found | _run(program, cubin, target, core)).items():
                independent[series].append(ns)
    rows = {
        series: (statistics.median(side.layer(series).samples_ns), statistics.median(samples))
        for series, samples in sorted(independent.items())
        if side.measured(series)
    }
    targets = common.Targets()
    _judge(
        targets, "a standalone C program", {s: r for s, r in rows.items() if s[1] == "c"}, C_TARGET
    )
    python, loop_ns = {s: r for s, r in rows.items() if s[1] != "c"}, statistics.median(loops_ns)
    _judge(targets, "a plain timeit loop", python)
    net = {series: (ours, theirs - loop_ns) for series, (ours, theirs) in python.items()}
    _judge(targets, f"that loop less its own {loop_ns:.1f} ns", net)
    return targets.status


def _judge(
    targets: common.Targets,
    other: str,
    rows: dict[Series, tuple[float, float]],
    target: tuple[int, Series] | None = None,
) -> None:
    """Report how many series agree with the other method. Without a target, all of them must."""
    agreeing = []
    for series, (ours, theirs) in rows.items():
        agrees = abs(ours - theirs) <= max(TOLERANCE * theirs, TOLERANCE_NS)
        agreeing += [series] * agrees
        if not agrees or series[1] == "c":
            print(f"  {series.name():50} {ours:12.1f} {theirs:12.1f} {ours / theirs - 1:+7.1%}")
    if rows:
        typical = statistics.median(abs(ours / theirs - 1) for ours, theirs in rows.values())
        targets.report(
            len(agreeing) >= target[0] and target[1] in agreeing
            if target
            else len(agreeing) == len(rows),
            f"{len(agreeing)} of {len(rows)} series are within {TOLERANCE:.0%} or {TOLERANCE_NS:g} "
            "ns "
            f"of {other}; the median difference is {typical:.1%}",
        )


def _timeit(
    target: WorkerCommand, core: int, wanted: list[Series]
) -> tuple[dict[Series, float], float, bytes]:
    """The times, that of the bare loop, and the empty kernel for the C program."""
    order = random.sample(wanted, len(wanted))
    answer = processes.output(
        [sys.executable, "-m", plain.__name__, str(core)],
        "The plain loop failed",
        env=target.env | {plain.SPEC_VARIABLE: target.spec.encode()},
        stdin=json.dumps(order),
    )
    times, loop_ns, cubin = json.loads(answer.splitlines()[-1])
    return dict(zip(order, times, strict=True)), loop_ns, bytes.fromhex(cubin)


def _compile(workspace: Workspace, recorder: Recorder, folder: Path) -> Path:
    """Compile the standalone C program.

    It links against the null driver's symbols, and loads whichever libcuda.so.1 is in use.
    """
    headers, _ = Libraries(workspace.wheels, recorder.platform.python).runtime()
    source, program = Path(__file__).with_name("standalone.c"), folder / "standalone"
    library = native.null_driver(workspace.folders.cache, headers)
    command = [*native.compiler(), *native.FLAGS, "-isystem", headers[0], source, library]
    processes.output([*map(str, command), "-o", program], "standalone.c does not compile")
    return program


def _run(program: Path, cubin: bytes, target: WorkerCommand, core: int) -> dict[Series, float]:
    with cores.sharing(core):
        lines = (
            subprocess.check_output([program], input=cubin, env=target.env).decode().splitlines()
        )
    return {Series(name, "c"): float(ns) for name, ns in map(str.split, lines)}
