"""Time briefly what would pass by its counts alone.

The same instructions take longer if a setting has lengthened a sleep, or a table has outgrown the
CPU's cache. No count shows that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options, Sampler
from cuda_overhead.measure.work.counter import WorkBySeries
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import WorkDifference

PAIRS = 2
TRIES = 3
"""A series is cleared by the first try whose pairs all agree. Noise seldom spoils every try."""


def suspects(
    commands: Sequence[WorkerCommand],
    work: Sequence[WorkBySeries],
    differences: Mapping[Series, WorkDifference],
    suite: Suite,
    options: Options,
) -> set[Series]:
    """Return the series that need a full timing, among those in `differences`.

    Such a series took longer or shorter than its work suggests in every try, or did not run. The
    tries use the null driver, on which each side's `work` was found.
    """
    uncleared = list(differences)
    for _ in range(TRIES):
        if not uncleared:
            break
        on_null = [command.on_null_driver() for command in commands]
        sampler = Sampler(on_null, suite, replace(options, quick=False), exclusive=False)
        for side, found in zip(sampler.sides, work, strict=True):
            side.adopt_audits(found)
        base, head = sampler.sides
        head.differences = differences
        sampler.sample_series_until(PAIRS, uncleared)
        uncleared = [series for series in uncleared if _may_differ(base, head, series)]
    return set(uncleared)


def _may_differ(base: Samples, head: Samples, series: Series) -> bool:
    has_run = base.measured(series) and head.measured(series)
    return not has_run or verdict.is_worth_timing(paired_times.pairs_of(base, head, series))
