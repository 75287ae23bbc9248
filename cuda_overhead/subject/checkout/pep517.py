"""Build one project into a wheel, through its own backend, in an environment of its own."""

import contextlib
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import build
from packaging.requirements import InvalidRequirement

from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.checkout import inside
from cuda_overhead.subject.checkout.progress import Display
from cuda_overhead.subject.wheels import link_into
from cuda_overhead.system import CannotMeasure, Interpreter, interpreter, printable, processes, urls

_HOOKS = "_cuda_overhead_build"
_INVALID = (build.BuildException, build.BuildSystemTableValidationError, InvalidRequirement)
_ERROR = re.compile(r": (fatal )?error: |^\S+\.(pyx|pxd|pxi):\d+:\d+: |^Cython\.Compiler\.")
_EXCEPTION = re.compile(r"([\w.]+(Error|Exception))(:|$)")
_QUOTED_SOURCE = re.compile(r"\d* *\|")
_OUT_OF_MEMORY = re.compile(r"Killed signal|^MemoryError|^\S+: out of memory|memory exhausted")
_NETWORK = re.compile(
    r"urlopen error|ConnectionPool\(host|HTTP Error (429|5\d\d)|Could not resolve host"
    r"|name resolution|Connection (refused|reset|timed out)|Network is unreachable"
)
_KILLED = {status for by in (signal.SIGKILL, signal.SIGTERM) for status in (-by, 128 + by)}
"""How a build ends when something else stops it. A crash of its own is the commit's fault."""
_MISSING_FILE = re.compile(r"fatal error: \S+: No such file|cannot find -l|Missing required header")

logging.getLogger("build").setLevel(logging.WARNING)  # asv would print its every step


class SourceFault(Exception):
    """The project does not build, and would not on another try."""

    def __init__(self, cause: str, *, lacks_file: bool = False) -> None:
        super().__init__(urls.hidden(cause))
        self.lacks_file = lacks_file
        """A header or a library was not found."""


def build_wheel(
    project: Path,
    out: Path,
    *,
    python: Interpreter,
    packages: Sequence[Path],
    more_tools: Callable[[Sequence[str]], Path],
    env: Mapping[str, str],
    work: Path,
    log: Path,
    display: Display,
) -> Path:
    """Build it with no time limit. `packages` are folders of what the build can import."""
    executable = interpreter.make_virtualenv(python.executable, work / "env")
    site = next(work.glob("env/lib/python*/site-packages"))
    link_into(site, packages)
    shutil.copytree(Path(inside.__file__).parent, site / _HOOKS)
    # It sorts after setuptools' own .pth file, which Cython needs.
    (site / f"zz{_HOOKS}.pth").write_text(f"import {_HOOKS}.hooks; {_HOOKS}.hooks.install()\n")
    path = os.pathsep.join([str(executable.parent), str(site / "bin"), *os.get_exec_path()])

    def run(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        _adopt_scripts(site / "bin", executable)
        _run_logged(cmd, cwd, {**env, "PATH": path, **(extra_environ or {})}, log, display)

    try:
        builder = build.ProjectBuilder(project, str(executable), run)
        if more := builder.get_requires_for_build("wheel"):
            link_into(site, [more_tools(sorted(more)), *packages])
        return Path(builder.build("wheel", out))
    except build.BuildBackendException as error:
        if isinstance(error.exception, CannotMeasure | OSError):
            raise error.exception from None
        raise _source_fault(_lines(log)) from None
    except _INVALID as error:
        raise SourceFault(str(error)) from None


def _adopt_scripts(scripts: Path, python: Path) -> None:
    """Let this Python run the tools' commands, such as meson.

    Each script names the Python that installed it, which cannot import the tools.
    """
    for script in scripts.glob("*"):
        with script.open("rb") as file:
            is_python = re.match(rb"#!(/bin/sh\n)?.*python", file.read(4096))
        if is_python and not (wrapper := python.parent / script.name).exists():
            command = shlex.join([str(python), str(script)])
            wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            wrapper.chmod(0o755)


def _run_logged(
    command: Sequence[str], cwd: str | None, env: Mapping[str, str], log: Path, display: Display
) -> None:
    # The shell ends the compilers too when we die: it gets our signal, and passes it to its group.
    guarded = ["sh", "-c", 'trap "kill -KILL 0" TERM; "$@" & wait $!', "sh", *command]
    with (
        log.open("ab") as file,
        subprocess.Popen(
            guarded,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            process_group=0,
            preexec_fn=lambda: processes.die_with_parent(signal.SIGTERM),  # noqa: PLW1509
        ) as process,
    ):
        try:
            while process.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                    break
                display.update()
        finally:
            display.clear()
            process.terminate()
    if process.returncode:
        _raise_if_machine_fault(process.returncode, log)
        raise subprocess.CalledProcessError(process.returncode, command)


def _raise_if_machine_fault(returncode: int, log: Path) -> None:
    lines = [line for line in _lines(log) if not _QUOTED_SOURCE.match(line)]
    processes.raise_if_machine_fault("\n".join(lines))
    kind = CannotMeasure
    if returncode in _KILLED or any(map(_OUT_OF_MEMORY.search, lines)):
        cause = "was killed, perhaps for memory. Lower CUDA_PYTHON_PARALLEL_LEVEL"
    elif any(map(_NETWORK.search, lines)):
        kind = UnmeasurableCommit  # it may be this commit alone that asks for a host that is gone
        cause = "could not reach the network. Try again later"
    elif any(line.startswith("ccache: error") for line in lines):
        cause = "failed inside ccache. Delete .asv/cache/checkout/ccache-objects"
    else:
        return
    raise kind(f"The build {cause}. The log is {os.path.relpath(log)}.")


def _lines(log: Path) -> list[str]:
    text = log.read_bytes()[-1_000_000:].decode(errors="replace")
    return [printable(line).strip() for line in text.splitlines() if line.strip()]


def _source_fault(lines: list[str]) -> SourceFault:
    """Name a compiler's first error, or else only the kind of exception that the backend raised.

    A record keeps the cause, and a backend's own words could hold anything.
    """
    if error := next(filter(_ERROR.search, lines), None):
        cause = urls.hidden(error)[:300]
    elif raised := [match[1] for line in lines if (match := _EXCEPTION.match(line))]:
        cause = f"its build backend raised {raised[-1]}."
    else:
        cause = "its build backend failed."
    return SourceFault(cause, lacks_file=any(map(_MISSING_FILE.search, lines)))
