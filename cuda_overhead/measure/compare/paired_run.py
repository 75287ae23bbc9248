"""Measure two builds against each other."""

import math
import secrets
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import accounting, comparison, verdict
from cuda_overhead.analysis.compare.accounting import Account
from cuda_overhead.analysis.compare.comparison import STATUS, Comparison
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.compare.survey import Survey
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options, Sampler
from cuda_overhead.measure.work import recounts
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.record import RATIO_UNIT, Record, Rule
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.work.work import WorkDifference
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
    may_time: bool = True
    """Time a series whose count cannot be had. Otherwise it is a gap."""


@dataclass(frozen=True)
class Paired:
    comparisons: list[Comparison]
    """Of times, of instructions and of other values, as far as selected and in that order."""
    records: list[Record]
    """The base's, and the head's."""
    details: dict[str, str]
    measured: Selection
    surveyed: Surveyed
    account: Account

    @property
    def status(self) -> int:
        return STATUS[comparison.overall(self.comparisons)]

    @property
    def stored(self) -> list[Record]:
        """The records to keep: both sides' if anything was measured, and one of what was not."""
        kept = self.records if self.measured.names else []
        (base, head), suite = self.records, self.measured.suite
        # A history knows by itself that a count stays the same on the same wheels.
        names = {
            series.name(kind): suite[series.operation].version
            for series, kind in self.surveyed.untouched
            if kind == "time" or not wheels.are_same(series, suite, base.wheels, head.wheels)
        }
        if not names:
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
    selection = survey.left_to_measure(may_time=asked.may_time)
    sides = list(map(Samples, commands))
    if selection.timed:
        sampler = recorder.sampler(commands, selection.operations, options)
        survey.share_audits(sides := sampler.sides)
        with recorder.auditing(sides, selection, options):
            rule = _time(sampler, selection, asked, survey)
    sides[1].differences = differences = survey.differences(sides)
    counts = ({s: survey.work_of(s)[number] for s in selection.counted} for number in (0, 1))
    base, head = (
        recorder.record(side.commit, clock, samples, found, selection, options)
        for side, samples, found in zip(both, sides, counts, strict=True)
    )
    value_factor = asked.value_factor if selection.tracked else None
    rule = replace(rule, value_factor=value_factor, knows_work=True)
    base = replace(base, paired_with=head.commit)
    head = replace(head, paired_with=base.commit, base_id=base.id, rule=rule)
    surveyed = Surveyed(
        differences, survey.uncounted(), survey.untouched(selection), survey.skipped()
    )
    if asked.with_reach:
        surveyed = replace(surveyed, reach=survey.reach(), is_selection=not asked.only_touched)
    first, *rest = comparison.of_records(
        base, head, selection.timed, selection.counted, selection.tracked
    )
    judged = [(series, each.kind) for each in (first, *rest) for series in each.changes]
    account = accounting.settle(asked.selection, judged, surveyed, base, head)
    comparisons = [replace(first, problems=account.problems + first.problems), *rest]
    details = sides[0].details | sides[1].details
    return Paired(comparisons, [base, head], details, selection, surveyed, account)


def _time(sampler: Sampler, selection: Selection, asked: Question, survey: Survey) -> Rule:
    """Take the pairs. A series that is unlikely to fail gets more only if it looks slower."""
    sampler.sides[1].differences = differences = survey.differences(sampler.sides)
    hurried = {series for series, found in differences.items() if found.direction == "same"}
    # What is never counted is also the slowest to time, and a pattern is how to ask for more of it.
    hurried |= survey.never_counted() if asked.only_touched else set()
    unhurried = set(selection.timed) - hurried
    return paired_times.sample(sampler, selection, asked.options, asked.factor, unhurried)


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
    survey, sides = Survey(recorder, commands, selection, options), list(map(Samples, commands))
    survey.share_audits(sides)
    with recorder.auditing(sides, replace(selection, times_whole_operations=False), options):
        found = survey.differences(sides)
    return found.get(selection.single, WorkDifference("unknown"))
