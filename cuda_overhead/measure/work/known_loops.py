"""Remember which long loops found no rare cost, so that a history need not repeat them.

On a GPU, one commit's long loops take longer than three timed processes. Yet a C twin runs the same
code at every commit, and a release of core does not change what the bindings run.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from cuda_overhead.analysis import wheels
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import LongLoop


@dataclass(frozen=True)
class KnownLoops:
    """The loops of one command in one environment, by series and by the wheels that each ran."""

    _found: dict[Hashable, list[LongLoop]] = field(default_factory=dict)

    def lend(self, samples: Samples, suite: Suite, wanted: Iterable[Series]) -> None:
        """Give the samples each known loop, so that no worker makes that loop again."""
        for series in wanted:
            if loops := self._found.get(_key(samples, suite, series)):
                samples.loops.setdefault(series, list(loops))

    def keep(self, samples: Samples, suite: Suite) -> None:
        """Remember the loops that found no rare cost, no rare call and no other thread's work."""
        for series in filter(samples.measured, samples.loops):
            audit = samples.audit_of(series, suite)
            is_plain = audit and not (audit.rare_calls or audit.shares_work)
            if is_plain and not samples.has_rare_cost(series):
                self._found[_key(samples, suite, series)] = samples.loops[series]


def _key(samples: Samples, suite: Suite, series: Series) -> Hashable:
    command = samples.command
    run = wheels.key(command.build.wheels, wheels.spared_by(series, suite))
    return series, run, repr(command.spec.libraries)
