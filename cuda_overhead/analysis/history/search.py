"""Bisect a range on paired ratios. Unpaired times drift, and blame commits that changed nothing."""

from collections.abc import Callable, Iterable

Ratio = Callable[[int], float | None]
"""The log of a commit's time over that of one fixed build, or None if it cannot be measured."""


def bisect(count: int, ratio: Ratio, *, sign: int = 1) -> tuple[int, int] | None:
    """The two measurable neighbours with the step between them. Commit 0 is the fixed build.

    None means that the range ends no worse than it starts.
    """

    def first(candidates: Iterable[int]) -> tuple[int, float] | None:
        return next(((i, value) for i in candidates if (value := ratio(i)) is not None), None)

    low, low_value = 0, 0.0
    found = first(range(count - 1, 0, -1))
    if found is None or sign * found[1] <= 0:
        return None
    high, high_value = found
    while found := first(sorted(range(low + 1, high), key=lambda i: abs(2 * i - low - high))):
        if sign * (found[1] - low_value) >= sign * (high_value - found[1]):
            high, high_value = found
        else:
            low, low_value = found
    return low, high
