"""Measure two builds against each other."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis.comparison import STATUS, Comparison
from cuda_overhead.measure import counting, paired_counts, paired_times
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.sampler import Options
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.catalogue import Selection
from cuda_overhead.model.record import Record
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
class Paired:
    comparisons: list[Comparison]
    """Of times, of instructions, or of both in that order."""
    records: list[Record]
    """The base's, and the head's."""
    details: dict[str, str]

    @property
    def status(self) -> int:
        return max(STATUS[comparison.verdict] for comparison in self.comparisons)


def measure(
    recorder: Recorder, both: Sequence[Side], selection: Selection, options: Options, factor: float
) -> Paired:
    if options.processes == 1:
        raise CannotMeasure("One pair cannot tell a change from noise. Ask for 8, or leave it out.")
    clock, commands, comparisons = Clock(), [side.command for side in both], []
    sides, counts = list(map(Samples, commands)), [counting.Found(), counting.Found()]
    if selection.timed:
        sampler = recorder.sampler(commands, selection.operations, options)
        comparisons.append(paired_times.compare(sampler, selection.timed, options, factor=factor))
        sides = sampler.sides
    if selection.counted:
        counter = recorder.counter(selection, options)
        comparison, counts = paired_counts.compare(counter, sides, selection.counted, factor=factor)
        comparisons.append(comparison)
    if not any(comparison.changes for comparison in comparisons):
        comparisons[0] = comparisons[0].with_problem("Nothing was measured on both sides.")
    records = [
        replace(
            recorder.record(side.commit, clock, samples, found, selection, options),
            paired_with=other.commit,
        )
        for side, other, samples, found in zip(both, both[::-1], sides, counts, strict=True)
    ]
    return Paired(comparisons, records, sides[0].details | sides[1].details)


def log_ratio(
    recorder: Recorder, commits: Sequence[str], selection: Selection, options: Options, pairs: int
) -> float:
    """The log of the second commit's value over the first's, for the one selected series."""
    series, commands = selection.single, list(map(recorder.command, commits))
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
    return statistics.median(paired_times.pairs_of(base, head, series).log_ratios)
