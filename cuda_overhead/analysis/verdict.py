"""The paired verdict. docs/method/verdict.md states the rule, and a test holds it to the constants.

It is Jennison and Turnbull's repeated confidence intervals: each error rate is split over the
looks, so the intervals hold together, whatever decided where to stop.
"""

import itertools
import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cuda_overhead.analysis import intervals
from cuda_overhead.model.comparison import Verdict
from cuda_overhead.model.record import RATIO_UNIT, Count, Layer, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.model.work import RARE

LOOKS = (8, 14, 24, 34, 48, 66, 90)
"""The numbers of pairs at which a series is judged."""
FALSE_ALARMS = 0.01
"""For a whole run: all of its series, at all of its looks."""
MISSES = 0.05
"""For one series, at all of its looks."""
MARGIN, MARGIN_NS = 0.01, 2.0
THRESHOLD = 0.03
"""The change that "same" rules out."""
MOVED = 0.1
"""How far a time may move with the same work, by where its code lies. Beyond that, look for a cost
that no count shows, such as a cache miss."""
FEWEST_PAIRS = 4
COUNT_MARGIN = 0.005
VALUE_FACTOR = 1.05
"""What confirms a step in a value. Peak memory varies a little, and has no interval to show it."""

Empties = tuple[Sequence[float], Sequence[float]]
"""Each side's empty calls. In one Python the base's stand for both, which adds no noise."""


@dataclass(frozen=True)
class Pairs:
    ratios: Sequence[int]
    """As a record has them. They are of times that include the empty call."""
    base_ns: float
    empty_ns: float = 0.0
    empty_gain_ns: float = 0.0
    """How much quicker the head's empty call is."""
    operation: str = ""
    same_work: bool = False

    @classmethod
    def of(
        cls, series: Series, ratios: Sequence[int], base: Layer, empties: Empties, same_work: bool
    ) -> Self:
        has_empty = not (series.layer == "c" or series.is_ordinary or base.timer_ns)
        old_ns, new_ns = (
            statistics.median(each) if has_empty else base.timer_ns for each in empties
        )
        base_ns = statistics.median(base.samples_ns)
        return cls(ratios, base_ns, old_ns, old_ns - new_ns, series.operation, same_work)


def ratio(base_ns: Sequence[float], head_ns: Sequence[float]) -> int:
    """One pair's: the median over its batches, which ran back to back."""
    logs = (math.log(head / base) for base, head in zip(base_ns, head_ns, strict=True))
    return round(statistics.median(logs) / RATIO_UNIT)


@dataclass(frozen=True)
class Change:
    base: float
    head: float
    """The base's value, moved by the paired change."""
    change: float
    low: float
    high: float
    verdict: Verdict
    pairs: int
    least: float = 0.0
    """The smallest change that counts as slower or faster."""
    threshold: float = math.inf
    same_work: bool = False

    @property
    def is_proved(self) -> bool:
        """Whether the verdict is "slower" or "faster". A time that only moved is neither."""
        return self.verdict in ("slower", "faster")

    @property
    def leans(self) -> bool:
        """Whether its estimate is a change that would be reported, were it proved."""
        return not self.is_proved and by_size(self.change, 1 + self.least) != "same"

    @property
    def may_have_only_moved(self) -> bool:
        """Whether the same work is proved to take longer, by an amount that may or may not fail."""
        is_longer = self.verdict in ("slower", "moved")
        return self.same_work and is_longer and self.low < MOVED < self.high

    @property
    def is_inconclusive(self) -> bool:
        """Whether the estimate is over the threshold but unproved, so that it must not pass."""
        return not self.is_proved and self.change > self.threshold


def judge(pairs: Pairs, rule: Rule) -> Change:
    """The change in one series, and its verdict."""
    scale_ns = max(pairs.base_ns, 1.0)  # a cached property can take no time at all
    weight = (pairs.base_ns + pairs.empty_ns) / scale_ns

    def interval(alpha: float) -> list[float]:
        found = intervals.trimmed_mean(pairs.ratios, alpha / rule.looks)
        logs = (x * RATIO_UNIT for x in (found.value, found.low, found.high))
        return [math.expm1(min(x, 50.0)) * weight + pairs.empty_gain_ns / scale_ns for x in logs]

    change, low, high = interval(MISSES)
    _, strict_low, strict_high = interval(FALSE_ALARMS / rule.tests)
    margin = max(rule.margins.get(pairs.operation, MARGIN), MARGIN_NS / scale_ns)
    least, threshold = max(margin, rule.factor - 1), max(2 * margin, rule.factor - 1 or THRESHOLD)
    verdict = by_size(change, 1 + least)
    is_proved = (strict_low > 0 and low > margin) or (strict_high < 0 and high < -margin)
    if pairs.same_work:
        least, threshold = max(least, MOVED), max(threshold, MOVED)
        if verdict != "same" and by_size(change, 1 + MOVED) == "same":
            verdict = "moved"
    if verdict == "same" or not is_proved:
        ends = {by_size(end, 1 + threshold) for end in (low, high)}
        verdict = "same" if ends == {"same"} else "uncertain"
    head_ns = pairs.base_ns + change * scale_ns
    found = Change(pairs.base_ns, head_ns, change, low, high, verdict, len(pairs.ratios))
    return replace(found, least=least, threshold=threshold, same_work=pairs.same_work)


def judge_controls(controls: Collection[Pairs], rule: Rule) -> Change:
    """One test of the median control of each pair. A shift counts whichever way it goes."""
    controls = [each for each in controls if each.operation not in rule.margins] or controls
    if rule.two_pythons:  # each enters a twin at its own cost, which shows in a very short one
        controls = [each for each in controls if each.base_ns >= MARGIN_NS / MARGIN] or controls
    columns = itertools.zip_longest(*(control.ratios for control in controls))
    typical = [round(statistics.median(x for x in pair if x is not None)) for pair in columns]
    sign = 1 if intervals.trimmed_mean(typical, MISSES).value > 0 else -1
    return judge(Pairs([sign * x for x in typical], 1000.0), replace(rule, factor=1.0))


def judge_counts(base: float, head: float, *, factor: float = 1.0) -> Change:
    """The change in a count. Counts repeat exactly, so its size decides."""
    change, factor = (head - base) / max(base, 1.0), max(factor, 1 + COUNT_MARGIN)
    return Change(base, head, change, change, change, by_size(change, factor), 1)


def judge_counted_call(base: Count, head: Count, *, factor: float, is_generated: bool) -> Change:
    """Return the change in a series that both sides have counted.

    A generated series has no time to confirm its count. So its count must move by THRESHOLD, which
    is what a verdict on a time rules out, and a new system call makes it slower by itself.
    """
    assert base.least is not None
    assert head.least is not None
    if not is_generated:
        return judge_counts(base.least, head.least, factor=factor)
    found = judge_counts(base.least, head.least, factor=max(factor, 1 + THRESHOLD))
    has_new_system_call = head.system_calls - base.system_calls > RARE
    return replace(found, verdict="slower") if has_new_system_call else found


def judge_values(base: float, head: float, *, factor: float = 1.0) -> Change:
    """The change in what an ordinary benchmark gives. As in asv, more is worse."""
    change = (head - base) / (abs(base) or abs(head) / 1000 or 1.0)
    return Change(base, head, change, change, change, by_size(change, factor), 1)


def by_size(change: float, factor: float) -> Verdict:
    return "slower" if 1 + change > factor else "faster" if 1 + change < 1 / factor else "same"
