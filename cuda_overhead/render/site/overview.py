"""The overview's data for one line. Its size does not grow with the history."""

import statistics
from collections.abc import Sequence

from cuda_overhead.analysis import overview
from cuda_overhead.analysis.line import Line
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.model.shifts import Group
from cuda_overhead.render.site import cells
from cuda_overhead.system import Json, plain

SPARK_POINTS = 48


def build(line: Line, log: CommitLog, groups: Sequence[Group]) -> Json:
    history, own, kind = line.history, line.own_rows, overview.main_kind(line)
    rows = overview.newest_rows(line, kind)
    operations = {name: _operation(line, name, kind, row) for name, row in rows.items()}
    notes = (cell[0] for entry in operations.values() for cell in entry["layers"].values())
    return {
        "unit": UNITS[kind],
        "units": sorted({UNITS[each] for _, each in line.curves}),
        "operations": operations,
        "notes": {number: plain(history.notes[number]) for number in notes},
        "points": {row: _point(line, log, row) for row in {*rows.values(), *own[-1:]}},
        "newest": max(rows.values(), key=line.positions.__getitem__, default=None),
        "last": own[-1] if own else None,
        "measured": len(own),
        "recent": list(map(_summary, overview.recent(groups, kind))),
    }


def _point(line: Line, log: CommitLog, row: int) -> Json:
    point = line.history.points[row]
    return plain(log.label(point.commit)) | {"packages": point.packages, "failed": point.failed}


def _operation(line: Line, name: str, kind: Kind, row: int) -> Json:
    sparks = {layer: _spark(line, Series(name, layer), kind) for layer in ("bindings", "core")}
    drawn = {layer: spark for layer, spark in sparks.items() if spark}
    return {"row": row, "layers": cells.by_layer(line.history, name, row), "sparks": drawn}


def _spark(line: Line, series: Series, kind: Kind) -> list[list[float]]:
    """Pairs of a place along the branch, from 0 to 1, and the median of the values near it."""
    if not (curve := line.curves.get((series, kind))):
        return []
    first, last = min(line.positions.values()), max(line.positions.values())
    size, spark = -(-len(curve.rows) // SPARK_POINTS), []
    for stop in reversed(range(len(curve.rows), 0, -size)):
        place = (line.positions[curve.rows[stop - 1]] - first) / max(last - first, 1)
        middle = statistics.median(curve.values[max(stop - size, 0) : stop])
        spark.append([round(place, 3), float(f"{middle:.3g}")])
    return spark


def _summary(group: Group) -> Json:
    slower = sum(shift.after > shift.before for shift in group.steps)
    counts = {"slower": slower, "faster": len(group.steps) - slower}
    return plain(group) | counts | {"steps": [plain(group.steps[0])]}
