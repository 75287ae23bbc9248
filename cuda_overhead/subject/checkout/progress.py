"""How far a build is, from the events that inside/hooks.py reports."""

import heapq
import json
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cuda_overhead.system import some_of
from cuda_overhead.system.text import roughly

LINE_EVERY_S = 30.0
"""In a log. A terminal has one line, which is redrawn."""

_CACHED_S = 3.0
"""A compilation that takes longer has missed the cache."""
_NAMED = 3
"""How many of the modules in work are named."""


class Step(NamedTuple):
    nominal_s: float
    """What it would take on the machine on which the two estimates below were fitted."""
    spent_s: float
    is_done: bool


def _cython_s(source_mb: float) -> float:
    return 1.5 + 10 * source_mb


def _compiler_s(generated_mb: float) -> float:
    """An optimising compiler's time grows faster than its input."""
    return float(0.5 + 3 * generated_mb**1.27)


def _generated_mb(source_mb: float) -> float:
    return 0.5 + 17 * source_mb


@dataclass
class Module:
    name: str
    source_bytes: int = 0
    generated_bytes: int = 0
    """Of the C or C++ that is compiled, once that is known."""
    times_s: dict[str, float] = field(default_factory=dict)
    """When each event came, in their order."""

    @property
    def is_in_work(self) -> bool:
        return next(reversed(self.times_s), None) in ("translating", "compiling")

    def steps(self, now_s: float) -> Iterator[Step]:
        """Yield its steps that are real work, which leaves out what a cache has."""
        times_s, source_mb = self.times_s, self.source_bytes / 1e6

        def step(nominal_s: float, start: str, end: str) -> Step:
            spent_s = times_s.get(end, now_s) - times_s.get(start, now_s)
            return Step(nominal_s, spent_s, end in times_s)

        is_reused = "reused" in times_s
        is_plain_c = "queued" in times_s and "translating" not in times_s
        if not (is_reused or is_plain_c):
            yield step(_cython_s(source_mb), "translating", "translated")
        generated_mb = self.generated_bytes / 1e6 or _generated_mb(source_mb)
        compiling = step(_compiler_s(generated_mb), "compiling", "compiled")
        if not is_reused or compiling.spent_s >= _CACHED_S:
            yield compiling


def read(events: Path) -> list[Module]:
    modules: dict[str, Module] = {}
    lines = events.read_text("utf-8").split("\n")[:-1] if events.is_file() else []
    for event, name, size, time_s in map(json.loads, lines):
        module = modules.setdefault(name, Module(name))
        if event == "planned" and not module.times_s:  # setuptools has Cython list it again later
            module.source_bytes = size
        elif event == "queued":
            module.generated_bytes = size
        module.times_s.setdefault(event, time_s)
    return list(modules.values())


def count(modules: list[Module], *events: str) -> int:
    return sum(any(event in module.times_s for event in events) for module in modules)


def describe(modules: list[Module], jobs: int, now_s: float) -> str:
    """Return how many modules are done, how long the rest should take, and which are in work."""
    if not modules:
        return "preparing"
    if count(modules, "compiling"):
        done, stage = count(modules, "compiled"), "compiled"
    else:
        done, stage = count(modules, "translated", "reused"), "through Cython"
    parts = [f"{done} of {len(modules)} modules {stage}"]
    if (left_s := seconds_left(modules, jobs, now_s)) is not None:
        parts.append(f"about {roughly(left_s)} left")
    if in_work := [module.name.split(".", 2)[-1] for module in modules if module.is_in_work]:
        parts.append(f"now {some_of(in_work, _NAMED)}")
    return ", ".join(parts)


def seconds_left(modules: list[Module], jobs: int, now_s: float) -> float | None:
    """Estimate by the modules' sizes, and by how this machine has done on them so far."""
    steps = [step for module in modules for step in module.steps(now_s)]
    done, rest = ([step for step in steps if step.is_done == state] for state in (True, False))
    if not done:
        return None
    # A step that is overdue shows how slow the machine is at least, long before it ends.
    pace = _pace(done + [step for step in rest if step.spent_s > step.nominal_s * _pace(done)])
    rest_s = [max(step.nominal_s * pace - step.spent_s, step.spent_s / 10) for step in rest]
    return _longest_queue_s(rest_s, jobs)


def _pace(steps: list[Step]) -> float:
    return sum(step.spent_s for step in steps) / sum(step.nominal_s for step in steps)


def _longest_queue_s(steps_s: list[float], jobs: int) -> float:
    """The largest module starts first, and each further one when a job is free."""
    queues_s = [0.0] * min(jobs, len(steps_s))
    for step_s in sorted(steps_s, reverse=True):
        heapq.heapreplace(queues_s, queues_s[0] + step_s)
    return max(queues_s, default=0.0)


class Display:
    def __init__(self, package: str, events: Path, jobs: int) -> None:
        self._package, self._events, self._jobs = package, events, jobs
        self._shown_s = time.monotonic() - LINE_EVERY_S * 2 / 3

    def update(self) -> None:
        now_s, is_terminal = time.monotonic(), sys.stderr.isatty()
        if is_terminal or now_s - self._shown_s >= LINE_EVERY_S:
            self._shown_s = now_s
            line = f"  {self._package}: {describe(read(self._events), self._jobs, now_s)}"
            width = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be redrawn
            sys.stderr.write(f"\r{line[:width]}\033[K" if is_terminal else f"{line}\n")
            sys.stderr.flush()

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)
