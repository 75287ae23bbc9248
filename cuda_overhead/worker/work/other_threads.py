"""Tell whether a call hands part of its work to other threads.

Callgrind counts one thread, in a fork that has no others. It would miss that work, or wait for it
for ever.
"""

import time
from collections.abc import Callable

from cuda_overhead.worker import loading

_LEAST_SHARE = 0.005
"""Of this thread's time on the processor. It is the margin of a count."""
_LEAST_NS = 5000
"""The two clocks are not read at the same moment."""
_TRIES, _THEIR_TURN_S = 3, 0.0002


class Watch:
    """Compares the processor's time of this thread with that of all others, from now on."""

    def __init__(self) -> None:
        self._own_ns, self._whole_ns = time.thread_time_ns(), time.process_time_ns()

    def others_have_worked(self) -> bool:
        """Only the null driver can tell, since a real one has threads of its own."""
        others_ns = time.process_time_ns() - self._whole_ns
        others_ns -= (own_ns := time.thread_time_ns() - self._own_ns)
        return loading.spec.null and others_ns > max(_LEAST_SHARE * own_ns, _LEAST_NS)


def work_for(body: Callable[[], object], calls: int) -> bool:
    """Return whether other threads work each time that the body is called that often.

    A thread that only wakes now and then does not.
    """

    def try_once() -> bool:
        watch = Watch()
        for _ in range(calls):
            body()
        time.sleep(_THEIR_TURN_S)
        return watch.others_have_worked()

    return all(try_once() for _ in range(_TRIES))
