"""The ways to launch a kernel, and the operations of the suite that time each of them."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ArgumentKind:
    words: str
    letter: str
    """What the values are called in a line of code, before their numbers."""


KINDS = {
    "pointers": ArgumentKind("Pointers", "p"),
    "ints": ArgumentKind("int, from Python ints", "i"),
    "floats": ArgumentKind("float, from Python floats", "x"),
    "doubles": ArgumentKind("double, from Python floats", "d"),
    "longs": ArgumentKind("long long, from Python ints", "n"),
    "bytes": ArgumentKind("signed char, from Python ints", "c"),
    "bools": ArgumentKind("bool, from Python bools", "b"),
    "numpy": ArgumentKind("float, from NumPy scalars", "s"),
}
"""The kinds of argument that a reader can mix."""
BARE, POINTERS = "launch.Empty", "launch.Args"
"""The launch with no argument, and the stem of those with pointers. They give the driver's part."""


@dataclass(frozen=True)
class Form:
    """How one way takes the arguments of one kind."""

    stems: tuple[str, ...]
    """The names of the operations that time it, without their numbers of arguments."""
    converter: str | None = None
    """What each value goes through, at every launch."""
    c_type: str | None = None
    """Its entry in the tuple of types."""


@dataclass(frozen=True)
class LaunchWay:
    layer: str
    words: str
    call: str
    """A line of code. VALUES stands for the arguments, and TUPLE for a tuple of them."""
    forms: Mapping[str, Form]
    only_with: tuple[str, ...] = ()
    """Without an argument of one of these kinds, it would be the same as another way."""
    is_prepared: bool = False
    """The values are converted or packed beforehand, and its time leaves that out."""
    is_packed: bool = False
    """Python never looks at the arguments, so it starts from the cost of a bare launch."""
    is_private: bool = False


_STEMS = {
    "pointers": (POINTERS,),
    "ints": ("launch_values.Ints",),
    "floats": ("launch_values.Floats",),
    "doubles": ("launch_values.Doubles", "launch.Doubles"),
    "longs": ("launch_values.LongLongs", "launch.LongLongs"),
    "bytes": (),
    "bools": ("launch.Bools",),
    "numpy": ("launch.NumpyScalars",),
}
"""Those in which every layer starts from the plain value."""
_NARROW = {"ints": ("launch.Ints",), "bytes": ("launch.Bytes",)}
"""In these the bindings start from the plain value, and core from a NumPy scalar."""
_C_TYPES = ("void_p", "int", "float", "double", "longlong", "byte", "bool", "float")
_CONVERTERS = {"ints": "numpy.int32", "floats": "numpy.float32", "bytes": "numpy.int8"}

_TYPED = {
    kind: Form(_STEMS[kind] + _NARROW.get(kind, ()), c_type=f"c_{c_type}")
    for kind, c_type in zip(KINDS, _C_TYPES, strict=True)
}
_IN_CORE = {kind: Form(stems, _CONVERTERS.get(kind)) for kind, stems in _STEMS.items()}
_KEPT = {kind: Form(stems) for kind, stems in (_NARROW | {"floats": _STEMS["numpy"]}).items()}
_SHAPE = "kernel, 1, 1, 1, 1, 1, 1, 0, stream"
_BINDINGS, _V2 = f"driver.cuLaunchKernel({_SHAPE}, {{}}, 0)", f"v2.launch_kernel({_SHAPE}, {{}}, 0)"
_CORE = "launch(stream, config, kernel, VALUES)"


def _packed(layer: str, words: str, call: str, stem: str) -> LaunchWay:
    forms, is_private = dict.fromkeys(KINDS, Form((stem,))), layer == "bindings_v2"
    return LaunchWay(
        layer, words, call, forms, is_prepared=True, is_packed=True, is_private=is_private
    )


WAYS = (
    LaunchWay("bindings", "with a tuple of types", _BINDINGS.format("(TUPLE, types)"), _TYPED),
    LaunchWay(
        "bindings",
        "with pointers as CUdeviceptr",
        _BINDINGS.format("(TUPLE, types)"),
        _TYPED | {"pointers": Form(("launch.DevicePointers",), c_type="None")},
        only_with=("pointers",),
    ),
    LaunchWay("core", "with plain values", _CORE, _IN_CORE),
    LaunchWay(
        "core",
        "with pointers as Buffer objects",
        _CORE,
        _IN_CORE | {"pointers": Form(("launch.Buffers",))},
        only_with=("pointers",),
    ),
    LaunchWay(
        "cupy",
        "with pointers as ints",
        "kernel((1,), (1,), TUPLE, stream=stream)",
        {"pointers": Form((POINTERS,))},
    ),
    LaunchWay(
        "bindings_v2",
        "with a tuple of types",
        _V2.format("(TUPLE, types)"),
        _TYPED,
        is_private=True,
    ),
    LaunchWay(
        "core",
        "with NumPy scalars that you keep",
        _CORE,
        _IN_CORE | _KEPT,
        only_with=tuple(_KEPT),
        is_prepared=True,
    ),
    _packed("bindings", "packed once, by address", _BINDINGS.format("address"), "launch.Packed"),
    _packed(
        "bindings",
        "packed once, as a ctypes array",
        _BINDINGS.format("array"),
        "launch.PackedArray",
    ),
    _packed("bindings_v2", "packed once, by address", _V2.format("address"), "launch.Packed"),
)
BARE_WAYS = (
    LaunchWay("bindings", "with no argument", _BINDINGS.format(0), {}),
    LaunchWay("core", "with no argument", "launch(stream, config, kernel)", {}),
    LaunchWay("cupy", "with no argument", "kernel((1,), (1,), (), stream=stream)", {}),
    LaunchWay("bindings_v2", "with no argument", _V2.format(0), {}, is_private=True),
)

Tiers = list[tuple[int, float]]
"""Each is a number of arguments, and the ns that every argument up to that number adds."""


@dataclass(frozen=True)
class Price:
    """What one way costs over C: a fixed part, and for each kind what its arguments add."""

    fixed_ns: float
    tiers: dict[str, Tiers]
    """There is no price for more arguments than the last tier has."""


@dataclass(frozen=True)
class PriceList:
    """What launches cost at one commit. A launch takes the driver's time and its way's price."""

    driver_ns: float
    driver_tiers: Tiers
    """By the number of all its arguments."""
    ways: list[Price | None]
    """For each of BARE_WAYS and then of WAYS, or None if its layer was not timed."""
    tie_ns: float
    """Two ways that are closer than this cannot be told apart."""
