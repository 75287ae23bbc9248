"""What one call of a series does, as opposed to how long that takes. It is exact."""

from dataclasses import dataclass, field

from cuda_overhead.model.reach import Reach
from cuda_overhead.model.record import Audit, Count
from cuda_overhead.model.series import Series

COUNTING_METHOD = 2
"""Raise it with any change that moves the counts."""
RARE = 0.25
"""System calls or atomic instructions in each call. The allocator makes a few now and then,
wherever its heap happens to end."""


@dataclass(frozen=True)
class Work(Count):
    """A count of instructions, with all else that a call does. Only the `Count` is stored."""

    atomics: float = 0.0
    """Atomic instructions, each of which costs as much as dozens of others."""
    outside_allocator: float | None = None
    """The instructions outside malloc and its siblings, whose cost depends on the heap's past."""
    audit: Audit = field(default_factory=Audit)
    """Its driver calls, and what it does with the GIL."""
    files: dict[str, int] = field(default_factory=dict)
    """A checksum for each file whose code runs. A path within the build is relative to that."""
    python_lines: dict[str, list[int]] = field(default_factory=dict)
    """For each of the build's Python files, the lines that run."""
    addresses: dict[str, list[int]] = field(default_factory=dict)
    """For each of the build's modules, the instructions that run, if it has line tables."""

    @property
    def count(self) -> Count:
        if self.instructions is None:
            return Count(None, self.skipped, self.failed)
        regular = self.system_calls if self.system_calls > RARE else 0.0
        return Count(self.instructions, None, None, self.lowest, COUNTING_METHOD, regular)


@dataclass(frozen=True)
class WorkChange:
    """The counts for one call that differ between two sides, each before and after."""

    instructions: tuple[float, float] | None = None
    system_calls: tuple[float, float] | None = None
    atomics: tuple[float, float] | None = None


@dataclass(frozen=True)
class Surveyed:
    """What counting has told of the series of one comparison."""

    changes: dict[Series, WorkChange]
    uncounted: dict[Series, str]
    """With the reason. No change in their time is excused."""
    untouched: list[Series] = field(default_factory=list)
    """Not timed, because the change does not reach them."""
    skipped: dict[Series, str] = field(default_factory=dict)
    """Not timed, because they run on neither side."""
    untouched_counts: list[Series] = field(default_factory=list)
    """The generated series that were not counted, because both sides have the same wheels."""
    reach: Reach | None = None
    """None if nothing was counted, or if no function has changed."""

    is_selection: bool = False
    """The series were named, and are not all that the change could reach."""

    @property
    def untouched_names(self) -> list[str]:
        return [s.name() for s in self.untouched] + [s.name("track") for s in self.untouched_counts]
