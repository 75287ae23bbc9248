"""Run any command on the chosen driver, with one side's cuda-python."""

import contextlib
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.app import sides
from cuda_overhead.app.anywhere import Anywhere
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.arguments import function_name

_SLOT, _SLOTS = struct.Struct("QQ112s"), 4096
"""As in cbaseline/calls/calls.c: a hash, a count and a name."""
_PYTHON = re.compile(r"python[\d.]*t?")


@dataclass(frozen=True)
class Setting:
    """What the command runs with."""

    env: dict[str, str]
    packages: dict[str, str]
    is_null: bool
    cache: Path
    cupti: str | None


def python_for(command: Sequence[str], of_side: Path | None) -> Path:
    """Return the command's Python. If the side is an environment, that is first activated."""
    if not of_side:
        return python_of(command)
    os.environ["PATH"] = os.pathsep.join([str(of_side.parent), *os.get_exec_path()])
    if not (found := python_of(command)).parent.samefile(of_side.parent):
        raise CannotMeasure(
            f"{command[0]} runs {found}, and not the Python of the environment that --on names. "
            "Install it into that environment."
        )
    return found


def python_of(command: Sequence[str]) -> Path:
    """Return the Python that the command runs: itself, its script's, or the one on PATH."""
    if not (program := shutil.which(command[0])):
        raise CannotMeasure(
            f"{command[0]} is no program. For a script, write `-- python {command[0]}`."
        )
    with Path(program).open("rb") as file:
        first = file.readline(4096)
    named = os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []
    pythons = (word for word in (program, *named, "python3") if _PYTHON.fullmatch(Path(word).name))
    return Path(next(filter(None, map(shutil.which, pythons)), sys.executable)).absolute()


def prepare(workspace: Anywhere, name: str | None) -> Setting:
    """Build the side, and have a worker check that its packages are the ones that are imported."""
    with workspace.measuring():
        (side,) = sides.prepare(workspace, [workspace.side(name)[1]]).sides
        with Worker(command := side.command) as worker:
            packages, _ = worker.hello()
    cupti = next(reversed(command.spec.libraries.get("cupti", [])), None)
    return Setting(_environment(command), packages, command.spec.null, command.cache, cupti)


def _environment(command: WorkerCommand) -> dict[str, str]:
    """Return the user's own, with the build first and with NumPy and NVRTC as a last resort."""
    spec = command.spec
    lacks_numpy = "numpy" not in command.interpreter.installed
    modules = [spec.build, os.environ.get("PYTHONPATH"), *(spec.fallbacks if lacks_numpy else ())]
    files = (file for name in ("nvrtc", "nvjitlink") for file in spec.libraries.get(name, []))
    libraries = [command.env.get("LD_LIBRARY_PATH"), *(str(Path(file).parent) for file in files)]
    paths = {"PYTHONPATH": modules, "LD_LIBRARY_PATH": libraries}
    joined = {
        name: os.pathsep.join(dict.fromkeys(filter(None, each))) for name, each in paths.items()
    }
    return (
        os.environ
        | {name: path for name, path in joined.items() if path}
        | {"_CUDA_OVERHEAD_EXEC": "1"}
    )


@contextlib.contextmanager
def counting_calls(setting: Setting) -> Iterator[tuple[dict[str, str], Counter[str]]]:
    """Yield the variables that have calls counted, and the counts, filled in at the end."""
    if not (setting.is_null or setting.cupti):
        raise CannotMeasure("--calls needs CUPTI, which the pack left out and this host lacks.")
    counts = Counter[str]()
    with tempfile.NamedTemporaryFile(prefix="cuda-overhead-calls-") as file:
        os.posix_fallocate(file.fileno(), 0, _SLOT.size * _SLOTS)
        variables = {
            "CUDA_INJECTION64_PATH": str(native.call_counter(setting.cache)),
            "_CUDA_OVERHEAD_CALLS": file.name,
            "_CUDA_OVERHEAD_CUPTI": setting.cupti or "",
        }
        yield variables, counts
        for _, calls, name in _SLOT.iter_unpack(file.read()):
            counts[function_name(name.partition(b"\0")[0].decode())] += calls
    del counts[""], counts["cuGetProcAddress"]  # the empty slots, and how every function is found


def run(command: Sequence[str], folder: Path, env: dict[str, str]) -> int:
    """Return the command's exit status as a shell gives it. Signals are the command's own."""
    with subprocess.Popen(command, cwd=folder, env=env) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to the command too
        signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
        status = process.wait()
    return status if status >= 0 else 128 - status
