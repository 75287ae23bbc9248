"""What any two builds of one timeline can be told apart by.

There are too many pairs of builds to judge each. So every level gets a *plateau*, which sums up the
findings that lead to it. Between two levels, the difference of those sums says what changed it.
"""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cuda_overhead.analysis.history import leads
from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.model.history.finding import Category, Finding

CAUSES: dict[Category, str] = {
    "step": "code",
    "lead": "code",
    "machine": "machine",
    "moved": "moved",
}
"""What each category of finding is summed up under. The first that fits a change is its cause."""


@dataclass(frozen=True)
class Plateau:
    method: str
    """Levels that were measured in different ways cannot be compared."""
    passed: int = 0
    """How many of the curve's findings lead to it."""
    sums: dict[str, float] = field(default_factory=dict)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.place.position, finding.place.commits))


def of_levels(timeline: Timeline, curve: Curve, findings: Sequence[Finding]) -> list[Plateau]:
    """Return the plateau of each level. `findings` are the curve's, in order."""
    sums, ends = _running_sums(findings), [finding.place.position for finding in findings]
    notes, history = timeline.history.notes_of(curve.series), timeline.history
    methods = {number: repr(note.method_of(curve.kind)) for number, note in notes.items()}
    numbers = history.column(curve.series, "note")
    found: list[Plateau] = []
    for start in curve.starts[:-1]:
        method = methods[numbers[curve.rows[start]]]
        passed = bisect.bisect(ends, curve.positions[start])
        is_as_before = found and (found[-1].method, found[-1].passed) == (method, passed)
        found.append(found[-1] if is_as_before else Plateau(method, passed, sums[passed]))
    return found


def levels_at(timeline: Timeline, curve: Curve, positions: Iterable[int]) -> list[int | None]:
    """Return for each position the level that stands for its wheels, if any run had those.

    Of several such levels it is the last that starts by then, or else the first.
    """
    builds, by_build = timeline.builds(curve.spared).numbers, dict[int, list[int]]()
    firsts = [curve.positions[start] for start in curve.starts[:-1]]
    for level, first in enumerate(firsts):
        by_build.setdefault(builds[first], []).append(level)

    def at(position: int) -> int | None:
        if not (own := by_build.get(builds[position])) or len(own) == 1:
            return own[0] if own else None
        return own[max(bisect.bisect(own, position, key=firsts.__getitem__) - 1, 0)]

    return list(map(at, positions))


def _running_sums(findings: Sequence[Finding]) -> list[dict[str, float]]:
    """Return the sums before the first finding, and after each."""
    found = [dict.fromkeys(CAUSES.values(), 0.0)]
    for finding in findings:
        cause, total = CAUSES[finding.category], found[-1][CAUSES[finding.category]]
        if finding.is_slower == (finding.size > 0):  # or its figures do not show its work
            total = _after(finding, [each[cause] for each in found])
        found.append(found[-1] | {cause: total})
    return found


def _after(finding: Finding, totals: Sequence[float]) -> float:
    """Return the new total. One that comes back to about an earlier total has undone the rest."""
    total = round(totals[-1] + finding.size, 6)
    nearest = min(totals, key=lambda earlier: abs(earlier - total))
    is_back = (nearest - totals[-1]) * finding.size > 0
    is_near = abs(nearest - total) <= leads.LEAD_THRESHOLD * abs(finding.after)
    return nearest if is_back and is_near else total
