"""Tell whether a call hands part of its work to other threads, and whether it waits for them.

Callgrind counts one thread, in a fork that has no others. It would miss that work, or wait for it
for ever. And a call's time leaves out the work that it does not wait for.
"""

import time
from collections.abc import Callable

from cuda_overhead.worker import loading

_LEAST_SHARE = 0.005
"""Other threads matter if they take this share of the calling thread's time on the processor."""
_LEAST_NS = 5000
"""Less may come from reading the thread's clock and the process's at different moments."""
_TRIES, _THEIR_TURN_S = 3, 0.0002
_LATE_SHARE = 0.75
"""The calls do not wait if this share of the other threads' work comes after they have returned.
Some always does, since a thread that was waited for still has to get back to sleep."""


class Watch:
    """Compares the processor's time of this thread with that of all others, from now on."""

    def __init__(self) -> None:
        self._own_ns, self._whole_ns = time.thread_time_ns(), time.process_time_ns()

    def others_ns(self) -> int:
        """Return how long the other threads have worked, or 0 if that is negligible.

        Only the null driver can tell, since a real one has threads of its own.
        """
        others_ns = time.process_time_ns() - self._whole_ns
        others_ns -= (own_ns := time.thread_time_ns() - self._own_ns)
        matters = loading.spec.null and others_ns > max(_LEAST_SHARE * own_ns, _LEAST_NS)
        return others_ns if matters else 0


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
