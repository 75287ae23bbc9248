"""The steps of a series cut into levels: which count, what made them, and whether they last."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis.verdict import MARGIN_NS

NEARBY = 3
"""How many commits on each side of a step a control is read at."""
SHARED = 0.5
"""The part of a step that a control must account for."""

Fate = Literal["present", "partly undone", "undone"]


@dataclass(frozen=True)
class Level:
    """A run of one series' values, from index `start` to just before `stop`."""

    start: int
    stop: int
    value: float
    least: float
    spread: float
    """The mean distance of its values from `value`."""


@dataclass(frozen=True)
class Step:
    before: Level
    after: Level

    @property
    def size(self) -> float:
        return self.after.value - self.before.value

    @property
    def growth(self) -> float:
        return _growth(self.before.value, self.after.value)

    @property
    def nearby(self) -> tuple[range, range]:
        old, new = self.before, self.after
        return range(old.start, old.stop)[-NEARBY:], range(new.start, new.stop)[:NEARBY]


def levels(values: Sequence[float], stops: Sequence[int]) -> list[Level]:
    found = []
    for start, stop in itertools.pairwise([0, *stops]):
        run = values[start:stop]
        middle = statistics.median(run)
        spread = statistics.fmean(abs(value - middle) for value in run)
        found.append(Level(start, stop, middle, min(run), spread))
    return found


def between(found: Sequence[Level], threshold: float) -> list[Step]:
    """Those beyond the threshold, which is a fraction, and beyond the scatter on both sides."""
    return [
        step
        for step in itertools.starmap(Step, itertools.pairwise(found))
        if abs(step.growth) > math.log1p(threshold)
        and abs(step.size) > max(MARGIN_NS, step.before.spread + step.after.spread)
    ]


def shares_ratio(step: Step, before: float, after: float) -> bool:
    """As when the whole machine changes speed."""
    return _growth(before, after) / step.growth >= SHARED


def shares_size(step: Step, before: float, after: float) -> bool:
    """As when the driver call below a Python layer changes."""
    return (after - before) / step.size >= SHARED


def fate(step: Step, later: Sequence[Step], threshold: float) -> tuple[Fate, Step | None]:
    """What later steps leave of it, and the one that took the last of it away."""
    left, margin, sign = abs(step.growth), math.log1p(threshold), math.copysign(1, step.growth)
    for other in later:
        left += sign * other.growth
        if left <= margin:
            return "undone", other
    return ("partly undone" if left < abs(step.growth) - margin else "present"), None


def _growth(before: float, after: float) -> float:
    """A cached property can take no time at all."""
    return math.log(max(after, 1.0) / max(before, 1.0))
