"""One batch of one series: set up, check, warm, time, check, tear down."""

import contextlib
import gc
import types
from collections.abc import Callable, Iterator
from itertools import repeat
from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker import apis, loading
from cuda_overhead.worker.errors import Watched
from cuda_overhead.worker.fixtures import gpu
from cuda_overhead.worker.fresh import FreshProcess
from cuda_overhead.worker.operation import Operation

EMPTY_CALLS = 2000
WARM_UP_SHARE = 8
"""One call in this many is made first, untimed, to refill the caches that other series emptied."""


def _loop(body: Callable[[], None], calls: int) -> int:
    counter = repeat(None, calls)
    start = perf_counter_ns()
    for _ in counter:
        body()
    return perf_counter_ns() - start


def private_copy(function: Any, namespace: dict[str, Any] | None = None) -> Any:
    """A copy with its own bytecode, which Python then specialises for one series alone."""
    code = function.__code__.replace()
    scope = function.__globals__ if namespace is None else namespace
    return types.FunctionType(code, scope, None, function.__defaults__, function.__closure__)


class Empty:
    def method(self) -> None:
        pass


_empty_loop = private_copy(_loop)


def empty_call_ns() -> float:
    """What the loop and the method call cost. The host subtracts it from Python layers."""
    return float(_empty_loop(Empty().method, EMPTY_CALLS) / EMPTY_CALLS)


class Runner:
    """Runs one series."""

    def __init__(self, operation: type[Operation], layer: str) -> None:
        self.operation, self.layer = operation, layer
        method = getattr(operation, f"time_{layer}")
        self.timed, self._loop = private_copy(method), private_copy(_loop)
        with_statuses = [id(module) for module in (apis.driver, apis.runtime, apis.nvrtc)]
        watched = {
            name: Watched(value) if id(value) in with_statuses else value
            for name, value in method.__globals__.items()
        }
        self.call_checked = private_copy(method, watched)
        self._has_run = False
        # A call of milliseconds dwarfs the checks, so the timed call is itself the checked one.
        self._is_slow = operation.calls == 1

    @contextlib.contextmanager
    def prepared(self) -> Iterator[Operation]:
        if self.layer in loading.unusable_layers:
            raise loading.unusable_layers[self.layer]
        instance = self.operation()
        try:
            instance.setup()
            getattr(instance, f"setup_{self.layer}", lambda: None)()
            yield instance
        except BaseException:
            with contextlib.suppress(Exception):  # the first error is the one to report
                instance.teardown()
            raise
        instance.teardown()

    def run(self, instance: Operation, calls: int) -> int:
        """Nanoseconds for that many calls, from an idle GPU."""
        body = types.MethodType(self.call_checked if self._is_slow else self.timed, instance)
        gpu.reset()
        gc.disable()
        try:
            if self.layer != "c":
                return int(self._loop(body, calls))
            start = perf_counter_ns()
            body(calls)
            return perf_counter_ns() - start
        finally:
            gc.enable()

    def batch(self) -> dict[str, float]:
        calls = self.operation.calls
        with self.prepared() as instance:
            if isinstance(instance, FreshProcess):
                self.timed(instance)
                return {"ns": instance.elapsed_ns, "modules": instance.modules}
            if not (self._is_slow and self._has_run):
                self.call_checked(instance)
            if calls >= WARM_UP_SHARE:
                self.run(instance, calls // WARM_UP_SHARE)
            self._has_run = True
            elapsed_ns = self.run(instance, calls)
            if self.layer == "c":  # a twin checks every status itself
                return {"ns": elapsed_ns / calls}
            if not self._is_slow:
                self.call_checked(instance)
        return {"ns": elapsed_ns / calls, "empty_ns": empty_call_ns()}
