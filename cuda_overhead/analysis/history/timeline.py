"""A timeline: one machine's history along one branch, with each series pooled into levels."""

import bisect
import functools
import itertools
import statistics
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.model.suite.catalogue import Catalogue

Span = tuple[int, int]
"""Two positions on the branch: the last commit without a change, and the first that has it."""
Break = Literal["wheels", "compiler", "dependencies", "method"]
"""Why two neighbouring levels say nothing of a commit: they have the same wheels in another
setting, or were compiled or measured in different ways, or have dependencies that no commit
asked for."""


class Way(NamedTuple):
    """How a value was obtained, apart from its wheels."""

    method: object
    """Of timing or of counting."""
    toolchain: dict[str, str]
    setting: dict[str, str]
    """The kernel, the driver, the Python and the libraries. The host itself is taken out."""
    dependencies: dict[str, str]
    requirements: str | None


@dataclass(frozen=True)
class Curve:
    """The values of one series that changes are sought in, with the host taken out of them."""

    series: Series
    kind: Kind
    unit: str
    spared: wheels.Spared
    rows: Sequence[int]
    """The history's row for each value, oldest first."""
    positions: Sequence[int]
    """How far along the branch each value is."""
    values: Sequence[float]
    starts: Sequence[int]
    """For each level, the index of its first value. One more at the end closes the last level."""
    levels: Sequence[float]
    """The median of each run of neighbouring values that have the same wheels and setting."""
    breaks: dict[int, Break]
    """By the level that follows the break."""

    def ends(self, level: int) -> tuple[int, int]:
        """Return the indexes of the last value before the level, and of the first in it."""
        return self.starts[level] - 1, self.starts[level]

    def positions_of(self, level: int) -> Sequence[int]:
        return self.positions[self.starts[level] : self.starts[level + 1]]


class Builds:
    """Which wheels of some packages each commit of a branch has, as far as that is known."""

    def __init__(self, keys: list[wheels.Key]) -> None:
        self.keys = keys
        """By position. Equal keys mean equal wheels."""
        self._positions = defaultdict(list)
        for position, key in enumerate(keys):
            self._positions[key].append(position)
        self.numbers = [self._positions[key][0] for key in keys]
        """By position, a number in place of the key, which is quicker to compare."""

    def spans(self, old: wheels.Key, new: wheels.Key) -> Iterator[Span]:
        """Yield each stretch of the branch that leads from the old wheels to the new ones."""
        olds, earlier = self._positions.get(old, []), -1
        for stop in self._positions.get(new, []) if old != new else ():
            if (index := bisect.bisect(olds, stop)) and olds[index - 1] > earlier:
                yield olds[index - 1], stop
            earlier = stop

    def narrowed(self, start: int, stop: int) -> Span:
        """Leave out the commits at either end that have that end's wheels, measured or not."""
        spans = self.spans(self.keys[start], self.keys[stop])
        return next(((a, b) for a, b in spans if start <= a and b <= stop), (start, stop))


Map = Callable[[Callable[[Series], list[Curve]], Sequence[Series]], Iterable[list[Curve]]]


class Timeline:
    def __init__(
        self, history: History, log: CommitLog, branch: str, suite: Catalogue, each: Map = map
    ) -> None:
        """`each` maps a function over the series, perhaps in several processes."""
        self.history, self.log, self.branch, self.suite = history, log, branch, suite
        self.commits, rows = log.branches[branch], history.rows
        self.positions = {rows[c]: i for i, c in enumerate(self.commits) if c in rows}
        """By row, oldest first: how far along the branch it is."""
        self.own_rows = [row for row in self.positions if not history.points[row].inherited_from]
        self._with_results = {
            self.positions[row] for row in self.own_rows if not history.points[row].failed
        }
        """The positions of the commits that were measured, and did not fail as a whole."""
        self.builds = functools.cache(self._builds)
        self._usual_ways = functools.cache(self._ways_by_row)
        self._mixed_rows = {r for r, point in enumerate(history.points) if point.other_toolchains}
        found = each(lambda series: list(self._curves(series)), list(history.series()))
        self.curves = {(curve.series, curve.kind): curve for own in found for curve in own}

    def rows_of(self, series: Series) -> list[int]:
        """Return where the suite's version of it has a result, be it a skip or a failure."""
        version, notes = self.suite.versions.get(series.operation), self.history.notes_of(series)
        wanted = {number for number, note in notes.items() if note.version == version}
        column = self.history.column(series, "note")
        return [row for row in self.own_rows if column[row] in wanted] if wanted else []

    def span_before(self, curve: Curve, level: int) -> Span:
        """Return the commits between the level and the one before it."""
        start, stop = (curve.positions[index] for index in curve.ends(level))
        return self.builds(curve.spared).narrowed(start, stop)

    def levels_around(self, curve: Curve, span: Span) -> tuple[int | None, int | None]:
        """Return the level that has the wheels of each end of the span, or None if none does."""
        builds = self.builds(curve.spared).numbers

        def level(index: int, end: int) -> int | None:
            is_there = (
                0 <= index < len(curve.rows) and builds[curve.positions[index]] == builds[end]
            )
            return bisect.bisect(curve.starts, index) - 1 if is_there else None

        return (
            level(bisect.bisect(curve.positions, span[0]) - 1, span[0]),
            level(bisect.bisect_left(curve.positions, span[1]), span[1]),
        )

    def nearest_measured(self, curve: Curve, position: int, end: int) -> str:
        """Return the commit on which to judge one side of a change in the curve.

        The curve has a value at `position`, and the change's range ends at `end` on that side. The
        answer is the measured commit between them that is nearest to `end` and has the same wheels
        for the series. It may have measured only other series, so that all the leads of one release
        can be judged in one comparison.
        """
        builds = self.builds(curve.spared).numbers
        towards = range(end, position, 1 if end < position else -1)
        fitting = (i for i in towards if i in self._with_results and builds[i] == builds[position])
        return self.commits[next(fitting, position)]

    def _builds(self, spared: wheels.Spared) -> Builds:
        return Builds([self.history.key_at(commit, self.log, spared) for commit in self.commits])

    def _curves(self, series: Series) -> Iterator[Curve]:
        columns = {kind: found for kind in UNITS if (found := self.history.corrected(series, kind))}
        current = self.rows_of(series) if columns else []
        spared = wheels.spared_by(series, self.suite.operations)
        for kind, column in columns.items():
            rows = [row for row in current if column[row] == column[row]]  # NaN is not
            if kind == "time":
                rows = self._best_runs(series, spared, rows)
            if rows:
                yield self._curve(series, kind, spared, rows, [column[row] for row in rows])

    def _best_runs(self, series: Series, spared: wheels.Spared, rows: list[int]) -> list[int]:
        """Leave out the times that read apart from a plain run's, where others can stand in.

        A run that never met a quiet core reads high. Half of a comparison mostly has only part of
        the suite, so it has few controls.
        """
        history = self.history
        if loud := {n for n, note in history.notes_of(series).items() if note.never_quiet}:
            notes = history.column(series, "note")
            rows = [row for row in rows if notes[row] not in loud] or rows
        if paired := history.column(series, "paired"):
            builds = self.builds(spared).numbers
            runs = itertools.groupby(rows, lambda row: builds[self.positions[row]])
            repeats = (list(same) for _, same in runs)
            rows = [row for same in repeats for row in [r for r in same if paired[r] != 1] or same]
        return rows

    def _curve(
        self,
        series: Series,
        kind: Kind,
        spared: wheels.Spared,
        rows: list[int],
        values: list[float],
    ) -> Curve:
        history, positions = self.history, [self.positions[row] for row in rows]
        numbers = self.builds(spared).numbers
        builds = [numbers[position] for position in positions]
        starts, breaks = _level_starts(builds, self._ways(series, kind, rows))
        levels = [
            values[start] if stop - start == 1 else statistics.median(values[start:stop])
            for start, stop in itertools.pairwise(starts)
        ]
        note = history.note(series, rows[-1])
        unit = (note and note.unit) or UNITS[kind]
        indexes = array("i", rows), array("i", positions)
        pooled = array("i", starts), array("d", levels)
        return Curve(series, kind, unit, spared, *indexes, array("d", values), *pooled, breaks)

    def _ways(self, series: Series, kind: Kind, rows: list[int]) -> list[Way]:
        points, numbers = self.history.points, self.history.column(series, "note")
        by_note = {
            number: self._usual_ways(note.method_of(kind))
            for number, note in self.history.notes_of(series).items()
        }
        ways = [by_note[numbers[row]][row] for row in rows]
        for index, row in enumerate(rows if self._mixed_rows else ()):
            if row in self._mixed_rows:
                ways[index] = ways[index]._replace(toolchain=points[row].toolchain_of(series, kind))
        return ways

    def _ways_by_row(self, method: object) -> list[Way]:
        """Return how each row was measured. Equal ways share one object, to compare quickly."""
        ways = (
            Way(method, p.toolchain, p.setting | {"id": ""}, p.dependencies, p.requirements)
            for p in self.history.points
        )
        distinct: dict[str, Way] = {}
        return [distinct.setdefault(repr(way), way) for way in ways]


def _level_starts(builds: list[int], ways: list[Way]) -> tuple[list[int], dict[int, Break]]:
    """Return a curve's `starts` and `breaks`, from the build and the way of each of its values."""
    starts, breaks = [0], {}
    for i in range(1, len(builds)):
        is_rebuilt = builds[i] != builds[i - 1]
        is_same_way = ways[i] is ways[i - 1] or ways[i] == ways[i - 1]
        if not is_same_way and (why := _break_between(*ways[i - 1 : i + 1], is_rebuilt=is_rebuilt)):
            breaks[len(starts)] = why
        if is_rebuilt or not is_same_way:
            starts.append(i)
    return [*starts, len(builds)], breaks


def _break_between(old: Way, new: Way, *, is_rebuilt: bool) -> Break | None:
    """Return why two neighbouring results cannot be compared, or None if they can.

    New wheels in a new setting are no break: that can be a lead, which a verdict settles.
    """
    if old.method != new.method:
        return "method"
    if not is_rebuilt:
        return "wheels"
    if old.dependencies != new.dependencies and old.requirements == new.requirements:
        return "dependencies"
    is_known = old.toolchain and new.toolchain  # an old record names no compiler
    return "compiler" if is_known and old.toolchain != new.toolchain else None
