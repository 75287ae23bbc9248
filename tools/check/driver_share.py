"""Whether the sampled share of the driver in each hot operation agrees with its C twin."""

import statistics
from argparse import ArgumentParser, Namespace

from cuda_overhead.analysis.causes.sampled_costs import SampledCall
from cuda_overhead.measure.causes import series_stacks
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.causes.stacks import DRIVER, RUNTIME, WAITING
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import layers_of
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from tools.check import common

TOLERANCE, TOLERANCE_NS, LEAST_AGREEING = 0.2, 30, 0.9
_WITHOUT_THE_DRIVER = ("enum.", "nvrtc.", "reference.", "module.Link")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-b", "--bench", action="append", help="only these operations")


def main(args: Namespace) -> int:
    with common.head() as (workspace, recorder, command):
        operations = {
            name: kind
            for name, kind in workspace.catalogue.select_times(args.bench).operations.items()
            if kind.is_hot_loop
            and not (kind.wraps or kind.generated or name.startswith(_WITHOUT_THE_DRIVER))
            and {"c", "bindings"} <= set(layers_of(kind))
        }
        timer = recorder.sampler([command], operations, Options())
        both = [Series(name, layer) for name in operations for layer in ("c", "bindings")]
        timer.sample_series_until(ENOUGH_PROCESSES, both)
        (side,) = timer.sides
        wanted = [
            s for s in both[1::2] if side.measured(s) and side.measured(s._replace(layer="c"))
        ]
        sampled = series_stacks.sample(
            command,
            operations,
            wanted,
            duration_s=series_stacks.FOR_A_SPLIT_S,
            timeout_s=workspace.timeout_s,
            users_folder=common.ROOT,
        )
    agreeing = 0
    for series, stacks in sampled.items():
        whole_ns, twin_ns = (
            statistics.median(side.layer(each).samples_ns)
            for each in (series, series._replace(layer="c"))
        )
        parts = SampledCall(stacks, whole_ns, statistics.median(side.empty_ns)).by_package()
        # A twin of the runtime API calls the runtime too.
        share_ns = sum(parts.get(package, 0.0) for package in (DRIVER, WAITING, RUNTIME))
        agrees = abs(share_ns - twin_ns) <= max(TOLERANCE * twin_ns, TOLERANCE_NS)
        agreeing += agrees
        figures = f"{share_ns:9,.0f} of {whole_ns:9,.0f} ns, and {twin_ns:9,.0f} in C"
        print(f"{' ' if agrees else '!'} {series.operation:36}{figures}")
    targets = common.Targets()
    targets.report(agreeing >= LEAST_AGREEING * len(sampled), f"{agreeing} of {len(sampled)} agree")
    return targets.status
