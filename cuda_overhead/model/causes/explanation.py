"""Why a series changed, or where its cost goes. The fields are the keys of `why`'s JSON."""

from dataclasses import dataclass
from typing import Literal

from pydantic import FiniteFloat

from cuda_overhead.model.origin import Driver
from cuda_overhead.model.series import Series

CauseKind = Literal["python", "cpython", "native", "driver", "import", "other"]


@dataclass(frozen=True)
class Cause:
    name: str
    """A function or a module, with its file and line where known."""
    kind: CauseKind
    base: FiniteFloat
    head: FiniteFloat
    calls: tuple[FiniteFloat, FiniteFloat] | None = None
    """How often it runs in one call of the series, on the base and on the head."""
    chain: tuple[str, ...] = ()
    """For a module: the imports that lead to it, outermost first."""

    @property
    def change(self) -> float:
        return self.head - self.base

    @property
    def is_driver_change(self) -> bool:
        return self.kind == "driver" and len(set(self.calls or ())) > 1


@dataclass(frozen=True)
class LineCost:
    """A line of source, with what it calls. A record never has its text.

    A counted line of the subject or the suite leaves out any function of the subject that it calls.
    """

    file: str
    line: int
    base: FiniteFloat
    head: FiniteFloat
    function: str = ""
    """The function that holds it, named as a cause is."""
    caller: str | None = None
    """The file and line that calls that function, or that does so most."""
    template: str | None = None
    """The file and line that it was generated from."""
    removed: bool = False
    """Only the base has it, and `line` is its number there."""

    @property
    def change(self) -> float:
        return self.head - self.base

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Explained:
    operation: str
    layer: str
    unit: Literal["instructions", "ns"]
    base: FiniteFloat
    head: FiniteFloat
    causes: tuple[Cause, ...]
    """Largest change first. They add up to the series."""
    lines: tuple[LineCost, ...] = ()
    """Largest change first. Code that has no line table is in none of them."""
    sampled_on: Driver | None = None
    """Where its stacks were sampled, if it comes from samples. No record has such a one."""
    samples: int = 0
    """How many there were on the head."""

    @property
    def top_line(self) -> LineCost | None:
        """Return the largest that goes the way of the whole change."""
        return next((line for line in self.lines if line.change * self.change > 0), None)

    @property
    def series(self) -> Series:
        return Series(self.operation, self.layer)

    @property
    def name(self) -> str:
        return self.series.name("time" if self.unit == "ns" else "track")

    @property
    def change(self) -> float:
        return self.head - self.base
