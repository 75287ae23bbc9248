"""Try the user's statement a few times, to see whether it is safe and meaningful to time."""

import builtins
import contextlib
from collections.abc import Callable, Iterator
from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker import apis, memory
from cuda_overhead.worker.errors import NOT_READY, CudaError
from cuda_overhead.worker.timing import Runner

MOST_CALLS, PATIENCE_NS = 256, 50_000_000
"""Calls are made in rounds that double, until either is reached."""
GROWING_BYTES = 2**20
"""The rounds go on all the same while memory grows by this much in each."""
MOST_KEPT_BYTES = 64 * 2**20
"""Memory that grows by this much in each of two rounds is no cache that is being filled."""


def attempt(series: Runner) -> dict[str, Any]:
    """Return what one call takes, with and without the GPU's work, and what it keeps or imports."""
    with (
        _refusing_failures() as armed,
        _noting_imports() as imported,
        series.prepared() as instance,
    ):
        armed.append(True)
        series.timed(instance)  # the first call may load or compile something
        calls, spent_ns, grown = 1, 0, [0]
        while True:
            instance.quiesce()
            before_bytes, start_ns = memory.data_bytes(), perf_counter_ns()
            issued_ns = series.run(instance, calls)
            instance.quiesce()
            done_ns = perf_counter_ns() - start_ns
            grown.append(memory.data_bytes() - before_bytes)
            spent_ns += done_ns
            is_leaking = min(grown[-2:]) >= MOST_KEPT_BYTES
            is_over = calls >= MOST_CALLS or spent_ns > PATIENCE_NS
            if is_leaking or (is_over and grown[-1] < GROWING_BYTES):
                break
            calls *= 1 if grown[-1] >= MOST_KEPT_BYTES else 2
    return {
        "issued_ns": issued_ns / calls,
        "done_ns": done_ns / calls,
        "kept_bytes": grown[-1] // calls if is_leaking else 0,
        "uses_core": any(name.startswith("cuda.core") for name in imported),
    }


@contextlib.contextmanager
def _refusing_failures() -> Iterator[list[bool]]:
    """Once the list has an item, end in an error if a function of the bindings returns a failure.

    The functions are replaced in their modules, so that any code which imports them gets these.
    The error comes afterwards, since the code that called might catch it.
    """
    armed, failures = list[bool](), list[CudaError]()

    def checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            if armed and not failures and isinstance(result, tuple) and result[0]:
                status = getattr(result[0], "name", str(result[0]))
                failures.extend([] if status in NOT_READY else [CudaError(name, status)])
            return result

        return call

    for module in (apis.driver, apis.runtime, apis.nvrtc):
        for name, member in list(vars(module).items()):
            if (
                name.startswith(("cu", "nvrtc"))
                and callable(member)
                and not isinstance(member, type)
            ):
                setattr(module, name, checked(name, member))
    try:
        yield armed
    finally:
        armed.clear()
        if failures:
            raise failures[0]


@contextlib.contextmanager
def _noting_imports() -> Iterator[set[str]]:
    """Yield what the code imports, also if the worker has already loaded it."""
    imported, usual = set[str](), builtins.__import__

    def noting(
        name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        imported.update(f"{name}.{each}" for each in names or [""])
        return usual(name, scope, local, names, level)

    builtins.__import__ = noting  # type: ignore[assignment]
    try:
        yield imported
    finally:
        builtins.__import__ = usual
