"""Divide an exact cost among lines that were counted under Python's tracing."""

from collections.abc import Mapping
from typing import NamedTuple

_LEAST_IN_A_RUN = 10.0
"""Instructions. No line that runs is free, whatever is left once the tracing is taken off."""


class TracedLine(NamedTuple):
    """What one call of a series spends on a line."""

    instructions: float
    """As counted under tracing, less what that many events cost on lines that do nothing."""
    events: float
    """In proportion to the number of tracing events in the line, and in what it calls."""
    runs: float
    """How often the line runs."""

    def fitted(self, per_event: float) -> float:
        """Return the instructions with this correction added for each event."""
        return max(self.instructions + per_event * self.events, _LEAST_IN_A_RUN * self.runs)


def divide(cost: float, lines: Mapping[int, TracedLine]) -> dict[int, float]:
    """Return each line's part of the cost.

    Tracing makes some events dearer than an idle line's, such as a loop's jump. So the difference
    from the true cost is shared by events. Scaling would spread one line's change over all.
    """
    if not lines:
        return {}
    low = -max(line.instructions / line.events for line in lines.values())
    unexplained = cost - sum(line.instructions for line in lines.values())
    high = max(low, unexplained / sum(line.events for line in lines.values()))
    for _ in range(60):  # bisect for the correction at which the lines add up to the cost
        middle = (low + high) / 2
        is_over = sum(line.fitted(middle) for line in lines.values()) > cost
        low, high = (low, middle) if is_over else (middle, high)
    parts = {number: line.fitted(low) for number, line in lines.items()}
    whole = sum(parts.values())  # exceeds the cost only if the lines' minimums already do
    return {number: part * cost / whole for number, part in parts.items()}


def usual_cost(lines: Mapping[int, TracedLine]) -> float:
    return sum(line.fitted(0.0) for line in lines.values())
