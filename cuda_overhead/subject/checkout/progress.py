"""How far a build is, from the events that inside/hooks.py reports."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

LINE_EVERY_S = 30.0
"""In a log. A terminal has one line, which is redrawn."""

_FIXED_BYTES = 10_000
"""What any module costs, as so much source."""
_COMPILE_FACTOR = 5
"""The compiler takes about this many times as long as Cython does."""
_CACHED_S = 3.0
"""A compilation that takes longer has missed the cache."""


@dataclass
class Module:
    size: int = 0
    times_s: dict[str, float] = field(default_factory=dict)
    """When each event came."""

    def steps(self, now_s: float) -> Iterator[tuple[int, float, bool]]:
        """For each step that is real work: its size, the time spent, and whether it is done."""
        for start, end, factor in (
            ("translating", "translated", 1),
            ("compiling", "compiled", _COMPILE_FACTOR),
        ):
            spent_s = self.times_s.get(end, now_s) - self.times_s.get(start, now_s)
            skipped = factor == 1 and start not in self.times_s and "compiling" in self.times_s
            if not (skipped or ("reused" in self.times_s and (factor == 1 or spent_s < _CACHED_S))):
                yield (self.size + _FIXED_BYTES) * factor, spent_s, end in self.times_s


def read(events: Path) -> list[Module]:
    modules: dict[str, Module] = defaultdict(Module)
    lines = events.read_text("utf-8").split("\n")[:-1] if events.is_file() else []
    for event, name, size, time_s in map(json.loads, lines):
        modules[name].size = modules[name].size or size
        modules[name].times_s[event] = time_s
    return list(modules.values())


def count(modules: list[Module], *events: str) -> int:
    return sum(any(event in module.times_s for event in events) for module in modules)


def describe(modules: list[Module], jobs: int, now_s: float) -> str:
    if not modules:
        return "preparing"
    done = (
        f"{count(modules, 'compiled')} of {len(modules)} modules compiled"
        if count(modules, "compiling")
        else f"{count(modules, 'translated', 'reused')} of {len(modules)} modules through Cython"
    )
    steps = [step for module in modules for step in module.steps(now_s)]
    if not (size_done := sum(size for size, _, ended in steps if ended)):
        return done
    rate = sum(spent_s for _, spent_s, ended in steps if ended) / size_done
    # A step that is overdue is taken to need a quarter as long again.
    rest_s = [max(size * rate - spent_s, spent_s / 4) for size, spent_s, end in steps if not end]
    left_s = max([sum(rest_s) / jobs, *rest_s])
    left = f"{left_s / 60:.0f} min" if left_s > 90 else f"{max(10, round(left_s, -1)):.0f} s"
    return f"{done}, about {left} left"


class Display:
    def __init__(self, package: str, events: Path, jobs: int) -> None:
        self._package, self._events, self._jobs = package, events, jobs
        self._shown_s = time.monotonic() - LINE_EVERY_S * 2 / 3

    def update(self) -> None:
        now_s, is_terminal = time.monotonic(), sys.stderr.isatty()
        if is_terminal or now_s - self._shown_s >= LINE_EVERY_S:
            self._shown_s = now_s
            line = f"  {self._package}: {describe(read(self._events), self._jobs, now_s)}"
            sys.stderr.write(f"\r{line}\033[K" if is_terminal else f"{line}\n")
            sys.stderr.flush()

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)
