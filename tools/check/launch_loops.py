"""Time each way to launch in a plain loop, for signatures that the suite does not have.

    cuda-overhead exec --on HEAD -- python tools/check/launch_loops.py > loops.json

It shares no code with the suite or the site, which it is there to check.
"""

import ctypes
import importlib
import json
import statistics
import timeit
from typing import Any

SIGNATURES = (
    {"pointers": 4, "ints": 1},
    {"pointers": 3},
    {"pointers": 2, "floats": 3},
    {"pointers": 3, "doubles": 2, "longs": 1},
    {"pointers": 7, "longs": 3},
    {"ints": 5, "pointers": 4, "floats": 1},
    {"pointers": 14, "bools": 2},
    {"doubles": 6},
    {"pointers": 20, "ints": 2},
    {"pointers": 1, "ints": 1, "doubles": 1, "bools": 1},
)
ROUNDS, LAUNCHES = 61, 256
_KINDS: dict[str, tuple[str, str, str, object]] = {
    "pointers": ("void *", "c_void_p", "", None),
    "ints": ("int", "c_int", "int32", 4096),
    "floats": ("float", "c_float", "float32", 0.25),
    "doubles": ("double", "c_double", "", 0.25),
    "longs": ("long long", "c_longlong", "", 4096),
    "bools": ("bool", "c_bool", "", True),
}
"""The type in C and in ctypes, the NumPy type that core needs if any, and a value."""


def timers(kinds: list[str], core: Any, device: Any, stream: Any) -> dict[str, timeit.Timer]:
    """Return a timer for each way, by the title that the Launch view gives it."""
    driver, numpy = map(importlib.import_module, ("cuda.bindings.driver", "numpy"))
    source = f'extern "C" __global__ void k({", ".join(_KINDS[kind][0] for kind in kinds)}) {{}}'
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    code = core.Program(source, "c++", options).compile("cubin")
    module = driver.cuModuleLoadData(code.code)[1]
    buffer = device.allocate(1024, stream=stream)
    shared = {"driver": driver, "numpy": numpy, "ctypes": ctypes, "launch": core.launch}

    def timer(statement: str, pointer: object, **names: object) -> timeit.Timer:
        values = {f"v{n}": _KINDS[kind][3] or pointer for n, kind in enumerate(kinds)}
        return timeit.Timer(statement, globals=shared | values | names | {"kept": buffer})

    def in_bindings(pointer: object, pointer_type: object) -> timeit.Timer:
        values = "".join(f"v{n}, " for n in range(len(kinds)))
        types = (pointer_type if k == "pointers" else getattr(ctypes, _KINDS[k][1]) for k in kinds)
        return timer(
            f"driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (({values}), types), 0)",
            pointer,
            kernel=driver.cuModuleGetFunction(module, b"k")[1],
            stream=stream.handle,
            types=tuple(types),
        )

    def in_core(pointer: object, converter: str) -> timeit.Timer:
        values = (
            f"{converter.format(*_KINDS[kind])}(v{n})" if _KINDS[kind][2] else f"v{n}"
            for n, kind in enumerate(kinds)
        )
        return timer(
            f"launch(stream, config, kernel, {', '.join(values)})",
            pointer,
            kernel=code.get_kernel("k"),
            stream=stream,
            config=core.LaunchConfig(grid=1, block=1),
        )

    address = int(buffer.handle)
    return {
        "bindings, with a tuple of types": in_bindings(address, ctypes.c_void_p),
        "bindings, with pointers as CUdeviceptr": in_bindings(driver.CUdeviceptr(address), None),
        "core, with plain values": in_core(address, "numpy.{2}"),
        "core, with pointers as Buffer objects": in_core(buffer, "numpy.{2}"),
        "core, with ctypes scalars": in_core(address, "ctypes.{1}"),
    }


def main() -> None:
    core = importlib.import_module("cuda.core")
    device = core.Device()
    device.set_current()
    stream, found = device.create_stream(), []
    for signature in SIGNATURES:
        kinds = [kind for kind, count in signature.items() for _ in range(count)]
        ways = timers(kinds, core, device, stream)
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(ROUNDS):
            for way, timer in ways.items():
                stream.sync()
                times[way].append(timer.timeit(LAUNCHES) / LAUNCHES * 1e9)
        ns = {way: round(statistics.median(each)) for way, each in times.items()}
        found.append({"signature": signature, "ns": ns})
    print(json.dumps({"device": device.name, "signatures": found}))


if __name__ == "__main__":
    main()
