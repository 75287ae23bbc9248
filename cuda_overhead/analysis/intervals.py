"""Estimates with intervals that a few disturbed processes cannot move."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

COVERAGE = 0.90
TRIM = 0.2


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def median(samples: Sequence[float], uncertainty: float = 0.0) -> Estimate:
    """The narrowest pair of order statistics that holds the true median with COVERAGE.

    Fewer than five samples have no such pair, and get their range. `uncertainty` widens both ends.
    """
    ordered, count = sorted(samples), len(samples)
    dropped, outside = 0, 1
    while 2 * (outside + math.comb(count, dropped + 1)) / 2**count <= 1 - COVERAGE:
        dropped += 1
        outside += math.comb(count, dropped)
    low, high = ordered[dropped] - uncertainty, ordered[-1 - dropped] + uncertainty
    return Estimate(statistics.median(ordered), low, high)


def trimmed_mean(samples: Sequence[float], alpha: float) -> Estimate:
    """Tukey and McLaughlin's interval, which misses the true value with probability `alpha`."""
    ordered, count = sorted(samples), len(samples)
    cut = int(TRIM * count)
    kept = ordered[cut : count - cut]
    centre = statistics.fmean(kept)
    if len(kept) < 2:
        return Estimate(centre, -math.inf, math.inf)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    distance = math.dist(winsorised, [statistics.fmean(winsorised)] * count)
    error = distance / math.sqrt(len(kept) * (len(kept) - 1))
    reach = t_quantile(alpha, len(kept) - 1) * error
    return Estimate(centre, centre - reach, centre + reach)


@functools.cache
def t_quantile(alpha: float, freedom: int) -> float:
    """The t that Student's |T| exceeds with probability `alpha`. SciPy is too big for a pack."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if 1 - _t_within(angle, freedom) > alpha else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _t_within(angle: float, freedom: int) -> float:
    """P(|T| < √freedom · tan(angle)), which is a finite sum for whole degrees of freedom."""
    odd = freedom % 2
    total, term = 0.0, math.cos(angle) if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total
