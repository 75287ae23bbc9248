"""How much slower one host is than another, from a commit that both have measured."""

import heapq
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.series import Series

Times = Mapping[Series, Estimate]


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


def links(by_host: Mapping[str, Times]) -> list[Link]:
    """For one commit: from the host that measured the most of it, to each of the others.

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


def factors(found: Iterable[Link], bases: Iterable[str]) -> dict[str, Factor]:
    """Each host over the first of `bases` that links lead to, by the links with the most series."""
    found, touching = list(found), defaultdict(list)
    for index, link in enumerate(found):
        touching[link.first].append((-link.series, index))
        touching[link.second].append((-link.series, index))
    known: dict[str, Factor] = {}
    for base in bases:
        if base in known:
            continue
        known[base], edge = Factor(), sorted(touching[base])
        while edge:
            link = found[heapq.heappop(edge)[1]]
            for near, far, power in ((link.first, link.second, 1), (link.second, link.first, -1)):
                if far not in known:
                    known[far] = known[near].times(link.factor, power)
                    for entry in touching[far]:
                        heapq.heappush(edge, entry)
    return known
