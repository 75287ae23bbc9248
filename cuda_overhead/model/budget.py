"""A budget for overhead, and the exceptions that a project has accepted."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure

DEFAULT_NS = 1000.0

Standing = Literal["over", "under", "uncertain"]

# Both the micro sign and the Greek letter, which casefold() makes one.
_UNITS_NS = {"ns": 1.0, "us": 1e3, "\N{GREEK SMALL LETTER MU}s": 1e3, "ms": 1e6, "s": 1e9}


def parse_ns(text: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*(\S*)\s*", text.casefold())
    if match and not match[2]:
        raise CannotMeasure(
            f"{text!r} has no unit, and could mean ns or µs. Write {match[1]}us or {match[1]}ns."
        )
    if not match or match[2] not in _UNITS_NS or not float(match[1]):
        raise CannotMeasure(f"{text!r} is not a time above zero. Write it like 1.5us or 800ns.")
    return float(match[1]) * _UNITS_NS[match[2]]


@dataclass(frozen=True)
class Allowance:
    pattern: str
    limit_ns: float | None
    """None accepts any overhead."""

    def names(self, series: Series) -> bool:
        return any(fnmatchcase(name, self.pattern) for name in (series.name(), series.operation))


@dataclass(frozen=True)
class Budget:
    ns: float
    allowances: tuple[Allowance, ...]


def parse_allowances(text: str, path: Path) -> tuple[Allowance, ...]:
    """Read one from each line: a name or a glob, and an optional limit. `#` starts a comment."""
    allowances = []
    for number, line in enumerate(text.split("\n"), 1):
        if words := line.partition("#")[0].split(maxsplit=1):
            try:
                allowances.append(Allowance(words[0], parse_ns(words[1]) if words[1:] else None))
            except CannotMeasure as error:
                raise CannotMeasure(f"{path}, line {number}: {error}") from None
    return tuple(allowances)
