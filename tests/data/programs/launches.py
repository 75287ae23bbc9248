"""Launch through one library: python launches.py LIBRARY COUNT. It prints seconds and a result."""

import sys
import time


def through_core():
    from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

    (gpu := Device()).set_current()
    program = Program("__global__ void idle() {}", "c++", ProgramOptions(arch=f"sm_{gpu.arch}"))
    kernel = program.compile("cubin").get_kernel("_Z4idlev")
    stream, config = gpu.create_stream(), LaunchConfig(grid=1, block=32)
    return lambda: launch(stream, config, kernel), stream.sync


def through_torch():
    import torch

    x = torch.zeros(1024, device="cuda")
    one = torch.ones_like(x)
    return lambda: torch.add(x, one, out=x), lambda: x.sum().item()


def through_triton():
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def increase(values):
        places = values + tl.arange(0, 1024)
        tl.store(places, tl.load(places) + 1)

    globals()["tl"] = tl  # Triton looks for it there
    x = torch.zeros(1024, device="cuda")
    return lambda: increase[(1,)](x), lambda: x.sum().item()


def through_cupy():
    import cupy

    x, one = cupy.zeros(1024), cupy.ones(1024)
    return lambda: cupy.add(x, one, out=x), lambda: float(x.get().sum())


def through_jax():
    import jax

    held, increase = [jax.numpy.zeros(1024)], jax.jit(lambda x: x + 1)
    return lambda: held.append(increase(held.pop())), lambda: float(held[0][0])


launch_once, result = globals()[f"through_{sys.argv[1]}"]()
launch_once()
start = time.perf_counter()
for _ in range(int(sys.argv[2])):
    launch_once()
print(time.perf_counter() - start, result())
