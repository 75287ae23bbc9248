"""Two runs of `asv run HEAD^!`: their time, memory and agreement, and pyperf's time beside them."""

import statistics
import sys
import time
from argparse import ArgumentParser, Namespace

from cuda_overhead.model.record import Record
from cuda_overhead.system import processes
from tools.check import common, plain

LIMIT_S = {"gpu": 60, "null": 45}
LIMIT_MIB = 1024
PYPERF_SERIES = (
    "ctx_device.GetCurrent.time_bindings",
    "event.Query.time_core",
    "launch.Empty.time_bindings",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-pyperf", action="store_true")


def main(args: Namespace) -> int:
    with common.head() as (workspace, recorder, target):
        before = set(workspace.store.paths())
    times_s, peaks_mib = zip(_run(), _run(), strict=True)
    first, second = map(
        _medians, workspace.store.read_all(set(workspace.store.paths()) - before).values()
    )
    targets, limit_s = common.Targets(), LIMIT_S[recorder.machine.driver]
    targets.report(
        max(times_s) <= limit_s,
        f"{len(first)} series in {times_s[0]:.1f} s and {times_s[1]:.1f} s (limit {limit_s} s)",
    )
    targets.report(max(peaks_mib) <= LIMIT_MIB, f"all processes together: {max(peaks_mib):.0f} MiB")
    gaps = [abs(second[series] / ns - 1) for series, ns in first.items()]
    typical, ninth = statistics.median(gaps), statistics.quantiles(gaps, n=10)[-1]
    agreement = f"the runs differ by {typical:.1%} on the median series, {ninth:.1%} at nine in ten"
    if recorder.platform.gpu:
        targets.report(typical <= 0.02 and ninth <= 0.05, agreement)
    else:
        print(f"       {agreement} (the target is for a GPU host)")
    if not args.no_pyperf:
        env = target.env | {
            plain.SPEC_VARIABLE: target.spec.encode(),
            "CHECK_SERIES": " ".join(PYPERF_SERIES),
        }
        start_s = time.monotonic()
        command = [sys.executable, "-m", plain.__name__, "--quiet", "--copy-env"]
        print(processes.output(command, "pyperf failed", env=env), end="")
        theirs_s, ours_s = (
            (time.monotonic() - start_s) / len(PYPERF_SERIES),
            max(times_s) / len(first),
        )
        targets.report(
            theirs_s >= 40 * ours_s,
            f"per series: {ours_s:.2f} s, against pyperf's {theirs_s:.1f} s: "
            f"{theirs_s / ours_s:.0f}×",
        )
    return targets.status


def _run() -> tuple[float, float]:
    return common.watch_asv("run", "HEAD^!", memory=lambda p: p.memory_info().rss, every_s=0.1)


def _medians(record: Record) -> dict[tuple[str, str], float]:
    return {
        (name, key): statistics.median(layer.samples_ns)
        for name, result in record.operations.items()
        for key, layer in result.measured.items()
    }
