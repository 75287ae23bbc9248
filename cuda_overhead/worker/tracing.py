"""Record what one warm call does with the driver and the GIL, and what a batch leaves behind."""

import collections
import ctypes
import functools
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda_overhead.worker import gil, hooks, loading, observing
from cuda_overhead.worker.arguments import Pointer, Reader, function_name
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.fixtures import gpu
from cuda_overhead.worker.fresh import FreshProcess
from cuda_overhead.worker.operation import Operation
from cuda_overhead.worker.python_leaks import Growth
from cuda_overhead.worker.resources import Resources
from cuda_overhead.worker.timing import Runner

LEAK_CALLS = 3


class Tracer:
    def __init__(self) -> None:
        self._reader = Reader(Path(loading.spec.layouts))
        self._resources = Resources()
        self._calls: list[dict[str, Any]] | None = None
        self._error: Exception | None = None
        self._watch = gil.Watch()
        self._hook = hooks.Hook(self._on_call, self._watch)
        self.paused = self._hook.paused

    def trace(self, series: Runner) -> dict[str, Any]:
        """Return what `audit` does, without the search for leaks, which takes most of its time."""
        return self.audit(series, seeks_leaks=False)

    def audit(self, series: Runner, *, seeks_leaks: bool = True) -> dict[str, Any]:
        with series.prepared() as instance:
            if isinstance(instance, FreshProcess):
                raise Skip("it runs in a fresh interpreter, which is not traced")
            series.call_checked(instance)
            releases = None if series.layer == "c" else self._releases(series, instance)
            python_lines = {} if series.layer == "c" else self._python_lines(series, instance)
            ignores_calls = series.layer == "c" and self._ignores_calls(series, instance)
        del instance  # so that a pool, such as CuPy's, can serve the next batch from this one's
        before = self._census() if seeks_leaks else None
        # As when it is timed, a batch of one slow call is not warmed again.
        warm_calls = min(LEAK_CALLS, series.operation.calls - 1)
        with series.prepared() as instance:
            for _ in range(warm_calls):
                series.call_checked(instance)
            gpu.reset()
            calls = self._calls_of(functools.partial(series.call_checked, instance))
            with self._hook.paused():
                for call in calls:
                    _describe_kernel(call["arguments"])
        del instance
        if self._error:
            raise self._error
        leaks = {} if before is None else dict(self._census() - before)
        # Proving a leak in Python takes thousands of calls, which a leak on the device would fill.
        if seeks_leaks and not leaks and series.layer != "c":
            rates = self._python_leaks(series)
            leaks = {kind: max(1, round(rate * (warm_calls + 1))) for kind, rate in rates.items()}
        for call in calls if releases is None else ():  # a twin never holds it
            del call["gil_held"]
        return {
            "calls": [call for call in calls if call["name"].startswith("cu")],
            "library_calls": [call for call in calls if not call["name"].startswith("cu")],
            "leaks": leaks,
            "gil_releases": releases,
            "python_lines": python_lines,
            "ignores_calls": ignores_calls,
        }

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

    def _releases(self, series: Runner, instance: Operation) -> int | None:
        with self._hook.paused():
            return self._watch.releases(lambda: series.timed(instance), series.operation.calls)

    def _python_lines(self, series: Runner, instance: Operation) -> dict[str, list[int]]:
        with self._hook.paused():
            return observing.python_lines(lambda: series.timed(instance))

    def _python_leaks(self, series: Runner) -> dict[str, float]:
        # With the hook off, nothing that the tracer allocates can be taken for the call's.
        with self._hook.paused():
            with series.prepared() as instance:
                code, scope = series.timed.__code__, series.timed.__globals__
                named = [scope[name] for name in code.co_names if name in scope]
                growth = Growth([*vars(instance).values(), *code.co_consts, *named, instance, gpu])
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
        """Numbers as they are, known objects by how they were made, other pointers left out."""
        kept = {}
        for name, value in arguments.items():
            if not isinstance(value, Pointer) or name == "f":
                kept[name] = value
            elif description := self._resources.describe(value):
                kept[name] = description
            elif name == "hStream":
                kept[name] = "per-thread stream" if value == 2 else "default stream"
        return kept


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
