"""Record what one warm call does with the driver and the GIL, and what a batch leaves behind."""

import collections
import ctypes
import functools
import gc
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda_overhead.worker import loading
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.suite.snippet import Snippet
from cuda_overhead.worker.work import driver_hook, gil, long_loop, other_threads, python_leaks
from cuda_overhead.worker.work.call_arguments import Pointer, Reader, function_name
from cuda_overhead.worker.work.python_lines import python_lines
from cuda_overhead.worker.work.resources import Resources

TRACED_CALLS = 4
"""A batch of one slow call is traced only once."""
_FEWEST_PILING_CALLS, _MOST_PILED_BYTES = 32, 2**32
_CALLS_FOR_LINES = 64
"""So that the lines which only some calls run are seen too."""


class Tracer:
    def __init__(self) -> None:
        self._reader = Reader(Path(loading.spec.layouts))
        self._resources = Resources()
        self._calls: list[dict[str, Any]] | None = None
        self._error: Exception | None = None
        self._watch = gil.GilWatch()
        self._hook = driver_hook.Hook(self._on_call, self._watch)
        self.paused = self._hook.paused
        self._threads_from_imports = threading.active_count() - 1

    def audit(self, series: Runner) -> dict[str, Any]:
        """Return the fields of the host's Audit, and the lines of Python that the calls run."""
        # An audit collects many times, and only the objects that it makes itself matter.
        gc.freeze()
        try:
            found = self._audit(series)
        finally:
            gc.unfreeze()
        if found.get("cycles") or found["leaks"]:
            gc.collect()  # or the collector takes the heap for small, and soon walks all of it
        return found

    def _audit(self, series: Runner) -> dict[str, Any]:
        is_twin, threads = series.layer == "c", threading.active_count()
        with series.prepared() as instance:
            if isinstance(instance, FreshProcess):
                raise Skip("it runs in a fresh interpreter, which is not traced")
            series.call_checked(instance)
            found = {} if is_twin else self._in_python(series, instance)
            ignores_calls = is_twin and self._ignores_calls(series, instance)
        del instance  # so that a pool, such as CuPy's, can serve the next batch from this one's
        before = self._census()
        calls = self._usual_calls(series)
        leaks = dict(self._census() - before)
        if leaks and issubclass(series.operation, Snippet):
            leaks = {kind: leaks[kind] for kind in self._piling_up(series, list(leaks))}
        # Proving a leak in Python takes thousands of calls, which a leak on the device would fill.
        if not (leaks or is_twin):
            rates, made = self._python_leaks(series), _traced_calls(series)
            leaks = {kind: max(1, round(rate * made)) for kind, rate in rates.items()}
        for call in calls if found.get("gil_releases") is None else ():  # a twin never holds it
            del call["gil_held"]
        return found | {
            "calls": [call for call in calls if call["name"].startswith("cu")],
            "library_calls": [call for call in calls if not call["name"].startswith("cu")],
            "leaks": leaks,
            "ignores_calls": ignores_calls,
            "threads": self._threads_from_imports + max(0, threading.active_count() - threads),
        }

    def seek_rare_cost(self, series: Runner, renews: bool) -> dict[str, Any]:
        """Return what a long loop finds, with the mean number of each function's calls in it."""
        calls_per_call = collections.defaultdict[str, float](float)
        with self._hook.paused():
            threads = other_threads.Watch()
            found = long_loop.search(series, renews, self._watch)
            for symbol, calls in self._watch.take_tally():
                calls_per_call[function_name(symbol)] += calls / found["calls"]
        calls_per_call.pop("cuGetProcAddress", None)
        shares_work = threads.others_ns() > 0
        return {"loop": found, "calls_per_call": calls_per_call, "shares_work": shares_work}

    def lines_run(self, series: Runner, calls: int) -> dict[str, Any]:
        with self._hook.paused(), series.checked() as instance:
            body = functools.partial(series.timed, instance)
            return {"python_lines": python_lines(body, calls)}

    def _in_python(self, series: Runner, instance: Operation) -> dict[str, Any]:
        body, most = functools.partial(series.timed, instance), series.operation.calls
        with self._hook.paused():
            releases = self._watch.releases(body, most)
            lines = python_lines(body, min(_CALLS_FOR_LINES, max(1, most // 4)))
            threads = other_threads.during(body, _traced_calls(series))
        # With the hook on, so that the census sees what the collector gives back to the driver.
        cycles = python_leaks.left_to_the_collector(body, _traced_calls(series))
        return {"gil_releases": releases, "python_lines": lines, "cycles": cycles, **threads}

    def _usual_calls(self, series: Runner) -> list[dict[str, Any]]:
        """Return the driver calls of one call. Where calls differ, the fewest are the usual."""
        with series.prepared() as instance:
            body, traced = functools.partial(series.call_checked, instance), []
            for _ in range(_traced_calls(series)):
                gpu.reset()
                traced.append(self._calls_of(body))
            calls = min(traced[1:] or traced, key=len)  # the first is not warm
            with self._hook.paused():
                for call in calls:
                    _describe_kernel(call["arguments"])
        if self._error:
            raise self._error
        return calls

    def _calls_of(self, body: Callable[[], None]) -> list[dict[str, Any]]:
        calls = self._calls = []
        try:
            body()
        finally:
            self._calls = None
        return calls

    def _ignores_calls(self, series: Runner, instance: Operation) -> bool:
        """Return whether a twin makes as many driver calls when it is asked for twice as many."""
        if series.operation.calls == 1:
            return False
        twin = series.body(instance)
        once, twice = (len(self._calls_of(functools.partial(twin, calls))) for calls in (1, 2))
        return 0 < twice <= once

    def _piling_up(self, series: Runner, kinds: list[str]) -> list[str]:
        """Return the kinds of resource that the calls go on gathering.

        A statement's set-up lasts, so it may free in batches, or keep the last few. A kind is
        cleared as soon as there are no more of it than after half as many calls.
        """
        deadline_s = time.monotonic() + python_leaks.PATIENCE_S
        most_bytes = self._resources.held_bytes() + _MOST_PILED_BYTES
        with series.prepared() as instance:
            counts = [self._resources.census()]
            for made in range(1, python_leaks.LARGEST_CACHE):
                series.timed(instance)
                counts.append(self._resources.census())
                if made >= 2 * TRACED_CALLS:
                    kinds = [kind for kind in kinds if counts[made][kind] > counts[made // 2][kind]]
                is_late = made >= _FEWEST_PILING_CALLS and time.monotonic() > deadline_s
                if not kinds or is_late or self._resources.held_bytes() > most_bytes:
                    break
        return kinds

    def _python_leaks(self, series: Runner) -> dict[str, float]:
        # With the hook off, nothing that the tracer allocates can be taken for the call's.
        with self._hook.paused():
            with series.prepared() as instance:
                code, scope = series.timed.__code__, series.timed.__globals__
                named = [scope[name] for name in code.co_names if name in scope]
                growth = python_leaks.Growth(
                    [*vars(instance).values(), *code.co_consts, *named, instance, gpu]
                )
                call = functools.partial(series.call_checked, instance)
                growth.watch(call, series.operation.calls)
            growth.let_go(vars(instance))
            return growth.leaks()

    def _census(self) -> collections.Counter[str]:
        gc.collect()
        return self._resources.census()

    def _on_call(self, held: bool, symbol: str, address: int, status: int) -> None:
        try:
            self._record(held, symbol, address, status)
        except Exception as error:  # ctypes would print it and carry on
            self._error = error

    def _record(self, held: bool, symbol: str, address: int, status: int) -> None:
        name = function_name(symbol)
        if name == "cuGetProcAddress":
            return
        arguments = self._reader.read(symbol, address)
        if self._calls is not None:
            call = {"name": name, "arguments": self._costly(arguments), "status": status}
            self._calls.append(call | {"gil_held": held})
        if status == 0 and arguments:
            self._resources.track(name, arguments)

    def _costly(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments that decide a call's cost.

        Numbers stay as they are, a known object is described by how it was made, and other pointers
        are left out.
        """
        kept = {}
        for name, value in arguments.items():
            if not isinstance(value, Pointer) or name == "f":
                kept[name] = value
            elif description := self._resources.describe(value):
                kept[name] = description
            elif name == "hStream":
                kept[name] = "per-thread stream" if value == 2 else "default stream"
        return kept


def _traced_calls(series: Runner) -> int:
    return min(TRACED_CALLS, series.operation.calls)


def _describe_kernel(arguments: dict[str, Any]) -> None:
    """Replace a kernel's handle with the count and bytes of its arguments.

    CUPTI forbids driver calls inside its callback, so this happens afterwards.
    """
    if "f" not in arguments:
        return
    kernel = ctypes.c_void_p(arguments.pop("f"))
    cuda = ctypes.CDLL("libcuda.so.1")
    offset, size = ctypes.c_size_t(), ctypes.c_size_t()
    sizes: list[int] = []
    for query in (cuda.cuFuncGetParamInfo, cuda.cuKernelGetParamInfo):
        while not query(kernel, ctypes.c_size_t(len(sizes)), *map(ctypes.byref, (offset, size))):
            sizes.append(size.value)
        if sizes:
            break
    arguments.update(argument_count=len(sizes), argument_bytes=sum(sizes))
