"""One batch of one series: set up, check, warm, time in slices, check, tear down."""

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
from cuda_overhead.worker.suite.conditions import Condition, Reply
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.statement import Statement
from cuda_overhead.worker.work import outliers

WARM_UP_SHARE = 8
"""One call in this many is made first, untimed, to refill the caches that other series emptied."""
SLICE_NS, MOST_SLICES = 100_000, 32
"""A loud host leaves the core alone for this long far more often than for a whole batch."""
_FEWEST_SPANS = 8
"""In a batch without outliers. They are told by their neighbours."""


def _unqueued(timer: Callable[[int], int]) -> int:
    """One long call, less the time for which another process had the core."""
    before_ns, elapsed_ns = speed.queued_ns(), timer(1)
    return speed.less_queued(elapsed_ns, speed.queued_ns() - before_ns)


class Runner:
    """Runs one series."""

    def __init__(self, operation: type[Operation], layer: str) -> None:
        self.operation, self.layer = operation, layer
        self._loop = private_copy(speed.loop)
        self._has_run, self._call_ns = False, math.inf
        self.outliers = outliers.OutlierFinder()
        self.span_calls, self._timer_ns = 0, 0
        """The calls in a span and the timer's own share of it, once `span_timer` has been used."""
        # A call of milliseconds dwarfs the checks, so the timed call is itself the checked one.
        self._is_slow = operation.calls == 1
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
        """The method with the parameters as its defaults, since a wrapper would be timed too."""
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
        """Prepared, and with a call that checks every status before and after."""
        with self.prepared() as instance:
            if not (self._is_slow and (self._has_run or isinstance(instance, FreshProcess))):
                self.call_checked(instance)
            self._has_run = True
            yield instance
            if not (self.layer == "c" or self._is_slow):  # a twin checks every status itself
                self.call_checked(instance)

    def run(self, instance: Operation, calls: int) -> int:
        """Nanoseconds for that many calls, from an idle GPU."""
        with self.timer(instance) as timer:
            return timer(calls)

    def warm_up(self, instance: Operation) -> None:
        if calls := self.operation.calls // WARM_UP_SHARE:
            self._call_ns = min(self._call_ns, self.run(instance, calls) / calls)

    def batch(self, *, has_rare_cost: bool = False) -> Reply:
        """Time one batch. A rare cost is left out, because the host adds it from a long loop."""
        kind = self.operation
        if issubclass(kind, Condition) and not kind.is_hot_loop:
            return kind.batch(self)
        with self.checked() as instance:
            if isinstance(instance, FreshProcess):
                return self._in_fresh_process(instance)
            self.warm_up(instance)
            calls, slices = kind.calls, 1
            if calls >= WARM_UP_SHARE:
                slices = max(1, min(int(calls * self._call_ns / SLICE_NS), MOST_SLICES, calls // 4))
            in_slices = self._without_outliers if has_rare_cost else self._in_slices
            return in_slices(instance, slices, math.ceil(calls / slices))

    def _in_slices(self, instance: Operation, slices: int, calls: int) -> Reply:
        with self.timer(instance) as timer:
            slices_ns, probes_ns = [], [speed.warm_probe_ns()]
            for _ in range(slices):
                slices_ns.append(_unqueued(timer) if self._is_slow else timer(calls) / calls)
                probes_ns.append(self._probe_ns())
            return self._reply(slices_ns, probes_ns, calls)

    def _without_outliers(self, instance: Operation, slices: int, calls: int) -> Reply:
        with self.span_timer(instance) as time_spans:
            spans = math.ceil(max(calls / self.span_calls, _FEWEST_SPANS / slices))
            spans_ns, probes_ns = [], [speed.warm_probe_ns()]
            for _ in range(slices):
                spans_ns += time_spans(spans)
                probes_ns.append(self._probe_ns())
            spans_ns, calls = self.outliers.smoothed(spans_ns), spans * self.span_calls
            starts = range(0, len(spans_ns), spans)
            slices_ns = [sum(spans_ns[start : start + spans]) / calls for start in starts]
            return self._reply(slices_ns, probes_ns, calls)

    def _probe_ns(self) -> int:
        return speed.warm_probe_ns() if self._is_slow else speed.probe_ns()

    def _reply(self, slices_ns: list[float], probes_ns: list[int], calls: int) -> Reply:
        return {
            "slices_ns": slices_ns,
            "probes_ns": probes_ns,
            "calls": calls,
            "empty_ns": None if self.layer == "c" else speed.empty_call_ns(),
        }

    def _in_fresh_process(self, instance: FreshProcess) -> Reply:
        before_ns = speed.warm_probe_ns()
        self.timed(instance)
        probes_ns, slices_ns = [before_ns, speed.warm_probe_ns()], [instance.elapsed_ns]
        return {"slices_ns": slices_ns, "probes_ns": probes_ns, "modules": instance.modules}

    def body(self, instance: Operation) -> Callable[..., None]:
        """What is timed. A twin takes the number of calls."""
        body = types.MethodType(self.call_checked if self._is_slow else self.timed, instance)
        by_name = self.layer == "c" and self.operation.chosen
        return (lambda calls: body(calls=calls)) if by_name else body

    @contextlib.contextmanager
    def timer(self, instance: Operation) -> Iterator[Callable[[int], int]]:
        """Yields what times a number of calls. The GPU is idle at first."""
        body = self.body(instance)

        def twin(calls: int) -> int:
            start = perf_counter_ns()
            body(calls)
            return apis.twins.take_clock_ns() if is_clocked else perf_counter_ns() - start

        is_clocked = self.layer == "c" and self.operation.clock_in_c
        instance.quiesce()
        with apis.twins.clocked(int(is_clocked)):
            yield twin if self.layer == "c" else functools.partial(self._loop, body)

    @contextlib.contextmanager
    def span_timer(self, instance: Operation) -> Iterator[Callable[[int], list[float]]]:
        """Yields what times a number of spans, each of `span_calls` calls."""
        with self.timer(instance) as timer:
            if not self.span_calls:
                self._size_spans(timer)
            calls, timer_ns = self.span_calls, self._timer_ns
            yield lambda spans: [timer(calls) - timer_ns for _ in range(spans)]

    def _size_spans(self, timer: Callable[[int], int]) -> None:
        def fastest_ns(calls: int) -> int:
            return min(timer(calls) for _ in range(3))

        calls = 1
        if not self._is_slow:
            while (span_ns := fastest_ns(calls)) < outliers.SPAN_NS * 0.75:
                if 2 * calls > self.operation.calls:
                    break
                calls *= 2
            # A twin that ignores its number of calls would otherwise have nothing left.
            self._timer_ns = min(span_ns // 2, *(fastest_ns(0) for _ in range(3)))
        self.span_calls = calls

    def time_nothing(self, timer: Callable[[int], int]) -> int:
        """The timer's own share of `timer(1)`."""
        return timer(0) if self.layer == "c" else speed.empty_calls_ns(1)
