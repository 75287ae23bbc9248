"""The table of everyday calls under each condition."""

from cuda_overhead.model.timing.report import Figures, OperationReport, Report
from cuda_overhead.render.terminal import Cell, Output, duration

HOT = "hot"
_LEGEND = (
    "kernel: after one has run. N thr.: wall time for each call of any of N threads. busy: a "
    "percentile, beside a busy Python thread. The budget judges only the hot loop."
)


def print_conditions(report: Report, out: Output) -> None:
    """Print a table with calls down and conditions across, without its empty rows and columns."""
    by_name = {operation.name: operation for operation in report.operations}
    calls: dict[str, dict[str, OperationReport]] = {}
    for each in report.operations:
        if each.wraps and each.condition and _timed_layers(each):
            hot = {HOT: by_name[each.wraps]} if each.wraps in by_name else {}
            calls.setdefault(each.wraps, hot)[each.condition] = each
    if not calls:
        return
    columns = list(dict.fromkeys(condition for under in calls.values() for condition in under))
    columns.sort(key=lambda condition: condition != HOT)
    rows: list[list[Cell]] = []
    for name, under in calls.items():
        layers = dict.fromkeys(layer for each in under.values() for layer in _timed_layers(each))
        for place, layer in enumerate(layers):
            found = (under[k].layers.get(layer) if k in under else None for k in columns)
            rows.append([name * (place == 0), layer, *map(_cell, found)])
    out.show()
    out.table(["ns per call, by condition", "", *columns], rows, left=2)
    out.paragraph(_LEGEND, "dim")


def _timed_layers(operation: OperationReport) -> list[str]:
    return [name for name, layer in operation.layers.items() if layer.ns is not None]


def _cell(layer: Figures | None) -> str:
    return duration(layer.ns) if layer and layer.ns is not None else ""
