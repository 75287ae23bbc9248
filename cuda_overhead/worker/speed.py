"""The timing loop, and two fixed pieces of Python that it times beside every batch."""

import sys
import types
from collections.abc import Callable
from itertools import repeat
from time import perf_counter_ns
from typing import Any

PROBE_CALLS, EMPTY_CALLS = 25, 500


def loop(body: Callable[[], object], calls: int) -> int:
    counter = repeat(None, calls)
    start = perf_counter_ns()
    for _ in counter:
        body()
    return perf_counter_ns() - start


def private_copy(function: Any, namespace: dict[str, Any] | None = None) -> Any:
    """Copy a function with its bytecode, which Python then specialises for one series alone."""
    code = function.__code__.replace()
    scope = function.__globals__ if namespace is None else namespace
    return types.FunctionType(code, scope, None, function.__defaults__, function.__closure__)


class Empty:
    def method(self) -> None:
        pass


def _probe() -> None:
    # This takes twice as long beside a busy sibling thread. An empty call tells the two less apart.
    sorted({"b": 2, "a": 1, "c": 3}.values())


_empty_loop, _probe_loop = private_copy(loop), private_copy(loop)


def probe_ns(calls: int = PROBE_CALLS) -> int:
    """Time about 10 µs of interpreter work, which tells how fast the core is just now."""
    return int(_probe_loop(_probe, calls))


def warm_probe_ns() -> int:
    """Time the probe after other work, which has emptied the caches. It runs once untimed."""
    probe_ns()
    return probe_ns()


def queued_ns() -> int:
    """Return how long this thread has waited for a core, or 0 if the kernel does not say."""
    try:
        with open("/proc/thread-self/schedstat", "rb") as file:  # noqa: PTH123
            return int(file.read().split()[1])
    except OSError:
        return 0


def less_queued(elapsed_ns: int, queued_ns: int) -> int:
    """Take a wait for the core off a time. A wait that is longer fell just outside that time."""
    return elapsed_ns - queued_ns if queued_ns < elapsed_ns else elapsed_ns


def has_gil() -> bool:
    """Return whether the GIL is on now. Importing an extension that needs it turns it on."""
    return bool(getattr(sys, "_is_gil_enabled", lambda: True)())


def empty_calls_ns(calls: int) -> int:
    return int(_empty_loop(Empty().method, calls))


def empty_call_ns() -> float:
    """Return what the loop and a method call cost. The host subtracts that from Python layers."""
    return empty_calls_ns(EMPTY_CALLS) / EMPTY_CALLS
