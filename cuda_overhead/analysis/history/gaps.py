"""Which series a history has compared since a commit, and why it could not compare the others."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history.evidence import CommitPair, StoredEvidence
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.model.series import Kind, Series

_LOUD = "a run never met a quiet core"
_OUTDATED = "a result is of another version of the operation"
_BREAKS = {
    "compiler": "the compiler changed",
    "dependencies": "the dependencies were changed",
    "method": "the method of measuring changed",
}


@dataclass(frozen=True)
class Comparability:
    """How one series stands between two commits."""

    name: str
    needs_verdict: bool
    """The sides have different wheels, and no stored verdict sets them against each other."""
    is_compared: bool
    gap: str | None = None
    """Why a slowdown could hide. A series that is new has no gap, and is not compared either."""


class Stretch:
    """The part of a timeline from the last commit that passed the gate to the newest measured."""

    def __init__(
        self, timeline: Timeline, passed: Collection[str], stored_evidence: StoredEvidence
    ) -> None:
        self.timeline, self._evidence, points = timeline, stored_evidence, timeline.history.points
        self._shared = SharedResults(timeline.history, timeline.log, timeline.suite)
        self._start = max((i for i, c in enumerate(timeline.commits) if c in passed), default=0)
        self._newest = max(timeline.positions, key=timeline.positions.__getitem__)
        self.is_empty = timeline.positions[self._newest] <= self._start
        self.failure = points[self._source(self._newest)].failed
        """Why the newest measured commit has no result at all."""
        usable = [row for row in timeline.positions if not points[self._source(row)].failed]
        earlier = [row for row in usable if timeline.positions[row] <= self._start]
        self._old = self._source(earlier[-1]) if earlier else None
        self._stop = max([self._start, *(timeline.positions[row] for row in usable[-1:])])
        self._new = self._source(usable[-1]) if usable else None
        self.sides: CommitPair = timeline.commits[self._start], timeline.commits[self._stop]
        """The head is the newest commit that has results."""

    def coverage(self, names: Collection[str]) -> Iterator[Comparability]:
        """Yield those of the series that have a value at either end, or have failed at the head."""
        history, suite = self.timeline.history, self.timeline.suite
        for name in names if self._stop > self._start else ():
            series, kind = suite.names[name]
            spared = wheels.spared_by(series, suite.operations)
            old, new = self._ends(series)
            has_old, has_new = self._has(series, kind, old), self._has(series, kind, new)
            note = None if new is None else history.note(series, new)
            if note and note.failed is not None and not has_new:
                yield Comparability(name, False, False, f"it failed: {note.failed}")
            elif has_old or has_new:
                builds = self.timeline.builds(spared).numbers
                is_same = builds[self._start] == builds[self._stop]
                if is_same or self._evidence.verdict(history, series, kind, self.sides):
                    yield Comparability(name, False, True)
                else:
                    yield Comparability(name, True, *self._by_levels(series, kind, has_old=has_old))

    def _ends(self, series: Series) -> list[int | None]:
        """Return the rows that hold the series' results for the two ends."""
        ends = self._old, self._new
        return [None if r is None else self._shared.row_for(series.operation, r) for r in ends]

    def _by_levels(self, series: Series, kind: Kind, *, has_old: bool) -> tuple[bool, str | None]:
        """Return whether its levels lead from one end to the other, and else what is missing."""
        curve, (old, new) = self.timeline.curves.get((series, kind)), self._ends(series)
        builds = self.timeline.builds(curve.spared).numbers if curve else []
        if not curve or builds[curve.positions[-1]] != builds[self._stop]:
            return False, self._why_unused(series, kind, new)
        first = curve.positions[0]
        if first > self._start and builds[first] != builds[self._start]:
            gap = self._why_unused(series, kind, old) if has_old else None
            return builds[first] != builds[self._stop] and not gap, gap
        note = self.timeline.history.note(series, curve.rows[-1])
        gap = _LOUD if kind == "time" and note and note.never_quiet else self._break_in(curve)
        return not gap, gap

    def _break_in(self, curve: Curve) -> str | None:
        """Return why two of its levels cannot be compared, if no verdict has done that."""
        timeline = self.timeline
        for level, why in curve.breaks.items():
            start, stop = timeline.span_before(curve, level)
            builds, sides = (
                timeline.builds(curve.spared).numbers,
                (timeline.commits[start], timeline.commits[stop]),
            )
            is_open = stop > self._start and builds[start] != builds[stop]
            if is_open and not self._evidence.verdict(
                timeline.history, curve.series, curve.kind, sides
            ):
                return _BREAKS[why]
        return None

    def _why_unused(self, series: Series, kind: Kind, row: int | None) -> str:
        """Return why that row is in no level of the series."""
        note = None if row is None else self.timeline.history.note(series, row)
        if not note or not self._has(series, kind, row):
            return "the newest commit has no result for it"
        is_current = note.version == self.timeline.suite.versions[series.operation]
        return _LOUD if is_current else _OUTDATED

    def _has(self, series: Series, kind: Kind, row: int | None) -> bool:
        return row is not None and self.timeline.history.measured(series, kind, row) is not None

    def _source(self, row: int) -> int:
        """Return the row that holds this row's values, which may be inherited."""
        history = self.timeline.history
        return history.rows.get(history.points[row].inherited_from or "", row)
