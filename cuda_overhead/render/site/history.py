"""All that one machine has measured in one environment, kept as plain numbers.

Records are read a commit at a time and dropped, so that thousands of commits fit in memory.
"""

import itertools
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis import hosts, intervals
from cuda_overhead.render import report_data
from cuda_overhead.render.report_data import Data
from cuda_overhead.series import Kind, Series
from cuda_overhead.store import current
from cuda_overhead.store.record import Environment, Machine, Record
from cuda_overhead.store.records import COMMIT_CHARACTERS, Store

NUMBERS = (
    "ns",
    "low",
    "high",
    "overhead_ns",
    "overhead_low",
    "overhead_high",
    "over_bindings_ns",
    "instructions",
)
"""Of a layer in a report. The rest of a layer rarely changes, and is stored once, as a note."""
CELL = ("note", *NUMBERS, "host_factor")
_WIDTH = len(CELL)
"""In memory, the last place holds the host's number."""
_PLACE: dict[Kind, int] = {"time": CELL.index("ns"), "track": CELL.index("instructions")}
_NOTHING = array("d", [math.nan] * _WIDTH)

Cell = list[float | None]


@dataclass(frozen=True)
class Point:
    """A commit that has records."""

    commit: str
    date_ms: int
    packages: dict[str, str]
    host: dict[str, str]
    measured_at: str
    inherited_from: str | None
    failed: str | None
    """Why it has no values at all, such as a build that failed."""


class History:
    """A row is an index into `points`, which are in no order."""

    def __init__(self, machine: Machine, environment: Environment) -> None:
        self.machine, self.environment = machine, environment
        self.points: list[Point] = []
        self.notes: list[Data] = []
        self.layers: dict[str, dict[str, array[float]]] = defaultdict(dict)
        """By operation and layer: a cell for each row, up to the last that has one."""
        self._note_numbers: dict[str, int] = {}
        self._host_numbers: dict[str, int] = {}
        self._links: list[hosts.Link] = []
        self._factors: list[hosts.Factor] = []

    def add(self, records: Sequence[Record], versions: Mapping[str, int]) -> None:
        """One commit's."""
        records = [record for record in records if not record.inherited_from] or records
        chosen = current.choose(records, versions)
        newest = report_data.newest_used(records, chosen)
        failed = None
        if not newest.inherited_from and not any(record.has_values for record in records):
            failed = next(iter(newest.failures), None)
        for name, found in report_data.operations_of(records, chosen, versions).items():
            host = _host_of(chosen[name].record if name in chosen else newest)
            for layer, fields in found["layers"].items():
                self._add_cell((name, layer), fields | {"version": found["version"]}, host)
        assert newest.commit is not None
        self.points.append(
            Point(
                newest.commit,
                newest.commit_date_ms,
                newest.packages,
                newest.host,
                newest.started_at,
                newest.inherited_from,
                failed,
            )
        )
        if len(by_host := _grouped_by_host(records)) > 1:
            self._links += hosts.links({h: _times(rs, versions) for h, rs in by_host.items()})

    def relate_hosts(self) -> None:
        """After the last commit. The host that measured the most commits keeps its numbers."""
        busiest = Counter(p.host.get("id", "") for p in self.points if not p.inherited_from)
        found = hosts.factors(self._links, [*dict(busiest.most_common()), *self._host_numbers])
        self._factors = [found[host] for host in self._host_numbers]

    def series(self) -> Iterator[Series]:
        return ((name, layer) for name, layers in self.layers.items() for layer in layers)

    def note(self, series: Series, row: int) -> Data | None:
        number = self._number(series, row, 0)
        return None if number is None else self.notes[int(number)]

    def cell(self, series: Series, row: int) -> Cell | None:
        """As CELL names its places. Those that are missing at its end are left off."""
        stored = self._lane(series)[row * _WIDTH : (row + 1) * _WIDTH]
        if not stored or math.isnan(stored[0]):
            return None
        factor = round(self._factors[int(stored[-1])].of(series), 4)
        cell: Cell = [int(stored[0]), *[None if math.isnan(x) else x for x in stored[1:-1]]]
        cell.append(None if factor == 1 or cell[1] is None else factor)
        while cell[-1] is None:
            cell.pop()
        return cell

    def measured(self, series: Series, kind: Kind, row: int) -> float | None:
        return self._number(series, row, _PLACE[kind])

    def corrected(self, series: Series, kind: Kind, row: int) -> float | None:
        """As the main host would have measured it. Counts are the same on every host."""
        value = self.measured(series, kind, row)
        if value is None or kind == "track":
            return value
        return value / self._factors[int(self._lane(series)[(row + 1) * _WIDTH - 1])].of(series)

    def _lane(self, series: Series) -> Sequence[float]:
        return self.layers.get(series[0], {}).get(series[1], ())

    def _number(self, series: Series, row: int, place: int) -> float | None:
        lane, index = self._lane(series), row * _WIDTH + place
        return None if index >= len(lane) or math.isnan(lane[index]) else lane[index]

    def _add_cell(self, series: Series, fields: Data, host: str) -> None:
        numbers = [fields.pop(key, math.nan) for key in NUMBERS]
        note = self._note_numbers.setdefault(repr(fields), len(self.notes))
        if note == len(self.notes):
            self.notes.append(fields)
        lane = self.layers[series[0]].setdefault(series[1], array("d"))
        lane.extend(_NOTHING * (len(self.points) - len(lane) // _WIDTH))
        lane.extend([note, *numbers, self._host_numbers.setdefault(host, len(self._host_numbers))])


def read(store: Store, versions: Mapping[str, int], only: Collection[str] | None) -> list[History]:
    """GPUs come first, and then the longest. `only` names the commits to read."""
    wanted = None if only is None else {commit[:COMMIT_CHARACTERS] for commit in only}
    found: dict[tuple[str, str], History] = {}
    for (machine, commit), paths in store.by_commit():
        if wanted is not None and commit not in wanted:
            continue
        records = sorted(store.read_all(paths).values(), key=lambda r: r.environment.name)
        for environment, group in itertools.groupby(records, lambda r: r.environment.name):
            same = list(group)
            if (machine, environment) not in found:
                found[machine, environment] = History(same[0].machine, same[0].environment)
            found[machine, environment].add(same, versions)
    for history in found.values():
        history.relate_hosts()
    return sorted(found.values(), key=lambda h: (h.machine.driver == "null", -len(h.points)))


def _host_of(record: Record) -> str:
    return record.host.get("id", "")


def _grouped_by_host(records: Iterable[Record]) -> dict[str, list[Record]]:
    by_host = defaultdict(list)
    for record in records:
        by_host[_host_of(record)].append(record)
    return by_host


def _times(records: Sequence[Record], versions: Mapping[str, int]) -> hosts.Times:
    return {
        (name, key): intervals.median(layer.samples_ns)
        for name, chosen in current.choose(records, versions).items()
        if chosen.result.version == versions.get(name)
        for key, layer in chosen.result.measured.items()
    }
