"""Call the planted function with nothing of the harness: `python -P THIS BUILD MODE [STEPS]`.

MODE "ratio" prints its time with the extra work over its time without. The others only loop, for
Valgrind to count.
"""

import importlib
import statistics
import sys
import timeit

CALLS, ROUNDS = 2000, 150
COUNTED_CALLS = 100_000
"""Enough to drown what differs between the starts of two processes."""


def main(build: str, mode: str, steps: str | None = None) -> None:
    sys.path.insert(0, build)
    driver = importlib.import_module("cuda.bindings.driver")
    package = sys.modules["cuda.bindings"]
    if steps is not None:
        package._extra_work.wrap(package._original, int(steps), 0.0)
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

    def time_s(share: float) -> float:
        package._extra_work.wrap(package._original, 0, share)
        return timers["planted"].timeit(CALLS)

    assert int(driver.cuPointerGetAttribute(scope["attribute"], scope["memory"])[0]) == 0
    if mode == "ratio":
        print(statistics.median(time_s(package._share) / time_s(0.0) for _ in range(ROUNDS)))
    else:
        (timers | {"nothing": timeit.Timer()})[mode].timeit(COUNTED_CALLS)


if __name__ == "__main__":
    main(*sys.argv[1:])
