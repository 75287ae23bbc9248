"""Tell the spans of a loop that took far longer than their neighbours, and add up what they cost.

A span is a few calls that are timed together. An outlier is either a rare cost of the code, such as
a garbage collection, or an interruption by the host. Nothing here reads a clock.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

SPAN_NS = 4000
"""Short enough for a rare cost to stand out, and long enough to dwarf the reading of the clock."""
LEAST_EXCESS, LEAST_EXCESS_NS = 0.5, 2500
"""An outlier is longer than its neighbours by both. A smaller cost can only matter if it is
frequent, and then every slice of a batch holds it."""
MOST_HOST_SLOWDOWN = 3.0
"""No busy host slows a core by this factor. A stretch that is slower still is the code's doing."""
_NEIGHBOURS = 5
"""On each side."""


class Outlier(NamedTuple):
    position: int
    """The number of its span."""
    excess: float
    """How much longer it took than its neighbours, as a multiple of their time."""


class OutlierFinder:
    """Finds the outliers of one series. It remembers how fast a span can be."""

    def __init__(self) -> None:
        self.fastest_ns = math.inf

    def usual_times(self, spans_ns: Sequence[float]) -> dict[int, float]:
        """Return, for the position of each outlier, what that span would have taken otherwise."""
        lower_decile_ns = sorted(spans_ns)[len(spans_ns) // 10]
        fastest_ns = self.fastest_ns = max(1.0, min(self.fastest_ns, lower_decile_ns))
        found, limit_ns = {}, _longest_usual(fastest_ns)
        for position in [position for position, ns in enumerate(spans_ns) if ns > limit_ns]:
            before = spans_ns[max(0, position - _NEIGHBOURS) : position]
            after = spans_ns[position + 1 : position + 1 + _NEIGHBOURS]
            # The slower side stands, so that a change in the core's speed makes no outlier.
            usual_ns = max(statistics.median(side or [fastest_ns]) for side in (before, after))
            usual_ns = (
                fastest_ns
                if usual_ns > MOST_HOST_SLOWDOWN * fastest_ns
                else max(usual_ns, fastest_ns)
            )
            if spans_ns[position] > _longest_usual(usual_ns):
                found[position] = usual_ns
        return found

    def smoothed(self, spans_ns: Sequence[float]) -> list[float]:
        """Return the spans, each outlier with the time that it would have taken otherwise."""
        usual = self.usual_times(spans_ns)
        return [usual.get(position, ns) for position, ns in enumerate(spans_ns)]


class Tally:
    """The outliers of a long loop so far."""

    def __init__(self, finder: OutlierFinder) -> None:
        self._finder = finder
        self.spans = 0
        self._outliers: list[Outlier] = []

    def add(self, spans_ns: Sequence[float]) -> None:
        for position, usual_ns in self._finder.usual_times(spans_ns).items():
            self._outliers.append(Outlier(self.spans + position, spans_ns[position] / usual_ns - 1))
        self.spans += len(spans_ns)

    @property
    def whole_share(self) -> float:
        """What all the outliers add to the usual time, as a fraction of it."""
        return sum(outlier.excess for outlier in self._outliers) / max(self.spans, 1)

    @property
    def share(self) -> float:
        """The same for what recurs. One stall of the host, or a one-time cost, is left out."""
        return sum(outlier.excess for outlier in self._recurring()) / max(self.spans, 1)

    @property
    def largest_part(self) -> float:
        """The part of the loop's whole time that the largest outlier takes."""
        return self._part_of_the_largest(self._outliers)

    @property
    def recurring_part(self) -> float:
        """The same for the largest that recurs."""
        return self._part_of_the_largest(self._recurring())

    @property
    def period(self) -> float:
        """The mean number of spans between the outliers that make up most of the share."""
        if not (recurring := self._recurring()):
            return self.spans
        so_far = list(itertools.accumulate(outlier.excess for outlier in recurring))
        pairs = zip(recurring, so_far, strict=True)
        typical = next(outlier.excess for outlier, total in pairs if total >= so_far[-1] / 2)
        positions = [outlier.position for outlier in recurring if outlier.excess >= typical / 2]
        return (max(positions) - min(positions)) / (len(positions) - 1)

    def _part_of_the_largest(self, among: list[Outlier]) -> float:
        excesses = [outlier.excess for outlier in among]
        return max(excesses) / (self.spans + sum(excesses)) if excesses else 0.0

    def _recurring(self) -> list[Outlier]:
        """Return the outliers, largest first, with the largest cut down to the size of the next."""
        found = sorted(self._outliers, key=lambda outlier: -outlier.excess)
        return [found[0]._replace(excess=found[1].excess), *found[1:]] if found[1:] else []


def less_queued(spans_ns: Sequence[float], queued_ns: float) -> list[float]:
    """Return the spans without the time for which another process had the core.

    The kernel gives only the sum of that time, so it is taken from the longest spans.
    """
    found = list(spans_ns)
    if queued_ns:
        usual_ns = statistics.median_low(found)
        for position in sorted(range(len(found)), key=found.__getitem__, reverse=True):
            waited_ns = min(queued_ns, max(0.0, found[position] - usual_ns))
            found[position] -= waited_ns
            queued_ns -= waited_ns
    return found


def _longest_usual(usual_ns: float) -> float:
    return usual_ns + max(LEAST_EXCESS * usual_ns, LEAST_EXCESS_NS)
