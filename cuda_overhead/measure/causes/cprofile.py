"""Run one batch under cProfile, in a worker."""

import contextlib

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Restart, request
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.suite.catalogue import Selection, as_ordinary
from cuda_overhead.system import CannotMeasure


def profile(command: WorkerCommand, selection: Selection, timeout_s: float) -> bytes:
    """The profile of the one selected series, as pstats reads it."""
    series = selection.single
    samples = Samples(command := command.running(selection.suite[series.operation]))
    if series.is_ordinary:
        kind = as_ordinary(selection.suite[series.operation])
        got = samples.runner.run(series.operation, kind, timeout_s, quick=True, profile=True)
        if got.profile:
            return got.profile
        raise CannotMeasure(f"{series.name()} did not run: {got.failed or got.skipped}")
    while series not in samples.ended:
        with contextlib.suppress(Restart), Worker(command) as worker:
            worker.hello()
            worker.open(None)
            if reply := request(worker, samples, "profile", series, selection.suite, timeout_s):
                return bytes.fromhex(reply["profile"])
    ended = samples.ended[series]
    raise CannotMeasure(f"{series.name()} did not run: {ended.failed or ended.skipped}")
