"""Run one series: set it up, call it with and without checks, time it, and tear it down."""

import contextlib
import functools
import inspect
import math
import types
from collections.abc import Callable, Iterator
from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker import apis, loading, speed
from cuda_overhead.worker.errors import Skip, Watched
from cuda_overhead.worker.speed import private_copy
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.statement import Statement

WARM_UP_SHARE = 8
"""One call in this many is made first, untimed, to refill the caches that other series emptied."""


class Runner:
    """Runs one series for whatever times, traces or counts it. It lasts as long as the worker."""

    def __init__(self, operation: type[Operation], layer: str) -> None:
        self.operation, self.layer = operation, layer
        self._loop = private_copy(speed.loop)
        self._has_run = False
        self.fastest_call_ns = math.inf
        """The time of one call in the quickest warm-up so far."""
        self.is_slow = operation.calls == 1
        """A call of milliseconds dwarfs the checks, so the timed call is itself the checked one."""
        if not issubclass(operation, Statement):
            self._take_body(self._given_params(getattr(operation, f"time_{layer}")))

    def _take_body(self, method: Any) -> None:
        """Make the copy that is timed, and the copy that checks every status."""
        self.timed = private_copy(method)
        with_statuses = [id(module) for module in (apis.driver, apis.runtime, apis.nvrtc)]
        watch = functools.partial(Watched, allows_not_ready=self.operation.allows_not_ready)
        watched = {
            name: watch(value) if id(value) in with_statuses else value
            for name, value in method.__globals__.items()
        }
        self.call_checked = private_copy(method, watched)

    @contextlib.contextmanager
    def prepared(self) -> Iterator[Operation]:
        """Yield a new instance of the operation, between its set-up and its teardown."""
        if self.layer in loading.unusable_layers:
            raise loading.unusable_layers[self.layer]
        if self.operation.chosen in getattr(self.operation, "skip_params", ()):
            raise Skip("the operation skips this case")
        self.operation.prepare()
        instance = self.operation()
        try:
            self._call(instance, "setup")
            self._call(instance, f"setup_{self.layer}")
            if isinstance(instance, Statement):
                self._take_body(instance.compiled())
            yield instance
        except BaseException:
            with contextlib.suppress(Exception):  # the first error is the one to report
                self._call(instance, "teardown")
            raise
        self._call(instance, "teardown")

    def _call(self, instance: Operation, name: str) -> None:
        if method := getattr(instance, name, None):
            chosen = self.operation.chosen
            method(*chosen) if chosen and inspect.signature(method).parameters else method()

    def _given_params(self, method: Any) -> Any:
        """Return the method with the parameters as its defaults. A wrapper would be timed too."""
        if not (chosen := self.operation.chosen):
            return method
        names = list(inspect.signature(method).parameters)[1:]
        others = [name for name in names if (self.layer, name) != ("c", "calls")]
        if others and (len(others) != len(chosen) or method.__code__.co_argcount <= len(names)):
            raise TypeError(f"time_{self.layer} must name all {len(chosen)} params, or none")
        values = {"calls": 1} | dict(zip(others, chosen, strict=False))
        method = private_copy(method)
        method.__defaults__ = tuple(values[name] for name in names)
        return method

    @contextlib.contextmanager
    def checked(self) -> Iterator[Operation]:
        """Yield a prepared instance, and make a call that checks every status before and after."""
        with self.prepared() as instance:
            if not (self.is_slow and (self._has_run or isinstance(instance, FreshProcess))):
                self.call_checked(instance)
            self._has_run = True
            yield instance
            if not (self.layer == "c" or self.is_slow):  # a twin checks every status itself
                self.call_checked(instance)

    def run(self, instance: Operation, calls: int) -> int:
        """Return the nanoseconds that so many calls take, starting from an idle GPU."""
        with self.timer(instance) as timer:
            return timer(calls)

    def warm_up(self, instance: Operation) -> None:
        if calls := self.operation.calls // WARM_UP_SHARE:
            self.fastest_call_ns = min(self.fastest_call_ns, self.run(instance, calls) / calls)

    def body(self, instance: Operation) -> Callable[..., None]:
        """Return the function to time. That of a twin takes the number of calls."""
        body = types.MethodType(self.call_checked if self.is_slow else self.timed, instance)
        by_name = self.layer == "c" and self.operation.chosen
        return (lambda calls: body(calls=calls)) if by_name else body

    @contextlib.contextmanager
    def timer(self, instance: Operation) -> Iterator[Callable[[int], int]]:
        """Wait for the GPU, and yield a function that times a given number of calls."""
        body = self.body(instance)

        def twin(calls: int) -> int:
            start = perf_counter_ns()
            body(calls)
            return apis.twins.take_clock_ns() if is_clocked else perf_counter_ns() - start

        is_clocked = self.layer == "c" and self.operation.clock_in_c
        instance.quiesce()
        with apis.twins.clocked(int(is_clocked)):
            yield twin if self.layer == "c" else functools.partial(self._loop, body)

    def time_nothing(self, timer: Callable[[int], int]) -> int:
        """Return how much of `timer(1)` is the timer's own cost."""
        return timer(0) if self.layer == "c" else speed.empty_calls_ns(1)
