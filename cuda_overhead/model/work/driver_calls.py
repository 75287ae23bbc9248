"""How driver calls differ: between a layer and its twin, or between two builds."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class TwinDifference:
    """How a layer's driver calls differ from C's."""

    kind: Literal["no driver call", "extra calls", "other calls", "other arguments"]
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True)
class CallChange:
    """The driver calls that a series has gained and lost, and what changed about the GIL."""

    added: list[str]
    removed: list[str]
    gil_releases: tuple[int, int] | None = None
    """Before and after."""
    now_with_gil: list[str] = field(default_factory=list)
    now_without_gil: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    """The changes of the calls that both sides make, in words."""
    rare_calls: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For a function that only some calls reach: its mean number in one call, before and after."""

    def __str__(self) -> str:
        lists = {
            "added": self.added,
            "removed": self.removed,
            "now holds the GIL in": self.now_with_gil,
            "now releases the GIL for": self.now_without_gil,
        }
        parts = [f"{words} {', '.join(calls)}" for words, calls in lists.items() if calls]
        if self.gil_releases:
            parts.append("releases of the GIL went from {} to {}".format(*self.gil_releases))
        for name, (before, after) in self.rare_calls.items():
            parts.append(f"calls {name} {how_often(after)}, where it was {how_often(before)}")
        return "; ".join([*parts, *self.arguments])


def how_often(rate: float) -> str:
    """Return a mean number for each call in words."""
    if not 0 < rate < 1:
        return f"{rate:.3g} times a call" if rate else "never"
    return f"once in {float(f'{1 / rate:.2g}'):,g} calls"
