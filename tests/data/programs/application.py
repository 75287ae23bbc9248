"""A loop with some of the usual waste. It takes the number of rounds, and prints their seconds."""

import sys
import time

from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

gpu = Device()
gpu.set_current()
queue = gpu.create_stream()
options = ProgramOptions(arch=f"sm_{gpu.arch}")
compiled = Program('extern "C" __global__ void idle() {}', "c++", options).compile("cubin")
idle = compiled.get_kernel("idle")
marker = driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)[1]


def one_round():
    launch(queue, LaunchConfig(grid=2, block=64), idle)
    driver.cuEventRecord(marker, queue.handle)
    gpu.allocate(4096, stream=queue).close()
    sorted(str(number) for number in range(12))


if __name__ == "__main__":
    start = time.perf_counter()
    for _ in range(int(sys.argv[1])):
        one_round()
    print(time.perf_counter() - start)
