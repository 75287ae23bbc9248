"""Trace each series' driver calls, in a worker that is never timed."""

import contextlib

from cuda_overhead.measure.sampler import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import Suite
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.series import Series


def audit(command: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float) -> Samples:
    """Trace the wanted series. Each ends up in the result's `audits` or in its `ended`."""
    samples = Samples(command)

    def is_open(series: Series) -> bool:
        return series not in samples.audits and series not in samples.ended

    while any(map(is_open, wanted)):
        with contextlib.suppress(Restart), Worker(command) as worker:
            samples.packages, samples.libraries = worker.hello()
            worker.open(None, trace=True)
            for series in filter(is_open, wanted):
                if reply := request(worker, samples, "audit", series, suite, timeout_s):
                    calls = tuple(Call(**call) for call in reply["calls"])
                    samples.audits[series] = Audit(calls, reply["leaks"])
    return samples
