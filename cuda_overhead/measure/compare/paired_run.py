"""Measure two builds against each other."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import accounting, comparison
from cuda_overhead.analysis.compare.accounting import Account
from cuda_overhead.analysis.compare.comparison import STATUS, Comparison
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.compare.survey import Survey
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.record import Record, Rule
from cuda_overhead.model.suite.catalogue import Selection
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
    settles_doubts: bool = True
    """Spend further pairs on a series that is uncertain, even if it does not look slower."""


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
    run = PairedRun(recorder, both, asked)
    run.count()
    run.time()
    return run.judged()


class PairedRun:
    """The steps of one comparison.

    Counting first spares the timing of what has not changed. Timing first gives an answer sooner,
    and `judged` can be asked again once the work is counted too.
    """

    def __init__(self, recorder: Recorder, both: Sequence[Side], asked: Question) -> None:
        if asked.options.processes == 1:
            raise CannotMeasure(
                "One pair cannot tell a change from noise. Ask for 8, or leave it out."
            )
        self._recorder, self._both, self._asked, self._clock = recorder, both, asked, Clock()
        commands = [side.command for side in both]
        self._sides, self._rule = list(map(Samples, commands)), Rule(asked.factor)
        self._measured = asked.selection
        self.survey = Survey(
            commands, asked.selection, asked.options, only_touched=asked.only_touched
        )

    def count(self) -> None:
        self.survey.count(self._recorder, [side.with_audits_alone() for side in self._sides])

    def time(self) -> None:
        """Take the pairs. A series that is unlikely to fail gets more only if it looks slower."""
        asked, options, survey = self._asked, self._asked.options, self.survey
        survey.find_suspects(may_time=asked.may_time)
        self._measured = selection = survey.left_to_measure(may_time=asked.may_time)
        if not selection.timed:
            return
        commands = [side.command for side in self._both]
        sampler = self._recorder.sampler(commands, selection.operations, options)
        self._sides = sides = sampler.sides
        survey.share_audits(sides)
        with self._recorder.auditing(sides, selection, options):
            sides[1].differences = differences = survey.differences(sides)
            same = {series for series, found in differences.items() if found.direction == "same"}
            # What is never counted is also the slowest to time, and `-b` is how to ask for more.
            too_slow = survey.never_counted() if asked.only_touched else set()
            worth_settling = set(selection.timed if asked.settles_doubts else ()) - same - too_slow
            self._rule = paired_times.sample(
                sampler, selection, options, asked.factor, worth_settling
            )

    def judged(self) -> Paired:
        """Return the verdicts on all that has been timed and counted so far."""
        asked, selection, survey, sides = self._asked, self._measured, self.survey, self._sides
        sides[1].differences = differences = survey.differences(sides)
        base, head = self._records()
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

    def _records(self) -> tuple[Record, Record]:
        asked, selection = self._asked, self._measured
        counts = ({s: self.survey.work_of(s)[n] for s in selection.counted} for n in (0, 1))
        base, head = (
            self._recorder.record(
                side.commit, self._clock, samples, found, selection, asked.options
            )
            for side, samples, found in zip(self._both, self._sides, counts, strict=True)
        )
        value_factor = asked.value_factor if selection.tracked else None
        rule = replace(self._rule, value_factor=value_factor, knows_work=True)
        return (
            replace(base, paired_with=head.commit),
            replace(head, paired_with=base.commit, base_id=base.id, rule=rule),
        )
