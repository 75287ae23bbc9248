"""Find Valgrind, and say why it cannot count here."""

import shutil
import sys
from pathlib import Path

from cuda_overhead.system import CannotMeasure, Interpreter, processes

_OFF = ("vgdb", "instr-atstart", "collect-atstart", "dump-line", "read-inline-info")
_ON = ("command-line-only", "collect-bus", "collect-systime")
OPTIONS = (
    *("--tool=callgrind", "--quiet"),
    *(f"--{option}=yes" for option in _ON),
    *(f"--{option}=no" for option in _OFF),
)
_MOST_OPEN_FILES = 4096
_REMEDY = "Install it (`apt install valgrind`, `dnf install valgrind-devel`)."


class NotCounted(CannotMeasure):
    """Nothing can be counted on this machine or in this Python. That is no commit's fault."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"Instructions are not counted: {reason}")
        self.reason = reason


def find() -> tuple[str, Path]:
    """Return the program, and the folder that holds valgrind/callgrind.h."""
    if not (program := shutil.which("valgrind")):
        raise NotCounted(f"no Valgrind. {_REMEDY}")
    for include in (Path(program).resolve().parents[1] / "include", Path("/usr/include")):
        if (include / "valgrind/callgrind.h").is_file():
            return program, include
    raise NotCounted(f"Valgrind lacks callgrind.h. {_REMEDY}")


def command(*arguments: str) -> tuple[str, ...]:
    """Return the words that run Valgrind.

    Valgrind puts its own files just under the limit of open files. It fails where that limit is a
    billion, as in some containers, so the limit is lowered for it.
    """
    lowering = f'[ "$(ulimit -Hn)" -le {_MOST_OPEN_FILES} ] || ulimit -n {_MOST_OPEN_FILES}'
    return "/bin/sh", "-c", f'{lowering}; exec "$@"', "sh", find()[0], *arguments


def version() -> str:
    return _output("--version").strip()


def try_out() -> str:
    """Run a Python under Callgrind, and return Valgrind's version if that works."""
    _output(*OPTIONS, "--callgrind-out-file=/dev/null", sys.executable, "-I", "-S", "-c", "")
    return version()


def require_countable(python: Interpreter) -> None:
    if python.version.endswith("t"):
        raise NotCounted("free-threaded Python cannot use the allocator that makes counts repeat.")


def _output(*arguments: str) -> str:
    try:
        return processes.output(command(*arguments), "Valgrind does not run")
    except processes.Failed as error:
        raise NotCounted(" ".join(str(error).split())) from None
