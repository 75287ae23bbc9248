"""The paired verdict. docs/verdict.md states the rule, and a test holds it to these constants."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis import intervals
from cuda_overhead.model.comparison import Verdict

FALSE_ALARMS = 0.01
"""For a whole run: all of its series, at all of its looks."""
MISSES = 0.05
"""For one series at one look: the two-sided level at which "same" is declared."""
MARGIN, MARGIN_NS = 0.01, 2.0
TOLERANCE = 0.03
"""The slowdown that "same" rules out."""
LOOKS = (8, 14, 24, 34, 48, 66, 90)
"""A series can be called slower or faster only when it has this many pairs."""
LIKELY = 0.01
"""The level, for one series alone, at which a change is worth all the pairs that it takes."""
COUNT_MARGIN = 0.005

Outlook = Literal["settled", "open", "likely"]


@dataclass(frozen=True)
class Pairs:
    """One series. Entry i of each side is from pair i, before the empty call is subtracted."""

    base_ns: Sequence[float]
    head_ns: Sequence[float]
    empty_ns: float = 0.0

    @property
    def log_ratios(self) -> list[float]:
        return [math.log(h / b) for b, h in zip(self.base_ns, self.head_ns, strict=True)]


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
    outlook: Outlook = "settled"
    """Whether further pairs could turn it into a proven change."""


def alpha_for(series: int, looks: int) -> float:
    """The level of one test. Bonferroni's split holds however the tests depend on each other."""
    return FALSE_ALARMS / (max(series, 1) * looks)


def judge(pairs: Pairs, alpha: float, *, factor: float = 1.0) -> Change:
    """The change in one series, and its verdict. A change under `factor` is not reported."""
    raw_ns = statistics.median(pairs.base_ns)
    base_ns = raw_ns - pairs.empty_ns
    scale_ns = max(base_ns, 1.0)  # a cached property can take no time at all

    def fractions(found: intervals.Estimate) -> intervals.Estimate:
        bounds = (
            math.expm1(min(x, 50.0)) * raw_ns / scale_ns
            for x in (found.value, found.low, found.high)
        )
        return intervals.Estimate(*bounds)

    ratios = pairs.log_ratios
    strict, loose, likely = (
        fractions(intervals.trimmed_mean(ratios, level)) for level in (alpha, MISSES, LIKELY)
    )
    # Some calls have a slow mode in one process of eight. Until there are many pairs, those often
    # outnumber what is trimmed on one side, and hide a change that the other pairs agree on.
    cluster = fractions(intervals.cluster_mean(ratios, LIKELY))
    margin = max(MARGIN, MARGIN_NS / scale_ns)
    least = max(margin, factor - 1)
    up, down = loose.value > least, loose.value < min(-margin, 1 / factor - 1)
    verdict: Verdict = "uncertain"
    outlook: Outlook = "settled"
    if up and strict.low > 0 and loose.low > margin:
        verdict = "slower"
    elif down and strict.high < 0 and loose.high < -margin:
        verdict = "faster"
    else:
        if loose.high < max(TOLERANCE, factor - 1, 2 * margin):
            verdict = "same"
        rising = any(found.value > least and found.low > 0 for found in (loose, cluster))
        if rising or (down and likely.high < -margin):
            outlook = "likely"
        elif up or likely.high >= max(factor - 1, 2 * margin) or (down and loose.high < -margin):
            outlook = "open"
    head_ns = base_ns + loose.value * scale_ns
    count = len(pairs.base_ns)
    return Change(base_ns, head_ns, loose.value, loose.low, loose.high, verdict, count, outlook)


def judge_counts(base: float, head: float, *, factor: float = 1.0) -> Change:
    """The change in a count. Counts repeat exactly, so its size decides."""
    change, factor = (head - base) / max(base, 1.0), max(factor, 1 + COUNT_MARGIN)
    return Change(base, head, change, change, change, by_size(change, factor), 1)


def by_size(change: float, factor: float) -> Verdict:
    return "slower" if 1 + change > factor else "faster" if 1 + change < 1 / factor else "same"


def judge_together(controls: Sequence[Pairs], alpha: float) -> Change:
    """One test of the typical control, over the pairs that all of them took part in."""
    ratios = zip(*(control.log_ratios for control in controls), strict=False)
    typical = [math.exp(statistics.median(pair)) * 1000 for pair in ratios]
    return judge(Pairs([1000.0] * len(typical), typical), alpha)
