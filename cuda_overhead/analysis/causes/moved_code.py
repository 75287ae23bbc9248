"""Recognise a file or a function that a change has only put elsewhere."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Set
from typing import TypeVar

_Code = TypeVar("_Code")


def new_places(
    base: Set[_Code], head: Set[_Code], without_place: Callable[[_Code], Hashable]
) -> dict[_Code, _Code]:
    """Pair what only the base has with what only the head has, if they differ in place alone.

    Where several would fit, none is paired.
    """

    def alike(found: Iterable[_Code]) -> dict[Hashable, list[_Code]]:
        groups = defaultdict(list)
        for each in found:
            groups[without_place(each)].append(each)
        return groups

    gone, new = alike(base - head), alike(head - base)
    return {old[0]: new[key][0] for key, old in gone.items() if len(old) == len(new[key]) == 1}


def without_package(place: str) -> str:
    """Return the last name in a Python file's path, or in a compiled module's dotted name."""
    return re.split(r"[./]", place.removesuffix(".py"))[-1]
