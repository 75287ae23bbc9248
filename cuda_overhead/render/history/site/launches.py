"""The ways to launch a kernel that the suite times, as the Launch view ranks them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cuda_overhead.system import Json

KINDS = {
    "pointers": "Pointers",
    "doubles": "Python floats, as double",
    "longs": "Python ints, as long long",
    "ints": "Python ints, as int",
    "bytes": "Python ints, as signed char",
    "bools": "Python bools",
    "numpy": "NumPy scalars",
}
"""The kinds of argument that a reader can choose."""

_CURVE = re.compile(r"launch\.(?:Empty|Args(\d+))")
_SHAPE = "kernel, 1, 1, 1, 1, 1, 1, 0, stream"
_CALLS = {
    "bindings": f"driver.cuLaunchKernel({_SHAPE}, {{}}, 0)",
    "bindings_v2": f"v2.launch_kernel({_SHAPE}, {{}}, 0)",
    "core": "launch(stream, config, kernel, {})",
    "cupy": "kernel((1,), (1,), {}, stream=stream)",
}


@dataclass(frozen=True)
class Form:
    """One form of the arguments, which the suite times with one or more numbers of them."""

    name: str
    """The name of its operations, without `launch.` and the number."""
    kind: str | None
    """None if it serves for every kind."""
    ways: Mapping[str, tuple[str, str]]
    """For each layer that has this form: its description, and the arguments as they are written."""


def _scalars(name: str, kind: str, c_type: str, numpy_type: str | None = None) -> Form:
    plain, converted = ("as they are", "*values"), (f"kept as numpy.{numpy_type}", "*scalars")
    return Form(
        name,
        kind,
        {
            "bindings": (f"with types of {c_type}", "(values, types)"),
            "core": converted if numpy_type else plain,
        },
    )


_AS_INTS = "as ints, with types of c_void_p", "(addresses, types)"
_BY_ADDRESS = "packed once, by address", "address_of_array"
FORMS = (
    Form(
        "Args",
        "pointers",
        {
            "bindings": _AS_INTS,
            "bindings_v2": _AS_INTS,
            "core": ("as ints", "*addresses"),
            "cupy": ("as ints", "addresses"),
        },
    ),
    Form(
        "DevicePointers",
        "pointers",
        {"bindings": ("as CUdeviceptr, with types of None", "(pointers, types)")},
    ),
    Form("Buffers", "pointers", {"core": ("as Buffer objects", "*buffers")}),
    _scalars("Doubles", "doubles", "c_double"),
    _scalars("LongLongs", "longs", "c_longlong"),
    _scalars("Ints", "ints", "c_int", "int32"),
    _scalars("Bytes", "bytes", "c_byte", "int8"),
    _scalars("Bools", "bools", "c_bool"),
    _scalars("NumpyScalars", "numpy", "c_float"),
    Form("Packed", None, {"bindings": _BY_ADDRESS, "bindings_v2": _BY_ADDRESS}),
    Form("PackedArray", None, {"bindings": ("packed once, as a ctypes array", "array")}),
)


def arguments_on_curve(operation: str) -> int | None:
    """Return its number of arguments, if it is one of the launches that the chart joins."""
    found = _CURVE.fullmatch(operation)
    return int(found[1] or 0) if found else None


def describe(operations: Iterable[str]) -> Json:
    """Return the kinds and the ways. A way has the operations that time it, by their numbers.

    Each way starts at a launch that all forms share: with no argument if they are packed
    beforehand, and otherwise with one, since that pays the fixed cost of packing.
    """
    names, ways = list(operations), []
    for form in FORMS:
        found = (re.fullmatch(rf"launch\.{form.name}(\d+)", name) for name in names)
        first = {1: "launch.Args1"} if form.kind else {0: "launch.Empty"}
        own = {int(each[1]): each[0] for each in found if each}
        about = {"kind": form.kind, "operations": sorted((first | own).items())}
        for layer, (words, written) in form.ways.items():
            code = _CALLS[layer].format(written)
            ways.append(about | {"own": list(own), "layer": layer, "form": words, "code": code})
    bare = {"bindings": "0", "bindings_v2": "0", "core": "", "cupy": "()"}
    without = {
        layer: _CALLS[layer].format(text).replace(", )", ")") for layer, text in bare.items()
    }
    return {"kinds": list(KINDS.items()), "ways": ways, "without_arguments": without}
