"""Run a series between Callgrind's marks. The host reads the count from Callgrind's dump."""

import contextlib
import ctypes
import gc
import types
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

from cuda_overhead.worker import speed
from cuda_overhead.worker.statement import Statement
from cuda_overhead.worker.timing import Runner

CALLS = 8
"""The fewest that are counted."""
WARM_UP_LOOPS = 12
"""Of two calls each. By then Python has specialised the bytecode of the loop and the body."""


class _Nothing(Statement):
    text, calls = "self.stream", CALLS
    time_bindings = Statement.run


class Marker:
    def __init__(self, library: str) -> None:
        self._callgrind = ctypes.PyDLL(library)
        self._callgrind.instrument()

    def keep_state(self) -> None:
        """Go on in a fork, so that `start_over` can come back to the process as it is now.

        Valgrind translates code when it first runs, and a fork's translations are lost with it. So
        what every series runs is run once before.
        """
        self.count(Runner(_Nothing, "bindings"))
        self._callgrind.keep_state()

    def start_over(self) -> None:
        self._callgrind.start_over()

    def count_nothing(self, calls: int) -> None:
        mark(speed.Empty().method, self._callgrind, (calls,))

    def count(self, series: Runner) -> dict[str, int]:
        calls = _calls_to_count(series)
        with checked_body(series) as body:
            mark(body, self._callgrind, (calls,))
        return {"calls": calls}

    def start_naming(self, library: str) -> dict[str, Any]:
        """Count the empty call as `count_by_function` would."""
        self._frames = ctypes.PyDLL(library)
        return self._mark_by_function(speed.Empty().method, CALLS)

    def count_by_function(self, series: Runner) -> dict[str, Any]:
        """Python undoes some specialisations for this, so no plain count may follow it."""
        with checked_body(series) as body:
            return self._mark_by_function(body, _calls_to_count(series))

    def _mark_by_function(self, body: Callable[[], None], calls: int) -> dict[str, Any]:
        codes = [body.__code__]
        self._frames.name_frames(ctypes.py_object(codes))
        try:
            # Callgrind also counts the calls of the warm-up, until it has dumped them once.
            mark(body, self._callgrind, (CALLS, calls))
        finally:
            self._frames.name_frames(ctypes.py_object(None))
        return {"calls": calls, "functions": list(map(describe, codes))}


def _calls_to_count(series: Runner) -> int:
    """Half of a timed batch, so that work which comes only in some calls is counted too."""
    return series.operation.counted_calls or max(CALLS, series.operation.calls // 2)


def describe(code: types.CodeType) -> tuple[str, str, int]:
    return code.co_qualname, code.co_filename, code.co_firstlineno


@contextlib.contextmanager
def checked_body(series: Runner) -> Iterator[Callable[[], None]]:
    with series.checked() as instance:
        yield types.MethodType(series.timed, instance)


def mark(body: Callable[[], None], counter: ctypes.CDLL, batches: Sequence[int] = (CALLS,)) -> None:
    """Make each batch of warm calls between the library's `begin` and `end`."""
    loop, begin, end = speed.private_copy(_loop), counter.begin, counter.end
    gc.disable()
    try:
        for _ in range(WARM_UP_LOOPS):
            loop(body, 2, int, int)
        for calls in batches:
            loop(body, calls, begin, end)
    finally:
        gc.enable()


def _loop(
    body: Callable[[], None], calls: int, begin: Callable[[], int], end: Callable[[], int]
) -> None:
    counter = repeat(None, calls)
    begin()
    for _ in counter:
        body()
    end()
