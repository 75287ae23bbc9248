"""Compare two sides' costs by line of source. A line that only moved is the same line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cuda_overhead.analysis.causes import traced_lines
from cuda_overhead.analysis.causes.boundary import Costs, Frame, Profile, Stack
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.model.causes.explanation import LineCost
from cuda_overhead.model.causes.source_files import SourceLine
from cuda_overhead.model.causes.why import Stacks
from cuda_overhead.worker.suite.snippet import STATEMENT_FILE

LEAST_LINE_SHARE = 0.01
"""Of the largest line's change. A smaller one is not listed."""
_LABEL_CHARACTERS = 60


class _Place(NamedTuple):
    at: SourceLine
    removed: bool


class LineCosts:
    """The lines of any series of two builds. With one side, the diff is of that with itself."""

    def __init__(self, diff: SourceDiff) -> None:
        self._diff = diff
        self.texts: dict[tuple[str, bool], str] = {}
        """Of every line that was listed, as `Explanations` has them."""

    def listed(self, base: Costs, head: Costs) -> tuple[LineCost, ...]:
        amounts: dict[_Place, list[float]] = defaultdict(lambda: [0.0, 0.0])
        about: dict[_Place, tuple[Frame, _Place | None]] = {}
        for side, costs in enumerate((base, head)):
            for (stack, line), instructions in costs.lines.items():
                if line:
                    place, function = self._place(line, side), stack[_holder(stack)]
                    amounts[place][side] += instructions
                    caller = costs.callers.get(function)
                    about[place] = function, caller and self._place(caller, side)
        return worth_listing(
            self._line(place, own, *about[place]) for place, own in amounts.items()
        )

    def with_statement(
        self, listed: Sequence[LineCost], base: Profile | None, head: Profile
    ) -> tuple[LineCost, ...]:
        """Return the lines, with those of a user's statement now holding all that they call."""
        others = [line for line in listed if line.file != STATEMENT_FILE]
        old = traced_lines.divide(base.instructions, base.body_lines) if base else {}
        new = traced_lines.divide(head.instructions, head.body_lines)
        own = (
            LineCost(
                STATEMENT_FILE,
                line,
                round(old.get(line, 0.0), 1),
                round(new.get(line, 0.0), 1),
                function="statement",
            )
            for line in {*old, *new}
        )
        return worth_listing([*others, *own])

    def stacks(self, costs: Costs, side: int) -> Stacks:
        """Return the stacks for a flame graph, with each line above its function."""
        found: Stacks = defaultdict(float)
        for (stack, line), instructions in costs.lines.items():
            names = list(map(str, stack))
            if line:
                place = self._place(line, side)
                label = f"{place.at} {self._text(place)[:_LABEL_CHARACTERS]}"
                names.insert(_holder(stack) + 1, label.strip())
            found[tuple(names)] += instructions
        return dict(found)

    def _place(self, line: SourceLine, side: int) -> _Place:
        there = line if side else self._diff.on_head(line)
        return _Place(there or line, removed=there is None)

    def _line(
        self, place: _Place, amounts: list[float], function: Frame, caller: _Place | None
    ) -> LineCost:
        for shown in filter(None, (place, caller)):
            self.texts[str(shown.at), shown.removed] = self._text(shown)
        file = (self._diff.base if place.removed else self._diff.head).get(place.at.file)
        origin = file and self._diff.in_template(file, place.at.line)
        return LineCost(
            *place.at,
            round(amounts[0], 1),
            round(amounts[1], 1),
            function=str(function),
            caller=str(caller.at) if caller else None,
            template=f"{file.template.name}:{origin}"
            if file and file.template and origin
            else None,
            removed=place.removed,
        )

    def _text(self, place: _Place) -> str:
        file = (self._diff.base if place.removed else self._diff.head).get(place.at.file)
        return "".join(file.lines[place.at.line - 1 : place.at.line]).strip() if file else ""


def worth_listing(lines: Iterable[LineCost]) -> tuple[LineCost, ...]:
    ordered = sorted(lines, key=lambda line: (-abs(line.change), line.file, line.line))
    least = max(0.5, LEAST_LINE_SHARE * abs(ordered[0].change)) if ordered else 0.0
    return tuple(line for line in ordered if abs(line.change) > least)


def _holder(stack: Stack) -> int:
    """Return the place in the stack of the function that a line of it belongs to."""
    return max((index for index, frame in enumerate(stack) if frame.is_project), default=0)
