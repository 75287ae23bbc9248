"""Cut a series into levels, by the noise that its own history shows.

It works on logarithms, because noise grows with the value.
"""

import bisect
import functools
import itertools
import math
import operator
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis.intervals import COVERAGE, t_quantile

FALSE_ALARMS = 0.02
"""The chance that normal noise makes a clear cut anywhere in one series."""
LEANS = 2.5
"""In standard errors: a cut that is not clear, but keeps a drift out of the size of a step."""
SIDED = 2.0
"""In standard errors: a build that is surely not on the far side of a cut."""
LONE = 1.5
"""How much clearer a cut must be beside the first or the last value, which nothing repeats."""
NEARBY = 3
"""The fewest commits on each side of a cut that no wheel or setting accounts for."""
_STANDS_OUT = 1.1
_LEAST_NOISE = 0.002
_NO_NOISE = 4
"""Times the mean move. A larger one counts as this between repeats, and elsewhere not at all."""
_ASSUMED_MOVES = 4
_DOUBT = round(statistics.NormalDist().inv_cdf((1 + COVERAGE) / 2), 3)
"""In standard deviations: a doubt is part of an interval."""

Propose = Callable[[Sequence[float], float], Sequence[int]]
"""Takes values and the cost of a cut, and gives where their runs stop. Too many do no harm."""


@dataclass(frozen=True)
class Level:
    """A run of one series' values, from index `start` to just before `stop`."""

    start: int
    stop: int
    value: float
    """Their median."""
    span: tuple[int, int] | None = None
    """If it clearly differs from the one before: the last index before it, and the first in it,
    of which that is sure. Builds between them could belong to either."""
    cause: Literal["code", "machine"] | None = None
    shared_by: str | None = None
    """What shows that the cause is the machine."""


@dataclass(frozen=True)
class Expected:
    """What is known of a kind of value before its history is, as logs of ratios."""

    move: float
    """From one run to the next. It weighs only in a short history."""
    disturbance: float
    """How far off one disturbed run can be."""


def disturbed(values: Sequence[float], expected: Expected) -> set[int]:
    """The indexes of lone values that are well above both neighbours, as a disturbed run's are."""
    most, tops = math.exp(expected.disturbance), map(max, values, values[2:])
    return {i for i, top in enumerate(tops, 1) if 0 < _STANDS_OUT * top < values[i] < most * top}


def cut(
    values: Sequence[float],
    edges: Sequence[int],
    expected: Expected,
    propose: Propose,
    doubts: Sequence[float] = (),
) -> list[Level]:
    """`edges` are where the wheels or the setting change, in order. Between them are repeats.

    `doubts` say by what share each value's own run may be off, if any was loud.
    """
    logs = [math.log(value) if value > 1 else 0.0 for value in values]
    is_edge, bounds = set(edges), [0, *edges, len(logs)]
    noise, freedom = _noise(logs, is_edge, expected.move)
    weights = _weights(noise, doubts) or [noise**-2] * len(logs)
    totals = [0.0, *itertools.accumulate(weights)]
    sums = [0.0, *itertools.accumulate(map(operator.mul, logs, weights))]

    def weight(start: int, stop: int) -> float:
        return totals[stop] - totals[start]

    @functools.cache
    def centre(start: int, stop: int) -> list[float]:
        """As a range. One odd run moves a mean, and a host with two speeds a median."""
        run = logs[start:stop]
        mean = (sums[stop] - sums[start]) / weight(start, stop)
        return sorted(run if len(run) < NEARBY else (mean, statistics.median(run)))

    def rise(a: tuple[int, int], b: tuple[int, int]) -> float:
        """From one run of values to another, in standard errors."""
        old, new = centre(*a), centre(*b)
        gap = max(new[0] - old[-1], 0) + min(new[-1] - old[0], 0)
        return gap / math.sqrt(1 / weight(*a) + 1 / weight(*b))

    def trust(start: int, stop: int) -> float:
        """Next to none in one value that stands out no further than a disturbed run can."""
        if stop - start > 1:
            return 1.0
        if start == 0 or stop == len(logs):
            return 1 / LONE
        low, high = sorted((logs[start - 1], logs[stop]))
        return 1e-6 if 0 < max(low - logs[start], logs[start] - high) < expected.disturbance else 1

    def strength(start: int, at: int, stop: int) -> float:
        if at not in is_edge and min(at - start, stop - at) < NEARBY:
            return 0.0
        return abs(rise((start, at), (at, stop))) * min(trust(start, at), trust(at, stop))

    def span(start: int, at: int, stop: int) -> tuple[int, int]:
        inner = bounds[bisect.bisect(bounds, start) : bisect.bisect(bounds, stop)]
        builds = list(itertools.pairwise(sorted({start, at, stop, *inner})))
        sign = math.copysign(1, rise((start, at), (at, stop)))
        old = (b[1] for b in builds[::-1] if b[1] <= at and sign * rise(b, (at, stop)) >= SIDED)
        new = (b[0] for b in builds if b[0] >= at and sign * rise((start, at), b) >= SIDED)
        return next(old, start + 1) - 1, next(new, stop - 1)

    proposed = {0, *propose(logs, 2 * noise)}
    for at in proposed - is_edge:  # noise can move a cut off the edge beside it
        proposed |= is_edge.intersection(range(at - NEARBY + 1, at + NEARBY))
    kept = _pruned(sorted(proposed), strength, LEANS)
    bar = t_quantile(FALSE_ALARMS / len(logs), min(freedom, 60))
    clear = set(_pruned(kept, strength, bar))
    spans = {at: span(start, at, stop) for start, at, stop in _triples(kept) if at in clear}
    return [
        Level(start, stop, statistics.median(values[start:stop]), spans.get(start))
        for start, stop in itertools.pairwise(kept)
    ]


def _noise(logs: Sequence[float], edges: set[int], usual_move: float) -> tuple[float, int]:
    """The standard deviation of one value, and how many moves it rests on.

    It comes from a mean move, since a host with two speeds fools a median.
    """
    moves = [abs(after - before) for before, after in itertools.pairwise(logs)]
    repeats = [move for at, move in enumerate(moves, 1) if at not in edges]
    others = sorted(moves[at - 1] for at in edges)
    move = max(usual_move, statistics.median_low([usual_move] * _ASSUMED_MOVES + moves))
    for _ in range(5):
        most = _NO_NOISE * move
        taken = [usual_move] * _ASSUMED_MOVES + others[: bisect.bisect(others, most)]
        taken += [each if each < most else most for each in repeats]
        move = sum(taken) / len(taken)
    return max(move * math.sqrt(math.pi) / 2, _LEAST_NOISE), len(taken)


def _weights(noise: float, doubts: Sequence[float]) -> list[float]:
    """One over each value's variance. The noise already holds the small doubts."""
    return [max(noise, math.log1p(doubt) / _DOUBT) ** -2 for doubt in doubts]


def _pruned(cuts: list[int], strength: Callable[[int, int, int], float], bar: float) -> list[int]:
    """Drop the weakest cut, until all reach the bar. The first and the last are the ends."""
    cuts, scores = list(cuts), [math.inf, *itertools.starmap(strength, _triples(cuts)), math.inf]
    while (weakest := min(scores)) < bar:
        index = scores.index(weakest)
        del cuts[index], scores[index]
        for near in range(max(index - 1, 1), min(index + 1, len(cuts) - 1)):
            scores[near] = strength(*cuts[near - 1 : near + 2])
    return cuts


def _triples(cuts: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    return zip(cuts, cuts[1:], cuts[2:], strict=False)
