"""asv's step detection, run over the traces of a site."""

import itertools
import math
import multiprocessing
import os
import signal
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from asv import step_detect

from cuda_overhead import processes
from cuda_overhead.analysis import steps
from cuda_overhead.analysis.steps import Level
from cuda_overhead.render.site.line import Trace

_STEP_COST = 2.0
"""At 1.5, the 73 controls of the H100's release history show 11 steps. At this, they show one."""
_USUAL_MOVES = (0.03, 0.03)
"""Added to a trace's own, so that the noise of a very short one is not its only step."""
_LEAST_NOISE = 0.002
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
    """On logarithms, because noise grows with the value, and a series can change tenfold.

    The solver is asv's, but not its choice of a step's cost. That allows for correlated noise,
    and so takes a short history with several steps for a random walk with none.
    """
    logs = [math.log(max(value, 1.0)) for value in values]
    moves = (abs(after - before) for before, after in itertools.pairwise(logs))
    noise = max(statistics.median([*moves, *_USUAL_MOVES]), _LEAST_NOISE)
    cost = _STEP_COST * noise * math.log(max(len(logs), 10))
    return steps.levels(values, step_detect.solve_potts_approx(logs, [1] * len(logs), cost)[0])


def _start_child() -> None:
    processes.die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
