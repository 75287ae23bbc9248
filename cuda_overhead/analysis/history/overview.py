"""Choose each operation's newest result on a timeline, and sum those up for the overview."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.analysis.timing import generated
from cuda_overhead.model.history.answer import Answer, Cost
from cuda_overhead.model.history.finding import Finding, by_place, merged
from cuda_overhead.model.series import ORDINARY, REFERENCE, UNITS, Kind, Series, layer_rank
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.timing.report import OperationReport

RECENT, WORST = 4, 5
_PUBLIC_LAYERS = ("bindings", "core")


def main_layers(series: Iterable[Series]) -> list[str]:
    """Return the layers that an overview is about: cuda-python's public ones, or else a user's."""
    every = list(series)
    public = [layer for layer in _PUBLIC_LAYERS if any(s.layer == layer for s in every)]
    return public or sorted({each.layer for each in every if each.has_users_layer})


def everyday(suite: Suite) -> set[str]:
    """Return the operations that the suite also puts under conditions."""
    return {kind.wraps for kind in suite.values() if kind.wraps}


def answer(
    operations: Sequence[OperationReport],
    suite: Suite,
    findings: Sequence[Finding],
    *,
    is_null: bool,
    measured: int,
) -> Answer:
    costs, usual = [cost for each in operations for cost in _judged(each)], everyday(suite)
    main = main_layers(Series(cost.operation, cost.layer) for cost in costs)
    public = [cost for cost in costs if cost.layer in main]
    chosen = [cost for cost in public if cost.operation in usual]
    each = {k: [c.overhead_ns for c in chosen or public if c.layer == k] for k in main}
    layers = sorted({cost.layer for cost in costs}, key=layer_rank)
    return Answer(
        is_null,
        bool(chosen),
        {layer: statistics.median(found) for layer, found in each.items() if found},
        sorted(chosen or public, key=lambda cost: -cost.overhead_ns)[:WORST],
        {k: dict(Counter(cost.standing for cost in costs if cost.layer == k)) for k in layers},
        measured,
        _recent(findings),
        sum(finding.category == "lead" for finding in findings),
        generated.by_sort(generated.calls(operations), suite),
    )


def main_kind(timeline: Timeline) -> Kind:
    """Return the kind of result to show first: times, unless the plain runs have only counts."""

    def is_timed(curve: Curve) -> bool:
        paired = timeline.history.column(curve.series, "paired")
        is_plain = not paired or any(paired[row] != 1 for row in curve.rows)
        return curve.kind == "time" and curve.series.operation != REFERENCE and is_plain

    is_counted = any(kind == "track" for _, kind in timeline.curves)
    return "track" if is_counted and not any(map(is_timed, timeline.curves.values())) else "time"


def commits_by_unit(timeline: Timeline) -> dict[str, int]:
    """Return for times, counts and other values how many commits the longest curve has."""
    found: dict[str, int] = {}
    for (_, kind), curve in timeline.curves.items():
        found[UNITS[kind]] = max(found.get(UNITS[kind], 0), len(curve.rows))
    return found


def newest(timeline: Timeline) -> dict[str, tuple[int, OperationReport]]:
    """Return each operation's newest row and report, so that a narrow run hides no others."""
    history, found = timeline.history, {}
    usable = [row for row in reversed(timeline.own_rows) if not history.points[row].failed]
    kinds: tuple[Kind, ...] = (main_kind(timeline), "track")
    for name in (name for name in history.layers if name != REFERENCE):
        rows = (_newest(timeline, name, kind, usable) for kind in kinds)
        if (row := next((row for row in rows if row is not None), None)) is not None:
            layers = history.figures(name, row)
            note = history.note(Series(name, next(iter(layers))), row)
            assert note
            is_outdated = note.version != timeline.suite.versions.get(name)
            found[name] = row, OperationReport(name, None, note.version, layers, is_outdated)
    return found


def _judged(operation: OperationReport) -> Iterator[Cost]:
    for layer, f in () if operation.outdated else operation.layers.items():
        if f.budget and f.overhead_ns is not None and not (f.exempt or f.null_driver):
            yield Cost(operation.name, layer, f.overhead_ns, f.budget)


def _recent(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Return a group of steps for each of the newest commits: of times, where it has those too."""
    groups = by_place(merged(finding for finding in findings if finding.category == "step"))
    groups.sort(key=lambda g: (-g[0].place.position, g[0].place.commits, g[0].kind != "time"))
    found: dict[int, list[Finding]] = {}
    for group in groups:
        found.setdefault(group[0].place.position, group)
    return list(found.values())[:RECENT]


def _newest(timeline: Timeline, name: str, kind: Kind, rows: Sequence[int]) -> int | None:
    history, ended = timeline.history, None
    layers = [Series(name, layer) for layer in history.layers[name]]
    operation = timeline.suite.operations.get(name)
    if ORDINARY in history.layers[name] or (operation and operation.generated):
        return next((row for row in rows if history.note(layers[0], row)), None)
    for row in rows:
        if any(history.measured(series, kind, row) is not None for series in layers):
            return row if ended is None else ended
        if ended is None and any(history.note(series, row) for series in layers):
            # Beside counts alone, a skip says nothing about times.
            counted = any(history.measured(series, "track", row) is not None for series in layers)
            timed = history.measured(Series(REFERENCE, "c"), "time", row) is not None
            ended = row if kind == "track" or (timed and not counted) else None
    return ended
