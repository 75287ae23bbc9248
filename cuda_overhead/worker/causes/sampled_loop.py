"""Keep a series running while the preloaded sampler takes its stacks."""

from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.timing.batch import time_batch


def repeat_batches(series: Runner, duration_ns: int) -> dict[str, Any]:
    """Run batches just as they are timed, for about that long."""
    end_ns = perf_counter_ns() + duration_ns
    while True:
        time_batch(series)
        if perf_counter_ns() > end_ns:
            return {"ran": True}
