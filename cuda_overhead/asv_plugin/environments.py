"""asv's virtualenv environments, made offline and empty of cuda-python.

A commit is never installed into one. Each worker adds its own build's folder, so two builds can
run side by side, and no run can leave another's packages behind.
"""

import contextlib
import functools
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from asv import environment, util
from asv.console import log
from asv.plugins.virtualenv import Virtualenv

from cuda_overhead.app.asv import AsvEnvironment, for_pip
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.model.record import Environment
from cuda_overhead.subject import manifest
from cuda_overhead.system import CannotMeasure, interpreter, locks, processes, warn

_stock_lookup = environment.get_environment_class_by_name
_stock_entry = environment._parse_matrix_entries
_stock_name = environment.get_env_name


@functools.cache
def _find_python(version: str) -> str | None:
    """Return the path of a working Python of that version, preferring our own.

    asv takes the first on PATH, which may be another build than ours, or a shim that fails.
    """
    if version == interpreter.OWN_VERSION:
        return sys.executable
    for found in filter(
        None, (shutil.which(f"python{version}", path=p) for p in os.get_exec_path())
    ):
        with contextlib.suppress(CannotMeasure):
            # A free-threaded installation also has a python3.14.
            if interpreter.inspect(Path(found)).version == version or "." not in version:
                return found
    conda = f"python{'-freethreading' * version.endswith('t')}={version.rstrip('t')}"
    log.flush()
    warn(
        f"Python {version} is left out: no working python{version} is on PATH. Get it with `uv "
        f"python install {version}`, or as {conda} from conda-forge, and add its folder to PATH."
    )
    return None


class BareVirtualenv(Virtualenv):  # type: ignore[misc]
    workspace: Workspace
    commit: str | None = None
    _is_setup: bool

    @property
    def installed_commit_hash(self) -> str | None:
        return self.commit

    def install_project(self, _conf: Any, _repo: Any, commit_hash: str) -> None:
        self.commit = commit_hash

    def create(self) -> None:
        """The info file is written last, so a killed creation is done again."""
        if self._is_setup:
            return
        with locks.held(self.workspace.folders.generated / "environments.lock"):  # for all hosts
            if not self.check_presence():
                if Path(self._path).exists():
                    util.long_path_rmtree(self._path)
                self._setup()
                self.save_info_file(self._path)
        self._is_setup = True

    def check_presence(self) -> bool:
        try:
            self.load_info_file(self._path)
            processes.output([self.find_executable("python"), "-I", "-S", "-c", ""], "")
        except (util.UserError, OSError, CannotMeasure):
            return False
        return True

    def _setup(self) -> None:
        python = interpreter.make_virtualenv(self._executable, self._path)
        if wanted := for_pip(self._requirements):
            folder = self.workspace.folders.wheelhouse
            packed = manifest.read(folder)
            if packed and packed.python == self._python and wanted in packed.matrix:
                wanted += ["--no-index", "--find-links", str(folder)]
            failure = 'Could not install the packages of "matrix"'
            self.workspace.wheels.pip.run(failure, "--python", python, "install", *wanted)


def described(env: Any) -> AsvEnvironment:
    is_existing = not env.can_install_project()

    def create() -> Path:
        env.create()
        return Path(env._executable if is_existing else env.find_executable("python"))

    return AsvEnvironment(env.name, dict(env.requirements), dict(env.env_vars), is_existing, create)


def _name(tool: str, python: str, requirements: Any, tagged: Any, build: bool = False) -> str:
    """Return the environment's name as a record has it, which is without any URL."""
    name = _stock_name(tool, python, requirements, tagged, build)
    variables = {key: value for (_, key), value in tagged.items()}
    return Environment(name, python, requirements, variables).name


def install(workspace: Workspace) -> None:
    def lookup(name: str) -> Any:
        if name not in ("virtualenv", "existing"):
            raise CannotMeasure(f"Environments are virtualenv or existing, not {name!r}.")
        return BareVirtualenv if name == "virtualenv" else _stock_lookup(name)

    def entry(entries: Any) -> Any:
        python, requirements, tagged = _stock_entry(entries)
        in_matrix = {name for _, name in tagged}
        ours = {("nobuild", k): v for k, v in workspace.variables.items() if k not in in_matrix}
        return python, requirements, tagged | ours

    BareVirtualenv.workspace = workspace
    Replaced.FIND_PYTHON.by(staticmethod(_find_python))
    Replaced.MATRIX_ENTRY.by(entry)
    Replaced.ENVIRONMENT_NAME.by(_name)
    Replaced.ENVIRONMENT_CLASS.by(lookup)
