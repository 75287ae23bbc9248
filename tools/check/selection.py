"""Whether a C time reads the same alone and in a run of the whole suite. It needs a GPU."""

import statistics
from argparse import ArgumentParser, Namespace
from collections import defaultdict

from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure
from tools.check import common

OPERATIONS = ("event.Query", "stream.Query", "launch.Empty")
TOLERANCE = 0.05


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=2, help="of each selection, in turn")


def main(args: Namespace) -> int:
    alone_ns, whole_ns = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with common.head() as (workspace, recorder, _):
        if not workspace.gpu:
            raise CannotMeasure("The null driver has no state for a selection to change.")
        commit = workspace.revisions.commit("HEAD")

        def run(patterns: list[str] | None, found_ns: dict[str, list[float]]) -> None:
            record, _ = recorder.run(commit, workspace.catalogue.select_times(patterns), Options())
            print(f"  {record.duration_s:g} s, {record.loudness}", flush=True)
            if record.failures:
                raise CannotMeasure(f"Series failed: {record.failures}")
            for name in record.operations.keys() & OPERATIONS:
                found_ns[name] += record.operations[name].layers["c"].samples_ns

        for _round in range(args.runs):
            run(None, whole_ns)
            for name in OPERATIONS:
                run([f"^{Series(name, 'c').name()}$"], alone_ns)
    targets = common.Targets()
    for name in OPERATIONS:
        alone, whole = statistics.median(alone_ns[name]), statistics.median(whole_ns[name])
        gap = alone / whole - 1
        text = f"{name}: {alone:.0f} ns alone and {whole:.0f} ns in a whole run, {gap:+.1%}"
        targets.report(abs(gap) <= TOLERANCE, text)
    return targets.status
