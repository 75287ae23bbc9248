"""The paired verdict. docs/verdict.md states the rule, and a test holds it to these constants."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis import intervals

FALSE_ALARMS = 0.01
"""For a whole run: all of its series, at all of its looks."""
MISSES = 0.05
"""For one series at one look: the two-sided level at which "same" is declared."""
MARGIN, MARGIN_NS = 0.01, 2.0
LOOKS = (8, 12, 16, 24, 40)
"""After this many pairs, series are judged, and only the undecided go on."""

Verdict = Literal["slower", "faster", "same", "uncertain"]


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
    base_ns: float
    head_ns: float
    """The base's time, moved by the paired change."""
    change: float
    low: float
    high: float
    verdict: Verdict
    pairs: int


def alpha_for(series: int, looks: int) -> float:
    """Bonferroni's split holds however the series and the looks depend on each other."""
    return FALSE_ALARMS / (max(series, 1) * looks)


def judge(pairs: Pairs, alpha: float, *, factor: float = 1.0, tolerance: float = 0.03) -> Change:
    """A change under `factor` is not reported. "Same" rules out a slowdown of `tolerance`."""
    raw_ns = statistics.median(pairs.base_ns)
    base_ns = raw_ns - pairs.empty_ns
    scale_ns = max(base_ns, 1.0)  # a cached property can take no time at all

    def fractions(level: float) -> intervals.Estimate:
        found = intervals.trimmed_mean(pairs.log_ratios, level)
        bounds = (
            math.expm1(min(x, 50.0)) * raw_ns / scale_ns
            for x in (found.value, found.low, found.high)
        )
        return intervals.Estimate(*bounds)

    strict, loose = fractions(alpha), fractions(MISSES)
    margin = max(MARGIN, MARGIN_NS / scale_ns)
    tolerance = max(tolerance, factor - 1, 2 * margin)
    verdict: Verdict = "uncertain"
    if strict.low > 0 and loose.low > margin and 1 + strict.value > factor:
        verdict = "slower"
    elif strict.high < 0 and loose.high < -margin and 1 + strict.value < 1 / factor:
        verdict = "faster"
    elif loose.high < tolerance and not _may_be_faster(loose, margin, factor):
        verdict = "same"
    head_ns = base_ns + strict.value * scale_ns
    return Change(
        base_ns, head_ns, strict.value, loose.low, loose.high, verdict, len(pairs.base_ns)
    )


def _may_be_faster(found: intervals.Estimate, margin: float, factor: float) -> bool:
    """A likely gain is worth the further pairs that would prove it."""
    return found.high < -margin and 1 + found.value < 1 / factor


def judge_together(controls: Sequence[Pairs], alpha: float) -> Change:
    """One test of the typical control, over the pairs that all of them took part in."""
    ratios = zip(*(control.log_ratios for control in controls), strict=False)
    typical = [math.exp(statistics.median(pair)) * 1000 for pair in ratios]
    return judge(Pairs([1000.0] * len(typical), typical), alpha)
