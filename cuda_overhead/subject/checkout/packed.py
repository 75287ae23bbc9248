"""Commits of a checkout that were built elsewhere: a subject that needs no clone and no network.

A pack holds their wheels, and the checkout's commits and refs without any of its files. So
hashes, names and ranges mean what they mean in the checkout.
"""

import shutil
from pathlib import Path

from cuda_overhead.model import variables
from cuda_overhead.subject.base import WORKTREE, Build, BuiltWith, Subject, UnmeasurableCommit
from cuda_overhead.subject.checkout import user_repo
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.manifest import Manifest, PackedBuild, PackedHistory
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, digest, git
from cuda_overhead.system.cached import cached_or_temporary_folder


def pack_history(
    repo: Path, builds: dict[str, PackedBuild], major: int | None, worktree: str | None, out: Path
) -> PackedHistory:
    """Describe the repo's commits and refs, and write their file into the folder `out`."""
    listed = git.run(repo, "for-each-ref", "--format=%(refname) %(objectname) %(objecttype)")
    refs = {
        name: target
        for name, target, kind in map(str.split, listed.splitlines())
        if name.startswith(("refs/heads/", "refs/tags/", "refs/remotes/"))
        and kind in ("commit", "tag")
    }
    head = git.ask(repo, "symbolic-ref", "HEAD") or git.ask(repo, "rev-parse", "HEAD")
    tips = "".join(f"{name}\n" for name in {*refs.values(), "HEAD", *builds} - {worktree})
    commits = git.run(repo, "rev-list", "--stdin", stdin=tips)
    objects = commits + "".join(f"{target}\n" for target in refs.values())
    name = git.run(repo, "pack-objects", "-q", str(out / "history"), stdin=objects).strip()
    return PackedHistory(f"history-{name}.pack", refs, head, builds, major, worktree)


class Packed(Subject):
    name = "checkout"

    def __init__(self, manifest: Manifest, store: WheelStore) -> None:
        folder, cache = store.wheelhouse, store.cache
        if manifest.checkout is None:
            raise CannotMeasure(
                f"{folder} is a pack of releases, and those need no repo. Unset CUDA_OVERHEAD_REPO."
            )
        self._history, self._python = manifest.checkout, manifest.python
        self._store = store
        self.is_library = any(build.library for build in self._history.builds.values())
        key = digest((self._history.file, self._history.refs, self._history.head))
        self.repo = cached_or_temporary_folder(cache / f"history-{key}", self._unpack)
        self.branches = user_repo.branches(self.repo)
        self.revision_help = f"The pack in {folder} has {', '.join(manifest.revisions)}."

    def _unpack(self, repo: Path) -> None:
        history = self._history
        hashing = "sha256" if len(next(iter(history.builds), "")) == 64 else "sha1"
        git.run(repo, "init", "--bare", "--template=", f"--object-format={hashing}", "--quiet")
        file = shutil.copy(self._store.wheelhouse / history.file, repo / "objects/pack")
        git.run(repo, "index-pack", str(file), failure=f"{history.file} is damaged. Pack again")
        updates = "".join(f"create {name} {target}\n" for name, target in history.refs.items())
        git.run(repo, "update-ref", "--stdin", stdin=updates)
        if history.head.startswith("refs/"):
            git.run(repo, "symbolic-ref", "HEAD", history.head)
        else:
            git.run(repo, "update-ref", "--no-deref", "HEAD", history.head)

    def identity(self, commit: str, python: Interpreter) -> str:
        return self._packed(commit, python).identity

    def is_at_hand(self, commit: str, python: Interpreter) -> bool:
        return commit in self._history.builds

    def wheel_keys(self, commit: str, python: Interpreter) -> dict[str, str]:
        return {wheel.package: wheel.sha256[:20] for wheel in self._packed(commit, python).wheels}

    def built_with(self, commit: str, python: Interpreter) -> BuiltWith:
        return self._packed(commit, python).built_with

    def compile_variables(self) -> dict[str, str]:
        return self._history.compile_variables

    def parts(self, commit: str, python: Interpreter) -> list[Wheel]:
        wheels = self._packed(commit, python).wheels
        if lost := [wheel.filename for wheel in wheels if not self._store.has(wheel)]:
            raise CannotMeasure(f"{self._store.wheelhouse} lacks {lost[0]}. Copy all of the pack.")
        return wheels

    def build(self, commit: str, python: Interpreter) -> Build:
        library = self._packed(commit, python).library
        return self._store.build(self.parts(commit, python), python, False, library)

    def worktree(self) -> str:
        if not self._history.worktree:
            raise CannotMeasure(f"{WORKTREE} was not packed. {self.revision_help}")
        return self._history.worktree

    def _packed(self, commit: str, python: Interpreter) -> PackedBuild:
        if python.wheels.python != self._python:
            raise CannotMeasure(
                f"The pack was built for Python {self._python}, and this is "
                f"{python.wheels.python}. Pack again with --python {python.wheels.python}."
            )
        if variables.for_compiling(python.variables) != self._history.compile_variables:
            raise CannotMeasure(
                'The pack was compiled with other flags than "matrix" in asv.conf.json sets for '
                "this environment. A pack holds the builds of the first environment alone."
            )
        if commit not in self._history.builds:
            raise UnmeasurableCommit(f"{commit[:8]} was not packed. {self.revision_help}")
        return self._history.builds[commit]
