"""The paired verdict. docs/method/verdict.md states the rule, and a test holds it to the constants.

It is Jennison and Turnbull's repeated confidence intervals: each error rate is split over the
looks, so the intervals hold together, whatever decided where to stop.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.compare.comparison import Verdict
from cuda_overhead.model.record import RATIO_UNIT, Count, Layer, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.work import Work

LOOKS = (8, 14, 24, 34, 48, 66, 90)
"""The numbers of pairs at which a series is judged."""
FALSE_ALARMS = 0.01
"""For a whole run: all of its series, at all of its looks."""
MISSES = 0.05
"""For one series, at all of its looks."""
MARGIN, MARGIN_NS = 0.01, 2.0
THRESHOLD = 0.03
"""The change that "same" rules out."""
MOVED, MOVED_NS = 0.1, 50.0
"""A time may move by either with the same work, by where its code lies. Beyond both, look for a
cost that no count shows. The second is about the time of one cache miss."""
FEWEST_PAIRS = 4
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
    fault: str | None = None

    @classmethod
    def of(cls, series: Series, base: Layer, head: Layer, empties: Empties) -> Self:
        has_empty = not (series.layer == "c" or series.is_ordinary or base.timer_ns)
        old_ns, new_ns = (
            statistics.median(each) if has_empty else base.timer_ns for each in empties
        )
        base_ns = statistics.median(base.samples_ns)
        gain_ns, about_work = old_ns - new_ns, (head.same_work, head.fault)
        return cls(head.ratios, base_ns, old_ns, gain_ns, series.operation, *about_work)


def ratio(base_ns: Sequence[float], head_ns: Sequence[float]) -> int:
    """Return one pair's ratio: the median over its batches, which ran back to back."""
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
    fault: str | None = None
    """What in its work makes it slower, whatever the size of the change."""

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
        return self.same_work and is_longer and self.low < self.least < self.high

    @property
    def is_inconclusive(self) -> bool:
        """Whether the estimate is over the threshold but unproved, so that it must not pass."""
        return not self.is_proved and self.change > self.threshold


def judge(pairs: Pairs, rule: Rule) -> Change:
    """Return the change in one series, with its verdict."""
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
        least, threshold = (max(each, may_move_by(scale_ns)) for each in (least, threshold))
    if verdict != "same" and has_only_moved(change, scale_ns, lambda: pairs.same_work):
        verdict = "moved"
    if verdict == "same" or not is_proved:
        ends = {by_size(end, 1 + threshold) for end in (low, high)}
        verdict = "same" if ends == {"same"} else "uncertain"
    head_ns = pairs.base_ns + change * scale_ns
    found = Change(pairs.base_ns, head_ns, change, low, high, verdict, len(pairs.ratios))
    found = replace(found, least=least, threshold=threshold, same_work=pairs.same_work)
    return _with_fault(found, pairs.fault)


def may_move_by(base_ns: float) -> float:
    """Return the fraction by which a time can change with the same work, and fail nothing."""
    return max(MOVED, MOVED_NS / max(base_ns, 1.0))


def is_worth_timing(pairs: Pairs) -> bool:
    """Return whether any of a few pairs is slower by over half of what the same work can move.

    Their mean would not do, since one unlucky process can cancel a slowdown in it. With the same
    work, a gain of that size needs explaining too.
    """
    changes = (judge(replace(pairs, ratios=[each]), Rule()).change for each in pairs.ratios)
    ways = {by_size(change, 1 + may_move_by(pairs.base_ns) / 2) for change in changes}
    return "slower" in ways or (pairs.same_work and "faster" in ways)


def has_only_moved(change: float, base_ns: float, does_same_work: Callable[[], bool]) -> bool:
    """Return whether a change in time is no more than the same work in code that lies elsewhere.

    `does_same_work` is called only if the size leaves that open, since it may have to count.
    """
    is_short = abs(change) * max(base_ns, 1.0) <= MOVED_NS
    return (is_short or by_size(change, 1 + MOVED) == "same") and does_same_work()


def judge_controls(controls: Collection[Pairs], rule: Rule) -> Change:
    """Judge the median control of each pair as one series. A shift counts whichever way it goes."""
    controls = [each for each in controls if each.operation not in rule.margins] or controls
    if rule.two_pythons:  # each enters a twin at its own cost, which shows in a very short one
        controls = [each for each in controls if each.base_ns >= MARGIN_NS / MARGIN] or controls
    columns = itertools.zip_longest(*(control.ratios for control in controls))
    typical = [round(statistics.median(x for x in pair if x is not None)) for pair in columns]
    sign = 1 if intervals.trimmed_mean(typical, MISSES).value > 0 else -1
    return judge(Pairs([sign * x for x in typical], 1000.0), replace(rule, factor=1.0))


def judge_counts(base: Count, head: Count, *, factor: float = 1.0) -> Change:
    """Return the change in a series that both sides have counted. Its size decides."""
    old, new = Work.of(base), Work.of(head)
    assert old.instructions is not None
    assert new.instructions is not None
    change = (new.instructions - old.instructions) / max(old.instructions, 1.0)
    difference = same_work.difference(old, new)
    verdict = by_size(change, factor) if difference.counts.instructions else "same"
    found = Change(old.instructions, new.instructions, change, change, change, verdict, 1)
    return _with_fault(found, head.fault or difference.fault)


def _with_fault(change: Change, fault: str | None) -> Change:
    return replace(change, verdict="slower", fault=fault) if fault else change


def judge_values(base: float, head: float, *, factor: float = 1.0) -> Change:
    """Return the change in an ordinary benchmark's value. As in asv, more is worse."""
    change = (head - base) / (abs(base) or abs(head) / 1000 or 1.0)
    return Change(base, head, change, change, change, by_size(change, factor), 1)


def by_size(change: float, factor: float) -> Verdict:
    return "slower" if 1 + change > factor else "faster" if 1 + change < 1 / factor else "same"
