"""Compare two sides' costs by function, and choose the causes that are worth naming."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from cuda_overhead.analysis.causes import boundary, moved_code
from cuda_overhead.analysis.causes.boundary import Costs, Frame, Profile
from cuda_overhead.analysis.causes.line_costs import LineCosts
from cuda_overhead.model.causes.explanation import Cause, CauseKind, Explained
from cuda_overhead.model.causes.why import Flame, Group
from cuda_overhead.model.series import Series

LEAST_CAUSE_SHARE = 0.01
"""Of the change, or of the largest cause if that is more. Anything smaller is left to "other"."""
OTHER = "other"


def of_profiles(
    series: Series, base: Profile | None, head: Profile, lines: LineCosts
) -> tuple[Explained, Flame]:
    old, new = _cut(base, head)
    totals = base.instructions if base else 0, head.instructions
    named = _causes(old, new) if base else _parts(new, LEAST_CAUSE_SHARE * head.instructions)
    listed = lines.with_statement(lines.listed(old, new), base, head)
    found = replace(explained(series, "instructions", *totals, named), lines=listed)
    return found, Flame(found.name, found.unit, lines.stacks(old, 0), lines.stacks(new, 1))


def explained(
    series: Series, unit: Literal["instructions", "ns"], base: float, head: float, of: list[Cause]
) -> Explained:
    """Return an explanation that names the causes that matter, and sums the rest as "other".

    A changed driver call always matters.
    """
    least = LEAST_CAUSE_SHARE * max([abs(head - base), *(abs(cause.change) for cause in of)])
    kept = [cause for cause in of if abs(cause.change) > least or cause.is_driver_change]
    rest = base - sum(cause.base for cause in kept), head - sum(cause.head for cause in kept)
    if any(rounded := [round(amount, 1) + 0.0 for amount in rest]):
        kept.append(Cause(OTHER, "other", rounded[0], rounded[1]))
    kept.sort(key=lambda cause: (-abs(cause.change), cause.name))
    return Explained(*series, unit, base, head, tuple(kept))


def in_order(found: Iterable[Explained]) -> list[Explained]:
    return sorted(found, key=lambda each: (-abs(each.change), each.name))


def leading(found: Explained) -> list[Cause]:
    """Return the named causes that go the way of the whole change, largest first."""
    return [c for c in found.causes if c.kind != "other" and c.change * found.change >= 0]


def top_cause(found: Explained) -> Cause | None:
    return next(iter(leading(found)), None)


def groups(found: Sequence[Explained]) -> list[Group]:
    names = defaultdict(list)
    for each in found:
        cause = top_cause(each)
        names[cause.name if cause else OTHER].append(each.name)
    return [Group(*pair) for pair in names.items()]


def _cut(base: Profile | None, head: Profile) -> tuple[Costs, Costs]:
    # A module with symbols on one side only is taken whole on both, or nothing would match.
    stripped = head.stripped() | (base.stripped() if base else set())
    new = boundary.cut(head, stripped)
    return _as_on_head(boundary.cut(base, stripped), new) if base else Costs({}, {}), new


def _causes(base: Costs, head: Costs) -> list[Cause]:
    """A function that only one side has is one cause, with all its calls into CPython."""
    before, after = _by_frame(base), _by_frame(head)
    parts = defaultdict(list)
    for frame in before | after:
        is_lone = (frame.owner in base.calls) != (frame.owner in head.calls)
        parts[frame.owner if is_lone and frame.function else frame].append(frame)
    found = []
    for frame, its in parts.items():
        old, new = (sum(side[part] for part in its) for side in (before, after))
        dearest, name = max(its, key=lambda part: before[part] + after[part]), str(frame)
        if dearest != frame and before[dearest] + after[dearest] > (old + new) / 2:
            name += f", mostly {dearest.callee}"
        elif len(its) > 1:
            name += ", with its calls"
        calls = base.calls.get(frame, 0), head.calls.get(frame, 0)
        found.append(Cause(name, frame.kind, round(old, 1), round(new, 1), calls))
    return found


def _parts(costs: Costs, least: float) -> list[Cause]:
    """Return one side's causes. The small ones are gathered by function, and then by file."""
    found, small = [], defaultdict(list)
    for frame, cost in _by_frame(costs).items():
        if cost > least or frame.kind == "driver":
            found.append(
                Cause(str(frame), frame.kind, 0, round(cost, 1), (0, costs.calls.get(frame, 0)))
            )
        else:
            small[frame.owner].append(cost)
    smaller: dict[tuple[CauseKind, str], list[float]] = defaultdict(list)
    for owner, each in small.items():
        if sum(each) > least:
            name = f"the rest of {str(owner).removeprefix('the code of ')}"
            found.append(Cause(name, owner.kind, 0, round(sum(each), 1)))
        else:
            smaller[owner.kind, owner.place] += each
    return found + [
        Cause(f"smaller functions in {place}", kind, 0, round(sum(each), 1))
        for (kind, place), each in smaller.items()
    ]


def _by_frame(costs: Costs) -> dict[Frame, float]:
    found: dict[Frame, float] = defaultdict(float)
    for stack, instructions in costs.instructions.items():
        found[stack[-1]] += instructions
    return found


def _as_on_head(base: Costs, head: Costs) -> Costs:
    """Return the base's costs, with the head's name for code that has only moved."""
    old, new = ({frame.owner for frame in side.calls} for side in (base, head))
    moved = moved_code.new_places(old, new, _without_place)

    def now(frame: Frame) -> Frame:
        there = moved.get(frame.owner, frame)
        return frame._replace(place=there.place, line=there.line)

    return Costs(
        {tuple(map(now, stack)): own for stack, own in base.instructions.items()},
        {now(frame): calls for frame, calls in base.calls.items()},
        {(tuple(map(now, stack)), line): own for (stack, line), own in base.lines.items()},
        {now(frame): line for frame, line in base.callers.items()},
    )


def _without_place(frame: Frame) -> Frame:
    """A function is the same at another line, or in a file that has changed package."""
    return frame._replace(place=moved_code.without_package(frame.place), line=0)
