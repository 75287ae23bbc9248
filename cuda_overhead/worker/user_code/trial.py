"""Try the user's statement a few times, to see whether it is safe and meaningful to time."""

import contextlib
from collections.abc import Callable, Iterator
from time import perf_counter_ns, thread_time_ns
from typing import Any, NamedTuple

from cuda_overhead.worker import apis, loading, memory_size
from cuda_overhead.worker.errors import NOT_READY, CudaError
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.user_code import first_imports

MOST_CALLS, PATIENCE_NS = 256, 50_000_000
"""Calls are made in rounds that double, until either is reached."""
MOST_GROWING_CALLS, GROWING_PATIENCE_NS, MOST_GROWN_BYTES = 2**15, 2_000_000_000, 2**31
"""While memory grows, the rounds go on until one of these. A cache or a batch ends sooner."""
LEAST_KEPT_BYTES = 2**22
"""In the last round. The allocator takes memory in steps, so less says nothing about one call."""


class _Round(NamedTuple):
    calls: int
    issued_ns: int
    done_ns: int
    grown_bytes: int


def attempt(series: Runner) -> dict[str, Any]:
    """Return what one call takes, with and without the GPU's work, and what it keeps or imports."""
    start_cpu_ns = thread_time_ns()
    with (
        _refusing_failures() as armed,
        first_imports.noting() as imported,
        series.prepared() as instance,
    ):
        armed.append(True)
        by_the_set_up, start_ns = imported | loading.imported_of_library, perf_counter_ns()
        series.timed(instance)  # the first call may load or compile something
        first_ns = perf_counter_ns() - start_ns
        first_call_imports = imported | loading.imported_of_library > by_the_set_up
        ready_cpu_ns = thread_time_ns()
        rounds = [_round(series, instance, 1)]
        while not _is_enough(rounds):
            is_large = rounds[-1].grown_bytes > MOST_GROWN_BYTES // 8
            rounds.append(_round(series, instance, rounds[-1].calls * (1 if is_large else 2)))
    last = rounds[-1]
    is_kept = rounds[1:] and rounds[-2].grown_bytes > 0 and last.grown_bytes >= LEAST_KEPT_BYTES
    return {
        "first_ns": first_ns,
        "ready_cpu_ns": ready_cpu_ns - start_cpu_ns,
        "call_cpu_ns": (thread_time_ns() - ready_cpu_ns) / sum(each.calls for each in rounds),
        "first_call_imports": first_call_imports,
        "issued_ns": last.issued_ns / last.calls,
        "done_ns": last.done_ns / last.calls,
        "fastest_ns": min(each.done_ns / each.calls for each in rounds),
        "kept_bytes": last.grown_bytes // last.calls if is_kept else 0,
        "imported": sorted(imported | loading.imported_of_library),
    }


def _round(series: Runner, instance: Operation, calls: int) -> _Round:
    instance.quiesce()
    before_bytes, start_ns = memory_size.data_bytes(), perf_counter_ns()
    issued_ns = series.run(instance, calls)
    instance.quiesce()
    done_ns = perf_counter_ns() - start_ns
    return _Round(calls, issued_ns, done_ns, memory_size.data_bytes() - before_bytes)


def _is_enough(rounds: list[_Round]) -> bool:
    last, spent_ns = rounds[-1], sum(each.done_ns for each in rounds)
    if last.grown_bytes <= 0:
        return last.calls >= MOST_CALLS or spent_ns > PATIENCE_NS
    is_full = sum(each.grown_bytes for each in rounds) > MOST_GROWN_BYTES
    is_over = last.calls >= MOST_GROWING_CALLS or spent_ns > GROWING_PATIENCE_NS or is_full
    return is_over and len(rounds) > 1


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
