"""Measure two builds against each other, and make a record of each."""

import dataclasses
from dataclasses import dataclass

from cuda_overhead.bench import Bench, Clock
from cuda_overhead.comparing import instructions, times
from cuda_overhead.comparing.outcome import Comparison
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.sampling import counting
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Selection, Tally
from cuda_overhead.sampling.worker import Target
from cuda_overhead.store.record import Record
from cuda_overhead.store.records import Store


@dataclass(frozen=True)
class Side:
    commit: str | None
    """None for wheels that are no commit's."""
    target: Target

    @classmethod
    def at(cls, bench: Bench, commit: str) -> "Side":
        if bench.installed:
            raise CannotMeasure(
                "Two commits cannot be compared in an existing environment. Leave out "
                "--python=same."
            )
        return cls(commit, bench.target(commit))


@dataclass(frozen=True)
class Paired:
    comparisons: list[Comparison]
    """Of times, of instructions, or of both in that order."""
    base: Record
    head: Record
    details: dict[str, str]

    def store_in(self, store: Store) -> None:
        if self.base.commit and self.head.commit:
            store.add(self.base)
            store.add(self.head)


def measure(
    bench: Bench,
    base: Side,
    head: Side,
    selection: Selection,
    options: Options,
    *,
    factor: float = 1.0,
) -> Paired:
    if options.processes == 1:
        raise CannotMeasure("One pair cannot tell a change from noise. Ask for 8, or leave it out.")
    clock, targets = Clock(), [base.target, head.target]
    comparisons, tallies, counts = (
        [],
        list(map(Tally, targets)),
        [counting.Found(), counting.Found()],
    )
    if selection.timed:
        sampler = bench.sampler(targets, selection.operations, options)
        comparisons.append(times.compare(sampler, selection.timed, options, factor=factor))
        tallies = sampler.tallies
    if selection.counted:
        counter = bench.counter(selection, options)
        comparison, counts = instructions.compare(
            counter, tallies, selection.counted, factor=factor
        )
        comparisons.append(comparison)
    if not any(comparison.changes for comparison in comparisons):
        comparisons[0].problems.append("Nothing was measured on both sides.")
    records = [
        dataclasses.replace(
            bench.record(side.commit, clock, tally, found, selection, options),
            paired_with=other.commit,
        )
        for side, other, tally, found in zip(
            (base, head), (head, base), tallies, counts, strict=True
        )
    ]
    return Paired(comparisons, records[0], records[1], tallies[0].details | tallies[1].details)
