"""A workspace, opened for one command: its config, subject, suite, store and machine."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.app.asv import Asv, AsvEnvironment
from cuda_overhead.app.config import REPO_VARIABLE, Config
from cuda_overhead.measure import machine
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.work import valgrind
from cuda_overhead.model import variables
from cuda_overhead.model.folders import Folders
from cuda_overhead.model.record import Environment, Record
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, Selection
from cuda_overhead.store.records import Store
from cuda_overhead.subject import manifest
from cuda_overhead.subject.base import Subject
from cuda_overhead.subject.checkout.packed import Packed
from cuda_overhead.subject.checkout.subject import Checkout
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import Revisions
from cuda_overhead.subject.sides import Sides
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, git, locks, say, warn
from cuda_overhead.system.errors import explain
from cuda_overhead.system.files import HOST_ID, remove_partials

_ABANDONED_AFTER_S = 24 * 3600
_NOT_COUNTED_ON_A_GPU = (
    "Instructions are not counted on a GPU, except for the generated families. "
    "CUDA_OVERHEAD_DRIVER=null counts them all."
)

Opener = Callable[[Path | None], "Workspace"]
"""Takes the path of a config, or None for the nearest."""


class Workspace:
    runs_users_code = False

    def __init__(self, config: Config, connect: Callable[["Workspace"], Asv]) -> None:
        """The working directory is the config's folder."""
        self.config, self.timeout_s = config, config.default_benchmark_timeout
        location = os.environ.get(REPO_VARIABLE, "").strip() or config.repo
        folder = Path(location).expanduser().absolute()
        self._pack = None if location == Releases.name else manifest.read(folder)
        self.folders = Folders(Path.cwd(), config.benchmark_dir, folder if self._pack else None)
        self.wheels = WheelStore(self.folders.cache, self.folders.wheelhouse)
        for name in git.REPO_VARIABLES:  # asv's own git commands would follow them
            os.environ.pop(name, None)
        self.subject = self._subject(location)
        self.store = Store(self.folders.records / self.subject.name)
        self.revisions = Revisions(self.subject)
        self.sides = Sides(self.subject, self.folders.ledger, self.wheels)
        self.branches = self._branches()
        self.asv = connect(self)
        self._store_errors: list[OSError] | None = None

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        return self.asv.discover()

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
            self.store.admit(self.machine)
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

    def keep(self, *records: Record) -> None:
        """Store the records, or as many as come before the first that cannot be written."""
        try:
            for record in records:
                self.store.add(record)
        except OSError as error:
            if self._store_errors is None:
                raise
            self._store_errors.append(error)

    @contextlib.contextmanager
    def answering_first(self) -> Iterator[None]:
        """Put off any error of `keep` to the end, so that minutes of work still give an answer."""
        self._store_errors = errors = list[OSError]()
        try:
            yield
        finally:
            self._store_errors = None
        if errors:
            raise CannotMeasure(f"The results above were not stored. {explain(errors[0])}")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep out this host's other runs. The nodes of a cluster share a workspace."""
        return locks.held(self.folders.generated / f"measuring-{HOST_ID}.lock")

    def measurable(self, selection: Selection, *, quick: bool = False) -> Selection:
        """Return the selection without the counts that cannot be had or would slow a quick run.

        A comparison must account for every series, so it never uses this.
        """
        if quick and (selection.timed or selection.tracked):
            return dataclasses.replace(selection, counted=[])
        generated = [s for s in selection.counted if selection.suite[s.operation].generated]
        if self.gpu and generated != selection.counted:
            selection = _without_some_counts(selection, generated, _NOT_COUNTED_ON_A_GPU)
        try:
            if selection.counted:
                valgrind.find()
        except CannotMeasure as error:
            return _without_some_counts(selection, [], str(error))
        return selection

    def recorder(self, env: AsvEnvironment | None = None) -> Recorder:
        """The recorder for that environment, or for the first. Call it inside `measuring`."""
        env = env or self.asv.environments()[0]
        python = env.python()
        platform = Platform(self.folders, self.gpu, python, runs_users_code=self.runs_users_code)
        named = Environment(env.name, python.version, env.requirements, env.variables)
        return Recorder(self.subject, platform, self.machine, named, env.is_existing)

    def _subject(self, location: str) -> Subject:
        if self._pack:
            return Packed(self._pack, self.wheels)
        if location != Releases.name:
            return Checkout(location, self.folders.ledger, self.wheels, self.cuda_major)
        return Releases(self.folders.ledger, self.wheels)

    def _branches(self) -> list[str]:
        named, present = self.config.branches, self.subject.branches
        if named == ["main"] and "main" not in present:
            return present[:1]
        if unknown := [name for name in named if not self.revisions.find(name)]:
            raise CannotMeasure(
                f'"branches" in asv.conf.json names {unknown[0]!r}, which does not exist. '
                f"There are: {', '.join(present)}."
            )
        return named


def _without_some_counts(selection: Selection, kept: list[Series], why: str) -> Selection:
    """Say why the other counts are left out. That is an error if nothing is then left."""
    selection = dataclasses.replace(selection, counted=kept)
    if not selection.names:
        raise CannotMeasure(why)
    say(why)
    return selection
