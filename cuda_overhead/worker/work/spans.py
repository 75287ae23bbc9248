"""Time a series in spans of a few calls, which are short enough for a rare cost to stand out."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work.outliers import SPAN_NS, OutlierFinder


class Spans:
    """What a worker has learnt of one series' spans."""

    def __init__(self, series: Runner) -> None:
        self._series = series
        self.outliers = OutlierFinder()
        self.calls = 0
        """The calls in a span. It is chosen when `timer` is first used."""
        self._timer_ns = 0
        """What reading the clock adds to a span."""

    @contextlib.contextmanager
    def timer(self, instance: Operation) -> Iterator[Callable[[int], list[float]]]:
        """Yield a function that takes a number of spans, and returns the time of each."""
        with self._series.timer(instance) as timer:
            if not self.calls:
                self._choose_length(timer)
            calls, timer_ns = self.calls, self._timer_ns
            yield lambda spans: [timer(calls) - timer_ns for _ in range(spans)]

    def _choose_length(self, timer: Callable[[int], int]) -> None:
        def fastest_ns(calls: int) -> int:
            return min(timer(calls) for _ in range(3))

        calls = 1
        if not self._series.is_slow:
            while (span_ns := fastest_ns(calls)) < SPAN_NS * 0.75:
                if 2 * calls > self._series.operation.calls:
                    break
                calls *= 2
            # A twin that ignores its number of calls would otherwise have nothing left.
            self._timer_ns = min(span_ns // 2, *(fastest_ns(0) for _ in range(3)))
        self.calls = calls


@functools.cache
def spans_of(series: Runner) -> Spans:
    """Return the same object for a series' long loops and for its batches."""
    return Spans(series)
