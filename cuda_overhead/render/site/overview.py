"""What the overview shows of a line. Its size does not grow with the history."""

import statistics
from collections.abc import Sequence

from cuda_overhead.render.report_data import Data
from cuda_overhead.render.site.changes import UNITS
from cuda_overhead.render.site.history import Cell
from cuda_overhead.render.site.line import Line
from cuda_overhead.render.site.project import Project
from cuda_overhead.series import Kind, Series
from cuda_overhead.worker.suite import REFERENCE

SPARK_POINTS = 48
RECENT = 4


def build(line: Line, project: Project, groups: Sequence[Data]) -> Data:
    history, own = line.history, line.own_rows
    usable = [row for row in reversed(own) if not history.points[row].failed]
    names = [name for name in history.layers if name != REFERENCE]
    timed = any(kind == "time" and series[0] != REFERENCE for series, kind in line.traces)
    kind: Kind = "time" if timed or not line.traces else "track"
    operations = {}
    for name in names:
        if (row := _newest(line, name, kind, usable)) is not None:
            operations[name] = _operation(line, name, kind, row)
    used = {entry["row"] for entry in operations.values()}
    cells: list[Cell] = [c for entry in operations.values() for c in entry["layers"].values()]
    recent = [g for g in groups if (g["unit"], g["cause"]) == (UNITS[kind], "code")]
    recent.sort(key=lambda group: -group["position"])
    return {
        "unit": UNITS[kind],
        "units": sorted({UNITS[each] for _, each in line.traces}),
        "operations": operations,
        "notes": {cell[0]: history.notes[int(cell[0] or 0)] for cell in cells},
        "points": {row: _point(line, project, row) for row in {*used, *own[-1:]}},
        "newest": next((row for row in usable if row in used), None),
        "last": own[-1] if own else None,
        "measured": len(own),
        "recent": [_summary(group) for group in recent[:RECENT]],
    }


def _point(line: Line, project: Project, row: int) -> Data:
    point = line.history.points[row]
    return project.describe(point.commit) | {"packages": point.packages, "failed": point.failed}


def _newest(line: Line, name: str, kind: Kind, rows: Sequence[int]) -> int | None:
    """A run of one family must not empty the page, so each operation has its own newest commit."""
    history, ended = line.history, None
    layers = [(name, layer) for layer in history.layers[name]]
    for row in rows:
        notes = [note for series in layers if (note := history.note(series, row))]
        if any(history.measured(series, kind, row) is not None for series in layers):
            return row if ended is None else ended
        # Beside counts alone, a skip says nothing about times.
        counted = any(history.measured(series, "track", row) is not None for series in layers)
        if ended is None and notes and (kind == "track" or not counted):
            ended = row if kind == "track" or _was_timed(line, row) else None
    return ended


def _was_timed(line: Line, row: int) -> bool:
    return line.history.measured((REFERENCE, "c"), "time", row) is not None


def _operation(line: Line, name: str, kind: Kind, row: int) -> Data:
    layers = line.history.layers[name]
    cells = {layer: line.history.cell((name, layer), row) for layer in layers}
    sparks = {layer: _spark(line, (name, layer), kind) for layer in ("bindings", "core")}
    return {
        "row": row,
        "layers": {layer: cell for layer, cell in cells.items() if cell},
        "sparks": {layer: spark for layer, spark in sparks.items() if spark},
    }


def _spark(line: Line, series: Series, kind: Kind) -> list[list[float]]:
    """Pairs of a place along the branch, from 0 to 1, and the median of the values near it."""
    if not (trace := line.traces.get((series, kind))):
        return []
    first, last = min(line.positions.values()), max(line.positions.values())
    size, spark = -(-len(trace.rows) // SPARK_POINTS), []
    for stop in reversed(range(len(trace.rows), 0, -size)):
        place = (line.positions[trace.rows[stop - 1]] - first) / max(last - first, 1)
        middle = statistics.median(trace.values[max(stop - size, 0) : stop])
        spark.append([round(place, 3), float(f"{middle:.3g}")])
    return spark


def _summary(group: Data) -> Data:
    slower = sum(step["after"] > step["before"] for step in group["steps"])
    counts = {"slower": slower, "faster": len(group["steps"]) - slower}
    return group | counts | {"steps": group["steps"][:1]}
