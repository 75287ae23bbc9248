"""Measure two commits in alternation and store both sides: the part that commands share."""

import dataclasses
from dataclasses import dataclass

from cuda_overhead import comparing
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.bench import Bench, Clock
from cuda_overhead.comparing import Comparison
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Series
from cuda_overhead.store.record import Record

NOISE_CHECK = (
    "Both sides are the same commit, so this only checks this machine's noise. To compare two "
    "releases, name them: `asv continuous v13.1.1 v13.2.0`. To measure a checkout, install it and "
    "run `asv run --python=same`."
)


@dataclass(frozen=True)
class Paired:
    comparison: Comparison
    base: Record
    head: Record
    details: dict[str, str]


def measure(
    session: Session,
    bench: Bench,
    commits: tuple[str, str],
    selected: list[Series],
    options: Options,
    *,
    factor: float = 1.0,
    store: bool = True,
) -> Paired:
    if bench.installed:
        raise CannotMeasure(
            "Two commits cannot be compared in an existing environment. Leave out --python=same."
        )
    if options.processes == 1:
        raise CannotMeasure(
            "One pair cannot tell a change from noise. Use -a repeat=8, or leave it out."
        )
    clock, operations = Clock(), session.catalogue.covering(selected)
    sampler = bench.sampler([bench.target(commit) for commit in commits], operations, options)
    comparison = comparing.compare(sampler, selected, options, factor=factor)
    base, head = (
        dataclasses.replace(
            bench.record(commit, clock, tally, operations, options), paired_with=other
        )
        for commit, other, tally in zip(commits, commits[::-1], sampler.tallies, strict=True)
    )
    if store and not options.quick:
        session.store.add(base)
        session.store.add(head)
    return Paired(comparison, base, head, sampler.tallies[0].details | sampler.tallies[1].details)
