"""Time three calls under each condition, with none of the harness.

`python -P THIS PATH CORES NVRTC...` prints each operation and its ns per call, as JSON.
"""

import ctypes
import importlib
import itertools
import json
import os
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

NAMES = ("EventQuery", "StreamSynchronize", "LaunchEmpty")
ROUNDS = 7
"""Each visits every call, so that one loud spell cannot cover all of a call's rounds."""
COLD_CALLS, LOOP_CALLS, THREAD_S = 30, 1000, 0.04
SOURCE = "".join(
    f"def f{n}(a, b={n}):\n    return {{k: [a * x + b for x in range(k)] for k in a if k > {n}}}\n"
    for n in range(8)
)

Call = Callable[[], Any]
driver: Any
kernel: Any


def ok(result: tuple[Any, ...]) -> Any:
    assert int(result[0]) == 0, result
    return result[-1]


def load_kernel() -> Any:
    nvrtc = importlib.import_module("cuda.bindings.nvrtc")
    major, minor = (
        ok(driver.cuDeviceGetAttribute(driver.CUdevice_attribute(n), 0)) for n in (75, 76)
    )
    program = ok(nvrtc.nvrtcCreateProgram(b'extern "C" __global__ void k() {}', b"k", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 1, [f"-arch=sm_{major}{minor}".encode()]))
    cubin = b" " * ok(nvrtc.nvrtcGetCUBINSize(program))
    ok(nvrtc.nvrtcGetCUBIN(program, cubin))
    return ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(cubin)), b"k"))


def make(name: str) -> Call:
    """The call, on a new stream of an idle GPU."""
    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(0))))
    stream, event = ok(driver.cuStreamCreate(1)), ok(driver.cuEventCreate(2))
    ok(driver.cuEventRecord(event, stream))
    calls: dict[str, Call] = {
        "EventQuery": lambda: driver.cuEventQuery(event),
        "StreamSynchronize": lambda: driver.cuStreamSynchronize(stream),
        "LaunchEmpty": lambda: driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0),
    }
    call = calls[name]
    for _ in range(50):
        ok(call())
    ok(driver.cuCtxSynchronize())
    return call


def nothing() -> None:
    pass


def loop_ns(call: Call, calls: int = LOOP_CALLS) -> float:
    start_ns = time.perf_counter_ns()
    for _ in range(calls):
        call()
    return (time.perf_counter_ns() - start_ns) / calls


def cold_ns(call: Call) -> float:
    times_ns = []
    for _ in range(COLD_CALLS):
        for _ in range(50):  # the harness's probe, which is part of its unrelated work
            sorted({"b": 2, "a": 1, "c": 3}.values())
        compile(SOURCE, "other", "exec")
        start_ns = time.perf_counter_ns()
        call()
        times_ns.append(time.perf_counter_ns() - start_ns)
    # Cold calls can fall into two groups of like size, between which a median jumps.
    return statistics.fmean(sorted(times_ns)[: COLD_CALLS * 3 // 4])


def after_kernel_ns(name: str) -> float:
    call, stream = make(name), ok(driver.cuStreamCreate(1))
    ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0))
    ok(driver.cuStreamSynchronize(stream))
    return loop_ns(call)


def threads_ns(name: str, cores: list[int]) -> float:
    calls = int(THREAD_S * 1e9 / loop_ns(make(name)) / len(cores) ** 2)
    barrier, marks_ns = threading.Barrier(len(cores)), []

    def work(core: int) -> None:
        os.sched_setaffinity(0, {core})
        call = make(name)
        barrier.wait()
        marks_ns.append(time.perf_counter_ns())
        loop_ns(call, calls)
        marks_ns.append(time.perf_counter_ns())

    crew = [threading.Thread(target=work, args=(core,)) for core in cores]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in crew:
            step(thread)
    return (max(marks_ns) - min(marks_ns)) / calls / len(cores)


def measure(cores: list[int]) -> dict[str, float]:
    """The best round stands, since the harness reports a quiet core."""
    rounds, empty_ns, cold_empty_ns = defaultdict(list), [], []
    for _ in range(ROUNDS):
        empty_ns.append(loop_ns(nothing))
        cold_empty_ns.append(cold_ns(nothing))
        for name in NAMES:
            rounds[f"cold.{name}"].append(cold_ns(make(name)))
            rounds[f"after_kernel.{name}"].append(after_kernel_ns(name))
    for _, name, count in itertools.product(range(ROUNDS), NAMES, (1, 2, 4, 8)):
        if count <= len(cores):
            rounds[f"threads.{name}({count})"].append(threads_ns(name, cores[:count]))
    found = {}
    for name, times_ns in rounds.items():
        # Among threads, the best round is only the one in which they met least.
        ns = statistics.median(times_ns) if name.endswith(("2)", "4)", "8)")) else min(times_ns)
        found[name] = ns - min(cold_empty_ns if name.startswith("cold") else empty_ns)
    return found


def main(path: str, cores: str, *libraries: str) -> None:
    global driver, kernel  # noqa: PLW0603
    for library in libraries:
        ctypes.CDLL(library, os.RTLD_GLOBAL)
    sys.path[:0] = json.loads(path)
    # As a worker and most programs do. With their objects in the heap, a call is a tenth colder.
    *_, driver = map(importlib.import_module, ("numpy", "cuda.core", "cuda.bindings.driver"))
    ok(driver.cuInit(0))
    ok(driver.cuCtxSetCurrent(ok(driver.cuDevicePrimaryCtxRetain(0))))
    kernel = load_kernel()
    os.sched_setaffinity(0, json.loads(cores)[:1])
    print(json.dumps(measure(json.loads(cores))), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
