"""Count two builds, and count again until a difference between them is no accident of counting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cuda_overhead.analysis.work import same_work
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work.counter import Counter, CountTask, WorkBySeries
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.work import Work

ROUNDS = ((1, 2), (3, 4))
"""The layouts that are tried after the first, two at a time. Where objects lie decides which
entries of Python's caches collide. A collision can only add, so the lowest count stands."""
SMALL, SMALL_INSTRUCTIONS = 0.02, 1400
"""Collisions of either size are common enough to come three times in a row. A larger one is
possible too, as in a loop over a launch's arguments, but rare."""


def count(counter: Counter, sides: Sequence[Samples], wanted: list[Series]) -> list[WorkBySeries]:
    """Return the work of both sides. This is the one rule for counting again.

    The two counts must be of equally many calls. The side with the higher count is then
    counted in two more layouts, and in another two if a small difference remains. If that makes it
    the lower one, the other side has its turn.
    """
    found = counter.count([CountTask(side, wanted) for side in sides])
    _even_out_calls(counter, sides, found)
    for layouts in ROUNDS:
        tried: list[set[Series]] = [set(), set()]
        only_small = layouts != ROUNDS[0]
        while any(
            new := [set(_higher(found, n, only_small=only_small)) - tried[n] for n in (0, 1)]
        ):
            tried = [own | more for own, more in zip(tried, new, strict=True)]
            _try_layouts(counter, sides, found, new, layouts)
    return found


def count_alone(counter: Counter, side: Samples, wanted: list[Series]) -> WorkBySeries:
    """Count in two layouts at once, since one side alone cannot show that it needs a recount."""
    found, again = counter.count([CountTask(side, wanted, layout) for layout in range(2)])
    return {series: _lowest(found[series], again[series]) for series in wanted}


def _higher(
    found: list[WorkBySeries], number: int, *, only_small: bool = False
) -> Iterator[Series]:
    """Yield the series whose instructions differ, and are more on that side."""
    base, head = found
    for series in base:
        if both := same_work.difference(base[series], head[series]).counts.instructions:
            excess = both[number] - both[1 - number]
            is_small = excess <= max(SMALL * both[0], SMALL_INSTRUCTIONS)
            if excess > 0 and (is_small or not only_small):
                yield series


def _even_out_calls(counter: Counter, sides: Sequence[Samples], found: list[WorkBySeries]) -> None:
    """Count each series for as many calls on both sides as on the side that had more.

    A rare cost lengthens the count of the side that has it, and so can a busy host. The other side
    may have a smaller rare cost, and a mean moves a little with the number of calls in any case.
    """
    counted = (s for s in found[0] if all(own[s].instructions is not None for own in found))
    calls = {series: max(own[series].calls for own in found) for series in counted}
    tasks = [
        CountTask(side, [series for series in calls if own[series].calls < calls[series]], 0, calls)
        for side, own in zip(sides, found, strict=True)
    ]
    for own, again in zip(found, counter.count(tasks), strict=True):
        own |= {series: each for series, each in again.items() if each.instructions is not None}


def _try_layouts(
    counter: Counter,
    sides: Sequence[Samples],
    found: list[WorkBySeries],
    wanted: list[set[Series]],
    layouts: Sequence[int],
) -> None:
    tasks, owners = [], []
    for side, own, suspects in zip(sides, found, wanted, strict=True):
        calls = {series: each.calls for series, each in own.items() if series in suspects}
        lowest = {series: own[series].instructions or 0.0 for series in calls}
        tasks += [CountTask(side, list(calls), layout, calls, lowest) for layout in layouts]
        owners += [own] * len(layouts)
    for own, again in zip(owners, counter.count(tasks), strict=True):
        own |= {series: _lowest(own[series], each) for series, each in again.items()}


def _lowest(first: Work, again: Work) -> Work:
    if first.instructions is None or again.instructions is None:
        return first
    if again.instructions >= first.instructions:
        return first
    return replace(again, in_first_layout=first.in_first_layout or first.instructions)
