"""The result of `cuda-overhead profile`. Its fields are the keys of the JSON."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from cuda_overhead.model.origin import Driver

AdviceKind = Literal["remade", "import", "reread", "library import", "allocation", "wait", "gil"]


@dataclass(frozen=True)
class Site:
    """A line of the user's own files, with all that it calls but other such lines."""

    file: str
    line: int
    function: str
    text: str
    seconds: float
    margin: float
    """In seconds, to either side. The interval has the same coverage as a time's."""
    asleep_seconds: float
    packages: dict[str, float]


@dataclass(frozen=True)
class LibraryLine:
    """A line or a compiled function of a package, without the driver and other packages."""

    package: str
    file: str
    line: int | None
    function: str
    text: str
    seconds: float
    margin: float


@dataclass(frozen=True)
class DriverFunction:
    name: str
    seconds: float
    margin: float
    waiting_seconds: float


@dataclass(frozen=True)
class Advice:
    kind: AdviceKind
    file: str
    line: int
    subject: str
    """The expression or the function that it is about."""
    seconds: float
    """What following it would save."""
    margin: float
    is_at_most: bool
    """The samples give only an upper bound."""
    is_up_to_a_library: bool
    """Only the maintainers of a package can follow it."""
    text: str


class Box(NamedTuple):
    """One frame of a flame graph."""

    name: str
    file: str
    line: int
    package: str


@dataclass(frozen=True)
class TimeProfile:
    """Where the steady part of a program's time went. Each list has the dearest first."""

    driver: Driver
    gpu: str | None
    seconds: float
    """Summed over the threads that worked at once, so it can exceed the wall time."""
    samples: int
    is_too_short: bool
    packages: dict[str, float]
    margins: dict[str, float]
    """For each of `packages`."""
    overhead_seconds: float
    """What was spent neither in the driver, nor in waiting for the GPU, nor asleep."""
    asleep_seconds: float
    """The part of the packages' time in which the whole program slept."""
    wall_seconds: float
    start_up_seconds: float
    compiling_seconds: float
    gil_seconds: float
    """How long threads queued for the GIL, in sum."""
    background: dict[str, float]
    """By package: what threads that run no Python did while Python worked too."""
    sites: list[Site]
    start_up_sites: list[Site]
    """The same for start-up and compiling."""
    library_lines: list[LibraryLine]
    driver_functions: list[DriverFunction]
    advice: list[Advice]
    notes: list[str]
    flame: Annotated[dict[tuple[Box, ...], float], Field(exclude=True)]
    """Seconds by stack, with the phase as the outermost box."""
    sources: Annotated[dict[str, list[str]], Field(exclude=True)]
    """The lines of each file that has a site."""
