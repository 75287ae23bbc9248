"""Run series among tripwires, in forks of a worker, to find those that a change cannot reach."""

import math
import mmap
import os
import signal
from collections.abc import Callable, Sequence
from time import thread_time_ns

from cuda_overhead.worker import loading, speed
from cuda_overhead.worker.compare import tripwires
from cuda_overhead.worker.compare.tripwires import Tripwires
from cuda_overhead.worker.suite.fresh_process import ChildWatch, FreshProcess
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work import long_loop

Attempt = Callable[[], bool]
"""Runs one series, and returns whether it got through."""


def survivors(attempts: Sequence[Attempt], timeout_s: float) -> list[bool]:
    """Return whether each attempt got through. A fork that dies is replaced, from the next on."""
    untried, started, through = range(3)
    with mmap.mmap(-1, len(attempts)) as states:
        while (first := states.find(bytes([untried]), 0)) >= 0:
            states[first] = started
            if child := os.fork():
                os.waitpid(child, 0)
                continue
            try:
                for number in range(first, len(attempts)):
                    states[number] = started
                    signal.alarm(math.ceil(timeout_s))
                    if not attempts[number]():
                        break  # it may have left anything behind
                    states[number] = through
            finally:
                os._exit(0)
        return [state == through for state in states[:]]


def run(series: Runner, wires: Tripwires) -> dict[str, bool]:
    """Set the series up and make as many calls as a long loop would, so that rare code runs too."""
    with series.checked() as instance:
        if isinstance(instance, FreshProcess):
            arming = f"run_path({tripwires.__file__!r})['Tripwires']({loading.spec.tripwires!r})"
            instance.child_watch = ChildWatch(f"import runpy; _wires = runpy.{arming}")
            series.timed(instance)
        else:
            body, batch = series.body(instance), series.operation.calls
            deadline_ns = thread_time_ns() + long_loop.RAREST_NS
            with wires.in_whole_files():
                for _ in range(math.ceil(long_loop.RAREST_CALLS / batch)):
                    speed.loop(body, batch)
                    if thread_time_ns() > deadline_ns:
                        break
    return {"got_through": True}
