"""Run a user's command as a shell would, so that a signal for us is one for it."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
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
    process: subprocess.Popen[bytes] | None = None
    too_early: list[int] = []
    """The signals that came before the command had started."""
    left_running: dict[int, int] = {}
    """For each descendant of the command, the signal that the command was sent."""

    def send(running: subprocess.Popen[bytes], number: int) -> None:
        left_running.update(dict.fromkeys(processes.descendants(running.pid), number))
        running.send_signal(number)

    def pass_on(number: int) -> None:
        if process is None:
            too_early.append(number)
        elif number in _ENDING or not _is_in_the_foreground():
            send(process, number)

    with _handled_by(pass_on):
        with subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            preexec_fn=processes.die_with_parent,  # noqa: PLW1509
        ) as process:
            for number in too_early:
                send(process, number)
            yield process
        for pid, sent in left_running.items():
            with contextlib.suppress(OSError):
                os.kill(pid, sent)


@contextlib.contextmanager
def _handled_by(handle: Callable[[int], None]) -> Iterator[None]:
    """Call `handle` for each signal that comes within the block, and ignore that signal afterwards.

    A closing terminal sends its signal more than once, and a repeat must not end this process
    before it has given the command's status or profile. Keeping a handler would not prevent that,
    since Python removes handlers as it exits. The other signals get their former handlers back.
    """
    afterwards = {number: signal.getsignal(number) for number in (*_ENDING, *_FROM_KEYS)}

    def on_signal(number: int, _: object) -> None:
        afterwards[signal.Signals(number)] = signal.SIG_IGN
        handle(number)

    for number, former in afterwards.items():
        if former != signal.SIG_IGN:  # as under nohup
            signal.signal(number, on_signal)
    try:
        yield
    finally:
        for number in afterwards:
            signal.signal(number, afterwards[number])


def status_of(process: subprocess.Popen[bytes]) -> int:
    """Wait for the process, and return its exit status as a shell gives it."""
    status = process.wait()
    return status if status >= 0 else 128 - status


def _is_in_the_foreground() -> bool:
    group, _, _, terminals_group = (
        Path("/proc/self/stat").read_text().rpartition(")")[2].split()[2:6]
    )
    return group == terminals_group
