"""The result of `cuda-overhead timeit`. Its fields are the keys of the JSON."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from cuda_overhead.model.causes.why import Why
from cuda_overhead.model.compare.comparison import Row, RunVerdict
from cuda_overhead.model.origin import Driver, Origin
from cuda_overhead.model.work.rare_cost import RareCost


@dataclass(frozen=True)
class TimedSide:
    side: str
    packages: dict[str, str]
    folders: dict[str, str]
    """Where the process that ran the statement took each package from, if it imported it."""
    ns: float | None = None
    low: float | None = None
    high: float | None = None
    overhead_ns: float | None = None
    """The time less the driver's, and less any wait for the GPU."""
    by_package_ns: dict[str, float] | None = None
    margins_ns: dict[str, float] | None = None
    """How far the sampling may have put each of those off, to either side."""
    instructions: float | None = None
    driver_calls: list[str] | None = None
    gil_releases: int | None = None
    rare_cost: RareCost | None = None
    cycles: list[str] | None = None
    """The types of the objects that every call leaves for the garbage collector to free."""
    step: Literal["slower", "faster"] | None = None
    """In a range: what a paired verdict has proved against the build before."""
    change: float | None = None
    """The size of that step, as a fraction."""
    dependencies: dict[str, str] | None = None
    """For a library: the version of each package that was chosen for it."""
    failed: str | None = None
    """In a range: why it has no time."""


@dataclass(frozen=True)
class Timing:
    driver: Driver
    sides: list[TimedSide]
    notes: list[str]
    problems: list[str]
    origin: Annotated[Origin, Field(exclude=True)]
    first_call: bool = False
    """The statement does its work only once, so the times are of its first call in a process."""
    verdict: RunVerdict | None = None
    """Only with two sides, as is `comparison`."""
    comparison: Row | None = None
    change_by_package_ns: dict[str, float] | None = None
    """With two sides: the packages whose time differs by more than the sampling explains."""
    why: Why | None = None
