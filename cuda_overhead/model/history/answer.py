"""What the overview and the terminal open with."""

from dataclasses import dataclass

from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.timing.budget import Standing
from cuda_overhead.model.timing.generated import Sort


@dataclass(frozen=True)
class Cost:
    operation: str
    layer: str
    overhead_ns: float
    standing: Standing


@dataclass(frozen=True)
class Answer:
    is_null: bool
    is_everyday: bool
    """Otherwise no everyday call was timed, and all the others stand in for them."""
    typical_ns: dict[str, float]
    """By layer, the median overhead of the everyday calls."""
    worst: list[Cost]
    """Of the everyday calls."""
    standings: dict[str, dict[Standing, int]]
    """By layer, of all the calls that the budget judges."""
    measured: int
    """The number of commits in the history."""
    recent: list[list[Finding]]
    """The newest steps, grouped by their place."""
    leads: int
    """How many leads have no verdict."""
    generated: list[Sort]

    def count(self, standing: Standing) -> int:
        return sum(counts.get(standing, 0) for counts in self.standings.values())
