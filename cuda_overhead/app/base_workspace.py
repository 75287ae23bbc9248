"""What every command that builds or measures needs: the config, the subject and the machine."""

import abc
import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from cbaseline import build as native
from cuda_overhead.app.config import REPO_VARIABLE, Config
from cuda_overhead.measure import machine
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.model import variables
from cuda_overhead.model.folders import Folders
from cuda_overhead.model.record import Environment
from cuda_overhead.subject import manifest
from cuda_overhead.subject.base import Subject
from cuda_overhead.subject.checkout.packed import Packed
from cuda_overhead.subject.checkout.subject import Checkout, LibrarySettings
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.subject.library_builds import LibraryBuilds
from cuda_overhead.subject.lock_file import LockFile
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import Revisions
from cuda_overhead.subject.sides import Sides
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import Interpreter, git, locks, warn
from cuda_overhead.system.files import HOST_ID, remove_partials

_ABANDONED_AFTER_S = 24 * 3600


class BaseWorkspace(abc.ABC):
    """`Workspace` adds a suite, a store and asv. `timeit` and `exec` need none of those."""

    runs_users_code = False

    def __init__(self, config: Config, benchmarks_folder: str) -> None:
        """The working directory is the config's folder."""
        self.config, self.timeout_s = config, config.default_benchmark_timeout
        location = os.environ.get(REPO_VARIABLE, "").strip() or config.repo
        folder = Path(location).expanduser().absolute()
        self._pack = None if location == Releases.name else manifest.read(folder)
        self.folders = Folders(Path.cwd(), benchmarks_folder, folder if self._pack else None)
        self.wheels = WheelStore(self.folders.cache, self.folders.wheelhouse)
        for name in git.REPO_VARIABLES:  # asv's own git commands would follow them
            os.environ.pop(name, None)
        lock = LockFile(self.folders.dependencies, may_grow=not self.runs_users_code)
        self._libraries = LibraryBuilds(self.wheels, self.cuda_major, lock)
        self.subject = self._subject(location)
        self.revisions = Revisions(self.subject)
        self.sides = Sides(self.subject, self.folders.ledger, self._libraries)

    @abc.abstractmethod
    def recorder(self) -> Recorder:
        """Return the recorder for the usual Python. Call it inside `measuring`."""

    @functools.cached_property
    def gpu(self) -> machine.GpuInfo | None:
        return machine.find_gpu()

    def cuda_major(self) -> int | None:
        """Return the CUDA major whose bindings to build, or None for each commit's newest."""
        if self._pack and self._pack.checkout:
            return self._pack.checkout.cuda_major
        if self.config.cuda_major:
            return self.config.cuda_major
        supported = self.gpu.cuda_version // 1000 if self.gpu else MAJORS[-1]
        return supported if supported < MAJORS[-1] else None

    @functools.cached_property
    def variables(self) -> dict[str, str]:
        """Return the environment variables that give a run its own name and history."""
        major = None if isinstance(self.subject, Releases) else self.cuda_major()
        older = str(major) if major and major < MAJORS[-1] else ""
        at_run_time = {k: v for k, v in os.environ.items() if k not in variables.COMPILING}
        compiled = self.subject.compile_variables()
        return variables.telling(at_run_time | compiled | {variables.MAJOR: older})

    @contextlib.contextmanager
    def measuring(self, machine_name: str | None = None) -> Iterator[None]:
        """Check what every measurement needs, and keep other runs out."""
        self.machine = machine.identify(self.gpu, machine_name)
        with self.building():
            yield

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """Check what every build needs. It takes the lock, since it would disturb a measurement."""
        native.compiler()
        if caveat := self.subject.caveat():
            warn(caveat)
        with self.locked():
            cache = self.folders.cache
            for folder in (cache, *cache.glob("*/")):
                remove_partials(folder, older_than_s=_ABANDONED_AFTER_S)
            yield

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep out this host's other runs. The nodes of a cluster share a workspace."""
        return locks.held(self.folders.generated / f"measuring-{HOST_ID}.lock")

    def _recorder_for(
        self, python: Interpreter, named: Environment, *, is_existing: bool = False
    ) -> Recorder:
        platform = Platform(self.folders, self.gpu, python, runs_users_code=self.runs_users_code)
        return Recorder(self.subject, platform, self.machine, named, is_existing)

    def _subject(self, location: str) -> Subject:
        if self._pack:
            return Packed(self._pack, self.wheels)
        if location != Releases.name:
            extras = self.config.extras
            settings = LibrarySettings(
                self.config.repo_subdir,
                None if extras is None else tuple(map(canonicalize_name, extras)),
            )
            return Checkout(location, self.folders.ledger, self._libraries, settings)
        return Releases(self.folders.ledger, self.wheels)
