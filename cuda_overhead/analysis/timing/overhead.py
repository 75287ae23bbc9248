"""What one layer costs over another, and how that stands against a budget."""

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.model.record import Result
from cuda_overhead.model.timing.budget import DEFAULT_NS, Standing

HEADROOM = 0.1
"""How far below the budget "under" lies. One run's interval does not show how runs differ."""


def over(result: Result, layer: str, baseline: str = "c") -> Estimate | None:
    """One layer's time less another's, taken within each process so that its noise cancels.

    Where there is no C twin, the driver's share of the layer's own time stands in for it.
    """
    measured = result.measured
    if baseline == "c" and layer in measured and (share := measured[layer].driver_share):
        time = intervals.median(measured[layer].samples_ns, measured[layer].uncertainty_ns)
        rest, margin = 1 - share[0], share[1]
        low, high = max(rest - margin, 0.0), min(rest + margin, 1.0)
        return Estimate(time.value * rest, time.low * low, time.high * high)
    if layer == baseline or layer not in measured or baseline not in measured:
        return None
    ours, theirs = measured[layer], measured[baseline]
    pairs = zip(ours.samples_ns, theirs.samples_ns, strict=True)
    return intervals.median(
        [slow - fast for slow, fast in pairs], ours.uncertainty_ns + theirs.uncertainty_ns
    )


def standing(
    cost: Estimate, processes: int, driver: str, budget_ns: float = DEFAULT_NS
) -> Standing:
    """Return whether an overhead is over the budget, under it, or uncertain.

    One process proves neither, and the null driver cannot prove "under".
    """
    if processes < 2:
        return "uncertain"
    if cost.low > budget_ns:
        return "over"
    is_clear = cost.high <= budget_ns * (1 - HEADROOM)
    return "under" if is_clear and driver != "null" else "uncertain"
