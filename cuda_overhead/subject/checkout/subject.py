"""A cuda-python checkout: a subject whose commits are built from source."""

import copy
import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path

from packaging.utils import parse_wheel_filename

from cuda_overhead.model import variables
from cuda_overhead.subject import ledger
from cuda_overhead.subject.base import WORKTREE, Build, BuiltWith, Subject
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.checkout import compiling, plan, user_repo
from cuda_overhead.subject.checkout.builder import Builder
from cuda_overhead.subject.checkout.toolchain import Toolchain
from cuda_overhead.subject.checkout.worktree import Snapshot
from cuda_overhead.subject.ledger import Release, Wheel
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import Interpreter, warn
from cuda_overhead.worker.packages import CORE


class Checkout(Subject):
    name = "checkout"

    def __init__(
        self, location: str, ledger_path: Path, store: WheelStore, major: Callable[[], int | None]
    ) -> None:
        """`major` says which CUDA major's bindings to build, or None for the newest."""
        self.repo = user_repo.locate(location, store.cache)
        self.branches = user_repo.branches(self.repo)
        branches = ", ".join(self.branches[:8])
        self.revision_help = f"The repo is {user_repo.shown(location)}, with branches {branches}."
        self._ledger_path, self._store, self._major = ledger_path, store, major
        self._cache = BuildCache(store.cache / "checkout")
        self._snapshot: Snapshot | None = None
        self._plans: dict[str, plan.Plan] = {}
        self._toolchains: dict[str, Toolchain] = {}
        self._said_loader = False
        self._left_out: str | None = None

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
        return [self._store.adopt(file) for file in self._built(commit, python)[0]]

    def build(self, commit: str, python: Interpreter) -> Build:
        wheels, folder = self._built(commit, python)
        names = (parse_wheel_filename(wheel.name) for wheel in wheels)
        packages = {str(name): str(version) for name, version, _, _ in names}
        major, keys = self._plans[commit].cuda_version // 1000, self.wheel_keys(commit, python)
        beside = (wheel.parent / compiling.LINES for wheel in wheels)
        tables = tuple(filter(Path.is_dir, beside))
        return Build(folder, packages, major, released=False, wheels=keys, line_tables=tables)

    def worktree(self) -> str:
        self._snapshot = self._snapshot or Snapshot(self.repo, self._store.cache)
        return self._snapshot.commit

    def without_core(self) -> "Checkout":
        lean = copy.copy(self)
        lean._left_out = CORE
        return lean

    def caveat(self) -> str | None:
        if self._snapshot or not user_repo.has_uncommitted_changes(self.repo):
            return None
        return (
            f"{self.repo} has uncommitted changes. They are not measured: commit them, or run "
            f"`cuda-overhead compare HEAD {WORKTREE}`."
        )

    def _built(self, commit: str, python: Interpreter) -> tuple[list[Path], Path]:
        builder = self._builder(commit, python)
        if (loader := builder.plan.loader) and not self._said_loader:
            self._said_loader = True
            warn(
                f"{commit[:8]} needs {loader.package}, but does not keep up its source. The "
                f"release {loader.version} is used."
            )
        return builder.build()

    def _builder(self, commit: str, python: Interpreter) -> Builder:
        snapshot = self._snapshot
        repo = snapshot.repo if snapshot and snapshot.commit == commit else self.repo
        if commit not in self._plans:
            self._plans[commit] = plan.make(repo, commit, self._major(), self._releases)
        whole = self._plans[commit]
        parts = tuple(part for part in whole.parts if part.project.package != self._left_out)
        wanted = dataclasses.replace(whole, parts=parts)
        if (key := repr((python.build_settings, python.variables))) not in self._toolchains:
            self._toolchains[key] = Toolchain.of(python)
        toolchain = self._toolchains[key]
        return Builder(repo, commit, wanted, python, self._store, self._cache, toolchain)

    @functools.cached_property
    def _releases(self) -> list[Release]:
        return ledger.read(self._ledger_path)
