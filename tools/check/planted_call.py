"""Call the planted function with nothing of the harness: `python -P THIS BUILD MODE [WORK]`.

MODE "ratio" prints its time over the original's. The others only loop, for Valgrind to count.
WORK, a number of steps and a share of calls, replaces what the build has planted.
"""

import importlib
import statistics
import sys
import timeit

CALLS, ROUNDS = 2000, 150
COUNTED_CALLS = 100_000
"""Enough to drown what differs between the starts of two processes."""


def main(build: str, mode: str, *work: str) -> None:
    sys.path.insert(0, build)
    driver = importlib.import_module("cuda.bindings.driver")
    package = sys.modules["cuda.bindings"]
    if work:
        package._extra_work.wrap(package._original, int(work[0]), float(work[1]))
    driver.cuInit(0)
    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    scope = {
        "attribute": driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        "memory": driver.cuMemAlloc(1024)[1],
        "original": package._original,
        "planted": driver.cuPointerGetAttribute,
    }
    timers = {
        name: timeit.Timer(f"{name}(attribute, memory)", globals=scope)
        for name in ("original", "planted")
    }
    assert int(driver.cuPointerGetAttribute(scope["attribute"], scope["memory"])[0]) == 0
    if mode == "ratio":
        ratios = (
            timers["planted"].timeit(CALLS) / timers["original"].timeit(CALLS)
            for _ in range(ROUNDS)
        )
        print(statistics.median(ratios))
    else:
        (timers | {"nothing": timeit.Timer()})[mode].timeit(COUNTED_CALLS)


if __name__ == "__main__":
    main(*sys.argv[1:])
