"""All that one machine has measured in one environment, kept as plain numbers.

Records are read a commit at a time and dropped, so that thousands of commits fit in memory.
"""

import dataclasses
import itertools
import math
import operator
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history import hosts, stored_comparison
from cuda_overhead.analysis.history.stored_comparison import StoredComparison
from cuda_overhead.analysis.timing import chosen_results, report
from cuda_overhead.analysis.wheels import WheelKeys
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.record import Audit, Call, Environment, Machine, Record
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.model.timing.report import Figures, Remarks, Times
from cuda_overhead.model.work.work import Work

NUMBERS = (*(field.name for field in dataclasses.fields(Times)), "instructions", "value")
COLUMNS: dict[Kind, str] = {"time": "ns", "track": "instructions", "value": "value"}
_REMARKS = tuple(field.name for field in dataclasses.fields(Remarks))
_numbers_of, _remarks_of = operator.attrgetter(*NUMBERS), operator.attrgetter(*_REMARKS)
_INDEXES = ("note", "run")
_KEYS = (*_INDEXES, "paired", *NUMBERS)
NONE = -1
"""In a column of notes, where the series has no result. In one of runs, for a commit's first run.
Other columns have NaN."""

BaseOf = Callable[[Record], Record | None]
"""Takes the head of a comparison, and gives the base's record if that is there."""


@dataclass(frozen=True)
class Note(Remarks):
    """The remarks on a series, kept once for all the rows that have them."""

    version: int

    def work(self, instructions: float | None = None) -> Work:
        """Return as much of the series' work as a history keeps."""
        if self.driver_calls is None:
            return Work(instructions)
        held = self.blocks_with_gil or ()
        calls = tuple(Call(name, gil_held=name in held) for name in self.driver_calls)
        return Work(instructions, audit=Audit(calls, self.leaks or {}, self.gil_releases))


@dataclass(frozen=True)
class Point:
    """A commit that has records."""

    commit: str
    revision: str | None
    date_ms: int
    position: int | None
    packages: dict[str, str]
    wheels: WheelKeys
    setting: dict[str, str]
    """The host, its driver, the Python, the libraries and the toolchain."""
    measured_at: str
    inherited_from: str | None
    failed: str | None
    """Why it has no values at all, such as a build that failed."""
    runs: list[hosts.Controls]
    runs_started_at: list[str]
    """These two have an entry for each record that its results come from."""
    toolchain: dict[str, str]
    """What a checkout's commit was compiled by."""
    other_toolchains: dict[tuple[str, Kind], dict[str, str]]
    """By operation and kind, for the results that come from a build by another compiler."""
    dependencies: dict[str, str]
    requirements: str | None
    """These two are a library's, as its record has them."""

    def toolchain_of(self, series: Series, kind: Kind) -> dict[str, str]:
        return self.other_toolchains.get((series.operation, kind), self.toolchain)


class History:
    """Columns of numbers for each series. A row is an index into `points`, in no order."""

    def __init__(self, machine: Machine, environment: Environment) -> None:
        self.machine, self.environment = machine, environment
        self.points: list[Point] = []
        self.rows: dict[str, int] = {}
        self.notes: list[Note] = []
        self.layers: dict[str, dict[str, dict[str, array[Any]]]] = {}
        """By operation and layer: a column for each of _KEYS that it ever had."""
        self.comparisons: dict[str, list[StoredComparison]] = {}
        """By head: what stored comparisons and explanations say of it against other commits."""
        self.factors: list[list[float]] = []
        """For each run of each row: how many times as long as usual its host took."""
        self._note_numbers: dict[str, int] = {}

    def add(self, records: Sequence[Record], suite: Catalogue, base_of: BaseOf) -> None:
        """Take in one commit's records. Call `settle` after the last commit."""
        commit = records[0].commit or ""
        heads = (record for record in records if record.is_head)
        if found := [stored_comparison.of_head(head, base_of(head), suite) for head in heads]:
            self.comparisons[commit] = found
        if not (records := [record for record in records if not record.is_annotation]):
            return
        records = chosen_results.standing_for(records)
        chosen = chosen_results.choose(records, suite.versions)
        newest, failed = report.newest_used(records, chosen), None
        if not newest.inherited_from and not any(record.has_values for record in records):
            failed = next(iter(newest.failures), None)
        runs = {each.id: each for each in (newest, *(c.record for c in chosen.values()))}
        numbers = {name: number for number, name in enumerate(runs)}
        for name, operation in report.operations_of(records, chosen, suite).items():
            record = chosen[name].record if name in chosen else newest
            for layer, figures in operation.layers.items():
                self._put(
                    Series(name, layer), figures, operation.version, record, numbers[record.id]
                )
        self.points.append(
            Point(
                commit,
                newest.revision,
                newest.commit_date_ms,
                next((r.position for r in records if r.position is not None), None),
                newest.packages,
                wheels.of_record(newest),
                newest.host | {"Python": newest.python} | newest.libraries | newest.toolchain,
                newest.started_at,
                newest.inherited_from,
                failed,
                list(map(hosts.controls_of, runs.values())),
                [run.started_at for run in runs.values()],
                newest.toolchain,
                _other_toolchains(records, chosen, newest.toolchain),
                newest.dependencies,
                newest.requirements,
            )
        )

    def keep(self, is_wanted: Callable[[str], bool]) -> None:
        """Drop the other commits. Call `settle` afterwards."""
        self.comparisons = {c: found for c, found in self.comparisons.items() if is_wanted(c)}
        if all(kept := [is_wanted(point.commit) for point in self.points]):
            return
        self.points = list(itertools.compress(self.points, kept))
        for series in list(self.series()):
            columns = (layers := self.layers[series.operation])[series.layer]
            for key, column in columns.items():
                columns[key] = array(column.typecode, itertools.compress(column, kept))
            if max(columns["note"], default=NONE) == NONE:
                del layers[series.layer]
        self.layers = {name: layers for name, layers in self.layers.items() if layers}

    def settle(self) -> None:
        """Even out the columns, and find the factor of each run's host."""
        self.rows = {point.commit: row for row, point in enumerate(self.points)}
        for series in self.series():
            for column in self.layers[series.operation][series.layer].values():
                self._pad(column)
        usual = hosts.usual_times(run for point in self.points for run in point.runs)
        self.factors = [[hosts.factor(run, usual) for run in point.runs] for point in self.points]

    @property
    def size(self) -> int:
        """How many results it has room for."""
        return len(self.points) * sum(map(len, self.layers.values()))

    def series(self) -> Iterator[Series]:
        return (Series(name, layer) for name, layers in self.layers.items() for layer in layers)

    def column(self, series: Series, key: str) -> Sequence[Any]:
        """An entry for each row, or none at all."""
        return self.layers.get(series.operation, {}).get(series.layer, {}).get(key, ())

    def notes_of(self, series: Series) -> dict[int, Note]:
        return {n: self.notes[n] for n in set(self.column(series, "note")) - {NONE}}

    def note(self, series: Series, row: int) -> Note | None:
        column = self.column(series, "note")
        return self.notes[column[row]] if column and column[row] != NONE else None

    def measured(self, series: Series, kind: Kind, row: int) -> float | None:
        return self.number(series, COLUMNS[kind], row)

    def number(self, series: Series, key: str, row: int) -> float | None:
        return _number(self.column(series, key), row)

    def started_at(self, series: Series, row: int) -> str:
        """Return when the run began that gave this result."""
        runs = self.column(series, "run")
        return self.points[row].runs_started_at[max(runs[row], 0) if runs else 0]

    def figures(self, name: str, row: int) -> dict[str, Figures]:
        """An operation's layers, as a report has them."""
        found = {}
        for layer, columns in self.layers[name].items():
            if note := self.note(Series(name, layer), row):
                numbers: dict[str, Any] = {
                    key: _number(columns.get(key, ()), row) for key in NUMBERS
                }
                found[layer] = Figures(**{key: getattr(note, key) for key in _REMARKS} | numbers)
        return found

    def corrected(self, series: Series, kind: Kind) -> Sequence[float]:
        """Return the column with each run's host taken out. Only times need that."""
        values = self.column(series, COLUMNS[kind])
        if kind != "time" or not values:
            return values
        runs = self.column(series, "run") or itertools.repeat(0)
        each = zip(values, self.factors, runs, strict=False)
        return [ns / factors[max(run, 0)] for ns, factors, run in each]

    def wheels_at(self, commit: str, log: CommitLog) -> WheelKeys:
        """Return a commit's wheels: from the ledger for a release, and else from its record."""
        if pins := log.commit(commit).pins:
            return pins
        if (row := self.rows.get(commit)) is None:
            return wheels.unknown(commit)
        return self.points[self.rows.get(self.points[row].inherited_from or "", row)].wheels

    def key_at(self, commit: str, log: CommitLog, spared: wheels.Spared) -> wheels.Key:
        """Return a key that is equal for the commits with the same wheels, apart from these."""
        return wheels.key(self.wheels_at(commit, log), spared)

    def _put(
        self, series: Series, figures: Figures, version: int, record: Record, run: int
    ) -> None:
        remarks = _remarks_of(figures)
        note = self._note_numbers.setdefault(repr((version, remarks)), len(self.notes))
        if note == len(self.notes):
            self.notes.append(Note(version, **dict(zip(_REMARKS, remarks, strict=True))))
        columns = self.layers.setdefault(series.operation, {}).setdefault(series.layer, {})
        paired, row = 1 if record.paired_with else None, len(self.points)
        numbers = note, run or None, paired, *_numbers_of(figures)
        for key, number in zip(_KEYS, numbers, strict=True):
            if number is not None:
                if (column := columns.get(key)) is None or len(column) < row:
                    column = columns.setdefault(key, array("i" if key in _INDEXES else "d"))
                    self._pad(column)
                column.append(number)

    def _pad(self, column: "array[Any]") -> None:
        blank = math.nan if column.typecode == "d" else NONE
        column.extend([blank] * (len(self.points) - len(column)))


def by_environment(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.environment.name].append(record)
    return groups


def _number(column: Sequence[float], row: int) -> float | None:
    return column[row] if column and not math.isnan(column[row]) else None


def _other_toolchains(
    records: Sequence[Record], chosen: Mapping[str, chosen_results.Chosen], usual: dict[str, str]
) -> dict[tuple[str, Kind], dict[str, str]]:
    """A commit's times, counts and values may come from records before and after an upgrade."""
    if all(record.toolchain == usual for record in records):
        return {}
    sources: dict[tuple[str, Kind], Record] = {(n, "time"): c.record for n, c in chosen.items()}
    for record in sorted(records, key=lambda record: record.started_at):  # the newest stands
        sources |= {(name, "track"): record for name in record.counts}
        sources |= {(name, "value"): record for name in record.values}
    return {key: record.toolchain for key, record in sources.items() if record.toolchain != usual}
