"""asv's step detection, run over the traces of a site."""

import math
import multiprocessing
import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from asv import step_detect

from cuda_overhead import processes
from cuda_overhead.analysis import steps
from cuda_overhead.analysis.steps import Level
from cuda_overhead.render.site.line import Trace

_MOST_PROCESSES = 4
"""Each may come to hold a copy of the parent's memory."""
_WORTH_A_POOL = 10_000
"""Values, in all traces together."""


def fit(traces: Sequence[Trace]) -> None:
    """Give each trace its levels."""
    values = [trace.values for trace in traces]
    count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    if count == 1 or sum(map(len, values)) < _WORTH_A_POOL:
        found = list(map(levels_of, values))
    else:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_child)
        try:
            found = list(pool.map(levels_of, values, chunksize=4))
        finally:
            pool.shutdown(cancel_futures=True)
    for trace, levels in zip(traces, found, strict=True):
        trace.levels = levels


def levels_of(values: Sequence[float]) -> list[Level]:
    """On logarithms, because noise grows with the value, and a series can change tenfold."""
    logs = [math.log(max(value, 1.0)) for value in values]
    return steps.levels(values, [segment[1] for segment in step_detect.detect_steps(logs)])


def _start_child() -> None:
    processes.die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
