"""What is stored about a change between two builds: a verdict, counts, an explanation.

Everything is looked up by wheels, so any commits with those wheels can speak for two others.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.compare.verdict import Change
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.stored_comparison import StoredComparison
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Catalogue, plain_call
from cuda_overhead.model.work.work import Work

CommitPair = tuple[str, str]
"""Two commits: the base and the head."""
_Keys = tuple[wheels.Key, wheels.Key]
_UNTOUCHED = Change(0.0, 0.0, 0.0, 0.0, 0.0, "same", 0)


class StoredEvidence:
    """The stored results of one subject, on every machine. They are read when first asked for."""

    def __init__(
        self,
        log: CommitLog,
        suite: Catalogue,
        histories: Callable[[], Sequence[History]],
        obstacle: Callable[[Series], str | None],
    ) -> None:
        """`obstacle` says why `cuda-overhead why` cannot explain a series."""
        self._log, self._suite, self.obstacle = log, suite, obstacle
        self._histories = functools.cache(histories)
        self._by_wheels = functools.cache(self._comparisons_by_wheels)
        self._counts = functools.cache(self._counts_by_wheels)
        self._skips = functools.cache(self._skipped_wheels)
        self._changed = functools.cache(_changed_series)

    def verdict(
        self, history: History, series: Series, kind: Kind, sides: CommitPair
    ) -> Change | None:
        """Return the newest verdict of that machine and environment on the sides' wheels."""
        for compared in self._comparisons(history, series, sides):
            if (series, kind) in compared.untouched:
                return _UNTOUCHED
            if change := compared.changes.get((series, kind)):
                lacks_counts = kind == "time" and change.is_proved and not compared.knows_work
                by_history = functools.partial(self._does_same_work, history, series, sides)
                if lacks_counts and verdict.has_only_moved(change.change, change.base, by_history):
                    return replace(change, verdict="moved")
                return change
        return None

    def changed(self, history: History, series: Series, kind: Kind) -> list[CommitPair]:
        """Return the sides of each stored verdict that proves a change in the series."""
        return self._changed(history).get((series, kind), [])

    def counts(self, series: Series, sides: CommitPair) -> tuple[float, float] | None:
        """Return a call's instructions before and after, from any machine that counted both."""
        series = plain_call(series, self._suite.operations)
        for history in self._on_null():
            counts = self._counts(history, series)
            old, new = (counts.get(key, {}) for key in self._keys(history, series, sides))
            for method in sorted(old.keys() & new.keys(), reverse=True):
                return old[method], new[method]
        return None

    def explained(self, series: Series, sides: CommitPair, *, is_slower: bool) -> Explained | None:
        """Return the causes from any machine. Those that go the other way explain nothing."""
        for history in self._histories():
            for compared in self._comparisons(history, series, sides):
                found = compared.explanations.get(series)
                if found and found.change and (found.change > 0) == is_slower:
                    return found
        return None

    def needs_gpu(self, series: Series, sides: CommitPair) -> bool:
        """Return whether the null driver is known to skip the series, on either side."""
        return any(
            self.is_skipped(history, series, commit)
            for history in self._on_null()
            for commit in sides
        )

    def is_skipped(self, history: History, series: Series, commit: str) -> bool:
        """Return whether that machine is known to skip the series on the commit's wheels."""
        operations = self._suite.operations
        if operations[series.operation].uncounted:  # it may be skipped only as a count
            return False
        key = self._key(history, wheels.spared_by(series, operations), commit)
        return key in self._skips(history, series)

    def _does_same_work(self, history: History, series: Series, sides: CommitPair) -> bool:
        """Tell from stored counts and audits, for a verdict that was given without counting."""
        if not (counts := self.counts(series, sides)):
            return False
        notes = (
            history.note(series, history.rows[c]) if c in history.rows else None for c in sides
        )
        old, new = (
            note.work(n) if note else Work(n) for note, n in zip(notes, counts, strict=True)
        )
        return same_work.difference(old, new).direction == "same"

    def _on_null(self) -> Iterator[History]:
        return (history for history in self._histories() if not history.machine.gpu)

    def _key(self, history: History, spared: wheels.Spared, commit: str) -> wheels.Key:
        return history.key_at(commit, self._log, spared)

    def _keys(self, history: History, series: Series, sides: CommitPair) -> _Keys:
        spared = wheels.spared_by(series, self._suite.operations)
        return self._key(history, spared, sides[0]), self._key(history, spared, sides[1])

    def _comparisons(
        self, history: History, series: Series, sides: CommitPair
    ) -> list[StoredComparison]:
        spared = wheels.spared_by(series, self._suite.operations)
        return self._by_wheels(history, spared).get(self._keys(history, series, sides), [])

    def _comparisons_by_wheels(
        self, history: History, spared: wheels.Spared
    ) -> dict[_Keys, list[StoredComparison]]:
        """Group the stored comparisons by the wheels of their two sides, newest first."""
        found = defaultdict(list)
        every = (compared for each in history.comparisons.values() for compared in each)
        for compared in sorted(every, key=lambda compared: compared.started_at, reverse=True):
            old, new = (self._key(history, spared, c) for c in (compared.base, compared.head))
            found[old, new].append(compared)
        return found

    def _counts_by_wheels(
        self, history: History, series: Series
    ) -> dict[wheels.Key, dict[int, float]]:
        """Return the series' count for each build, by each method of counting."""
        spared = wheels.spared_by(series, self._suite.operations)
        version = self._suite.versions.get(series.operation)
        found: dict[wheels.Key, dict[int, float]] = defaultdict(dict)
        for row, count in enumerate(history.column(series, "instructions")):
            if (
                not math.isnan(count)
                and (note := history.note(series, row))
                and note.version == version
            ):
                key = self._key(history, spared, history.points[row].commit)
                found[key][note.counting_method or 0] = count
        return found

    def _skipped_wheels(self, history: History, series: Series) -> set[wheels.Key]:
        spared = wheels.spared_by(series, self._suite.operations)
        skips = {n for n, note in history.notes_of(series).items() if note.skipped is not None}
        rows = zip(history.points, history.column(series, "note"), strict=False) if skips else ()
        return {self._key(history, spared, point.commit) for point, n in rows if n in skips}


def _changed_series(history: History) -> dict[tuple[Series, Kind], list[CommitPair]]:
    found = defaultdict(list)
    for compared in (compared for each in history.comparisons.values() for compared in each):
        for key, change in compared.changes.items():
            if change.is_proved or change.verdict == "moved":
                found[key].append((compared.base, compared.head))
    return found
