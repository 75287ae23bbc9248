"""Ask NVIDIA's driver about device 0, in a process of its own because a bad driver can crash."""

import contextlib
import ctypes
import json
from typing import Any

NULL_MARKER = "cuda_overhead_unmodelled"
_MAJOR, _MINOR, _COMPUTE_MODE = 75, 76, 20


def describe() -> dict[str, Any]:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        absent = str(error).startswith("libcuda.so.1: cannot open shared object file: No such")
        return {"absent": True} if absent else {"error": f"libcuda.so.1 does not load: {error}"}
    if hasattr(cuda, NULL_MARKER):
        return {"null": True}
    try:
        return _device(cuda)
    except (AttributeError, RuntimeError) as error:
        return {"error": str(error)}


def _device(cuda: ctypes.CDLL) -> dict[str, Any]:
    def call(name: str, *arguments: Any) -> None:
        if status := getattr(cuda, name)(*arguments):
            text = ctypes.c_char_p()
            with contextlib.suppress(AttributeError):
                cuda.cuGetErrorName(status, ctypes.byref(text))
            raise RuntimeError(f"{name} returned {status} {(text.value or b'').decode()}".strip())

    def number(name: str, *arguments: int) -> int:
        value = ctypes.c_int()
        call(name, ctypes.byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    if number("cuDeviceGetCount") == 0:
        raise RuntimeError("it sees no device")
    device = number("cuDeviceGet", 0)
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), device)
    return {
        "name": name.value.decode(errors="replace"),
        "cuda_version": number("cuDriverGetVersion"),
        "capability": [number("cuDeviceGetAttribute", part, device) for part in (_MAJOR, _MINOR)],
        "exclusive": number("cuDeviceGetAttribute", _COMPUTE_MODE, device) != 0,
    }


def main() -> None:
    print(json.dumps(describe()))
