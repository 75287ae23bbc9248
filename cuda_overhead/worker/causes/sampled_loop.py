"""Keep a series running while the preloaded sampler takes its stacks."""

from time import perf_counter_ns
from typing import Any

from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.runner import Runner


def repeat_batches(series: Runner, duration_ns: int) -> dict[str, Any]:
    """Run batches as they are timed, for about that long. Return each one's time per call."""
    batches_ns, end_ns = list[float](), perf_counter_ns() + duration_ns
    while not batches_ns or perf_counter_ns() < end_ns:
        with series.checked() as instance:
            if isinstance(instance, FreshProcess):
                series.timed(instance)
                batches_ns.append(instance.elapsed_ns)
            else:
                series.warm_up(instance)
                calls = series.operation.calls
                batches_ns.append(series.run(instance, calls) / calls)
    return {"batches_ns": batches_ns}
