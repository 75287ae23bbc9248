"""Ask a worker about one series, and note how the series ended if it gives no answer."""

import os
from typing import Any

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerDied
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of
from cuda_overhead.system import urls

_GOES_BY_THE_CLOCK = "it does far more under Valgrind, so its work goes by the clock"


class Restart(Exception):
    """A worker is dead, or its context cannot be trusted."""


def described(series: Series, operations: Suite) -> dict[str, Any]:
    """Return what a worker needs to find the series."""
    kind = operations[series.operation]
    return series._asdict() | {"case": kind.case, "generated": bool(kind.generated)}


def request(
    worker: Worker,
    samples: Samples,
    action: str,
    series: Series,
    operations: Suite,
    timeout_s: float,
    **arguments: Any,
) -> dict[str, Any] | None:
    """Return the worker's reply, or None if the series ended, as `samples` then says."""
    name, layer = series
    timeout_s = getattr(operations[name], "timeout", None) or timeout_s
    try:
        reply = worker.ask(action, timeout_s, **described(series, operations), **arguments)
    except WorkerDied as death:
        if death.was_killed and series not in samples.killed:
            samples.killed.add(series)  # the machine may have run out of memory, so try once more
            raise Restart from None
        if death.has_overrun:
            samples.ended[series] = Layer(skipped=_GOES_BY_THE_CLOCK)
            raise Restart from None
        reply = {"failed": str(death), "traceback": death.stderr, "cuda": True}
    if "machine_fault" in reply:
        raise OSError(reply["machine_fault"], os.strerror(reply["machine_fault"]))
    if "skipped" in reply:
        samples.ended[series] = Layer(skipped=reply["skipped"])
        return None
    if "failed" not in reply:
        return reply
    samples.details[name] = urls.hidden(reply["traceback"])
    if not reply["cuda"]:  # a Python error, which says nothing about the other layers
        samples.ended[series] = Layer(failed=reply["failed"])
        return None
    for k in layers_of(operations[name]):
        samples.ended.setdefault(Series(name, k), Layer(failed=f"time_{layer}: {reply['failed']}"))
    raise Restart
