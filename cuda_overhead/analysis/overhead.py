"""What one layer costs over another, and how that stands against the budget."""

from typing import Literal

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.store.record import Result

BUDGET_NS = 1000.0

Standing = Literal["over", "under", "uncertain"]


def over(result: Result, layer: str, baseline: str = "c") -> Estimate | None:
    """From differences within each process, so that what varies between processes cancels."""
    measured = result.measured
    if layer == baseline or layer not in measured or baseline not in measured:
        return None
    pairs = zip(measured[layer].samples_ns, measured[baseline].samples_ns, strict=True)
    return intervals.median([slow - fast for slow, fast in pairs])


def standing(
    overhead: Estimate, processes: int, *, null: bool, budget_ns: float = BUDGET_NS
) -> Standing:
    """The null driver shows only part of a GPU's overhead, so it never proves "under"."""
    if processes < 2:  # one sample has no spread to judge by
        return "uncertain"
    if overhead.low > budget_ns:
        return "over"
    return "under" if overhead.high <= budget_ns and not null else "uncertain"
