"""How much slower one host is than another, from a commit that both have measured."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.model.series import Series

Estimates = Mapping[Series, Estimate]


@dataclass(frozen=True)
class Factor:
    """One host's times over another's."""

    typical: float = 1.0
    own: Mapping[Series, float] = field(default_factory=dict)
    """For the series that clearly differ from the typical one."""

    def of(self, series: Series) -> float:
        return self.own.get(series, self.typical)

    def times(self, other: "Factor", power: int) -> "Factor":
        own = {s: self.of(s) * other.of(s) ** power for s in {*self.own, *other.own}}
        return Factor(self.typical * other.typical**power, own)


@dataclass(frozen=True)
class Link:
    first: str
    second: str
    factor: Factor
    """The second host over the first."""
    series: int


def links(by_host: Mapping[str, Estimates]) -> list[Link]:
    """The links from the host that measured the most of one commit, to each of the others.

    A series' own ratio is as noisy as one run, and would put that noise into every commit of the
    host. So it is used only where the intervals rule out the typical ratio.
    """
    hub, found = max(by_host, key=lambda host: len(by_host[host])), []
    for host, times in by_host.items():
        both = {s: (by_host[hub][s], times[s]) for s in times if s in by_host[hub]}
        ratios = {s: b.value / a.value for s, (a, b) in both.items() if min(a.value, b.value) > 0}
        if host != hub and ratios:
            typical = statistics.median(ratios.values())
            own = {
                s: ratios[s]
                for s, (a, b) in both.items()
                if s in ratios and (b.low > a.high * typical or b.high < a.low * typical)
            }
            found.append(Link(hub, host, Factor(typical, own), len(ratios)))
    return found


def factors(found: list[Link], bases: Iterable[str]) -> dict[str, Factor]:
    """Each host over the first of `bases` that links lead to, by the links with the most series."""
    known: dict[str, Factor] = {}
    for base in (base for base in bases if base not in known):
        known[base] = Factor()
        while edge := [link for link in found if (link.first in known) != (link.second in known)]:
            link = max(edge, key=lambda link: link.series)
            if link.first in known:
                known[link.second] = known[link.first].times(link.factor, 1)
            else:
                known[link.first] = known[link.second].times(link.factor, -1)
    return known
