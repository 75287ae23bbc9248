"""Divide one call's time by its sampled stacks: among packages, functions and lines."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from cuda_overhead.analysis.causes import attribution, function_costs
from cuda_overhead.analysis.causes.attribution import Spent
from cuda_overhead.analysis.causes.line_costs import worth_listing
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.model.causes.explanation import Cause, CauseKind, Explained, LineCost
from cuda_overhead.model.causes.stacks import OWN_CODE, WAITING, NamedStack, StackFrame, Weight
from cuda_overhead.model.causes.why import Flame
from cuda_overhead.model.origin import Driver
from cuda_overhead.model.series import Series

STRICTNESS = 1.6
"""How many margins a change must exceed to be named. Many are tried, so it is one in a hundred."""
_LEAST_PACKAGE_SHARE = 0.1
"""Of the largest package's change. New code slows its neighbours a little, through the caches."""
_BODYS_SHARE_OF_AN_EMPTY_CALL = 0.5
"""The rest of it is the timing loop's, which no stack has."""

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class SampledCall:
    """One series on one side. Its time comes from processes that were not sampled."""

    stacks: Mapping[NamedStack, Weight]
    ns: float
    empty_ns: float = 0.0
    """The empty call, which was taken off `ns`."""

    @functools.cached_property
    def samples(self) -> float:
        return sum(weight.samples for weight in self.stacks.values())

    @functools.cached_property
    def parts(self) -> list[tuple[Spent, float]]:
        """Each stack with its nanoseconds. They add up to `ns`."""
        spent = attribution.attributed(self.stacks)
        harness_ns = _BODYS_SHARE_OF_AN_EMPTY_CALL * self.empty_ns
        ticks = attribution.total(spent).ticks
        harness_ticks = ticks * harness_ns / (self.ns + harness_ns) if harness_ns else 0.0
        own_ticks = attribution.ticks_by_package(spent).get(OWN_CODE, 0.0)
        left = max(0.0, 1 - harness_ticks / own_ticks) if own_ticks else 0.0
        weights = [s.weight.ticks * (left if s.package == OWN_CODE else 1) for s in spent]
        whole = sum(weights) or 1.0
        return [(s, self.ns * weight / whole) for s, weight in zip(spent, weights, strict=True)]

    def by_package(self) -> dict[str, float]:
        found = self.summed(lambda each: [each.package])
        return {p: round(ns, 2) for p, ns in sorted(found.items(), key=lambda x: -x[1]) if ns}

    def summed(self, keys: Callable[[Spent], Iterable[_Key]]) -> dict[_Key, float]:
        """Give each stack's nanoseconds to each of its keys."""
        found: dict[_Key, float] = defaultdict(float)
        for spent, ns in self.parts:
            for key in dict.fromkeys(keys(spent)):
                found[key] += ns
        return dict(found)

    def margin_ns(self, part_ns: float) -> float:
        return self.ns * attribution.margin(part_ns / self.ns, self.samples) if self.ns else 0.0


def changes(
    sides: Sequence[SampledCall], keys: Callable[[Spent], Iterable[_Key]]
) -> dict[_Key, tuple[float, float]]:
    """Return each key's time on the base and on the head, where those differ beyond chance.

    With one side, the base is 0 throughout.
    """
    *base, head = (side.summed(keys) for side in sides)
    if not base:
        return {key: (0.0, ns) for key, ns in head.items()}
    both = {key: (base[0].get(key, 0.0), head.get(key, 0.0)) for key in base[0] | head}
    return {
        key: (old, new)
        for key, (old, new) in both.items()
        if abs(new - old)
        > STRICTNESS * math.hypot(sides[0].margin_ns(old), sides[1].margin_ns(new))
    }


def package_changes(sides: Sequence[SampledCall]) -> dict[str, float]:
    """Return where two sides differ, largest first."""
    found = {p: new - old for p, (old, new) in changes(sides, lambda s: [s.package]).items()}
    least_ns = _LEAST_PACKAGE_SHARE * max(map(abs, found.values()), default=0)
    by_size = sorted(found, key=lambda package: -abs(found[package]))
    return {p: round(found[p], 2) for p in by_size if abs(found[p]) >= least_ns}


@dataclass(frozen=True)
class SampledCauses:
    explained: Explained
    flame: Flame
    texts: dict[tuple[str, bool], str]
    """As `Explanations` has them."""


def explain(
    series: Series, sides: Sequence[SampledCall], driver: Driver, source: UsersSource
) -> SampledCauses:
    by_function = changes(sides, lambda each: [_cause_of(each)])
    least_ns = function_costs.LEAST_CAUSE_SHARE * sides[-1].ns

    def cause_or_rest(spent: Spent) -> list[tuple[str, CauseKind]]:
        """C++ spreads its time over many small functions, which together can be the cause."""
        old, new = by_function.get(cause := _cause_of(spent), (0, 0))
        is_python = not spent.spender or spent.spender.is_python
        kind: CauseKind = "driver" if spent.driver_function else "python" if is_python else "native"
        return [
            cause if abs(new - old) > least_ns else (f"smaller functions in {spent.package}", kind)
        ]

    causes = [
        Cause(name, kind, round(old, 1), round(new, 1))
        for (name, kind), (old, new) in changes(sides, cause_or_rest).items()
    ]
    *base, head = sides
    found = function_costs.explained(series, "ns", base[0].ns if base else 0, head.ns, causes)
    lines, texts = _lines(sides, source)
    found = replace(found, lines=lines, sampled_on=driver, samples=round(head.samples))
    *old, new = (side.summed(lambda each: [_labels(each)]) for side in sides)
    return SampledCauses(found, Flame(found.name, "ns", old[0] if old else {}, new), texts)


def _cause_of(spent: Spent) -> tuple[str, CauseKind]:
    """A function has no line in its name, since that may differ between the sides."""
    waiting = "waiting in " if spent.package == WAITING else ""
    if spent.driver_function:
        return f"{waiting}{spent.driver_function} in the driver", "driver"
    if not (frame := spent.spender):
        return "the standard library", "python"
    name = attribution.name_of(frame)
    if frame.is_python:
        return f"{waiting}{name} ({frame.file})", "python"
    return waiting + (
        f"{name} in {spent.package}" if frame.function else f"the code of {name}"
    ), "native"


def _lines(
    sides: Sequence[SampledCall], source: UsersSource
) -> tuple[tuple[LineCost, ...], dict[tuple[str, bool], str]]:
    """Return each line with all that it calls. Two sides' lines are the same if their text is."""

    def frames_of(spent: Spent) -> Iterable[StackFrame]:
        return (frame for frame in spent.stack if frame.is_python and frame.owner)

    def key_of(frame: StackFrame) -> tuple[str, str | int]:
        is_told_by_text = len(sides) > 1 and not frame.is_users_line
        text = source.text(frame) if is_told_by_text else ""
        return frame.file, f"{frame.function}: {text}" if text else frame.line

    places: dict[tuple[str, str | int], StackFrame] = {}
    for side in reversed(sides):
        for spent, _ in side.parts:
            for frame in frames_of(spent):
                places.setdefault(key_of(frame), frame)
    amounts = changes(sides, lambda each: map(key_of, frames_of(each)))
    lines, texts = [], {}
    for key, (old, new) in amounts.items():
        at, is_gone = places[key], not new
        line = LineCost(
            at.file, at.line, round(old, 1), round(new, 1), at.function, removed=is_gone
        )
        lines.append(line)
        texts[line.place, line.removed] = source.text(at)
    return worth_listing(lines), texts


def _labels(spent: Spent) -> tuple[str, ...]:
    return tuple(
        f"{frame.function} ({frame.file}:{frame.line})"
        if frame.is_python
        else attribution.name_of(frame)
        for frame in attribution.visible(spent)
    )
