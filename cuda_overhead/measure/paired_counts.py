"""Compare two builds by their instructions per call."""

from collections.abc import Sequence

from cuda_overhead.analysis import verdict
from cuda_overhead.analysis.comparison import Comparison, gaps
from cuda_overhead.measure.counting import Counter, Found
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import Series

LAYOUTS = 3
"""Where objects lie decides which of Python's cache entries collide, and that moves a few counts
by up to 2%. So a series that differs is counted in this many layouts, and the lowest stands."""


def compare(
    counter: Counter, sides: Sequence[Samples], selected: list[Series], *, factor: float = 1.0
) -> tuple[Comparison, list[Found]]:
    """The comparison, and each side's counts in the first layout, which a history holds."""
    first = counter.count_each(sides, selected)
    base, head = (
        {s: c.instructions for s, c in side.items() if c.instructions is not None} for side in first
    )
    changes = {s: verdict.judge_counts(base[s], head[s], factor=factor) for s in base if s in head}
    for layout in range(1, LAYOUTS):
        if not (moved := [s for s, change in changes.items() if change.verdict != "same"]):
            break
        for low, again in zip((base, head), counter.count_each(sides, moved, layout), strict=True):
            low.update({s: min(low[s], count.instructions or low[s]) for s, count in again.items()})
        changes |= {s: verdict.judge_counts(base[s], head[s], factor=factor) for s in moved}
    return Comparison(changes, gaps(first[0], first[1], selected, "track"), "track"), first
