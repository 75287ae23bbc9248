"""Take a quick look at one series in two commits, with no verdict. `asv find` searches by these."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.compare.survey import Survey
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.work import recounts
from cuda_overhead.model.record import RATIO_UNIT
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.work.work import WorkDifference
from cuda_overhead.subject.base import BrokenCommit


class Probe(NamedTuple):
    """A quick look at the one selected series in two commits, with no verdict."""

    log_ratio: float
    """Of the second commit's value over the first's."""
    base_ns: float | None = None
    """For a time."""


def probe(
    recorder: Recorder, commits: Sequence[str], selection: Selection, options: Options, pairs: int
) -> Probe:
    series, commands = selection.single, list(map(recorder.command, commits))
    for name, kind in selection.tracked_kinds.items():
        before, after = (Samples(each).track(name, kind, options.timeout_s) for each in commands)
        if before.value is None or after.value is None:
            raise BrokenCommit(after.failed or after.skipped or "it has no value")
        change = verdict.judge_values(before.value, after.value).change
        return Probe(math.log1p(max(change, -0.999)))
    if selection.counted:
        sides = [Samples(each.on_null_driver()) for each in commands]
        found = recounts.count(recorder.counter(selection, options), sides, [series])
        old, new = (own[series] for own in found)
        if not old.instructions or not new.instructions:
            raise BrokenCommit(new.failed or new.skipped or "it has no count")
        return Probe(math.log(new.instructions / old.instructions))
    sampler = recorder.sampler(commands, selection.operations, options)
    sampler.sample_until(pairs, [series.operation])
    base, head = sampler.sides
    if ended := base.ended.get(series) or head.ended.get(series):
        raise BrokenCommit(ended.failed or ended.skipped)
    taken = paired_times.pairs_of(base, head, series)
    return Probe(statistics.median(taken.ratios) * RATIO_UNIT, taken.base_ns + taken.empty_ns)


def work_difference(
    recorder: Recorder, commits: Sequence[str], selection: Selection, options: Options
) -> WorkDifference:
    """Return how the work of the one selected series differs between two commits."""
    commands = list(map(recorder.command, commits))
    survey, sides = Survey(commands, selection, options), list(map(Samples, commands))
    survey.count(recorder)
    survey.share_audits(sides)
    with recorder.auditing(sides, replace(selection, times_whole_operations=False), options):
        found = survey.differences(sides)
    return found.get(selection.single, WorkDifference("unknown"))
