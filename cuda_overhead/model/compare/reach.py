"""How much of a change the counted series run, and what else a comparison knows of their work."""

from dataclasses import dataclass, field

from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.work.work import WorkDifference


@dataclass(frozen=True)
class Uncovered:
    """Changed code that no series runs. Its fields are keys of the JSON of `compare`."""

    file: str
    function: str | None
    """None where only files can be told apart."""
    lines: list[tuple[int, int]]
    """The first and last line of each changed part."""
    entered: bool
    """A series runs the function, but not these lines. They are often an error path."""
    removed: bool = False
    """Only the base has it, and the lines are the base's."""
    template: str | None = None
    """The file and line that the first of the lines was generated from."""


@dataclass(frozen=True)
class Reach:
    running: list[str]
    """The names of the series that run changed code."""
    uncovered: list[Uncovered]
    """The functions that are never entered come first."""


@dataclass(frozen=True)
class Surveyed:
    """What a comparison knows of its series, apart from their times."""

    differences: dict[Series, WorkDifference]
    uncounted: dict[Series, str]
    """The series whose instructions are not known, each with the reason."""
    untouched: list[tuple[Series, Kind]] = field(default_factory=list)
    """Not measured, because the change does not reach them."""
    skipped: dict[Series, str] = field(default_factory=dict)
    """Not timed, because they run on neither side."""
    reach: Reach | None = None
    """None if that is unknown, or if no function has changed."""
    is_selection: bool = False
    """The series were named, and are not all that the change could reach."""
