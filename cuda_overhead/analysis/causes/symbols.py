"""What a maintainer calls a file, a module or a C symbol. No name holds a path of this machine."""

import functools
import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

_EXTENSION = re.compile(r"\.(cpython-[\w-]+|abi3t?)\.so$")
_CYTHON = re.compile(r"(?:__pyx_fuse_[\d_]+?)?__pyx_([a-z_]+?)_(\d.*)")
_NUMBERED = ("pw", "pf", "gb")
"""Cython puts a serial number before the name of a `def` function."""
_SERIAL = re.compile(r"\b(generator|genexpr|lambda)\d+\b")
"""Cython counts these through a module, so an edit elsewhere renumbers them."""
_IN_SOURCE = (*_NUMBERED, "f", "getprop", "setprop")


def file(path: str, roots: Sequence[str]) -> str:
    """The file below the nearest of the folders that modules are imported from."""
    whole = PurePath(path)
    below = (str(whole.relative_to(root)) for root in roots if root and whole.is_relative_to(root))
    return min(below, key=len, default=whole.name)


def module(binary: str, roots: Sequence[str]) -> str | None:
    """The name of an extension module. None for one of Python's own, and for any other library."""
    if "/lib-dynload/" in binary or not _EXTENSION.search(binary):
        return None
    return _EXTENSION.sub("", file(binary, roots)).replace("/", ".")


def is_within(place: str, modules: Collection[str]) -> bool:
    """Return whether a module's name, or a file's import path, lies in one of these modules."""
    return f"{place.replace('/', '.')}.".startswith(tuple(f"{module}." for module in modules))


@functools.cache
def plain(symbol: str) -> str:
    """Strip a symbol of C++'s parameters, its version, and the suffix of a compiler's copy."""
    return re.split(r"[(@.]", symbol.replace("(anonymous namespace)::", ""))[0].strip()


def source_name(symbol: str, inside: str) -> str | None:
    """A function of that module as its source names it. None for a helper of Cython or of C++."""
    name = plain(symbol)
    if not (found := _CYTHON.fullmatch(name)):
        return None if re.match(r"0x|__[pP]yx|_?Py[A-Z_]|.*(<|std::)", name) else name
    role, rest = found.groups()
    parts, own = list[str](), inside.split(".")
    while (sized := re.match(r"(\d+)(.*)", rest)) and sized[2][int(sized[1]) :].startswith("_"):
        scope, after = sized[2][: int(sized[1])], sized[2][int(sized[1]) + 1 :]
        is_sure = scope in own or re.match(r"_*[A-Z]", scope) or re.match(r"\d|__", after)
        if role in _NUMBERED and not is_sure:  # 3get_x is the fourth function, and not get.x
            break
        parts, rest = [*parts, scope], after
    if own[-1] in parts:  # a wheel may hold the module in a folder that its symbols lack
        parts = parts[parts.index(own[-1]) + 1 :]
    name = _SERIAL.sub(r"\1", ".".join([*parts, rest.lstrip("0123456789")]))
    return name if role in _IN_SOURCE else f"{name}.{role}"
