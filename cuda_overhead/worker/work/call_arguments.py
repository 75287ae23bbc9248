"""Read a traced call's arguments out of memory."""

import ctypes
import json
import re
import struct
from pathlib import Path
from typing import Any

Layout = list[tuple[str, str]]

SYMBOL_DECORATION = r"^__|(_v\d+|_\d+_\d+)?(_ptsz|_ptds)?$"
_LAUNCH_SHAPE = [(f"{part}Dim{axis}", "I") for part in ("grid", "block") for axis in "XYZ"]
_LAUNCH_SHAPE += [("sharedMemBytes", "I")]
_LAUNCH_CONFIG = [*_LAUNCH_SHAPE, ("hStream", "P"), ("attrs", "P"), ("numAttrs", "I")]
_KERNEL_NODE = [("f", "P"), *_LAUNCH_SHAPE, ("kernelParams", "P"), ("extra", "P")]
_LOCATION = [("locationType", "i"), ("locationId", "i")]

# Pointer arguments whose contents decide cost, by parameter name.
_STRUCTS = {
    ("cuMemCreate", "prop"): [("type", "i"), ("requestedHandleTypes", "i"), *_LOCATION],
    ("cuMemSetAccess", "desc"): [*_LOCATION, ("accessFlags", "i")],
    ("cuLaunchKernelEx", "config"): _LAUNCH_CONFIG,
    ("cuGraphExecKernelNodeSetParams_v2", "nodeParams"): _KERNEL_NODE,
    ("cuGraphKernelNodeSetParams_v2", "nodeParams"): _KERNEL_NODE,
    ("cuGraphAddKernelNode_v2", "nodeParams"): _KERNEL_NODE,
}
# name: (element, the argument that gives the length, how many fewer than that)
_ARRAYS = {
    "globalDim": ("Q", "tensorRank", 0),
    "globalStrides": ("Q", "tensorRank", 1),
    "boxDim": ("I", "tensorRank", 0),
    "elementStrides": ("I", "tensorRank", 0),
    "pixelBoxLowerCorner": ("i", "tensorRank", 2),
    "pixelBoxUpperCorner": ("i", "tensorRank", 2),
    "attributes": ("i", "numAttributes", 0),
}


class Pointer(int):
    """An address or a handle. Its value differs from run to run and says nothing about cost."""


def function_name(symbol: str) -> str:
    """Return the name that a program calls, such as cuMemAlloc for cuMemAlloc_v2."""
    return re.sub(SYMBOL_DECORATION, "", symbol)


def unpack(address: int, layout: Layout) -> dict[str, Any]:
    codes = "".join(code for _, code in layout)
    values = struct.unpack(codes, ctypes.string_at(address, struct.calcsize(codes)))
    return {
        name: Pointer(value) if code == "P" else value
        for (name, code), value in zip(layout, values, strict=True)
    }


class Reader:
    def __init__(self, layouts: Path) -> None:
        self._layouts: dict[str, Layout] = json.loads(layouts.read_text())

    def read(self, symbol: str, address: int) -> dict[str, Any]:
        symbol = symbol.removesuffix("_ptsz").removesuffix("_ptds")
        layout = self._layouts.get(symbol) or self._layouts.get(f"{symbol}_v2", [])
        arguments = unpack(address, layout if address else [])
        for name, value in list(arguments.items()):
            if not isinstance(value, Pointer) or not value:
                continue
            if (symbol, name) in _STRUCTS:
                arguments.update(unpack(arguments.pop(name), _STRUCTS[symbol, name]))
            elif name in _ARRAYS and _ARRAYS[name][1] in arguments:
                code, length, fewer = _ARRAYS[name]
                items = [(str(index), code) for index in range(arguments[length] - fewer)]
                arguments[name] = list(unpack(value, items).values())
            elif name == "name" and symbol.endswith(("GetFunction", "GetKernel")):
                arguments[name] = ctypes.string_at(value).decode(errors="replace")
        return arguments
