"""Time briefly what seems untouched, since its data may have changed.

The same instructions take longer if a constant has lengthened a sleep, or a table has outgrown the
CPU's cache. Code that runs at import can change either, and no count would show it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options, Sampler
from cuda_overhead.measure.work.counter import WorkBySeries
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite

PAIRS = 2
TRIES = 3
"""A series is cleared by the first try whose pairs all agree. Noise seldom spoils every try."""


def suspects(
    commands: Sequence[WorkerCommand],
    work: Sequence[WorkBySeries],
    suite: Suite,
    wanted: Collection[Series],
    options: Options,
) -> set[Series]:
    """Return the series whose times may differ, or that did not run. This proves no change.

    It uses the null driver, where `work` was found. The driver's arguments are the same on both
    sides, so a GPU would add the same to each.
    """
    for _ in range(TRIES):
        if wanted:
            on_null = [command.on_null_driver() for command in commands]
            sampler = Sampler(on_null, suite, replace(options, quick=False), exclusive=False)
            for side, found in zip(sampler.sides, work, strict=True):
                side.adopt_audits(found)
            sampler.sample_series_until(PAIRS, wanted)
            wanted = [series for series in wanted if _may_differ(sampler.sides, series)]
    return set(wanted)


def _may_differ(sides: Sequence[Samples], series: Series) -> bool:
    base, head = sides
    has_run = base.measured(series) and head.measured(series)
    return not has_run or verdict.is_worth_timing(paired_times.pairs_of(base, head, series))
