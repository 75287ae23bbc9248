"""What the calls of a series do on one build, as opposed to how long that takes."""

from dataclasses import dataclass, field
from typing import Literal

from cuda_overhead.model.record import Audit, Count
from cuda_overhead.model.work.driver_calls import CallChange

COUNTING_METHOD = 4
"""Raise it with any change that moves the counts."""


@dataclass(frozen=True)
class LongLoop:
    """What one process found in a long loop of a series. See worker/work/long_loop.py."""

    share: float
    """What costs that come only now and then add to the usual call, as a fraction of its time."""
    every: int
    """The mean number of calls from one of them to the next."""
    calls: int
    enough_calls: int
    """How many calls it takes to measure them again."""
    is_renewed: bool = False
    """The operation cannot make so many calls on one set-up."""
    call_ns: float = 0.0
    """Roughly, the usual time of a call."""


@dataclass(frozen=True)
class Work:
    """The mean over many calls. Whatever is not known of them is None."""

    instructions: float | None = None
    """The lowest count of all the layouts of memory that were tried."""
    system_calls: float = 0.0
    atomics: float = 0.0
    """Atomic instructions, each of which costs as much as dozens of others."""
    allocated_bytes: float = 0.0
    audit: Audit | None = None
    """Its driver calls, its leaks, and what it does with the GIL."""
    loop: LongLoop | None = None
    skipped: str | None = None
    failed: str | None = None
    """One of these two says why the instructions are not known."""
    calls: int = 0
    """How many calls were counted."""
    in_first_layout: float | None = None
    """The count that a history has, if another layout gave a lower one."""
    files: dict[str, int] = field(default_factory=dict)
    """A checksum for each file whose code runs. A path within the build is relative to that."""
    python_lines: dict[str, list[int]] = field(default_factory=dict)
    """For each of the build's Python files, the lines that run."""
    addresses: dict[str, list[int]] = field(default_factory=dict)
    """For each of the build's modules, the instructions that run, if it has line tables."""

    @classmethod
    def of(cls, count: Count) -> "Work":
        """Return as much as a record keeps."""
        return cls(count.lowest or count.instructions, count.system_calls)

    @property
    def is_shared(self) -> bool:
        """Whether the series runs, and has no count because other threads do part of its work."""
        return bool(self.audit and self.audit.shares_work)

    @property
    def count(self) -> Count:
        """The part that a record keeps."""
        if self.instructions is None:
            return Count(None, self.skipped, self.failed)
        lowest = self.instructions if self.in_first_layout else None
        first = self.in_first_layout or self.instructions
        return Count(first, None, None, lowest, COUNTING_METHOD, self.system_calls)


@dataclass(frozen=True)
class CountChanges:
    """The counts for one call that differ between two sides, each before and after."""

    instructions: tuple[float, float] | None = None
    system_calls: tuple[float, float] | None = None
    atomics: tuple[float, float] | None = None
    allocated_bytes: tuple[float, float] | None = None


@dataclass(frozen=True)
class WorkDifference:
    """How the work of a series on the head differs from that on the base."""

    direction: Literal["same", "more", "less", "other", "unknown"]
    """ "other" is a change that goes neither way, such as a new argument to the driver."""
    counts: CountChanges = field(default_factory=CountChanges)
    calls: CallChange | None = None
    new_cycles: tuple[str, ...] = ()
    """The types of the objects that only the collector frees now."""
    fault: str | None = None
    """What makes the series slower whatever its time, such as a new wait for the GPU."""
    fault_by_counts: str | None = None
    """The same where nothing is timed. It adds what costs more than its instructions say."""
    is_partly_unseen: bool = False
    """The head leaves work to other threads, which neither its time nor a count shows."""
