"""Compare two builds by their instructions per call."""

from collections.abc import Sequence

from cuda_overhead.analysis import verdict
from cuda_overhead.comparing.outcome import Comparison, gaps
from cuda_overhead.sampling.counting import Counter, Found
from cuda_overhead.sampling.tally import Tally
from cuda_overhead.series import Series

LAYOUTS = 3
"""Where objects lie decides which of Python's cache entries collide, and that moves a few counts
by up to 2%. So a series that differs is counted in this many layouts, and the lowest stands."""


def compare(
    counter: Counter, sides: Sequence[Tally], selected: list[Series], *, factor: float = 1.0
) -> tuple[Comparison, list[Found]]:
    """Also each side's counts in the first layout, which is the one that a history holds."""
    first = counter.count_each(sides, selected)
    base, head = (
        {s: c.instructions for s, c in side.items() if c.instructions is not None} for side in first
    )
    changes = {s: verdict.judge_counts(base[s], head[s], factor=factor) for s in base if s in head}
    for layout in range(1, LAYOUTS):
        if not (moved := [s for s, change in changes.items() if change.verdict != "same"]):
            break
        for lowest, again in zip(
            (base, head), counter.count_each(sides, moved, layout), strict=True
        ):
            for series, count in again.items():
                lowest[series] = min(lowest[series], count.instructions or lowest[series])
        changes |= {s: verdict.judge_counts(base[s], head[s], factor=factor) for s in moved}
    return Comparison(changes, gaps(first[0], first[1], selected, "track"), "track"), first
