"""Time the suite's bodies as anyone would, with timeit or pyperf. It runs as a process of its own.

Only loading and each operation's set-up are shared with the harness. A body is pasted into the
timer's loop, so there is no method call to subtract.
"""

import ast
import contextlib
import inspect
import json
import math
import os
import subprocess
import sys
import textwrap
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cuda_overhead.worker import loading
from cuda_overhead.worker.spec import Spec
from cuda_overhead.worker.suite import discovery, fixtures
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation

SPEC_VARIABLE = "CHECK_SPEC"
PASSES, REPEATS = 3, 2
"""Passes are seconds apart, so that one slow spell of the host cannot cover them all."""


def start() -> dict[str, type[Operation]]:
    spec = Spec.decode(os.environ[SPEC_VARIABLE])
    loading.load(spec)
    gpu.open()
    return discovery.discover(Path(spec.benchmarks))


@contextlib.contextmanager
def prepared(kind: type[Operation], layer: str) -> Iterator[Operation]:
    instance = kind()
    instance.setup()
    getattr(instance, f"setup_{layer}", lambda: None)()
    yield instance
    instance.teardown()


def timer(instance: Operation, layer: str) -> timeit.Timer:
    method = getattr(instance, f"time_{layer}")
    function: Any = ast.parse(textwrap.dedent(inspect.getsource(method))).body[0]
    body = "\n".join(map(ast.unparse, function.body))
    scope = method.__globals__ | {"_instance": instance}
    return timeit.Timer(body, "import gc; gc.enable(); self = _instance", globals=scope)


def loop_ns(instance: Operation, layer: str) -> float:
    clock, times = timer(instance, layer), []
    for _ in range(REPEATS):
        gpu.reset()
        times.append(clock.timeit(instance.calls) / instance.calls * 1e9)
    return min(times)


def bare_loop_ns() -> float:
    """What timeit's own loop adds to every figure."""
    return min(timeit.repeat(number=10_000, repeat=20)) / 10_000 * 1e9


def fresh_ns(instance: FreshProcess, layer: str) -> float:
    """Time an interpreter's whole life from outside, less that of one that does nothing."""

    def life_ns(code: str) -> int:
        begin = time.perf_counter_ns()
        subprocess.run([sys.executable, "-c", f"{code}\nimport os; os._exit(0)"], check=True)
        return time.perf_counter_ns() - begin

    def run(code: str, prepare: str = "") -> None:
        spec = loading.spec
        paths = f"import site, sys; site.addsitedir({spec.build!r}); sys.path += {spec.fallbacks!r}"
        instance.elapsed_ns = life_ns(f"{prepare}\n{paths}\n{code}") - life_ns(prepare)

    instance.run = run  # type: ignore[method-assign]
    getattr(instance, f"time_{layer}")()
    return float(instance.elapsed_ns)


def with_timeit(core: int, wanted: list[list[str]]) -> None:
    operations = start()
    os.sched_setaffinity(0, {core})
    found = [math.inf] * len(wanted)
    for done in range(PASSES):
        for index, (name, layer) in enumerate(wanted):
            if done and operations[name].calls == 1:
                continue  # these take milliseconds, and the harness repeats them no more
            with prepared(operations[name], layer) as instance:
                fresh = isinstance(instance, FreshProcess)
                found[index] = min(found[index], (fresh_ns if fresh else loop_ns)(instance, layer))  # type: ignore[arg-type]
    print(json.dumps([found, bare_loop_ns(), fixtures.cubin().hex()]), flush=True)
    os._exit(0)


def with_pyperf() -> None:
    import pyperf

    runner = pyperf.Runner(program_args=("-m", __spec__.name))
    runner.parse_args()
    operations = start() if runner.args.worker else {}

    def loops_s(loops: int, name: str, layer: str) -> float:
        with prepared(operations[name], layer) as instance:
            return timer(instance, layer).timeit(loops)

    for series in os.environ["CHECK_SERIES"].split():
        runner.bench_time_func(series, loops_s, *series.split(".time_"))


if __name__ == "__main__":
    if "CHECK_SERIES" in os.environ:
        with_pyperf()
    else:
        with_timeit(int(sys.argv[1]), json.loads(sys.stdin.read()))
