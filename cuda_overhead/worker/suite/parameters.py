"""How a benchmark's parameters are written in its name, which must hold from run to run.

It imports nothing of ours, because asv_runner_step.py loads it too.
"""

import re
from collections import Counter
from collections.abc import Iterable

_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=[>,;:])| \(0x[0-9a-f]+\)(?=>)|(?<=char_p\()\d+")
_STAND_IN = re.compile(r"<\w*Mock name=(['\"])(.*?)\1 id='\d+'>")
"""What the host has in place of an object from a package that only the workers can import."""


def labels(values: Iterable[object]) -> list[str]:
    """Return a name for each value of one parameter. As in asv, like names are numbered."""
    names = list(map(label, values))
    totals, seen, numbered = Counter(names), Counter[str](), []
    for name in names:
        numbered.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
        seen[name] += 1
    return numbered


def has_stand_in(value: object) -> bool:
    """Return whether the value is or holds a stand-in, so that a worker writes it otherwise."""
    return bool(_STAND_IN.search(repr(value)))


def label(value: object) -> str:
    """Return the value's repr, without what differs from process to process."""
    if isinstance(value, str | bytes):
        return repr(value)
    # The order of a set differs too, unless it holds only numbers.
    if isinstance(value, set | frozenset) and not all(isinstance(x, int | float) for x in value):
        members = ", ".join(sorted(map(label, value)))
        return f"{{{members}}}" if isinstance(value, set) else f"frozenset({{{members}}})"
    if type(value) is dict:
        return repr({_Written(key): _Written(each) for key, each in value.items()})
    if type(value) is list or type(value) is tuple:
        return repr(type(value)(map(_Written, value)))
    return _STAND_IN.sub(r"\2", _ADDRESS.sub("", repr(value)))


class _Written:
    """Stands for a value inside a container, whose repr then has the value's label."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __repr__(self) -> str:
        return label(self._value)
