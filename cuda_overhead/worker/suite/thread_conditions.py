"""Calls from several threads, and beside a busy one. The worker's own thread is the first."""

import contextlib
import functools
import itertools
import operator
import os
import statistics
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter_ns
from typing import TYPE_CHECKING

from cuda_overhead.worker import apis, speed
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite.conditions import Condition, Reply
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import Runner

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


cores = sorted(os.sched_getaffinity(0))
"""Those that threads may have, in order. The host chooses them for a worker that is timed."""

SLICES, SLICE_NS = 4, 600_000
"""One more slice comes first, untimed, in which the threads begin to contend."""
CHUNK_NS = 100_000
"""About this often, the first thread looks at the clock."""
WARM_UP_CALLS = 32


def _others(count: int) -> list["ThreadPoolExecutor"]:
    """Return the further threads that are needed for `count` callers, or skip for lack of cores."""
    if count > len(cores):
        raise Skip(f"needs {count} cores, and has {len(cores)}")
    # A process's second thread slows its locks for good, so even one caller has met one.
    return [_thread(core) for core in cores[1 : max(count, 2)]][: count - 1]


@functools.cache
def _thread(core: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # most workers never need it

    thread = ThreadPoolExecutor(1)
    thread.submit(os.sched_setaffinity, 0, {core}).result()
    thread.submit(gpu.open).result()
    return thread


@contextlib.contextmanager
def _checked_in(thread: "ThreadPoolExecutor", series: Runner) -> Iterator[Operation]:
    """Set the series up in that thread, since streams and the current device belong to a thread."""
    stack = contextlib.ExitStack()
    try:
        yield thread.submit(stack.enter_context, series.checked()).result()
    finally:
        thread.submit(stack.close).result()


Timer = Callable[[int], int]
Followers = Sequence[tuple["ThreadPoolExecutor", Callable[..., None]]]
"""The other threads, each with its body."""


class Threads(Condition):
    """Wall time for each call of any thread. Every thread has its own stream, and its own core."""

    heading, margin = "{} thr.", 0.15
    description, is_throughput = "Threads calling at once: {}", True
    params, param_names = (1, 2, 4, 8), ("threads",)
    batches = 1
    runs_last = True

    @classmethod
    def batch(cls, series: Runner) -> Reply:
        threads = _others(*cls.chosen)
        with contextlib.ExitStack() as stack:
            instance = stack.enter_context(series.checked())
            followers = [
                (t, series.body(stack.enter_context(_checked_in(t, series)))) for t in threads
            ]
            with series.timer(instance) as timer:
                call_ns = max(min(timer(WARM_UP_CALLS) for _ in range(3)) / WARM_UP_CALLS, 1)
                together = _twins_together if series.layer == "c" else _bodies_together
                before_ns, slices_ns = speed.warm_probe_ns(), together(timer, followers, call_ns)
                # Every slice gets these two. One in between would see the callers as a loud host.
                around = itertools.cycle((before_ns, speed.warm_probe_ns()))
        found = {"slices_ns": slices_ns, "probes_ns": list(itertools.islice(around, SLICES + 1))}
        return found if series.layer == "c" else _with_empty_call(found, len(followers) + 1)


def _with_empty_call(found: Reply, threads: int) -> Reply:
    """Add the empty call's time to a reply, for the host to subtract.

    With no GIL, the threads made their empty calls side by side, so the slices hold only a part of
    one. The rest is added to them here.
    """
    empty_ns = speed.empty_call_ns()
    hidden_ns = 0 if speed.has_gil() else empty_ns * (1 - 1 / threads)
    slices_ns = [ns + hidden_ns for ns in found["slices_ns"]]
    return found | {"slices_ns": slices_ns, "empty_ns": empty_ns}


def _twins_together(timer: Timer, followers: Followers, call_ns: float) -> list[float]:
    """Time the twins in all threads. They meet inside C, and run no Python until all are done."""
    count, slices_ns = len(followers) + 1, []
    calls = max(int(CHUNK_NS / call_ns), WARM_UP_CALLS)
    with apis.twins.clocked(count):
        for _ in range(1 + SLICES):
            running = [thread.submit(twin, calls) for thread, twin in followers]
            slices_ns.append(timer(calls) / calls / count)
            _finish(running)
    return slices_ns[1:]


def _bodies_together(timer: Timer, followers: Followers, call_ns: float) -> list[float]:
    """Time the bodies in all threads. The first counts everyone's calls while all are calling.

    Timing from the first start to the last end would time the waking of threads.
    """
    chunk, own_calls, marks = max(int(CHUNK_NS / (len(followers) + 1) / call_ns), 1), 0, []
    enough = int(8 * SLICES * SLICE_NS / call_ns)
    counters = [itertools.repeat(None, enough) for _ in followers]
    pairs = zip(followers, counters, strict=True)
    running = _start({t: functools.partial(_follow, body, left) for (t, body), left in pairs})
    try:
        for _ in range(1 + SLICES):
            # The clock is read after a chunk, so a slice has calls even if the core is taken away.
            now_ns, end_ns = 0, perf_counter_ns() + SLICE_NS
            while now_ns < end_ns:
                timer(chunk)
                now_ns, own_calls = perf_counter_ns(), own_calls + chunk
            marks.append((perf_counter_ns(), own_calls - sum(map(operator.length_hint, counters))))
    finally:
        for counter in counters:
            deque(counter, maxlen=0)
        _finish(running)
    return [(end[0] - start[0]) / (end[1] - start[1]) for start, end in itertools.pairwise(marks)]


def _follow(body: Callable[[], None], counter: Iterator[None]) -> None:
    for _ in counter:
        body()


def _start(jobs: Mapping["ThreadPoolExecutor", Callable[[], None]]) -> list["Future[None]"]:
    """Start the jobs, and return with the GIL still held. A Barrier could give it to any thread."""
    ready, gates, running = threading.Semaphore(0), [], []

    def run(gate: threading.Lock, job: Callable[[], None]) -> None:
        ready.release()
        gate.acquire()
        job()

    for thread, job in jobs.items():
        gates.append(gate := threading.Lock())
        gate.acquire()
        running.append(thread.submit(run, gate, job))
        ready.acquire()
    for gate in gates:
        gate.release()
    return running


def _finish(running: Sequence["Future[None]"]) -> None:
    for each in running:
        each.result()


class BesideBusyThread(Condition):
    """A percentile of one caller's calls, each timed alone, while another thread runs Python."""

    heading, margin = "busy p{}", 0.15
    description = "Beside a busy Python thread, {}th percentile"
    params, param_names = (50, 99), ("percentile",)
    calls, batches = 100, 1
    runs_last = on_request = True
    SHORTEST_NS, MOST_CALLS = 250_000_000, 20_000

    @classmethod
    def batch(cls, series: Runner) -> Reply:
        times_ns, going = list[int](), [True]

        def spin() -> None:
            while going:
                pass

        (thread,) = _others(2)
        with series.checked() as instance, series.timer(instance) as timer:
            timer(WARM_UP_CALLS)
            empty_ns = statistics.median(series.time_nothing(timer) for _ in range(cls.calls))
            running, end_ns = _start({thread: spin}), perf_counter_ns() + cls.SHORTEST_NS
            try:
                while len(times_ns) < (cls.MOST_CALLS if perf_counter_ns() < end_ns else cls.calls):
                    times_ns.append(timer(1))
            finally:
                going.clear()
                _finish(running)
        found_ns = statistics.quantiles(times_ns, n=100, method="inclusive")[cls.chosen[0] - 1]
        # With no probes it is taken as it is: a wait for the GIL is as long on any core.
        return {"slices_ns": [found_ns], "timer": {"slices_ns": [empty_ns]}}
