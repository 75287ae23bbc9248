"""Read the lines of Python functions from calls that were counted in rounds.

cuda_overhead/worker/causes/line_marks.py makes those rounds.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis.causes.boundary import Frame
from cuda_overhead.analysis.causes.traced_lines import TracedLine
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.model.causes.source_files import SourceLine

_EVENT = "traced_event"
"""A function of cbaseline/counter/frames.c whose cost is in proportion to that of the tracing."""


def first_rare_lines(
    functions: Collection[Frame],
    usual: Mapping[Frame, Collection[int]],
    in_many_calls: Mapping[str, Collection[int]],
) -> dict[Frame, int]:
    """Return each function's first line that some of many calls run, and a usual one does not."""
    found: dict[Frame, int] = {}
    for file, lines in in_many_calls.items():
        own = [function for function in functions if function.place == file]
        known = ({function.line, *usual.get(function, ())} for function in own)
        for line in sorted(set(lines).difference(*known)):
            if above := [function for function in own if function.line < line]:
                found.setdefault(max(above, key=lambda function: function.line), line)
    return found


@dataclass(frozen=True)
class Rounds:
    """A body that was counted in rounds. Each round's dump has one line of every function."""

    functions: Sequence[Frame]
    """The body comes first. A function that is not among these is part of its caller's line."""
    runs: Sequence[Mapping[int, float]]
    """Each function's lines, with how often they run in one call."""
    callers: Mapping[Frame, SourceLine]
    """The line of Python that first calls each function."""
    chosen: Sequence[tuple[int, Sequence[int]]]
    """For each round: its number of calls, and its line or 0 for each function."""
    dumps: Sequence[str]

    def tracing_factor(self) -> float:
        """Return how many instructions tracing costs for each one that it spends in _EVENT.

        The body must be lines that do nothing, so that their whole cost is the tracing's.
        """
        counted = self.lines((), tracing_factor=0.0)[self.functions[0]].values()
        return min(line.instructions / line.events for line in counted)

    def lines(
        self, compiled: Collection[str], tracing_factor: float
    ) -> dict[Frame, dict[int, TracedLine]]:
        """Return each function's lines, without what runs under these C functions."""
        found: dict[Frame, dict[int, TracedLine]] = defaultdict(dict)
        names = [f"python_{number:03}" for number in range(len(self.functions))]
        for (calls, lines), dump in zip(self.chosen, self.dumps, strict=True):
            under = callgrind.costs_under(dump, {*names, *compiled})
            # Callgrind cuts a long chain of callers. If only the body is listed, it is the caller.
            if len(names) == 1:
                under[names[0]] += under[""]
            for name, function, line, runs in zip(
                names, self.functions, lines, self.runs, strict=True
            ):
                if line and (events := under[name][_EVENT] / calls):
                    untraced = under[name].total() / calls - tracing_factor * events
                    found[function][line] = TracedLine(untraced, events, runs[line])
        return found
