"""Run any command on the chosen driver with one side's packages, and check that it had that."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.app import sides
from cuda_overhead.app.user_code.workspace import UserCodeWorkspace, python_among
from cuda_overhead.measure.origins import PackageOrigin
from cuda_overhead.measure.user_code import call_counts
from cuda_overhead.measure.user_code.witness import (
    NotInEffect,
    Witness,
    require_imported,
    require_own,
    witnessing,
)
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.subject.side_kinds import Installed, packages_named
from cuda_overhead.system import CannotMeasure, foreground, say
from cuda_overhead.system.interpreter import PROGRAM_NAME
from cuda_overhead.worker import placement
from cuda_overhead.worker.placement import Placement

NO_KERNELS = (
    "cuda-overhead: NULL DRIVER. No kernel runs, so any result that the program computes is "
    "meaningless. After a launch, device memory reads as NaN."
)
_KILLED = 128
"""A higher status says that a signal has ended the command."""


@dataclass(frozen=True)
class Prepared:
    """The side, for one Python."""

    command: WorkerCommand
    packages: dict[str, str]
    origins: set[PackageOrigin]
    named: set[str]
    """The packages that the side is about."""
    caveats: list[str]

    @property
    def placement(self) -> Placement:
        """The build comes first. Our NumPy and NVRTC serve where the user has none."""
        spec, lacks_numpy = self.command.spec, "numpy" not in self.command.interpreter.installed
        return Placement(
            build=spec.build,
            modules=spec.modules,
            fallbacks=spec.fallbacks if lacks_numpy else [],
            libraries={name: spec.libraries.get(name, []) for name in ("nvrtc", "nvjitlink")},
        )


class Execution:
    """Runs a user's command with one side's packages.

    The constructor builds the side for the Python that the command most likely runs. Any other
    Python that the command starts gets its own build, when it first imports one of its packages.
    """

    def __init__(self, config_path: Path | None, command: Sequence[str], name: str | None) -> None:
        """`command` may start with the `--` that ends our own arguments."""
        if not (command := command[1:] if list(command[:1]) == ["--"] else command):
            raise CannotMeasure("Name a command after `--`, such as `-- python script.py`.")
        self._command, self._name = command, name
        if of_side := python_among([name]):
            os.environ["PATH"] = os.pathsep.join([str(of_side.parent), *os.get_exec_path()])
        python = python_of(command)
        self._is_side_known = bool(name or python)
        """Otherwise it depends on what the Python has installed that the command starts."""
        self.workspace = UserCodeWorkspace(config_path, python or of_side or Path(sys.executable))
        known = name or self.workspace.subject.default_side()
        self._side = self.workspace.side(known)[1] if known else None
        self._prepared: list[Prepared] = []
        self.first = self._prepare()

    @property
    def environment(self) -> dict[str, str]:
        """The user's variables, with those that choose the driver."""
        loader = {k: v for k, v in self.first.command.env.items() if k == "LD_LIBRARY_PATH"}
        fixtures = call_counts.for_fixtures(self.first.command)
        return {**os.environ, **loader, **fixtures, "_CUDA_OVERHEAD_EXEC": "1"}

    def run(self, variables: Mapping[str, str]) -> tuple[int, Witness]:
        """Say what the command is given, run it, and return its status and what it imported."""
        self._announce()
        status, witness = self._run(self.environment | dict(variables))
        for origin in sorted(witness.origins):
            say(f"cuda-overhead: the command imported {origin}")
        return status, witness

    def _announce(self) -> None:
        side = self.first
        if self._is_side_known:
            packages = (f"{name} {version}" for name, version in sorted(side.packages.items()))
            say(f"cuda-overhead: running with {', '.join(packages)}")
        for caveat in side.caveats:
            say(f"cuda-overhead: {caveat}")
        if side.command.spec.null:
            say(NO_KERNELS)

    def _run(self, env: dict[str, str]) -> tuple[int, Witness]:
        with witnessing(self._serve) as witness:
            witness.answer(self.first.command.interpreter.identity, self.first.placement)
            env |= placement.variables(env, None, str(witness.folder))
            with (
                foreground.started(self._command, self.workspace.typed_in, env) as process,
                witness.following(process.pid, with_itself=True),
            ):
                return foreground.status_of(process), witness

    def require_in_effect(self, status: int, witness: Witness) -> None:
        """Raise if the command ran other packages than it was to, or none of a named side."""
        if witness.errors:
            raise witness.errors[0]
        if not self._name:
            return
        own = {origin for each in self._prepared for origin in each.origins}
        require_own(witness.origins, own, self._name)
        if status > _KILLED:
            return
        if not isinstance(self._side, Installed):
            imported = {origin.package for origin in witness.origins}
            require_imported(imported, self.first.named, self._name)
        elif self.first.command.interpreter.identity not in witness.pythons:
            raise NotInEffect(f"The command did not start the Python of {self._name}.")

    def _serve(self, python: Path) -> Placement:
        self.workspace.use_python(python)
        return self._prepare().placement

    def _prepare(self) -> Prepared:
        """Build the side, and have a worker check that its packages are the ones imported."""
        workspace = self.workspace
        with workspace.measuring():
            ready = sides.prepare(workspace, [self._side or workspace.side(None)[1]])
            command = ready.sides[0].command
            if command.interpreter.identity != workspace.python.identity:
                raise CannotMeasure(
                    f"{self._command[0]} runs {workspace.python.executable}, and not the Python of "
                    "the environment that --on names. Install it into that environment."
                )
            with Worker(command) as worker:
                packages, _ = worker.hello()
        named = set(packages_named(ready.settled[0], command.build, command.interpreter))
        self._prepared.append(Prepared(command, packages, worker.origins, named, ready.caveats))
        return self._prepared[-1]


def python_of(command: Sequence[str]) -> Path | None:
    """Return the command's Python, if it is one, or a script that names one or lies beside one."""
    if not (found := shutil.which(command[0])):
        raise CannotMeasure(
            f"{command[0]} is no program. For a script, write `-- python {command[0]}`."
        )
    with (program := Path(found).absolute()).open("rb") as file:
        first = file.readline(4096)
    named = os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []
    # pip starts a script through sh if its Python's path is long or has a blank.
    is_in_environment = named and (program.parents[1] / "pyvenv.cfg").is_file()
    beside = [str(program.with_name("python"))] if is_in_environment else []
    words = (found, *named, *beside)
    pythons = (shutil.which(word) for word in words if PROGRAM_NAME.fullmatch(Path(word).name))
    python = next(filter(None, pythons), None)
    return Path(python).absolute() if python else None
