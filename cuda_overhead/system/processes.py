"""Child processes that end with their parent and explain their failures."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from cuda_overhead.system import urls
from cuda_overhead.system.errors import CannotMeasure
from cuda_overhead.worker.errors import MACHINE_FAULTS

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
_interruptions: list[int] = []
"""A pipe that can be read for ever once Ctrl-C was pressed."""


def die_with_parent(by: signal.Signals = signal.SIGKILL) -> None:
    """End this child when its parent ends, even by SIGKILL. It is for `preexec_fn`."""
    _prctl(_PR_SET_PDEATHSIG, by)


def descendants(pid: int) -> list[int]:
    """Return the living children of a process, their children, and so on."""
    found = []
    with contextlib.suppress(OSError):  # it has just ended
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_bytes().split()):
                found += [child, *descendants(child)]
    return found


def share_interruptions() -> None:
    """Let `wait_for_output` end at Ctrl-C in any thread. Python tells only the main one."""
    read, write = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def interrupt(*_: object) -> None:
        os.write(write, b"!")
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
        _interruptions.append(read)


def wait_for_output(stream: IO[bytes], timeout_s: float) -> bool:
    """Return whether the stream can be read within that time."""
    ready, _, _ = select.select([stream.fileno(), *_interruptions], [], [], timeout_s)
    if set(ready) & set(_interruptions):
        raise KeyboardInterrupt
    return bool(ready)


class Failed(CannotMeasure):
    """A command ended with a status other than 0."""

    def __init__(self, failure: str, returncode: int, said: str) -> None:
        last = urls.hidden(said).strip().splitlines()[-8:]
        shown = "\n".join(f"  {line[:300]}" for line in last)
        super().__init__(f"{failure}:\n{shown or ending(returncode)}")
        self.returncode = returncode
        self.said = said
        """Its raw output, which may hold a secret. It is only for a local log."""


def output(
    command: Sequence[str | Path],
    failure: str,
    *,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout_s: float | None = None,
) -> str:
    """Return the command's standard output. `failure` opens the error if it does not succeed."""
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=env,
            timeout=timeout_s,
            check=False,
            preexec_fn=die_with_parent,
        )
    except FileNotFoundError:
        raise CannotMeasure(f"{failure}: {command[0]} was not found. Install it.") from None
    except subprocess.TimeoutExpired:
        raise CannotMeasure(f"{failure}: no answer within {timeout_s:g} s.") from None
    if done.returncode == 0:
        return done.stdout
    raise_if_machine_fault(done.stderr + done.stdout)
    raise Failed(failure, done.returncode, done.stderr or done.stdout)


def last_said(descriptor: int) -> str:
    """The end of the file that a child's output goes to."""
    size = os.fstat(descriptor).st_size
    return os.pread(descriptor, 4000, max(0, size - 4000)).decode(errors="replace")


def raise_if_machine_fault(said: str) -> None:
    """Raise the OSError that a child's output reports, if that is a fault of the disk or memory."""
    for number in MACHINE_FAULTS:
        if os.strerror(number) in said:
            raise OSError(number, os.strerror(number))


def ending(returncode: int) -> str:
    if returncode >= 0:
        return f"exited with status {returncode}"
    return f"was killed by signal {-returncode} ({signal.strsignal(-returncode)})"
