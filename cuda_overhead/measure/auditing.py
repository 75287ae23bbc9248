"""Trace each series' driver calls, in a worker that is never timed."""

import contextlib
from typing import Any

from cuda_overhead.measure.sampler import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import Suite
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.series import Series


def distinct(operations: Suite) -> Suite:
    """Return the operations that need an audit of their own.

    An operation under a condition makes the same call as its plain operation. So it is left out if
    the plain one is among `operations`.
    """
    return {name: kind for name, kind in operations.items() if kind.wraps not in operations}


def audit(
    command: WorkerCommand,
    suite: Suite,
    wanted: list[Series],
    timeout_s: float,
    *,
    seeks_leaks: bool = True,
) -> Samples:
    """Trace the wanted series. Each ends up in the result's `audits` or in its `ended`."""
    samples, action = Samples(command), "audit" if seeks_leaks else "trace"

    def command_for(series: Series) -> WorkerCommand:
        return command.running(suite[series.operation])

    def is_open(series: Series) -> bool:
        return series not in samples.audits and series not in samples.ended

    while first := next(filter(is_open, wanted), None):
        together = [series for series in wanted if command_for(series) is command_for(first)]
        with contextlib.suppress(Restart), Worker(command_for(first).traced()) as worker:
            samples.packages, samples.libraries = worker.hello()
            worker.open(None, trace=True)
            for series in filter(is_open, together):
                if reply := request(worker, samples, action, series, suite, timeout_s):
                    note_audit(samples, series, reply)
    return samples


def note_audit(samples: Samples, series: Series, reply: dict[str, Any]) -> None:
    for key in ("calls", "library_calls"):
        reply[key] = tuple(Call(**call) for call in reply[key])
    samples.python_lines[series] = reply.pop("python_lines")
    samples.audits[series] = Audit(**reply)
