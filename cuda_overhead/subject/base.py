"""What the rest of the program needs from a subject."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cuda_overhead.errors import CannotMeasure
from cuda_overhead.interpreter import Interpreter
from cuda_overhead.subject.ledger import Wheel

WORKTREE = "WORKTREE"
"""The name of a checkout with its uncommitted changes."""


class BrokenCommit(CannotMeasure):
    """This commit cannot be measured, though others may be. A range records it and goes on."""


@dataclass(frozen=True)
class Build:
    folder: Path | None
    """None stands for whatever the Python has installed."""
    packages: dict[str, str]
    """The versions that a worker must find itself importing."""
    cuda_major: int
    released: bool = True
    """Otherwise a package may report another version than its wheel, and its path decides."""


class Subject(Protocol):
    name: str
    """Its folder under results/."""
    repo: Path
    branches: list[str]
    revision_help: str

    def identity(self, commit: str, python: Interpreter) -> str:
        """Equal for commits with identical wheels. It builds nothing."""

    def caveat(self) -> str | None:
        """What a user must know before trusting a measurement."""

    def parts(self, commit: str, python: Interpreter) -> list[Wheel]: ...

    def build(self, commit: str, python: Interpreter) -> Build: ...

    def worktree(self) -> str:
        """A name that the other methods take as a commit. Nothing is stored under it."""

    def without_core(self) -> "Subject":
        """The same commits with no cuda-core, if that saves building it."""

    def mismatch(self, commit: str, installed: dict[str, str]) -> str | None:
        """Why packages of these versions cannot be that commit's, if that can be told."""


def identity_of(subject: Subject, commit: str, python: Interpreter) -> str | None:
    """None for a commit that is too broken to tell."""
    try:
        return subject.identity(commit, python)
    except BrokenCommit:
        return None
