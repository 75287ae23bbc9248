"""A git repo of cuda-python or of a library: a subject whose commits are built from source."""

import copy
import dataclasses
import functools
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from cuda_overhead.model import variables
from cuda_overhead.subject import ledger, line_tables, wheels
from cuda_overhead.subject.base import WORKTREE, Build, BuiltWith, OwnWheels, Subject
from cuda_overhead.subject.checkout import cuda_python, library, user_repo
from cuda_overhead.subject.checkout.builder import Builder
from cuda_overhead.subject.checkout.plan import Plan
from cuda_overhead.subject.checkout.projects import Tree
from cuda_overhead.subject.checkout.toolchain import Toolchain
from cuda_overhead.subject.checkout.worktree import Snapshot
from cuda_overhead.subject.ledger import Release, Wheel
from cuda_overhead.subject.library_builds import LibraryBuilds
from cuda_overhead.system import Interpreter, git, warn


@dataclass(frozen=True)
class LibrarySettings:
    """What a workspace's config says of a library."""

    subfolder: str = ""
    extras: tuple[str, ...] | None = None


def is_library(repo: Path) -> bool:
    """Return whether neither HEAD nor the default branch declares a package of cuda-python."""
    names = {"HEAD", *user_repo.branches(repo)[:1]}
    commits = {git.ask(repo, "rev-parse", "--verify", f"{name}^{{commit}}") for name in names}
    return not any(cuda_python.is_declared_in(Tree(repo, each)) for each in commits if each)


class Checkout(Subject):
    name = "checkout"

    def __init__(
        self, location: str, ledger_path: Path, builds: LibraryBuilds, settings: LibrarySettings
    ) -> None:
        self.repo = user_repo.locate(location, builds.store.cache)
        self.branches, self.is_library = user_repo.branches(self.repo), is_library(self.repo)
        branches = ", ".join(self.branches[:8])
        self.revision_help = f"The repo is {user_repo.shown(location)}, with branches {branches}."
        self._ledger_path, self._libraries, self._store = ledger_path, builds, builds.store
        self._subfolder = user_repo.subfolder(location, settings.subfolder)
        self._extras, self._cache = settings.extras, builds.cache
        self._snapshot: Snapshot | None = None
        self._plans: dict[str, Plan] = {}
        self._toolchains: dict[str, Toolchain] = {}
        self._has_named_a_stand_in = False
        self._unused: Collection[str] = ()

    def identity(self, commit: str, python: Interpreter) -> str:
        return self._builder(commit, python).identity()

    def is_at_hand(self, commit: str, python: Interpreter) -> bool:
        return self._builder(commit, python).is_cached()

    def wheel_keys(self, commit: str, python: Interpreter) -> dict[str, str]:
        return self._builder(commit, python).wheel_keys()

    def built_with(self, commit: str, python: Interpreter) -> BuiltWith:
        return self._builder(commit, python).built_with()

    def compile_variables(self) -> dict[str, str]:
        return variables.for_compiling(os.environ)

    def parts(self, commit: str, python: Interpreter) -> list[Wheel]:
        own = self.own_wheels(commit, python)
        dependencies = self._libraries.dependencies(own, python) if own else []
        return [*map(self._store.adopt, self._wheels(commit, python)), *dependencies]

    def own_wheels(self, commit: str, python: Interpreter) -> OwnWheels | None:
        if not self.is_library:
            return None
        files = tuple(self._wheels(commit, python))
        return OwnWheels(files, self.wheel_keys(commit, python), self._extras)

    def build(self, commit: str, python: Interpreter) -> Build:
        if own := self.own_wheels(commit, python):
            return self._libraries.build(own, python)
        files = self._wheels(commit, python)
        names = (parse_wheel_filename(file.name) for file in files)
        versions = {str(name): str(version) for name, version, _, _ in names}
        return dataclasses.replace(
            wheels.described(versions, self.wheel_keys(commit, python)),
            folder=self._builder(commit, python).installed(files),
            cuda_major=(self._plans[commit].cuda_version or 0) // 1000,
            line_tables=line_tables.beside(files),
        )

    def worktree(self) -> str:
        if not self._snapshot:
            self._snapshot = Snapshot(self.repo, self._store.cache, whole=self.is_library)
        return self._snapshot.commit

    def default_side(self) -> str | None:
        if not self.is_library:
            return None
        return WORKTREE if user_repo.has_files(self.repo) else "HEAD"

    def without(self, unused: Collection[str]) -> "Checkout":
        if self.is_library or cuda_python.OPTIONAL not in unused:
            return self
        lean = copy.copy(self)
        lean._unused = unused
        return lean

    def caveat(self) -> str | None:
        if self._snapshot or not user_repo.has_uncommitted_changes(self.repo):
            return None
        return (
            f"{self.repo} has uncommitted changes. They are not measured: commit them, or run "
            f"`cuda-overhead compare HEAD {WORKTREE}`."
        )

    def _wheels(self, commit: str, python: Interpreter) -> list[Path]:
        builder = self._builder(commit, python)
        if (stand_in := builder.plan.stand_in) and not self._has_named_a_stand_in:
            self._has_named_a_stand_in = True
            warn(
                f"{commit[:8]} needs {stand_in.package}, but does not keep up its source. The "
                f"release {stand_in.version} is used."
            )
        return builder.wheels()

    def _builder(self, commit: str, python: Interpreter) -> Builder:
        snapshot = self._snapshot
        repo = snapshot.repo if snapshot and snapshot.commit == commit else self.repo
        if commit not in self._plans:
            self._plans[commit] = self._plan(Tree(repo, commit))
        whole = self._plans[commit]
        parts = (
            p for p in whole.parts if not (p.is_optional and p.project.package in self._unused)
        )
        wanted = dataclasses.replace(whole, parts=tuple(parts))
        if (key := repr((python.build_settings, python.variables))) not in self._toolchains:
            self._toolchains[key] = Toolchain.of(python)
        toolchain = self._toolchains[key]
        return Builder(repo, commit, wanted, python, self._store, self._cache, toolchain)

    def _plan(self, tree: Tree) -> Plan:
        if self.is_library:
            return library.plan(tree, self._subfolder, self._libraries.major())
        return cuda_python.plan(tree, self._libraries.major(), self._releases)

    @functools.cached_property
    def _releases(self) -> list[Release]:
        return ledger.read(self._ledger_path)
