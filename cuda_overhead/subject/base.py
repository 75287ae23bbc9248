"""What the rest of the program needs from a subject."""

import abc
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.system import CannotMeasure, Interpreter

WORKTREE = "WORKTREE"
"""The name of a checkout with its uncommitted changes."""
LATEST = "latest"
"""The name of the newest release, whatever the subject is."""


class UnmeasurableCommit(CannotMeasure):
    """This commit cannot be measured here, though others may be. A range goes on without it.

    The cause may be this machine, such as a driver that is too old, so nothing is stored. A fault
    that would strike any commit, such as an index that is down, is a plain CannotMeasure.
    """


class BrokenCommit(UnmeasurableCommit):
    """The commit itself is at fault. Only this is stored as a commit's failure."""


@dataclass(frozen=True)
class BuiltWith:
    """What a commit's packages were built with. Released wheels do not say."""

    toolchain: dict[str, str] = field(default_factory=dict)
    """The machine's part: its compilers, its linker and Python's flags."""
    build_tools: dict[str, str] = field(default_factory=dict)
    """The commit's part, by package: Cython, setuptools and the like, and CUDA's headers."""


@dataclass(frozen=True)
class Build:
    folder: Path | None
    """None stands for whatever the Python has installed."""
    packages: dict[str, str]
    """The versions that a worker must find itself importing."""
    cuda_major: int
    released: bool = True
    """Otherwise a package may report another version than its wheel, and its path decides."""
    wheels: dict[str, str] = field(default_factory=dict)
    """By package, a text that is equal where the wheel is. Installed packages have none."""
    line_tables: tuple[Path, ...] = ()
    """For a build from a checkout, a folder for each package. See line_tables.py."""


class Subject(abc.ABC):
    """A repo whose commits can be measured."""

    name: str
    """Its folder under results/."""
    repo: Path
    branches: list[str]
    revision_help: str
    aliases: Mapping[str, str] = MappingProxyType({})
    """Further names for its revisions."""

    @abc.abstractmethod
    def identity(self, commit: str, python: Interpreter) -> str:
        """Return a key that is equal for commits with identical wheels, without building them."""

    @abc.abstractmethod
    def parts(self, commit: str, python: Interpreter) -> list[Wheel]: ...

    @abc.abstractmethod
    def build(self, commit: str, python: Interpreter) -> Build: ...

    def is_at_hand(self, commit: str, python: Interpreter) -> bool:
        """Return whether the commit can be measured without compiling anything."""
        return True

    def identity_if_any(self, commit: str, python: Interpreter) -> str | None:
        """The identity, or None for a commit that is too broken to tell."""
        with contextlib.suppress(UnmeasurableCommit):
            return self.identity(commit, python)
        return None

    def wheel_keys(self, commit: str, python: Interpreter) -> dict[str, str]:
        """An identity for each package, where its version does not tell. It builds nothing."""
        return {}

    def wheels_of(self, commit: str, python: Interpreter) -> dict[str, str]:
        """Return a text for each package that is equal where its wheel is. It builds nothing."""
        return self.wheel_keys(commit, python) or {
            w.package: w.sha256 for w in self.parts(commit, python)
        }

    def built_with(self, commit: str, python: Interpreter) -> BuiltWith:
        """What its packages are compiled by. It builds nothing."""
        return BuiltWith()

    def compile_variables(self) -> dict[str, str]:
        """The user's variables, such as CFLAGS, that go into this subject's packages."""
        return {}

    def worktree(self) -> str:
        """A name that the other methods take as a commit. Nothing is stored under it."""
        raise CannotMeasure(
            f"{WORKTREE} needs a checkout, and the repo is the release history. Set "
            "CUDA_OVERHEAD_REPO to your cuda-python folder."
        )

    def caveat(self) -> str | None:
        """What a user must know before trusting a measurement."""
        return None

    def without_core(self) -> "Subject":
        """Return this subject with no cuda-core, if that saves building it."""
        return self

    def mismatch(self, commit: str, installed: dict[str, str]) -> str | None:
        """Why packages of these versions cannot be that commit's, if that can be told."""
        return None
