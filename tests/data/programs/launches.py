"""Launch through one library: python launches.py LIBRARY COUNT. It prints seconds and a result.

With `alternating` for the count, it prints by what factor the sampler slows the launches.
"""

import signal
import statistics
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


def seconds(launches):
    start = time.perf_counter()
    for _ in range(launches):
        launch_once()
    return time.perf_counter() - start


def slowdown(launches):
    """Hold the sampler's signal back in the two middle stretches of four."""
    sampled = seconds(launches)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
    plain = seconds(2 * launches)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGURG])
    return (sampled + seconds(launches)) / plain


launch_once, result = globals()[f"through_{sys.argv[1]}"]()
launch_once()
if sys.argv[2] == "alternating":
    stretch = round(0.02 / (seconds(1000) / 1000))
    print(statistics.median(slowdown(stretch) for _ in range(150)))
else:
    print(seconds(int(sys.argv[2])), result())
