"""Find where in a list of builds a step lies, by halving the list.

`asv find`, `changes --confirm` and a range of `timeit` all search in this way. They differ only in
how they tell that a half holds a step. A build is anything that names one, such as a commit.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

_Build = TypeVar("_Build")

Ratio = Callable[[int], float | None]
"""Takes a build's number. Gives the log of its value over the first build's, or None if it cannot
be measured. Such ratios come from pairs: unpaired times drift, and blame the wrong commit."""


def first_of_each_build(
    commits: Iterable[_Build], wheels_of: Callable[[_Build], object]
) -> list[_Build]:
    """Leave out each commit that has the wheels of the one before it, and so cannot be a step."""
    return [next(same) for _, same in itertools.groupby(commits, wheels_of)]


def halves(
    builds: Sequence[_Build], can_measure: Callable[[_Build], bool]
) -> list[Sequence[_Build]]:
    """Split the builds at the measurable one nearest to the middle, which both halves then have.

    There are no halves if nothing between the first and the last can be measured.
    """
    last = len(builds) - 1
    nearest_first = sorted(range(1, last), key=lambda index: abs(2 * index - last))
    middle = next((index for index in nearest_first if can_measure(builds[index])), None)
    return [] if middle is None else [builds[: middle + 1], builds[middle:]]


def steps(
    builds: Sequence[_Build],
    can_measure: Callable[[_Build], bool],
    holding_a_step: Callable[[list[Sequence[_Build]]], Iterable[Sequence[_Build]]],
) -> Iterator[tuple[_Build, _Build]]:
    """Yield the two measurable neighbours on either side of each step, oldest first.

    `holding_a_step` chooses among stretches: first the whole, and then the halves of a chosen one.
    """

    def within(stretches: list[Sequence[_Build]]) -> Iterator[tuple[_Build, _Build]]:
        for stretch in holding_a_step(stretches):
            both = halves(stretch, can_measure)
            yield from within(both) if both else [(stretch[0], stretch[-1])]

    indexes = range(len(builds))
    first = next((index for index in indexes if can_measure(builds[index])), len(builds))
    last = next((index for index in reversed(indexes[first:]) if can_measure(builds[index])), first)
    return within([builds[first : last + 1]] if last > first else [])


def largest_step(count: int, ratio: Ratio, *, sign: int = 1) -> tuple[int, int] | None:
    """Follow the half that rises more, or with a negative `sign` the one that falls more.

    None means that the builds end no worse than they start.
    """
    value = functools.cache(lambda index: ratio(index) if index else 0.0)

    def rise(stretch: Sequence[int]) -> float:
        return sign * ((value(stretch[-1]) or 0.0) - (value(stretch[0]) or 0.0))

    def steepest(stretches: list[Sequence[int]]) -> list[Sequence[int]]:
        return sorted((each for each in stretches if rise(each) > 0), key=rise, reverse=True)[:1]

    return next(steps(range(count), lambda index: value(index) is not None, steepest), None)
