"""One command's view of the workspace: its config, subject, suite, store and machine."""

import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from asv import environment as asv_environment
from asv.config import Config

from cbaseline import build as native
from cuda_overhead import config, git, interpreter, locks, machine
from cuda_overhead.asv_plugin import catalogue, environments, repository
from cuda_overhead.asv_plugin.view import View
from cuda_overhead.bench import Bench
from cuda_overhead.errors import FINE, CannotMeasure, exit_status, warn
from cuda_overhead.files import remove_partials
from cuda_overhead.sampling import counting
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.sampling.target import Host
from cuda_overhead.store.record import Environment
from cuda_overhead.store.records import Store
from cuda_overhead.subject import manifest
from cuda_overhead.subject.base import Subject
from cuda_overhead.subject.checkout.packed import Packed
from cuda_overhead.subject.checkout.subject import Checkout
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.subject.releases import Releases
from cuda_overhead.subject.sides import Sides
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.workspace import Workspace

MAJOR_VARIABLE = "CUDA_MAJOR"
_ABANDONED_AFTER_S = 24 * 3600


def load_config_or_exit(path: Path, started_in: Path) -> Any:
    config.anchor_repo_variable(started_in)
    loaded = []

    def load() -> int:
        loaded.append(Config.from_json(config.load(path)))
        return FINE

    if status := exit_status(load):
        sys.exit(status)
    return loaded[0]


class Session:
    def __init__(self, conf: Any) -> None:
        """The working directory is the config's folder, as asv arranges."""
        self.conf = conf
        root = Path.cwd()
        self._location = os.environ.get(config.REPO_VARIABLE, "").strip() or conf.repo
        folder = root / Path(self._location).expanduser()
        self._pack = None if self._location == config.RELEASES else manifest.read(folder)
        benchmarks = (root / conf.benchmark_dir).resolve()
        self.workspace = Workspace(root, benchmarks, folder if self._pack else None)
        self.wheels = WheelStore(self.workspace.cache, self.workspace.wheelhouse)
        for name in git.REPO_VARIABLES:  # asv's own git commands would follow them
            os.environ.pop(name, None)
        self.subject = self._subject()
        self.store = Store(self.workspace.records / self.subject.name)
        conf.results_dir = str(self._view_folder())
        self.repo = repository.install(conf, self.subject)
        self.sides = Sides(self.subject, self.workspace.ledger, self.wheels)
        environments.install(self.workspace, self.line)

    @classmethod
    def open(cls, path: Path | None = None) -> "Session":
        """For commands that do not come through asv."""
        file = (path or config.find(Path.cwd())).resolve()
        conf = Config.from_json(config.load(file))
        config.anchor_repo_variable(Path.cwd())
        os.chdir(file.parent)
        return cls(conf)

    @functools.cached_property
    def catalogue(self) -> catalogue.Catalogue:
        return catalogue.discover(self.workspace.benchmarks)

    @functools.cached_property
    def view(self) -> View:
        return View(Path(self.conf.results_dir), self.store, self.catalogue)

    @functools.cached_property
    def gpu(self) -> machine.Gpu | None:
        return machine.find_gpu()

    def cuda_major(self) -> int | None:
        """Whose bindings are built from a checkout. None takes each commit's newest."""
        if self._pack and self._pack.checkout:
            return self._pack.checkout.cuda_major
        if chosen := getattr(self.conf, "cuda_major", None):
            return int(chosen)
        supported = self.gpu.cuda_version // 1000 if self.gpu else MAJORS[-1]
        return supported if supported < MAJORS[-1] else None

    def line(self) -> dict[str, str]:
        """Variables that enter an environment's name, so an older major has its own history."""
        major = None if isinstance(self.subject, Releases) else self.cuda_major()
        return {MAJOR_VARIABLE: str(major)} if major and major < MAJORS[-1] else {}

    @contextlib.contextmanager
    def measuring(self, machine_name: str | None = None) -> Iterator[None]:
        """Check what every measurement needs, and keep other runs out."""
        self.machine = machine.identify(self.gpu, machine_name)
        with self.building():
            self.store.admit(self.machine)
            yield

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """It takes the measuring lock too: a build would disturb a measurement on this host."""
        native.compiler()
        if caveat := self.subject.caveat():
            warn(caveat)
        with locks.held(self.workspace.measuring_lock):
            cache = self.workspace.cache
            for folder in (cache, *cache.glob("*/")):
                remove_partials(folder, older_than_s=_ABANDONED_AFTER_S)
            yield

    def measurable(self, selection: Selection, *, quick: bool = False) -> Selection:
        """Without the counts, where they cannot be had or would slow a quick run."""
        if not selection.counted or (quick and selection.timed):
            return dataclasses.replace(selection, counted=[])
        try:
            if self.gpu:
                raise CannotMeasure(
                    "Instructions are not counted on a GPU. CUDA_OVERHEAD_DRIVER=null counts them."
                )
            counting.find_valgrind()
        except CannotMeasure as error:
            if not selection.timed:
                raise
            print(error, file=sys.stderr, flush=True)
            return dataclasses.replace(selection, counted=[])
        return selection

    def environments(self, specs: Sequence[str] | None = None) -> list[Any]:
        found = list(asv_environment.get_environments(self.conf, specs))
        if not found:
            raise CannotMeasure(
                f"No Python was found for {', '.join(specs or self.conf.pythons)}. Install it, or "
                'change "pythons" in asv.conf.json.'
            )
        return found

    def python(self, env: Any) -> interpreter.Interpreter:
        env.create()
        found = env.find_executable("python") if env.can_install_project() else env._executable
        return interpreter.inspect(Path(found))

    def bench(self, env: Any) -> Bench:
        """Inside `measuring`."""
        installed, python = not env.can_install_project(), self.python(env)
        host = Host(self.workspace, self.gpu, python, env.env_vars)
        named = Environment(env.name, python.version, dict(env.requirements), dict(env.env_vars))
        return Bench(self.subject, host, self.machine, named, installed)

    def _subject(self) -> Subject:
        if self._pack:
            return Packed(self._pack, self.wheels)
        if self._location != config.RELEASES:
            return Checkout(self._location, self.workspace.ledger, self.wheels, self.cuda_major)
        return Releases(self.workspace.ledger, self.wheels)

    def _view_folder(self) -> Path:
        folder = Path(self.conf.results_dir).resolve()
        records = self.workspace.records.resolve()
        if folder.is_relative_to(records) or records.is_relative_to(folder):
            raise CannotMeasure(
                f'"results_dir" in asv.conf.json overlaps {records}, which holds the run records. '
                'It is only for asv\'s derived files: use ".asv/results".'
            )
        # Beside it, because asv reads every file below the folder as one repo's.
        is_default = isinstance(self.subject, Releases)
        return folder if is_default else folder.with_name(f"{folder.name}-{self.subject.name}")
