"""The result of `cuda-overhead why`. Its fields are the keys of the JSON."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.causes.waste import KindOfWaste, Waste
from cuda_overhead.model.origin import Measured, Origin
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.driver_calls import CallChange

Stacks = dict[tuple[str, ...], float]
"""By the names from the outermost function or module to the innermost: the innermost's own cost."""


@dataclass(frozen=True)
class Seen:
    """What one call does on one side. None of it needs Valgrind."""

    driver_calls: list[str]
    python_calls: dict[str, int]
    allocations: float | None = None
    allocated_bytes: float | None = None
    gil_releases: int | None = None


@dataclass(frozen=True)
class Observed:
    operation: str
    layer: str
    head: Seen
    base: Seen | None = None
    driver_call_changes: CallChange | None = None

    @property
    def series(self) -> Series:
        return Series(self.operation, self.layer)


@dataclass(frozen=True)
class Group:
    """The series that have one top cause, largest first."""

    cause: str
    series: list[str]


@dataclass(frozen=True)
class Flame:
    """All of one series, with nothing left to "other"."""

    name: str
    unit: str
    base: Stacks
    head: Stacks


@dataclass(frozen=True)
class Explanations:
    series: list[Explained]
    groups: list[Group]
    observed: list[Observed]
    unchanged: list[str]
    skipped: dict[str, str]
    notes: list[str]
    problems: list[str]
    """Why not all could be explained."""
    flames: Annotated[list[Flame], Field(exclude=True)]
    texts: Annotated[dict[tuple[str, bool], str], Field(exclude=True)]
    """The text of each line and of its caller, by its place and by whether it was removed."""


@dataclass(frozen=True)
class Why(Origin, Explanations):
    base: Measured | None
    """None where one side is shown."""
    head: Measured
    waste: list[Waste] = field(default_factory=list, kw_only=True)
    """With one side: the places at which the series spend instructions, in the ranking's order."""
    waste_by_kind: list[KindOfWaste] = field(default_factory=list, kw_only=True)
    ranked_series: int = field(default=0, kw_only=True)
