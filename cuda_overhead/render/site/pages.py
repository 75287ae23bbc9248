"""Write the dashboard: html/ as it is, and the data that its views load.

A page opened from file:// may not fetch, so each data file is a script that hands over its JSON.
"""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.analysis.overhead import BUDGET_NS
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.site import overview, sources
from cuda_overhead.render.site.history import CELL, History
from cuda_overhead.render.site.line import Line
from cuda_overhead.render.site.project import Project, web_address
from cuda_overhead.sampling.tally import Suite
from cuda_overhead.store.records import COMMIT_CHARACTERS
from cuda_overhead.worker.suite import LAYER_ORDER
from cuda_overhead.workspace import template

_LAUNCH = re.compile(r"launch\.(?:Empty|Args(\d+))")


class Pages:
    def __init__(self, folder: Path, project: Project, operations: Suite, twins: Path) -> None:
        self._folder, self._project, self._operations = folder, project, operations
        self._sources = sources.Sources(twins)

    def write(self, histories: Sequence[History], changes: Mapping[Line, list[Data]]) -> None:
        for file in (source := template() / "html").rglob("*.*"):
            target = self._folder / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)  # without the permissions of a read-only install
        stored = sorted({name for history in histories for name in history.layers})
        names = list(dict.fromkeys([*self._operations, *stored]))
        for name, operation in self._operations.items():
            self._put(f"sources/{_file_name(name)}", self._sources.of(operation))
        machines = [
            self._machine(history, {k: v for k, v in changes.items() if k.history is history})
            for history in histories
        ]
        site = {
            "project": self._project.name,
            "url": web_address(self._project.url),
            "subject": self._project.subject,
            "published": int(time.time() * 1000),
            "budget": BUDGET_NS,
            "coverage": COVERAGE,
            "cell": CELL,
            "layers": LAYER_ORDER,
            "operations": list(map(self._operation, names)),
            "machines": machines,
        }
        self._put("site", site)

    def _operation(self, name: str) -> Data:
        entry: Data = {"name": name, "file": _file_name(name)}
        if operation := self._operations.get(name):
            entry["summary"], entry["version"] = sources.summary(operation), operation.version
            entry["upstream_id"] = operation.upstream_id
        if launch := _LAUNCH.fullmatch(name):
            entry["arguments"] = int(launch[1] or 0)
        return entry

    def _machine(self, history: History, changes: Mapping[Line, list[Data]]) -> Data:
        machine, environment = history.machine, history.environment
        folder = _file_name(f"{machine.name} {environment.name}")
        rows = range(len(history.points))
        for name, layers in history.layers.items():
            cells = {layer: [history.cell((name, layer), row) for row in rows] for layer in layers}
            self._put(f"{folder}/operations/{_file_name(name)}", cells)
        for row, point in enumerate(history.points):
            if not point.inherited_from:
                self._put(f"{folder}/at/{point.commit[:COMMIT_CHARACTERS]}", _slice(history, row))
        self._put(f"{folder}/commits", self._commits(history, list(changes)))
        for line, groups in changes.items():
            place = f"{folder}/{_file_name(line.branch)}"
            self._put(f"{place}/changes", groups)
            self._put(f"{place}/overview", overview.build(line, self._project, groups))
        return {
            "name": machine.name,
            "environment": environment.name,
            "python": environment.python,
            "cpu": machine.cpu,
            "gpu": machine.gpu,
            "driver": machine.driver,
            "folder": folder,
            "operations": list(map(_file_name, history.layers)),
            "branches": [{"name": c.branch, "folder": _file_name(c.branch)} for c in changes],
        }

    def _commits(self, history: History, lines: Sequence[Line]) -> Data:
        rows = {point.commit: row for row, point in enumerate(history.points)}
        points = [
            self._project.describe(point.commit)
            | {
                "date": point.date_ms,
                "packages": point.packages,
                "host": point.host.get("id"),
                "inherited": point.inherited_from and rows.get(point.inherited_from, -1),
                "failed": point.failed,
            }
            for point in history.points
        ]
        branches = [
            {
                "name": line.branch,
                "positions": list(line.positions.items()),
                "tags": [
                    [position, commit.date_ms, tag]
                    for position, commit in enumerate(map(self._project.commit, line.commits))
                    for tag in commit.tags
                ],
            }
            for line in lines
        ]
        return {"points": points, "notes": history.notes, "branches": branches}

    def _put(self, name: str, data: object) -> None:
        path = self._folder / "data" / f"{name}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        # As a string: an object literal would take a key named __proto__ for its prototype.
        text = json.dumps(data, separators=(",", ":"), allow_nan=False)
        quoted = text.replace("\\", "\\\\").replace("'", "\\'").replace("<", "\\x3c")
        path.write_text(f"Data.receive('{quoted}');\n", "ascii")


def _slice(history: History, row: int) -> Data:
    found = {
        name: {layer: cell for layer in layers if (cell := history.cell((name, layer), row))}
        for name, layers in history.layers.items()
    }
    return {name: cells for name, cells in found.items() if cells}


def _file_name(text: str) -> str:
    """Safe in a path and a URL whatever the text, and the same at the next publish."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
