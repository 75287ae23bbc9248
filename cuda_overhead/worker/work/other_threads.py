"""Tell whether a call hands part of its work to other threads, and whether it waits for them.

Callgrind counts one thread, in a fork that has no others. It would miss that work, or wait for it
for ever. And a call's time leaves out the work that it does not wait for.
"""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_DRIVERS_THREAD = re.compile(rb"cuda-EvtHandlr|cuda[0-9a-f]{11}")
"""The names that NVIDIA's driver gives its own threads. Their work is not the caller's."""
_LEAST_SHARE = 0.005
"""Other threads matter if they take this share of the calling thread's time on the processor."""
_LEAST_NS = 5000
"""Less may come from reading the thread's clock and the process's at different moments."""
_TRIES = 3
_TURN_S = 0.0002
"""After the calls, the other threads may use the processor for this long."""
_LONGEST_WAIT_S = 0.05
"""On a busy machine, they may have to wait this long for a core."""
_LATE_SHARE = 0.75
"""The calls do not wait if this share of the other threads' work comes after they have returned.
Some always does, since a thread that was waited for still has to get back to sleep."""


class Watch:
    """Compares the processor's time of this thread with that of all others but the driver's."""

    def __init__(self) -> None:
        self._drivers_ns = {_clock(each.id): 0 for each in _other_threads() if each.is_drivers}
        """By the clock of each of the driver's threads: its last reading."""
        self._own_at_start_ns, self._others_at_start_ns = self._own_and_others_ns()

    def others_ns(self) -> int:
        """Return how long the other threads have worked, or 0 if that is negligible."""
        own_ns, others_ns = self._own_and_others_ns()
        own_ns -= self._own_at_start_ns
        others_ns -= self._others_at_start_ns
        return others_ns if others_ns > max(_LEAST_SHARE * own_ns, _LEAST_NS) else 0

    def _own_and_others_ns(self) -> tuple[int, int]:
        for clock in self._drivers_ns:
            with contextlib.suppress(OSError):  # the thread has ended, with its context
                self._drivers_ns[clock] = time.clock_gettime_ns(clock)
        whole_ns, own_ns = time.process_time_ns(), time.thread_time_ns()
        return own_ns, whole_ns - own_ns - sum(self._drivers_ns.values())


class _Thread(NamedTuple):
    id: int
    is_drivers: bool
    is_runnable: bool


def _other_threads() -> Iterator[_Thread]:
    for folder in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # the thread has ended
            if (thread_id := int(folder.name)) != threading.get_native_id():
                # The file begins "ID (NAME) STATE", and a name may have brackets of its own.
                name, _, rest = (folder / "stat").read_bytes().partition(b"(")[2].rpartition(b") ")
                yield _Thread(thread_id, bool(_DRIVERS_THREAD.fullmatch(name)), rest[:1] == b"R")


def _clock(thread_id: int) -> int:
    """Return the clock of a thread's time on the processor, as Linux numbers it."""
    return ~thread_id << 3 | 6


def _give_the_others_a_turn() -> None:
    """Wait until the other threads have used their turn, or none of them wants a core."""
    watch, deadline_s = Watch(), time.monotonic() + _LONGEST_WAIT_S
    while time.monotonic() < deadline_s and watch.others_ns() < _TURN_S * 1e9:
        time.sleep(_TURN_S)
        if not any(each.is_runnable and not each.is_drivers for each in _other_threads()):
            return


def during(body: Callable[[], object], calls: int) -> dict[str, bool]:
    """Return the audit's `shares_work` and `leaves_work`, from that many calls in a row.

    The other threads must work in every try, so that one which only wakes now and then does not
    count. Their work need come late only in most tries, since a busy machine may interrupt one.
    """
    late_tries = 0
    for _ in range(_TRIES):
        watch, start_ns = Watch(), time.perf_counter_ns()
        for _ in range(calls):
            body()
        wall_ns, meanwhile_ns = time.perf_counter_ns() - start_ns, watch.others_ns()
        _give_the_others_a_turn()
        if not (whole_ns := watch.others_ns()):
            return {"shares_work": False, "leaves_work": False}
        late_tries += whole_ns - meanwhile_ns > max(_LATE_SHARE * whole_ns, wall_ns)
    return {"shares_work": True, "leaves_work": late_tries > _TRIES / 2}
