"""Time one batch of one series: set up, check, warm up, time in slices, check, tear down."""

import math
from collections.abc import Callable

from cuda_overhead.worker import speed
from cuda_overhead.worker.suite.conditions import Condition, Reply
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import WARM_UP_SHARE, Runner
from cuda_overhead.worker.work.spans import spans_of

SLICE_NS, MOST_SLICES = 100_000, 32
"""A loud host leaves the core alone for this long far more often than for a whole batch."""
_FEWEST_SPANS = 8
"""In a batch that is timed without its outliers, since those are told by their neighbours."""
_SLIGHT_SHARE, _SLIGHT_SLICES = 0.05, 2
"""A rare cost is slight if it adds less than this, and comes at most once in so many slices."""


def time_batch(series: Runner, rare_share: float = 0.0, rare_every: int = 0) -> Reply:
    """Time one batch, given the share and the period of any rare cost that a long loop has found.

    The sampler adds that cost later, so the batch must leave it out. That takes timing in spans,
    whose many readings of the clock move a call's time by up to 4%. So a batch with a slight cost
    keeps its plain slices, of which the estimate drops the slowest in any case.
    """
    kind = series.operation
    if issubclass(kind, Condition) and not kind.is_hot_loop:
        return kind.batch(series)
    with series.checked() as instance:
        if isinstance(instance, FreshProcess):
            return _in_fresh_process(series, instance)
        series.warm_up(instance)
        calls, slices = kind.calls, 1
        if calls >= WARM_UP_SHARE:
            fitting = int(calls * series.fastest_call_ns / SLICE_NS)
            slices = max(1, min(fitting, MOST_SLICES, calls // 4))
        calls = math.ceil(calls / slices)
        is_slight = rare_share < _SLIGHT_SHARE and rare_every >= _SLIGHT_SLICES * calls
        in_slices = _without_outliers if rare_share and not is_slight else _in_slices
        return in_slices(series, instance, slices, calls)


def _in_slices(series: Runner, instance: Operation, slices: int, calls: int) -> Reply:
    with series.timer(instance) as timer:
        slices_ns, probes_ns = [], [speed.warm_probe_ns()]
        for _ in range(slices):
            slices_ns.append(_time_slow_call(timer) if series.is_slow else timer(calls) / calls)
            probes_ns.append(_probe_ns(series))
        return _reply(series, slices_ns, probes_ns, calls)


def _without_outliers(series: Runner, instance: Operation, slices: int, calls: int) -> Reply:
    spans = spans_of(series)
    with spans.timer(instance) as time_spans:
        per_slice = math.ceil(max(calls / spans.calls, _FEWEST_SPANS / slices))
        spans_ns, probes_ns = [], [speed.warm_probe_ns()]
        for _ in range(slices):
            spans_ns += time_spans(per_slice)
            probes_ns.append(_probe_ns(series))
        spans_ns, calls = spans.outliers.smoothed(spans_ns), per_slice * spans.calls
        starts = range(0, len(spans_ns), per_slice)
        slices_ns = [sum(spans_ns[start : start + per_slice]) / calls for start in starts]
        return _reply(series, slices_ns, probes_ns, calls)


def _in_fresh_process(series: Runner, instance: FreshProcess) -> Reply:
    before_ns = speed.warm_probe_ns()
    series.timed(instance)
    probes_ns, slices_ns = [before_ns, speed.warm_probe_ns()], [instance.elapsed_ns]
    return {"slices_ns": slices_ns, "probes_ns": probes_ns, "modules": instance.modules}


def _time_slow_call(timer: Callable[[int], int]) -> int:
    """Time one call, and take off the time for which another process had the core."""
    before_ns, elapsed_ns = speed.queued_ns(), timer(1)
    return speed.less_queued(elapsed_ns, speed.queued_ns() - before_ns)


def _probe_ns(series: Runner) -> int:
    return speed.warm_probe_ns() if series.is_slow else speed.probe_ns()


def _reply(series: Runner, slices_ns: list[float], probes_ns: list[int], calls: int) -> Reply:
    return {
        "slices_ns": slices_ns,
        "probes_ns": probes_ns,
        "calls": calls,
        "empty_ns": None if series.layer == "c" else speed.empty_call_ns(),
    }
