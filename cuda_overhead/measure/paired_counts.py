"""Count instructions in more than one layout of memory, where a layout may mislead."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis import work
from cuda_overhead.measure.counting import Counter, Found
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import Series
from cuda_overhead.model.work import Work

LAYOUTS = 3
"""Where objects lie decides which of Python's cache entries collide, and a collision raises a
count. So a suspect series is counted in this many layouts, and the lowest stands."""


def count(
    counter: Counter,
    sides: Sequence[Samples],
    selected: list[Series],
    needs_recount: Callable[[Work, Work], bool],
) -> list[Found]:
    """Return each side's counts in the first layout, as a history has them, and the lowest seen."""
    found = count_both(counter, sides, selected)
    try_other_layouts(counter, sides, found, selected, needs_recount)
    return found


def count_both(counter: Counter, sides: Sequence[Samples], selected: list[Series]) -> list[Found]:
    """Return both sides' work in the first layout."""
    found = counter.count_each(sides, selected)
    _take_out_the_heap(found, selected)
    return found


def try_other_layouts(
    counter: Counter,
    sides: Sequence[Samples],
    found: list[Found],
    selected: list[Series],
    needs_recount: Callable[[Work, Work], bool],
) -> None:
    """Add any lower count to `found`, for those of the selected series that still need one."""
    base, head = found
    for layout in range(1, LAYOUTS):
        if not (selected := [s for s in selected if needs_recount(base[s], head[s])]):
            break
        for side, again in zip(found, counter.count_each(sides, selected, layout), strict=True):
            _keep_lowest(side, again)
        _take_out_the_heap(found, selected)


def count_alone(counter: Counter, side: Samples, selected: list[Series]) -> Found:
    """Count in two layouts at once, since one side alone cannot show that it needs a recount."""
    with ThreadPoolExecutor(2) as pool:
        found, again = pool.map(lambda layout: counter.count(side, selected, layout), range(2))
    _keep_lowest(found, again)
    return found


def _take_out_the_heap(found: list[Found], selected: list[Series]) -> None:
    """Where only the allocator's cost differs, let the lower count stand for both sides."""
    for series in selected:
        both = [side[series] for side in found]
        if work.differs_only_in_allocator(*both) and work.change(*both).instructions:
            lowest = min(each.least or 0 for each in both)
            for side in found:
                side[series] = replace(side[series], lowest=lowest)


def _keep_lowest(found: Found, again: Found) -> None:
    for series, other in again.items():
        if other.instructions and other.instructions < (found[series].least or 0):
            first = found[series].instructions
            found[series] = replace(other, instructions=first, lowest=other.instructions)
