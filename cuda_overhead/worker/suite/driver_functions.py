"""Call any function of cuda.bindings.driver, with arguments made from its parameters' types."""

import ctypes
import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from cuda_overhead.worker import apis
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite import compat
from cuda_overhead.worker.suite.generated import Generated, first_fitting

_HANDLE = 0x7F00_0000_1000
"""As large as a real handle, because a small int is cheaper to convert. Nothing reads from it."""
_PLAIN = {"bytes": b"name", "float": 1.0, "Any": 1}
"""Every other C type is an integer, and gets 1. That is also the length of every list."""
_OTHER_NAME_OF_A_STRUCT = re.compile(r"anon_.*|.*_(st|struct|union|[vV]\d+)")


class DriverCall(Generated):
    """One function, on a driver that only succeeds, or the making of one struct."""

    arguments: ClassVar[Mapping[str, str]] = {}
    """By FUNCTION.PARAMETER, with wildcards: an expression to pass where the type is not enough."""

    layer, time_bindings = "bindings", Generated.run

    @classmethod
    def in_build(cls) -> list[str]:
        return [
            name
            for name, x in vars(apis.driver).items()
            if _is_function(name, x) or _is_struct(name, x)
        ]

    @classmethod
    def sort_of(cls, member: str) -> str:
        return "driver functions" if member.startswith("cu") else "structs"

    def setup(self) -> None:
        called = compat.need(apis.driver, self.member)
        types = {} if isinstance(called, type) else dict(_parameters(called))
        self.scope["driver"] = apis.driver
        for name, kind in types.items():
            given = first_fitting(self.arguments, f"{self.member}.{name}")
            self.scope[name] = eval(given, self.scope) if given else _value(kind)
        self.text = f"driver.{self.member}({', '.join(types)})"
        _only_succeed(True)

    def quiesce(self) -> None:
        """Do nothing, since these calls queue no work."""

    def teardown(self) -> None:
        _only_succeed(False)


def _only_succeed(on: bool) -> None:
    _null_driver().cuda_overhead_only_succeed(on)


@functools.cache
def _null_driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _is_function(name: str, member: object) -> bool:
    return name.startswith("cu") and callable(member) and not isinstance(member, type)


def _is_struct(name: str, member: object) -> bool:
    """Tell a struct from a handle. Both have an address, but a handle is also an integer."""
    has_address = isinstance(member, type) and hasattr(member, "getPtr")
    is_handle = hasattr(member, "__int__")
    return has_address and not is_handle and not _OTHER_NAME_OF_A_STRUCT.fullmatch(name)


def _parameters(function: Any) -> Iterator[tuple[str, str]]:
    """Yield each parameter's name and type, from the signature that starts the docstring.

    The signature has no type for a handle. The docstring's list of parameters has.
    """
    signature, _, doc = (function.__doc__ or "").partition("\n")
    if not signature.startswith(f"{function.__name__}("):
        raise Skip("its docstring has no signature")
    for parameter in filter(None, signature.partition("(")[2].rpartition(")")[0].split(", ")):
        declared, _, annotation = parameter.partition("=")[0].partition(": ")
        c_type, _, name = declared.replace("*", " ").strip().rpartition(" ")
        is_number = c_type.strip() not in ("", "char")
        yield name, annotation or (c_type if is_number else _described_type(name, doc))


def _described_type(name: str, doc: str) -> str:
    """The list of parameters is near the end, and is indented in older releases."""
    listed = doc[doc.rfind("Parameters\n") :]
    _, _, after = listed.replace("\n", "\n ").partition(f" {name} : ")
    return after.partition("\n")[0]


def _value(kind: str) -> Any:
    """Return a value of a type such as `Optional[tuple[CUgraphNode] | list[CUgraphNode]]`."""
    words = kind.replace(":py:obj:`", "").replace("~.", "").replace("`", "")
    words = words.removeprefix("Optional[")
    container, bracket, item = words.partition("[")
    if bracket and container.lower() in ("tuple", "list"):
        return [_value(item)]
    name = words.partition("]")[0].partition(" or ")[0].strip()
    made: Any = getattr(apis.driver, name, None)
    if made is None or name in _PLAIN:
        return _PLAIN.get(name, 1)
    if hasattr(made, "__members__"):
        return next(iter(made.__members__.values()))
    if not hasattr(made, "__int__"):
        return made()
    try:
        return made(1 if name in ("CUdevice", "cuuint64_t") else _HANDLE)
    except OverflowError:  # it has 32 bits
        return made(1)
