"""Run a series between Callgrind's marks. The host reads the count from Callgrind's dump."""

import contextlib
import ctypes
import gc
import mmap
import os
import signal
import types
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from cuda_overhead.worker import speed
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.suite.statement import Statement
from cuda_overhead.worker.work import allocator

CALLS = 8
"""The fewest that are counted."""
WARM_UP_LOOPS = 12
"""Of two calls each. By then Python has specialised the bytecode of the loop and the body."""
_IN_DETOUR = 2
"""As in cbaseline/counter/counter.c."""


class _Nothing(Statement):
    text, calls = "self.stream", CALLS
    time_bindings = Statement.run


class Marker:
    def __init__(self, library: str) -> None:
        self._callgrind = ctypes.PyDLL(library)
        self._allocated_bytes = ctypes.c_size_t.from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
        """In the last count. A fork shares it."""
        self._callgrind.instrument()

    def keep_state(self) -> None:
        """Go on in a fork, so that `start_over` can come back to the process as it is now.

        Valgrind translates code when it first runs, and a fork's translations are lost with it. So
        what every series runs is run once before.
        """
        self.count(Runner(_Nothing, "bindings"), CALLS)
        gc.collect()
        gc.freeze()
        self._callgrind.keep_state()

    def start_over(self) -> None:
        self._callgrind.start_over()

    def count_nothing(self, calls: int) -> None:
        mark(speed.Empty().method, self._callgrind, (calls,))

    @contextlib.contextmanager
    def _reading(self, is_read: int) -> Iterator[None]:
        self._callgrind.set_is_read(is_read)
        try:
            yield
        finally:
            self._callgrind.set_is_read(1)

    def count(
        self, series: Runner, calls: int, doublings: int = 0, limit_s: float = 0, is_read: int = 1
    ) -> dict[str, int]:
        """Count that many calls. With `doublings`, the last dump is of so many times more.

        Those run in a fork, so that later series meet the same state with or without them.
        SIGPROF ends the worker if a count takes more than `limit_s` of the processor, unless 0.
        A count that only sets the state for later ones is not read, and leaves no dump.
        """
        with checked_body(series) as body, self._reading(is_read):

            def count_calls(number: int) -> None:
                signal.setitimer(signal.ITIMER_PROF, limit_s)
                mark(body, self._callgrind, (number,), around=allocator.library())
                signal.setitimer(signal.ITIMER_PROF, 0)
                self._allocated_bytes.value = allocator.allocated()[1]

            count_calls(calls)
            detour = self._callgrind.detour(doublings)
            if detour == _IN_DETOUR:
                try:
                    count_calls(calls << doublings)
                    series.call_checked(body.__self__)
                    os._exit(0)
                finally:
                    os._exit(1)
        return {"allocated_bytes": self._allocated_bytes.value, "is_whole": detour or not doublings}


@contextlib.contextmanager
def checked_body(series: Runner) -> Iterator[types.MethodType]:
    with series.checked() as instance:
        yield types.MethodType(series.timed, instance)


def mark(
    body: Callable[[], None],
    counter: ctypes.CDLL,
    batches: Sequence[int] = (CALLS,),
    around: ctypes.CDLL | None = None,
) -> None:
    """Make each batch of warm calls between the library's `begin` and `end`.

    The marks of the library `around` enclose all the batches.
    """
    begin, end = counter.begin, counter.end
    loop = warm_loop(body)
    if around:
        around.begin()
    for calls in batches:
        loop(body, calls, begin, end)
    if around:
        around.end()
    gc.freeze()  # so that the next warm-up's collection stays quick


def warm_loop(body: Callable[[], None]) -> Callable[..., None]:
    """Warm the body up, and return the copy of `_loop` that has done so. Freeze the heap after."""
    loop: Callable[..., None] = speed.private_copy(_loop)
    gc.collect(1)  # so that collections come at the same calls, whatever ran before
    gc.unfreeze()  # a body that asks for a full collection pays for the whole heap
    for _ in range(WARM_UP_LOOPS):
        loop(body, 2, int, int)
    return loop


def _loop(
    body: Callable[[], None], calls: int, begin: Callable[[], int], end: Callable[[], int]
) -> None:
    counter = repeat(None, calls)
    begin()
    for _ in counter:
        body()
    end()
