"""Measure two builds against each other."""

import math
import secrets
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis import comparison, verdict
from cuda_overhead.analysis.comparison import STATUS, Comparison
from cuda_overhead.measure import paired_times
from cuda_overhead.measure.paired_work import Survey
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.sampler import Options, Sampler
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.catalogue import Selection
from cuda_overhead.model.comparison import Row
from cuda_overhead.model.record import RATIO_UNIT, Record, Rule
from cuda_overhead.model.work import Surveyed
from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.system import CannotMeasure


@dataclass(frozen=True)
class Side:
    commit: str | None
    """None for wheels that are no commit's."""
    command: WorkerCommand

    @classmethod
    def at(cls, recorder: Recorder, commit: str) -> "Side":
        if recorder.installed:
            raise CannotMeasure(
                "Two commits cannot be compared in an existing environment. Leave out "
                "--python=same."
            )
        return cls(commit, recorder.command(commit))


@dataclass(frozen=True)
class Question:
    """What to compare, and how large a change must be to count."""

    selection: Selection
    options: Options
    factor: float = 1.0
    """The smallest ratio that is reported."""
    value_factor: float | None = None
    """The same for the values of ordinary benchmarks, if theirs differs."""
    only_touched: bool = False
    """Time only those of the selected series that the change can reach."""
    with_reach: bool = False
    """Also find the changed code that no selected series runs."""


@dataclass(frozen=True)
class Paired:
    comparisons: list[Comparison]
    """Of times, of instructions and of other values, as far as selected and in that order."""
    records: list[Record]
    """The base's, and the head's."""
    details: dict[str, str]
    measured: Selection
    surveyed: Surveyed

    @property
    def status(self) -> int:
        return STATUS[comparison.overall(self.comparisons)]

    @property
    def stored(self) -> list[Record]:
        """The records to keep: both sides' if anything was measured, and one of what was not."""
        kept, head, suite = (
            self.records if self.measured.names else [],
            self.records[1],
            self.measured.suite,
        )
        if not (names := {s.name(): suite[s.operation].version for s in self.surveyed.untouched}):
            return kept
        bare = replace(
            head, operations={}, counts={}, values={}, generated=(), base_id=None, rule=None
        )
        return [*kept, replace(bare, id=secrets.token_hex(4), untouched=names)]

    @property
    def rows(self) -> list[Row]:
        return comparison.rows(self.comparisons, self.records, self.surveyed)


def measure(recorder: Recorder, both: Sequence[Side], asked: Question) -> Paired:
    """Count the work of both sides, then time them in alternation, and judge."""
    if (options := asked.options).processes == 1:
        raise CannotMeasure("One pair cannot tell a change from noise. Ask for 8, or leave it out.")
    clock, commands, rule = Clock(), [side.command for side in both], Rule(asked.factor)
    survey = Survey(recorder, commands, asked.selection, options, only_touched=asked.only_touched)
    selection = survey.narrowed() if asked.only_touched else asked.selection
    sides = list(map(Samples, commands))
    if selection.timed:
        sampler = recorder.sampler(commands, selection.operations, options)
        rule, sides = _time(sampler, selection, asked, survey), sampler.sides
    counts = survey.counts(asked.factor)
    base, head = (
        recorder.record(side.commit, clock, samples, found, selection, options)
        for side, samples, found in zip(both, sides, counts, strict=True)
    )
    value_factor = asked.value_factor if selection.tracked else None
    rule = replace(rule, value_factor=value_factor, knows_work=True)
    base = replace(base, paired_with=head.commit)
    head = replace(head, paired_with=base.commit, base_id=base.id, rule=rule)
    surveyed = Surveyed(survey.changes(), survey.uncounted())
    if asked.with_reach:
        surveyed = replace(surveyed, reach=survey.reach(), is_selection=not asked.only_touched)
    if asked.only_touched:
        surveyed = replace(
            surveyed,
            untouched=survey.untouched(),
            skipped=survey.skipped(),
            untouched_counts=survey.untouched_counts,
        )
    parts = selection.timed, selection.counted, selection.tracked
    untouched = surveyed.untouched + surveyed.untouched_counts
    comparisons = comparison.of_records(base, head, *parts, untouched=untouched)
    details = sides[0].details | sides[1].details
    return Paired(comparisons, [base, head], details, selection, surveyed)


def _time(sampler: Sampler, selection: Selection, asked: Question, survey: Survey) -> Rule:
    """Take the pairs, and leave in the head's samples which series do the same work."""
    base, head = sampler.sides
    head.same_work = survey.same_work()
    # What is never counted is also the slowest to time, and a pattern is how to ask for more of it.
    hurried = head.same_work | (survey.never_counted() if asked.only_touched else set())
    unhurried = set(selection.timed) - hurried
    rule = paired_times.sample(sampler, selection, asked.options, asked.factor, unhurried)
    ran = (series for series in head.ratios if base.measured(series) and head.measured(series))
    changes = {s: verdict.judge(paired_times.pairs_of(base, head, s), rule) for s in ran}
    survey.try_other_layouts(
        series
        for series, change in changes.items()
        if (change.verdict == "slower" or change.is_inconclusive) and change.change <= verdict.MOVED
    )
    head.same_work = survey.same_work()
    return rule


def log_ratio(
    recorder: Recorder, commits: Sequence[str], selection: Selection, options: Options, pairs: int
) -> float:
    """The log of the second commit's value over the first's, for the one selected series."""
    series, commands = selection.single, list(map(recorder.command, commits))
    for name, kind in selection.tracked_kinds.items():
        before, after = (Samples(each).track(name, kind, options.timeout_s) for each in commands)
        if before.value is None or after.value is None:
            raise BrokenCommit(after.failed or after.skipped or "it has no value")
        return math.log1p(max(verdict.judge_values(before.value, after.value).change, -0.999))
    if selection.counted:
        counter = recorder.counter(selection, options)
        old, new = (s[series] for s in counter.count_each(list(map(Samples, commands)), [series]))
        if not old.instructions or not new.instructions:
            raise BrokenCommit(new.failed or new.skipped or "it has no count")
        return math.log(new.instructions / old.instructions)
    sampler = recorder.sampler(commands, selection.operations, options)
    sampler.sample_until(pairs, [series.operation])
    base, head = sampler.sides
    if ended := base.ended.get(series) or head.ended.get(series):
        raise BrokenCommit(ended.failed or ended.skipped)
    return statistics.median(paired_times.pairs_of(base, head, series).ratios) * RATIO_UNIT


def has_same_work(
    recorder: Recorder, commits: Sequence[str], selection: Selection, options: Options
) -> bool:
    """Return whether the one selected series does the same work in both commits."""
    commands = list(map(recorder.command, commits))
    return bool(Survey(recorder, commands, selection, options).same_work())
