"""Tell whether a call hands part of its work to other threads, and whether it waits for them.

Callgrind counts one thread, in a fork that has no others. It would miss that work, or wait for it
for ever. And a call's time leaves out the work that it does not wait for.
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_DRIVERS_THREAD = re.compile(rb"(cuda-EvtHandlr|cuda[0-9a-f]{11})\n")
"""The names that NVIDIA's driver gives its own threads. They work whoever calls the driver."""
_LEAST_SHARE = 0.005
"""Other threads matter if they take this share of the calling thread's time on the processor."""
_LEAST_NS = 5000
"""Less may come from reading the thread's clock and the process's at different moments."""
_TRIES, _THEIR_TURN_S = 3, 0.0002
_LATE_SHARE = 0.75
"""The calls do not wait if this share of the other threads' work comes after they have returned.
Some always does, since a thread that was waited for still has to get back to sleep."""


class Watch:
    """Compares the processor's time of this thread with that of all others but the driver's."""

    def __init__(self) -> None:
        self._drivers_ns = dict.fromkeys(_drivers_clocks(), 0)
        self._start_ns = self._own_and_others_ns()

    def others_ns(self) -> int:
        """Return how long the other threads have worked, or 0 if that is negligible."""
        now_ns = self._own_and_others_ns()
        own_ns, others_ns = now_ns[0] - self._start_ns[0], now_ns[1] - self._start_ns[1]
        return others_ns if others_ns > max(_LEAST_SHARE * own_ns, _LEAST_NS) else 0

    def _own_and_others_ns(self) -> tuple[int, int]:
        for clock in self._drivers_ns:
            with contextlib.suppress(OSError):  # the thread has ended, with its context
                self._drivers_ns[clock] = time.clock_gettime_ns(clock)
        whole_ns, own_ns = time.process_time_ns(), time.thread_time_ns()
        return own_ns, whole_ns - own_ns - sum(self._drivers_ns.values())


def _drivers_clocks() -> Iterator[int]:
    """Yield the clock of each of the driver's threads, as Linux derives it from a thread's id."""
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # the thread has ended
            if _DRIVERS_THREAD.fullmatch((thread / "comm").read_bytes()):
                yield ~int(thread.name) << 3 | 6


def during(body: Callable[[], object], calls: int) -> dict[str, bool]:
    """Return the audit's `shares_work` and `leaves_work`, from that many calls in a row.

    Either must show in every try, so that a thread which only wakes now and then is neither.
    """
    leaves_work = True
    for _ in range(_TRIES):
        watch, start_ns = Watch(), time.perf_counter_ns()
        for _ in range(calls):
            body()
        wall_ns, meanwhile_ns = time.perf_counter_ns() - start_ns, watch.others_ns()
        time.sleep(_THEIR_TURN_S)
        if not (whole_ns := watch.others_ns()):
            return {"shares_work": False, "leaves_work": False}
        leaves_work &= whole_ns - meanwhile_ns > max(_LATE_SHARE * whole_ns, wall_ns)
    return {"shares_work": True, "leaves_work": leaves_work}
