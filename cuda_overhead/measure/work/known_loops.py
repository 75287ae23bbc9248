"""Spare a history the long loops that have already met nothing on the same wheels.

On a GPU they take longer than the timing of three processes. A C twin's is the same for every
commit, and a release of core leaves those of the bindings as they were.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from cuda_overhead.analysis import wheels
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, plain_call
from cuda_overhead.model.work.work import LongLoop


@dataclass(frozen=True)
class KnownLoops:
    """For one command and environment. A series whose loop has met anything is searched again."""

    _found: dict[Hashable, list[LongLoop]] = field(default_factory=dict)

    def lend(self, samples: Samples, suite: Suite, wanted: Iterable[Series]) -> None:
        for series in wanted:
            if loops := self._found.get(_key(samples, suite, series)):
                samples.loops.setdefault(series, list(loops))

    def keep(self, samples: Samples, suite: Suite) -> None:
        for series in filter(samples.measured, samples.loops):
            audit = samples.audits.get(series) or samples.audits.get(plain_call(series, suite))
            is_plain = audit and not (audit.rare_calls or audit.shares_work)
            if is_plain and not samples.has_rare_cost(series):
                self._found[_key(samples, suite, series)] = samples.loops[series]


def _key(samples: Samples, suite: Suite, series: Series) -> Hashable:
    command = samples.command
    run = wheels.key(command.build.wheels, wheels.spared_by(series, suite))
    return series, run, repr(command.spec.libraries)
