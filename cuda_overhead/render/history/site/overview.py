"""The overview's data for one timeline. Its size does not grow with the history."""

import statistics
from collections.abc import Mapping, Sequence

from cuda_overhead.analysis.history import overview
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.analysis.timing import generated
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.model.timing.report import OperationReport
from cuda_overhead.render.history.site import cards
from cuda_overhead.render.timing import summary
from cuda_overhead.system import Json, plain

SPARK_POINTS = 48

Newest = Mapping[str, tuple[int, OperationReport]]
"""Each operation at its own newest row."""


def build(timeline: Timeline, newest: Newest, findings: Sequence[Finding]) -> Json:
    own, kind, is_null = (
        timeline.own_rows,
        overview.main_kind(timeline),
        not timeline.history.machine.gpu,
    )
    reports, suite = [report for _, report in newest.values()], timeline.suite.operations
    written = {name: found for name, found in newest.items() if not found[1].is_generated}
    rows = {row for row, _ in (written or newest).values()}
    answer = overview.answer(reports, suite, findings, is_null=is_null, measured=len(own))
    return {
        "unit": UNITS[kind],
        "main_layers": overview.main_layers(
            Series(name, layer) for name, (_, report) in written.items() for layer in report.layers
        ),
        "compared": overview.commits_by_unit(timeline),
        "operations": {name: _operation(timeline, kind, *found) for name, found in written.items()},
        "points": {row: _point(timeline, row) for row in {*rows, *own[-1:]}},
        "newest": max(rows, key=timeline.positions.__getitem__, default=None),
        "last": own[-1] if own else None,
        "sentences": list(map(_sentence, summary.sentences(answer))),
        **plain(answer, without=["recent", "generated"]),
        "recent": [cards.card(group, most=1) for group in answer.recent],
    }


def of_generated(timeline: Timeline, newest: Newest) -> Json:
    """Return the data of the view that lists the generated operations."""
    calls, suite = (
        generated.calls(report for _, report in newest.values()),
        timeline.suite.operations,
    )
    return {
        "sentences": [_sentence(summary.about_sort(s)) for s in generated.by_sort(calls, suite)],
        "calls": [plain(call) | {"row": newest[call.operation][0]} for call in calls],
        "points": {row: _point(timeline, row) for row in {newest[c.operation][0] for c in calls}},
    }


def _sentence(parts: summary.Sentence) -> list[str | Json]:
    return [part if isinstance(part, str) else plain(part) for part in parts]


def _point(timeline: Timeline, row: int) -> Json:
    point = timeline.history.points[row]
    about = {"packages": point.packages, "failed": point.failed, "measured": point.measured_at}
    return plain(timeline.log.label(point.commit)) | about


def _operation(timeline: Timeline, kind: Kind, row: int, report: OperationReport) -> Json:
    layers = overview.main_layers(Series(report.name, layer) for layer in report.layers)
    sparks = {layer: _spark(timeline, Series(report.name, layer), kind) for layer in layers}
    drawn = {layer: spark for layer, spark in sparks.items() if spark}
    measured = timeline.history.started_at(Series(report.name, next(iter(report.layers))), row)
    return plain(report) | {"row": row, "sparks": drawn, "measured": measured}


def _spark(timeline: Timeline, series: Series, kind: Kind) -> list[list[float]]:
    """Return a sparkline: places along the branch, from 0 to 1, each with the median near it."""
    if not (curve := timeline.curves.get((series, kind))):
        return []
    first, last = min(timeline.positions.values()), max(timeline.positions.values())
    size, spark = -(-len(curve.rows) // SPARK_POINTS), []
    for stop in reversed(range(len(curve.rows), 0, -size)):
        place = (timeline.positions[curve.rows[stop - 1]] - first) / max(last - first, 1)
        middle = statistics.median(curve.values[max(stop - size, 0) : stop])
        spark.append([round(place, 3), float(f"{middle:.3g}")])
    return spark
