"""A budget for overhead, and the exceptions that a project has accepted."""

import re
from collections.abc import Collection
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

_PATTERN = re.compile(r"^[^\s#(]*(?:\([^#]*\))?[^\s#]*")
"""A glob at the start of a line. It can have spaces between its brackets."""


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
        """Return whether the pattern is the series' or its operation's name, or a glob for it."""
        pattern = _evenly_spaced(self.pattern)
        spellings = map(_evenly_spaced, (series.name(), series.operation))
        return any(name == pattern or fnmatchcase(name, pattern) for name in spellings)


def _evenly_spaced(name: str) -> str:
    return name.replace(", ", ",")


@dataclass(frozen=True)
class Budget:
    ns: float
    allowances: tuple[Allowance, ...]


def parse_allowances(text: str, path: Path, known: Collection[str] = ()) -> tuple[Allowance, ...]:
    """Read one from each line: a name or a glob, and an optional limit. `#` starts a comment.

    Parameters can hold any character, so a line is first tried against the `known` names.
    """
    allowances = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        starts = [name for name in known if _starts_with_word(line, name)]
        if not (pattern := max(starts, key=len, default=_PATTERN.findall(line)[0])):
            continue
        limit = line.removeprefix(pattern).partition("#")[0].strip()
        try:
            allowances.append(Allowance(pattern, parse_ns(limit) if limit else None))
        except CannotMeasure as error:
            raise CannotMeasure(f"{path}, line {number}: {error}") from None
    return tuple(allowances)


def _starts_with_word(line: str, word: str) -> bool:
    return line.startswith(word) and line[len(word) :][:1].strip() in ("", "#")
