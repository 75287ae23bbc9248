"""The generated operations of a report, summed up by the sort of name that they call."""

from dataclasses import dataclass

from cuda_overhead.model.timing.budget import Standing


@dataclass(frozen=True)
class GeneratedCall:
    """One generated series."""

    operation: str
    layer: str
    instructions: float | None
    ns: float | None
    standing: Standing | None


@dataclass(frozen=True)
class Sort:
    """The generated series of one sort of name."""

    name: str
    """Such as "driver functions"."""
    measured: int
    timed: int
    median_instructions: float | None
    median_ns: float | None
    over: list[GeneratedCall]
    """Those that are proved over the budget, slowest first."""
    costliest: GeneratedCall
