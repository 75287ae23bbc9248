"""The places in the source at which calls spend instructions, ranked over many series."""

from dataclasses import dataclass
from typing import Literal

from pydantic import FiniteFloat

from cuda_overhead.model.series import Series

WasteKind = Literal[
    "import", "class", "function", "exception", "python", "object", "driver", "gil", "other"
]
IN_WORDS: dict[WasteKind, str] = {
    "import": "An import on every call",
    "class": "A class made on every call",
    "function": "A function made on every call",
    "exception": "An exception that is raised and caught",
    "python": "A Python function that compiled code calls",
    "object": "An object that is made and dropped",
    "driver": "A driver call that C does not make, or that is repeated",
    "gil": "The GIL released around what cannot block",
    "other": "Work of no known kind",
}
EVERYDAY_WEIGHT = 10
"""How many times as much an everyday call counts as any other."""


@dataclass(frozen=True)
class WastePlace:
    kind: WasteKind
    package: str
    function: str
    """Or the module, where that is stripped."""
    file: str | None = None
    line: int | None = None
    callee: str | None = None
    """The function of the driver, of CPython or of a library that most of the cost is in."""
    other_lines: tuple[int, ...] = ()
    """More lines of the file that do the same, and whose cost is included."""

    @property
    def in_words(self) -> str:
        joints = {"driver": ": ", "python": ": ", "other": ", mostly "}
        has_callee = self.callee and self.kind in joints
        return IN_WORDS[self.kind] + (f"{joints[self.kind]}{self.callee}" if has_callee else "")

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else self.function


@dataclass(frozen=True)
class Spending:
    """What one call of a series spends, and where."""

    series: Series
    instructions: float
    ns: float | None
    """From a few batches on the null driver. It only turns instructions into an estimate."""
    driver_calls: tuple[str, ...]
    places: tuple[tuple[WastePlace, float], ...]


@dataclass(frozen=True)
class Saving:
    """What one call would save if a place cost nothing."""

    name: str
    instructions: FiniteFloat
    share: FiniteFloat
    """Of the call's instructions."""
    ns: FiniteFloat | None = None
    everyday: bool = False
    comes_within_budget: bool = False


@dataclass(frozen=True, kw_only=True)
class Waste(WastePlace):
    """One entry of the ranking. A record never has the text of its line."""

    score: FiniteFloat
    series: tuple[Saving, ...]
    """The everyday calls come first, and then the largest savings."""


@dataclass(frozen=True)
class KindOfWaste:
    """The sum of one package's entries of one kind."""

    package: str
    kind: WasteKind
    places: int
    calls: int
    score: float
    share: float
    """Of the scores of all the package's entries."""


@dataclass(frozen=True)
class StoredRanking:
    commit: str
    packages: dict[str, str]
    cpu: str
    waste: tuple[Waste, ...]
    waste_by_kind: tuple[KindOfWaste, ...]
