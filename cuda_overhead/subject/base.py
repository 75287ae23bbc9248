"""What the rest of the program needs from a subject."""

import abc
import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.system import CannotMeasure, Interpreter
from cuda_overhead.worker.packages import CUDA_MODULES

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
class OwnWheels:
    """The wheels that a side gives of a library, without what they depend on."""

    files: tuple[Path, ...]
    keys: Mapping[str, str]
    """By package, a text that is equal where the wheel is."""
    extras: tuple[str, ...] | None = None
    """None takes the extra for the driver's CUDA major, if there is one."""
    also_wanted: tuple[str, ...] = ()
    """Requirements that the side adds to those of the wheels."""
    day: str | None = None
    """When they came out, if they are releases."""

    def together_with(self, other: "OwnWheels") -> "OwnWheels":
        return OwnWheels(
            self.files + other.files,
            {**self.keys, **other.keys},
            self.extras,
            self.also_wanted + other.also_wanted,
        )


@dataclass(frozen=True)
class LibraryFacts:
    """What a build knows of the library that it is about."""

    versions: dict[str, str]
    """Of the library's own packages."""
    modules: dict[str, str]
    """The names that it is imported by, each with its package."""
    dependencies: dict[str, str]
    """The version of each package that was chosen for it."""
    requirements: str
    """A text that is equal for builds that ask the same of their dependencies."""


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
    library: LibraryFacts | None = None
    """None where cuda-python itself is under test."""

    @property
    def under_test(self) -> Mapping[str, str]:
        """The modules whose functions and lines are told apart, each with its package."""
        return self.library.modules if self.library else CUDA_MODULES

    @property
    def dependencies(self) -> dict[str, str]:
        return self.library.dependencies if self.library else {}


class Subject(abc.ABC):
    """A repo whose commits can be measured."""

    name: str
    """Its folder under results/."""
    repo: Path
    branches: list[str]
    revision_help: str
    aliases: Mapping[str, str] = MappingProxyType({})
    """Further names for its revisions."""
    is_library = False
    """Otherwise it is cuda-python."""

    @abc.abstractmethod
    def identity(self, commit: str, python: Interpreter) -> str:
        """Return a key that is equal for commits with identical wheels, without building them."""

    @abc.abstractmethod
    def parts(self, commit: str, python: Interpreter) -> list[Wheel]: ...

    @abc.abstractmethod
    def build(self, commit: str, python: Interpreter) -> Build: ...

    def own_wheels(self, commit: str, python: Interpreter) -> OwnWheels | None:
        """Return a library's wheels alone, if other dependencies can be chosen for them."""
        return None

    def default_side(self) -> str | None:
        """Return what a user's code runs on if they name no side, whatever they have installed."""
        return None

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
            "CUDA_OVERHEAD_REPO to the folder of your repo."
        )

    def caveat(self) -> str | None:
        """What a user must know before trusting a measurement."""
        return None

    def without(self, unused: Collection[str]) -> "Subject":
        """Return this subject without those packages, as far as that saves building them."""
        return self

    def mismatch(self, commit: str, installed: dict[str, str]) -> str | None:
        """Why packages of these versions cannot be that commit's, if that can be told."""
        return None
