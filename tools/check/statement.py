"""Whether `timeit` gives a call the time that the suite's operation does."""

import json
import statistics
from argparse import ArgumentParser, Namespace

from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.series import Series
from cuda_overhead.system import processes
from tools.check import common

TOLERANCE = 0.05
_IN_CORE = "from cuda.core import Device; d = Device(); d.set_current()"
_IN_BINDINGS = f"""{_IN_CORE}
from cuda.bindings import driver
flags = driver.CUevent_flags.CU_EVENT_DISABLE_TIMING.value
stream = driver.cuStreamCreate(1)[1]; event = driver.cuEventCreate(flags)[1]
driver.cuEventRecord(event, stream); driver.cuStreamSynchronize(stream)"""
STATEMENTS = {
    Series("event.Query", "bindings"): (_IN_BINDINGS, "driver.cuEventQuery(event)"),
    Series("event.Record", "bindings"): (_IN_BINDINGS, "driver.cuEventRecord(event, stream)"),
    Series("event.CreateDestroy", "core"): (_IN_CORE, "d.create_event().close()"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=3, help="of each, in turn")


def main(args: Namespace) -> int:
    targets = common.Targets()
    for series, (setup, statement) in STATEMENTS.items():
        runs = [(_by_timeit(setup, statement), _by_suite(series)) for _ in range(args.runs)]
        typed_ns, suite_ns = map(statistics.median, zip(*runs, strict=True))
        gap = typed_ns / suite_ns - 1
        text = f"{series.name()}: {typed_ns:.0f} ns by timeit and {suite_ns:.0f} ns, {gap:+.1%}"
        targets.report(abs(gap) <= TOLERANCE, text)
    return targets.status


def _by_timeit(setup: str, statement: str) -> float:
    command = [common.program("cuda-overhead"), "timeit", "--on=HEAD", "--format=json"]
    said = processes.output([*command, "-s", setup, statement], "timeit failed")
    return float(json.loads(said)["sides"][0]["ns"])


def _by_suite(series: Series) -> float:
    with common.head() as (workspace, recorder, _):
        selection = workspace.catalogue.select_times([f"^{series.name()}$"])
        record, _ = recorder.run(workspace.revisions.commit("HEAD"), selection, Options())
    return statistics.median(record.operations[series.operation].layers[series.layer].samples_ns)
