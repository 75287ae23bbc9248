"""Run one batch under cProfile, in a worker."""

import functools

from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.suite.catalogue import Selection, as_ordinary
from cuda_overhead.system import CannotMeasure


def profile(command: WorkerCommand, selection: Selection, timeout_s: float) -> bytes:
    """Return the profile of the one selected series, as pstats reads it."""
    series = selection.single
    samples = Samples(command := command.running(selection.suite[series.operation]))
    if series.is_ordinary:
        kind = as_ordinary(selection.suite[series.operation])
        got = samples.runner.run(series.operation, kind, timeout_s, quick=True, profile=True)
        if got.profile:
            return got.profile
        raise CannotMeasure(f"{series.name()} did not run: {got.failed or got.skipped}")
    start = functools.partial(sessions.opened, command, samples, selection.suite, timeout_s)
    replies = sessions.ask_each(
        [series], start, lambda session, each: session.ask("profile", each), samples.can_run
    )
    if replies:
        return bytes.fromhex(replies[series]["profile"])
    ended = samples.ended[series]
    raise CannotMeasure(f"{series.name()} did not run: {ended.failed or ended.skipped}")
