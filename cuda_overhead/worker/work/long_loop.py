"""Make many calls on one set-up, to find a cost that comes too rarely for a batch to hold it.

The cost may come by the number of calls, by the clock or at random. docs/method/timing.md has the
method.
"""

import contextlib
import functools
import gc
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker import memory_size, speed
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work import gil, outliers
from cuda_overhead.worker.work.spans import spans_of

RAREST_CALLS, RAREST_NS = 20_000, 100_000_000
"""A cost is seen if it comes once in this many calls. A slow call is made only for this long."""
LEAST_RARE_SHARE = 0.015
"""Of the usual time. A smaller rare cost cannot be told from the host's timer ticks."""
CONFIRMING = 3
"""A loop that has met a large outlier goes on to this many times its length, to see it recur."""
LARGEST_PART = 0.05
"""It also goes on until one occurrence more or less would move the mean by at most this."""
SMALL_PART = 0.01
"""An outlier that takes less of the loop's time needs no confirming."""
LONGEST_NS = 3_000_000_000
_PERIODS = 10
_GROUP_SPANS, _FEWEST_GROUP_SPANS, _GROUP_NS = 128, 6, 10_000_000
"""Outliers are sought in groups of spans. Slow calls get smaller groups."""
_DEARER_GROUPS = 8
_MOST_GROWTH_BYTES = 2**28
_CONTROL_NS = 60_000_000


class _PilesUp(Exception):
    """The calls on one set-up keep ever more memory, or take ever longer."""


def search(
    series: Runner, renews: bool, driver_calls: gil.GilWatch | None = None
) -> dict[str, Any]:
    """Seek a rare cost, and return the fields of the host's LongLoop.

    A cost may be counted on one object, such as a stream, so the loop keeps one set-up unless it
    `renews` that for every batch. An operation that piles something up gets new ones too.
    """
    with contextlib.suppress(_PilesUp):
        return _Loop(series, renews, None, driver_calls).run()
    return _Loop(series, True, None, driver_calls).run()


def repeat(series: Runner, calls: int, renews: bool) -> dict[str, Any]:
    """Measure a rare cost that an earlier search has found, in as many calls as that says."""
    return _Loop(series, renews, calls).run()


@dataclass
class _Loop:
    series: Runner
    renews: bool
    enough_calls: int | None
    """None while that is not known."""
    driver_calls: gil.GilWatch | None = None
    """Gets a tally of the loop's calls to the driver."""

    def __post_init__(self) -> None:
        self._spans = spans_of(self.series)
        self._tally = outliers.Tally(self._spans.outliers)
        self._deadline_ns, self._start_bytes = (
            perf_counter_ns() + LONGEST_NS,
            memory_size.data_bytes(),
        )
        self._group_ns: list[float] = []
        self._queued_ns = speed.queued_ns()
        self._calls, self._dearer_groups, self._is_over = 0, 0, False
        if self.driver_calls:
            self.driver_calls.take_tally()  # of a loop that was given up

    def run(self) -> dict[str, Any]:
        series, tally = self.series, self._tally
        while not self._is_over:
            gc.collect(1)  # earlier garbage is not this loop's cost, and may hold resources
            with series.checked() as instance:
                series.warm_up(instance)
                with self._spans.timer(instance) as time_spans:
                    self._time_batch(time_spans)
                    while not (self._is_over or self.renews):
                        instance.quiesce()
                        self._time_batch(time_spans)
        share, every = tally.share, max(1, round(tally.period * self._spans.calls))
        enough = max(_PERIODS * every, round(self._calls * tally.recurring_part / SMALL_PART))
        return {
            "share": max(0.0, share - self._host_share()) if share >= LEAST_RARE_SHARE else share,
            "every": every,
            "enough_calls": min(enough, self._calls),
            "calls": self._calls,
            "is_renewed": self.renews,
            "call_ns": min(self._spans.outliers.fastest_ns, LONGEST_NS) / self._spans.calls,
        }

    def _time_batch(self, time_spans: Callable[[int], list[float]]) -> None:
        """Make as many calls as a batch has, so that the GPU's queue gets no deeper than there."""
        spans = max(1, self.series.operation.calls // self._spans.calls)
        with self.driver_calls.tallying() if self.driver_calls else contextlib.nullcontext():
            self._group_ns += time_spans(spans)
        self._calls += spans * self._spans.calls
        group_ns = self._group_ns
        is_slow = len(group_ns) >= _FEWEST_GROUP_SPANS and sum(group_ns) >= _GROUP_NS
        if is_slow or len(group_ns) >= _GROUP_SPANS:
            before_ns, self._queued_ns = self._queued_ns, speed.queued_ns()
            self._tally.add(outliers.less_queued(group_ns, self._queued_ns - before_ns))
            self._is_over = self._must_stop() or self._is_long_enough()
            self._group_ns = []
        elif len(group_ns) > 1 and min(group_ns) > RAREST_NS / _FEWEST_GROUP_SPANS:
            self._is_over = not self._tally.spans or self._must_stop()  # too slow for a group

    def _must_stop(self) -> bool:
        is_dearer = (
            min(self._group_ns) > outliers.MOST_HOST_SLOWDOWN * self._spans.outliers.fastest_ns
        )
        self._dearer_groups = self._dearer_groups + 1 if is_dearer else 0
        is_full = memory_size.data_bytes() - self._start_bytes > _MOST_GROWTH_BYTES
        may_renew = not (self.renews or self.enough_calls)
        if may_renew and (is_full or self._dearer_groups >= _DEARER_GROUPS):
            raise _PilesUp
        return is_full or perf_counter_ns() > self._deadline_ns

    def _is_long_enough(self) -> bool:
        if self.enough_calls:
            return self._calls >= self.enough_calls
        tally, span_ns = self._tally, self._spans.outliers.fastest_ns
        lengths = max(self._calls / RAREST_CALLS, tally.spans * span_ns / RAREST_NS)
        if lengths < 1:
            return False
        share = tally.whole_share if lengths < CONFIRMING else tally.share
        if share < LEAST_RARE_SHARE or tally.largest_part <= SMALL_PART:
            return True
        is_confirmed = lengths >= CONFIRMING and tally.recurring_part <= LARGEST_PART
        return is_confirmed or share - self._host_share() < LEAST_RARE_SHARE

    def _host_share(self) -> float:
        """Return what the host's interruptions alone add to a loop with spans of this length."""
        return _host_share(max(1, round(self._spans.outliers.fastest_ns / outliers.SPAN_NS)))


@functools.cache
def _host_share(joined: int) -> float:
    """Return the share of outliers in the probe's loop, if this many of its spans make one."""
    control = _control_spans()
    starts = range(0, len(control) - joined + 1, joined)
    spans_ns = [sum(control[start : start + joined]) for start in starts]
    if len(spans_ns) < _FEWEST_GROUP_SPANS:
        return 0.0
    tally = outliers.Tally(outliers.OutlierFinder())
    tally.add(spans_ns)
    return tally.share


@functools.cache
def _control_spans() -> list[float]:
    """Time the probe in a long loop. It has no rare cost, so all its outliers are the host's."""
    probe_ns = min(speed.probe_ns() for _ in range(5))
    calls = max(1, round(speed.PROBE_CALLS * outliers.SPAN_NS / probe_ns))
    spans_ns = list[float]()
    for _ in range(_CONTROL_NS // outliers.SPAN_NS // _GROUP_SPANS):
        queued_ns = speed.queued_ns()
        group_ns = [speed.probe_ns(calls) for _ in range(_GROUP_SPANS)]
        spans_ns += outliers.less_queued(group_ns, speed.queued_ns() - queued_ns)
    return spans_ns
