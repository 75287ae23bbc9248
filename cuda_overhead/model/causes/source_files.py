"""A file and a line of the source under test."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class SourceLine(NamedTuple):
    file: str
    """As in an import path, such as cuda/core/_event.pyx."""
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class SourceFile:
    name: str
    """As in a SourceLine."""
    in_repo: str
    """The same with its project's folder, where that is known."""
    path: Path
    template: "SourceFile | None" = None
    """The file that the build generated or copied it from."""

    @functools.cached_property
    def text(self) -> str:
        return self.path.read_text("utf-8-sig", "replace")

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")
