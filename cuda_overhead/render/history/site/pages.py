"""Write the dashboard: html/ as it is, and the data that its views load.

A page opened from file:// may not fetch, so each data file is a script that hands over its JSON.
"""

import hashlib
import itertools
import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.analysis import intervals, wheels
from cuda_overhead.analysis.history import findings, leads
from cuda_overhead.analysis.history import overview as analysis_overview
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.causes.waste import StoredRanking
from cuda_overhead.model.commits import CommitLog, web_address
from cuda_overhead.model.history.finding import EVIDENCE
from cuda_overhead.model.series import LAYER_ORDER, ORDINARY, UNITS, Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.model.suite.twins import TwinSources
from cuda_overhead.model.timing import budget
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from cuda_overhead.render.history.site import cards, launches, overview, rankings, sources
from cuda_overhead.system import Json, parallel, plain
from cuda_overhead.system.json_data import numbers_as_json

_ROWS_IN_A_FILE = 25


class Pages:
    def __init__(self, folder: Path, operations: Suite, twins: Path, own: str | None) -> None:
        """`own` names the machine that publishes."""
        self._folder, self._operations, self._own = folder, operations, own
        self._twins = TwinSources(twins)
        self._machines: list[Json] = []
        self._rankings: list[Json] = []
        self._stored: set[str] = set()
        """The operations that a history or a ranking has."""

    def add(self, history: History, log: CommitLog, found: findings.FindingsByTimeline) -> None:
        machine, environment = history.machine, history.environment
        folder = _file_name(f"{log.subject} {machine.name} {environment.name}")
        timelines = [timeline for timeline in found if timeline.history is history]
        self._put_numbers(folder, history)
        self._put(f"{folder}/commits", _commits(history, log, timelines))
        packages = {name: "" for p in history.points for name in history.wheels_at(p.commit, log)}
        for timeline in timelines:
            place = f"{folder}/{_file_name(timeline.branch)}"
            self._put(f"{place}/changes", cards.largest_first(found[timeline]))
            levels = [_series(timeline, series, packages) for series in history.series()]
            self._put(f"{place}/levels", levels)
            newest = analysis_overview.newest(timeline)
            self._put(f"{place}/overview", overview.build(timeline, newest, found[timeline]))
            self._put(f"{place}/api", overview.of_generated(timeline, newest))
        self._stored.update(history.layers)
        self._machines.append(
            {
                "subject": log.subject,
                "name": machine.name,
                "environment": environment.name,
                "python": environment.python,
                "cpu": machine.cpu,
                "gpu": machine.gpu,
                "driver": machine.driver,
                "own": machine.name == self._own,
                "has_api": any(note.null_driver for note in history.notes),
                "layers": sorted({s.layer for timeline in timelines for s, _ in timeline.curves}),
                "repo_setting": log.repo_setting,
                "folder": folder,
                "operations": list(map(_file_name, history.layers)),
                "branches": [{"name": x.branch, "folder": _file_name(x.branch)} for x in timelines],
            }
        )

    def add_ranking(self, ranking: StoredRanking, log: CommitLog, branch: str) -> None:
        folder = f"waste/{_file_name(f'{log.subject} {branch}')}"
        self._put(f"{folder}/ranking", rankings.view(ranking))
        families = rankings.by_family(ranking)
        for family, places in families.items():
            self._stored.update(places)
            self._put(f"{folder}/families/{_file_name(family)}", places)
        files = [(family, _file_name(family)) for family in families]
        place = {"subject": log.subject, "branch": branch, "folder": folder, "families": files}
        self._rankings.append(rankings.about(ranking, log) | place)

    def finish(self, html: Path, log: CommitLog) -> None:
        for file in html.rglob("*.*"):
            target = self._folder / file.relative_to(html)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)  # without the permissions of a read-only install
        written = {name: kind for name, kind in self._operations.items() if not kind.generated}
        code = {name: sources.of(kind, self._twins) for name, kind in written.items()}
        self._put("sources", code)
        measured = (name for name in self._operations if name in self._stored)
        names = dict.fromkeys([*written, *measured, *sorted(self._stored)])
        site = {
            "project": log.project,
            "url": web_address(log.url),
            "subject": log.subject,
            "is_library": log.is_library,
            "published": int(time.time() * 1000),
            "budget": budget.DEFAULT_NS,
            "coverage": intervals.COVERAGE,
            "enough": ENOUGH_PROCESSES,
            "notable": {
                "ns": leads.LEAD_THRESHOLD,
                "instructions": same_work.MARGIN_SHARE,
                "value": leads.LEAD_THRESHOLD,
            },
            "evidence": EVIDENCE,
            "ordinary": ORDINARY,
            "rows": _ROWS_IN_A_FILE,
            "layers": LAYER_ORDER,
            "operations": [self._operation(name, code.get(name, {})) for name in names],
            "launches": launches.describe(names),
            "machines": self._machines,
            "rankings": self._rankings,
        }
        self._put("site", site)

    def _operation(self, name: str, code: Json) -> Json:
        entry: Json = {"name": name, "file": _file_name(name)}
        if (operation := self._operations.get(name)) and operation.generated:
            return entry | {"version": operation.version, "generated": operation.generated}
        entry["calls"] = sources.calls(code)
        if operation:
            entry["summary"], entry["version"] = sources.summary(operation), operation.version
            entry["upstream_id"] = operation.upstream_id
            if issubclass(operation, Ordinary):
                entry["unit"] = operation.unit
            if operation.wraps:
                entry["wraps"], entry["condition"] = operation.wraps, operation.condition_in_words
                entry["is_throughput"] = operation.is_throughput
        if (count := launches.arguments_on_curve(name)) is not None:
            entry["arguments"] = count
        return entry

    def _put_numbers(self, folder: str, history: History) -> None:
        """Write a history's numbers in two arrangements.

        One has each operation's whole history. The other has all operations, for a few rows at a
        time.
        """
        table: dict[str, dict[str, dict[str, Sequence[float]]]] = {}
        for name, layers in history.layers.items():
            own = table[_file_name(name)] = {}
            for layer, columns in layers.items():
                own[layer] = {k: x for k, x in columns.items() if k != "paired"}

        def part(name: str, rows: slice) -> Json:
            return {k: {key: list(x[rows]) for key, x in v.items()} for k, v in table[name].items()}

        def put_operation(name: str) -> None:
            self._write(f"{folder}/operations/{name}", numbers_as_json(part(name, slice(None))))

        def put_rows(start: int) -> None:
            found = {name: part(name, slice(start, start + _ROWS_IN_A_FILE)) for name in table}
            self._write(f"{folder}/rows/{start // _ROWS_IN_A_FILE}", numbers_as_json(found))

        parallel.each(put_operation, list(table), history.size)
        parallel.each(put_rows, range(0, len(history.points), _ROWS_IN_A_FILE), history.size)

    def _put(self, name: str, data: object) -> None:
        self._write(name, json.dumps(data, separators=(",", ":"), allow_nan=False).encode())

    def _write(self, name: str, text: bytes) -> None:
        path = self._folder / "data" / f"{name}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        # As a string: an object literal would take a key named __proto__ for its prototype.
        quoted = text.replace(b"\\", b"\\\\").replace(b"'", b"\\'").replace(b"<", b"\\x3c")
        path.write_bytes(b"Data.receive('%b');\n" % quoted)


def _commits(history: History, log: CommitLog, timelines: Sequence[Timeline]) -> Json:
    points = [
        plain(log.label(point.commit))
        | {
            "date": point.date_ms,
            "measured": point.measured_at,
            "packages": point.packages,
            "wheels": history.wheels_at(point.commit, log),
            "host": point.setting.get("id"),
            "host_factors": factors,
            "inherited": point.inherited_from and history.rows.get(point.inherited_from, -1),
            "failed": point.failed,
        }
        for point, factors in zip(history.points, history.factors, strict=True)
    ]
    branches = [
        {
            "name": timeline.branch,
            "positions": list(timeline.positions.items()),
            "tags": [
                [position, commit.date_ms, tag]
                for position, commit in enumerate(map(log.commit, timeline.commits))
                for tag in commit.tags
            ],
        }
        for timeline in timelines
    ]
    notes = {n: note for series in history.series() for n, note in history.notes_of(series).items()}
    return {"points": points, "notes": {n: plain(notes[n]) for n in notes}, "branches": branches}


def _series(timeline: Timeline, series: Series, packages: wheels.WheelKeys) -> Json:
    curves = (timeline.curves[series, kind] for kind in UNITS if (series, kind) in timeline.curves)
    levels = {curve.kind: _levels(curve) for curve in curves}
    runs = wheels.key(packages, wheels.spared_by(series, timeline.suite.operations))
    return series._asdict() | {"runs": [package for package, _ in runs]} | levels


def _levels(curve: Curve) -> list[Json]:
    """Return the levels that pool several runs. Any other is the corrected value of its commit."""
    return [
        {
            "from": curve.positions[start],
            "to": curve.positions[stop - 1],
            "value": float(f"{value:.12g}") if curve.kind == "value" else round(value, 2),
            "commits": stop - start,
        }
        for value, (start, stop) in zip(curve.levels, itertools.pairwise(curve.starts), strict=True)
        if stop - start > 1
    ]


def _file_name(text: str) -> str:
    """Return a file name that stands for the text.

    Whatever the text, the name is safe in a path and a URL, and the same at the next publish.
    """
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
