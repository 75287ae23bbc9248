"""Weigh the lines of Python functions, from a call that was counted from each event to the next."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis.causes.boundary import Frame
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.model.causes.source_files import SourceLine

Event = tuple[Literal["call", "line", "return"], int, int]
"""What Python's tracing reported, with the function's number and the line."""
_LEAST = 10.0
"""Instructions. No line that runs is free, whatever is left once the tracing is taken off."""


def first_rare_lines(
    functions: Collection[Frame],
    usual: Mapping[Frame, Collection[int]],
    in_long_loop: Mapping[str, Collection[int]],
) -> dict[Frame, int]:
    """Return each function's first line that a long loop runs, and a usual call does not."""
    found: dict[Frame, int] = {}
    for file, lines in in_long_loop.items():
        own = [function for function in functions if function.place == file]
        for line in sorted(set(lines).difference(*(usual.get(each, ()) for each in own))):
            if above := [function for function in own if function.line < line]:
                found.setdefault(max(above, key=lambda function: function.line), line)
    return found


@dataclass(frozen=True)
class Trace:
    functions: Sequence[Frame]
    """The body comes first."""
    events: Sequence[Event]
    dumps: Sequence[str]
    """Callgrind's, of what followed each event."""

    def costs(self, compiled: Collection[str]) -> Iterator[int]:
        """Yield what followed each event, without what ran under these C functions."""
        own = {
            f"python_{number:03}" for number in range(len(self.functions)) if self._is_own(number)
        }
        return (callgrind.cost_under(dump, own, compiled) for dump in self.dumps)

    def weigh(
        self, compiled: Collection[str], idle: float
    ) -> tuple[dict[Frame, dict[int, float]], dict[Frame, SourceLine]]:
        """Return each function's weights by line, and the line of Python that first calls it.

        `idle` is what tracing a line costs. A function outside the project is part of its caller.
        """
        weights: dict[Frame, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        callers: dict[Frame, SourceLine] = {}
        running: list[tuple[int, int]] = []
        for (what, number, line), cost in zip(self.events, self.costs(compiled), strict=False):
            if what == "call":
                if caller := self._innermost(running):
                    callers.setdefault(
                        self.functions[number], SourceLine(caller[0].place, caller[1])
                    )
                running.append((number, 0))
            else:
                running[-1:] = [(number, line)] if what == "line" else []
            if (payer := self._innermost(running)) and payer[1]:
                weights[payer[0]][payer[1]] += max(cost - idle, _LEAST if what == "line" else 0.0)
        return weights, callers

    def weigh_body(self, idle: float) -> dict[int, float]:
        """Return each line of the body with all that it calls, or nothing if the trace was cut."""
        every = {f"python_{number:03}" for number in range(len(self.functions))}
        weights, depth, body_line = defaultdict[int, float](float), 0, 0
        for index, (what, _, line) in enumerate(self.events):
            depth += (what == "call") - (what == "return")
            body_line = line if depth == 1 and what == "line" else body_line
            if depth and body_line and index < len(self.dumps):
                cost = callgrind.cost_under(self.dumps[index], every, ())
                weights[body_line] += max(cost - idle, _LEAST if what == "line" else 0.0)
        return {} if depth else dict(weights)

    def _innermost(self, running: list[tuple[int, int]]) -> tuple[Frame, int] | None:
        own = ((self.functions[n], line) for n, line in reversed(running) if self._is_own(n))
        return next(own, None)

    def _is_own(self, number: int) -> bool:
        return number == 0 or self.functions[number].is_project
