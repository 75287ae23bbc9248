"""Trace each series' driver calls, in a worker that is never timed."""

import contextlib

from cuda_overhead.sampling.sampler import Restart, request
from cuda_overhead.sampling.tally import Suite, Tally
from cuda_overhead.sampling.worker import Target, Worker
from cuda_overhead.series import Series
from cuda_overhead.store.record import Audit, Call
from cuda_overhead.worker import suite


def all_series(operations: Suite) -> list[Series]:
    return [(name, layer) for name, kind in operations.items() for layer in suite.layers(kind)]


def audit(target: Target, operations: Suite, wanted: list[Series], timeout_s: float) -> Tally:
    """Each wanted series ends up in the tally's `audits` or in its `ended`."""
    tally = Tally(target)

    def is_open(series: Series) -> bool:
        return series not in tally.audits and series not in tally.ended

    while any(map(is_open, wanted)):
        with contextlib.suppress(Restart), Worker(target) as worker:
            tally.packages, tally.libraries = worker.hello()
            worker.open(None, trace=True)
            for series in filter(is_open, wanted):
                if reply := request(worker, tally, "audit", series, operations, timeout_s):
                    calls = tuple(Call(**call) for call in reply["calls"])
                    tally.audits[series] = Audit(calls, reply["leaks"])
    return tally
