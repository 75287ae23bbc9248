"""A workspace for the commands that need none: `timeit`, `exec` and `profile`."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from cuda_overhead.app import config, init
from cuda_overhead.app.base_workspace import BaseWorkspace
from cuda_overhead.measure.platform import SUITE_BESIDE_USERS_CODE
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.model.record import Environment
from cuda_overhead.model.series import REFERENCE
from cuda_overhead.subject import local
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import names_in
from cuda_overhead.subject.side_kinds import (
    Installed,
    Named,
    Revision,
    at_path,
    existing_path,
    refuse_url,
)
from cuda_overhead.system import CannotMeasure, digest, git, interpreter, urls
from cuda_overhead.system.cached import cached_folder
from cuda_overhead.system.files import sha256_of
from cuda_overhead.worker.suite import discovery

_GENERATED = "../generated"
"""Relative, so that the cache can be moved."""


class UserCodeWorkspace(BaseWorkspace):
    """A workspace for the commands that run in any folder.

    It uses the repo, ledger and cache of the nearest workspace, or else those in the user's cache.
    """

    runs_users_code = True

    def __init__(self, config_path: Path | None, python: Path) -> None:
        self.typed_in = Path.cwd()
        self.use_python(python)
        named = config_path or _nearest_workspace()
        self._is_private = not named
        file = named or _private_workspace() / config.FILE_NAMES[0]
        settings = config.load(file)
        config.anchor_repo_variable(self.typed_in)
        os.chdir(file.parent)
        super().__init__(settings, str(init.TEMPLATE / "benchmarks"))
        package = discovery.import_package(self.folders.benchmarks, SUITE_BESIDE_USERS_CODE)
        self.reference = discovery.find(package, REFERENCE)
        """The reference workload, which is the only operation that it takes from our suite."""

    def use_python(self, python: Path) -> None:
        self.python = interpreter.inspect(python)

    def recorder(self) -> Recorder:
        python = self.python
        return self._recorder_for(python, Environment(python.executable.name, python.version))

    def side(self, name: str | None) -> tuple[str, Named]:
        """Return a side with its name. The default is what the Python has, or else the newest."""
        if (name := self.subject.default_side() if name is None else name) is not None:
            self.require_unambiguous(name)
            return name, self.sides.resolve(name, self.typed_in)
        if local.can_run_a_worker(self.python):
            return "installed", Installed(self.python.executable)
        return "HEAD", Revision(self.revisions.commit("HEAD"))

    def require_unambiguous(self, spec: str) -> None:
        """Raise if a name such as HEAD~1 is both among the releases and in the user's own repo.

        HEAD alone is the newest release, and a release's tag is that release.
        """
        refuse_url(spec)
        for end in re.split(r"\.\.+|\s+", spec.strip()):
            if end.upper() != "HEAD" and self._is_ambiguous(end):
                raise CannotMeasure(
                    f"{end} is ambiguous. It names a commit of this folder's repo, but a side "
                    "is one of cuda-python's releases. For those, write `latest` or a tag such "
                    "as v13.1.1. For the commits of this repo, add `--repo .`."
                )

    def _is_ambiguous(self, revision: str) -> bool:
        """Return whether a release's name starts from a branch that the user's repo has too."""
        if not (self._is_private and isinstance(self.subject, Releases)):
            return False
        ours = {"HEAD", *map(str.upper, self.subject.branches)}
        branches = [name for name in names_in(revision) if name.upper() in ours]
        if not (branches and self.revisions.find(revision.removesuffix("^!"))):
            return False
        verify = ("rev-parse", "--verify", "--end-of-options")
        return any(git.ask(self.typed_in, *verify, name) for name in branches)


def find_python(name: str | None, sides: Sequence[str]) -> Path:
    """Return the interpreter that `--python` names, or else that of a side, or else our own."""
    if name is None:
        return python_among(sides) or Path(sys.executable)
    path = Path(name).expanduser()
    inside = path / "bin/python"
    if found := shutil.which(inside if inside.exists() else path):
        return Path(found).absolute()  # not resolved, or it would lose its environment
    raise CannotMeasure(
        f"--python {urls.hidden(name)} is no interpreter, and no environment's folder."
    )


def python_among(sides: Iterable[str | None]) -> Path | None:
    """Return the interpreter of the first side that is an environment."""
    paths = (existing_path(name.strip(), Path.cwd()) for name in sides if name)
    found = map(at_path, filter(None, paths))
    return next((side.python for side in found if isinstance(side, Installed)), None)


def _nearest_workspace() -> Path | None:
    """The user's project may have an asv.conf.json of its own, which is none of ours."""
    try:
        found = config.find(None)
        config.load(found)
    except CannotMeasure:
        return None
    return found


def _private_workspace() -> Path:
    """Return a bare workspace in the user's cache. Its downloads outlast an upgrade of ours."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()
    home = caches / "cuda-overhead"
    (home / "generated").mkdir(parents=True, exist_ok=True)

    def fill(folder: Path) -> None:
        init.create(folder, bare=True)
        (folder / ".asv").symlink_to(_GENERATED)

    key = digest([_GENERATED, *(sha256_of(file) for file in init.files(bare=True))])
    return cached_folder(home / f"workspace-{key}", fill)
