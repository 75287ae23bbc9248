"""How much of a change the counted series run."""

from dataclasses import dataclass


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
