"""Samples of the stack, from the raw frames that a process sends to the named ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

DRIVER, WAITING, RUNTIME, OWN_CODE = "driver", "waiting", "runtime", "own code"
"""Who can spend time, besides a package. A package goes by its import name."""


class RawFrame(NamedTuple):
    path: str
    function: str
    """Empty for native code."""
    position: int
    """Python's line, or the address at which the native function starts within its file."""
    column: int = 0


RawStack = tuple[RawFrame, ...]
"""The outermost frame comes first."""


class Sample(NamedTuple):
    tick: int
    """The last of the ticks that it stands for."""
    is_asleep: bool
    runs_python: bool
    ticks: int
    thread: int
    stack: RawStack
    has_woken: bool = False
    """It is known that the sleep has just ended."""


class ThreadEnd(NamedTuple):
    tick: int
    thread: int


class StackFrame(NamedTuple):
    function: str
    """Empty if the file has no symbol for it."""
    file: str
    """As users are shown it: relative to its package's folder, or to their own."""
    path: str
    owner: str | None
    """A package, or OWN_CODE. None for what serves any caller, such as the standard library."""
    line: int = 0
    """0 for native code."""
    column: int = 0
    address: int = 0
    """Where a native function starts within its file."""

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.line

    @property
    def is_python(self) -> bool:
        return self.line > 0

    @property
    def is_users_line(self) -> bool:
        return self.is_python and self.owner == OWN_CODE


NamedStack = tuple[StackFrame, ...]
"""The outermost frame comes first."""


class Weight(NamedTuple):
    """What the samples of one stack come to."""

    ticks: float = 0.0
    samples: float = 0.0
    asleep_ticks: float = 0.0
    first_tick: float = math.inf
    last_tick: float = 0.0

    @property
    def is_asleep(self) -> bool:
        return self.asleep_ticks > self.ticks / 2

    def plus(self, other: "Weight") -> "Weight":
        return Weight(
            self.ticks + other.ticks,
            self.samples + other.samples,
            self.asleep_ticks + other.asleep_ticks,
            min(self.first_tick, other.first_tick),
            max(self.last_tick, other.last_tick),
        )

    def times(self, factor: float) -> "Weight":
        ticks, samples, asleep_ticks = (factor * amount for amount in self[:3])
        return self._replace(ticks=ticks, samples=samples, asleep_ticks=asleep_ticks)


_Stack = TypeVar("_Stack", RawStack, NamedStack)


@dataclass(frozen=True)
class Stacks(Generic[_Stack]):
    """All that was sampled of a program."""

    tick_s: float
    counted: Mapping[_Stack, Weight]
    """What took the program's time. See analysis/causes/wall_clock.py."""
    meanwhile: Mapping[_Stack, Weight] = field(default_factory=dict)
    """Every thread's sleep, and the work beside that of threads which run no Python."""
    wall_ticks: float = 0.0
