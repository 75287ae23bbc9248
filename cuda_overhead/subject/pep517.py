"""Build one project into a wheel, through its own backend, in an environment of its own."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import build
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuda_overhead import processes
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.interpreter import Interpreter
from cuda_overhead.render.terminal import printable
from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.wheels import pip
from cuda_overhead.worker.loading import PACKAGES

HEARTBEAT_S = 60
_OURS = (*PACKAGES, "cuda-python")


class SourceFault(Exception):
    """The project does not build, and would not on another try."""


def third_party(requirements: Iterable[str]) -> list[str]:
    """No version of our own packages is asked for: stale tags would make the right code fail."""
    try:
        return sorted(
            r for r in requirements if canonicalize_name(Requirement(r).name) not in _OURS
        )
    except InvalidRequirement as error:
        raise BrokenCommit(f"A build requirement is invalid: {error}") from None


def download_tools(requirements: list[str], python: Interpreter, folder: Path) -> None:
    if requirements:
        _pip(python.executable, "wheel", "--wheel-dir", folder, *requirements)


def variables(toolkit: Path | None, work: Path) -> dict[str, str]:
    """The environment of a build in `work`."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    cores = str(len(os.sched_getaffinity(0)))
    env = dict.fromkeys(("CUDA_PYTHON_PARALLEL_LEVEL", "PARALLEL_LEVEL"), cores) | env
    first = [work / "env/bin"]
    if toolkit:
        env |= dict.fromkeys(("CUDA_HOME", "CUDA_PATH"), str(toolkit))
        env["LIBRARY_PATH"] = ":".join(
            filter(None, [str(toolkit / "lib64"), env.get("LIBRARY_PATH")])
        )
    if ccache := shutil.which("ccache"):
        first.append(work / "ccache")
        first[-1].mkdir()
        for name in filter(
            shutil.which, ("cc", "c++", "gcc", "g++", "clang", "clang++", *_prefixed())
        ):
            (first[-1] / name).symlink_to(ccache)
        env |= {"CCACHE_BASEDIR": str(work), "CCACHE_NOHASHDIR": "1"}  # each build has a new folder
    return env | {"PATH": os.pathsep.join([*map(str, first), *os.get_exec_path()])}


def _prefixed() -> list[str]:
    """The names under which Debian's Python calls the compilers."""
    return [f"{os.uname().machine}-linux-gnu-{name}" for name in ("gcc", "g++")]


def build_wheel(
    project: Path,
    out: Path,
    *,
    python: Interpreter,
    tools: Sequence[Path],
    siblings: Sequence[Path],
    env: Mapping[str, str],
    work: Path,
    log: Path,
) -> Path:
    """`tools` and `siblings` are wheels. There is no time limit."""
    options = ["--no-seed", f"--app-data={work / 'virtualenv'}", f"--python={python.executable}"]
    processes.output(
        [sys.executable, "-m", "virtualenv", *options, work / "env"], "No build environment"
    )
    executable = work / "env/bin/python"

    def install(wheels: Sequence[Path], *flags: str) -> None:
        if wheels:
            _pip(executable, "install", "--no-compile", "--no-index", "--no-deps", *flags, *wheels)

    def run(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        _run_logged(cmd, cwd, {**env, **(extra_environ or {})}, log)

    install([*tools, *siblings])
    try:
        builder = build.ProjectBuilder(project, str(executable), run)
        if more := third_party(builder.get_requires_for_build("wheel")):
            _pip(executable, "install", "--no-compile", *more)
            install(siblings, "--force-reinstall")  # in case one of those brought a release
        return Path(builder.build("wheel", out))
    except build.BuildBackendException as error:
        if isinstance(error.exception, CannotMeasure | OSError):
            raise error.exception from None
        raise SourceFault(_cause(log) or str(error)) from None
    except (build.BuildException, build.BuildSystemTableValidationError) as error:
        raise SourceFault(str(error)) from None


def _pip(python: Path, *arguments: str | Path) -> None:
    try:
        pip("--python", python, "--quiet", *arguments, failure="pip says")
    except CannotMeasure as error:
        raise BrokenCommit(f"The build's tools could not be installed. {error}") from None


def _run_logged(command: Sequence[str], cwd: str | None, env: Mapping[str, str], log: Path) -> None:
    # The shell ends the compilers too when we die: it gets our signal, and passes it to its group.
    guarded = ["sh", "-c", 'trap "kill -KILL 0" TERM; "$@" & wait $!', "sh", *command]
    start_s = time.monotonic()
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
                    process.wait(HEARTBEAT_S)
                    break
                minutes = (time.monotonic() - start_s) / 60
                print(f"  {minutes:.0f} min: {_lines(log)[-1][:80]}", file=sys.stderr, flush=True)
        finally:
            process.terminate()
    if not process.returncode:
        return
    said = "\n".join(_lines(log))
    processes.raise_if_disk_full(said)
    if not 0 < process.returncode < 128 or "Killed signal" in said or "MemoryError" in said:
        raise BrokenCommit(
            f"The build was killed, perhaps for memory. Its log is {os.path.relpath(log)}"
        )
    raise subprocess.CalledProcessError(process.returncode, command)


def _lines(log: Path) -> list[str]:
    text = log.read_bytes()[-1_000_000:].decode(errors="replace")
    return [printable(line).strip() for line in text.splitlines() if line.strip()] or [""]


def _cause(log: Path) -> str:
    """A compiler's first error says more than the backend's last words."""
    lines = _lines(log)
    return next(
        (line for line in lines if ": error: " in line or ": fatal error: " in line), lines[-1]
    )[:300]
