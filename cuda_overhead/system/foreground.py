"""Run a user's command as a shell would, so that a signal for us is one for it."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cuda_overhead.system import processes

_ENDING = (signal.SIGHUP, signal.SIGTERM)
_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
"""A terminal sends these to the command too."""


@contextlib.contextmanager
def started(
    command: Sequence[str], folder: Path, env: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """If a signal ends the command, what the command leaves running gets that signal too."""
    left: dict[int, int] = {}

    def pass_on(number: int, _: object) -> None:
        if number in _ENDING or not _is_in_the_foreground():
            left.update(dict.fromkeys(processes.descendants(process.pid), number))
            process.send_signal(number)

    with subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        preexec_fn=processes.die_with_parent,  # noqa: PLW1509
    ) as process:
        for number in (*_ENDING, *_FROM_KEYS):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, pass_on)
        yield process
    for pid, sent in left.items():
        with contextlib.suppress(OSError):
            os.kill(pid, sent)


def status_of(process: subprocess.Popen[bytes]) -> int:
    """Wait for the process, and return its exit status as a shell gives it."""
    status = process.wait()
    return status if status >= 0 else 128 - status


def _is_in_the_foreground() -> bool:
    group, _, _, terminals_group = (
        Path("/proc/self/stat").read_text().rpartition(")")[2].split()[2:6]
    )
    return group == terminals_group
