"""The overhead table."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from rich.text import Text

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.model.history.answer import Answer
from cuda_overhead.model.series import LAYER_ORDER, ORDINARY, Series
from cuda_overhead.model.timing.budget import DEFAULT_NS
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES, Figures, OperationReport, Report
from cuda_overhead.render.terminal import Cell, Output, amount, duration
from cuda_overhead.render.timing.conditions import print_conditions
from cuda_overhead.render.timing.generated import print_generated
from cuda_overhead.render.timing.summary import print_opening
from cuda_overhead.render.work import remarks
from cuda_overhead.system import some_of

MAIN_LAYERS = LAYER_ORDER[:3]
CALL_LEGEND = (
    "Beside C, {} makes: n no driver call, e extra calls, o other calls, a other arguments. "
    "`cuda-overhead audit` names them."
)
_CALL_MARKS = {
    "no driver call": "n",
    "extra calls": "e",
    "other calls": "o",
    "other arguments": "a",
}
_BUDGET_MARKS = {
    "over": ("!", "red"),
    "uncertain": ("?", "yellow"),
    "under": (" ", ""),
    "exempt": ("*", "dim"),
}
_COST = ("over C ", "±")
_HEADERS = ("ns per call", "C", "bindings", *_COST, "core", *_COST, "over bind.", "")
_NAMES_SHOWN = 6
_SEE_COVERAGE = "this build lacks them, or `cuda-overhead coverage` says why"


def print_report(report: Report, out: Output, answer: Answer | None = None) -> None:
    print_opening(report, answer, out)
    written = report.written
    hot = replace(report, operations=[each for each in written.operations if not each.wraps])
    if timed := {s: f for s, f in hot.figures() if f.ns is not None and not s.is_ordinary}:
        if main := [
            each for each in hot.operations if not set(MAIN_LAYERS).isdisjoint(each.layers)
        ]:
            out.table(_HEADERS, map(_row, main))
        further = _further_layers(hot)
        rest = [[*s, *_cells(f), marks(f)] for s, f in hot.figures() if s.layer in further]
        if rest:
            if main:
                out.show()
            out.table(
                ["Other layers" if main else "ns per call", "", "ns", *_COST, ""], rest, left=2
            )
        out.show()
        _print_legend(timed, out)
    elif counts := {s: f.instructions for s, f in written.figures() if f.instructions is not None}:
        rows = ([series.name("track"), f"{count:,.0f}"] for series, count in counts.items())
        out.table(["", "instructions per call"], rows)
    print_conditions(report, out)
    if others := [[s.name(), _result(f)] for s, f in report.figures() if s.is_ordinary]:
        out.show()
        out.table(["Other benchmarks, by asv's runner", ""], others)
    print_generated(report, answer, out)
    remarks.print_rare_costs(report, out)
    print_notes(report, out)
    if (calls := report.driver_call_changes) and calls.series:
        out.show()
        since = calls.since_revision or calls.since[:8]
        out.paragraph(f"Driver calls changed since {since}:", "bold")
        changed = defaultdict(list)
        generated = {each.name for each in report.operations if each.is_generated}
        for c in calls.series:
            alone = "" if c.operation in generated else c.operation + c.layer
            changed[alone, str(c)].append(Series(c.operation, c.layer).name())
        for (_, change), names in changed.items():
            out.paragraph(f"{some_of(names)}: {change}", indent="  ")


def _further_layers(report: Report) -> set[str]:
    """Return the layers that are shown besides the main three.

    One of the suite's optional layers is left out if it is skipped throughout, as it is where its
    package is not installed. A layer of the user's own is always shown.
    """
    return {
        series.layer
        for series, found in report.figures()
        if series.layer not in (*MAIN_LAYERS, ORDINARY)
        and (series.layer not in LAYER_ORDER or found.skipped is None)
    }


def _row(operation: OperationReport) -> list[Cell]:
    c, bindings, core = (operation.layers.get(name, Figures()) for name in MAIN_LAYERS)
    most_ns, extra_ns = max(layer.ns or 0 for layer in (c, bindings, core)), core.over_bindings_ns
    over_bindings = "" if extra_ns is None else duration(extra_ns, "+", most_ns)
    times = _time(c, most_ns), *_cells(bindings, most_ns), *_cells(core, most_ns)
    return [operation.name, *times, over_bindings, marks(core, c, bindings)]


def _time(layer: Figures, most_ns: float = 0.0) -> Cell:
    if layer.failed is not None:
        return Text("FAILED", "red")
    if layer.skipped is not None:
        return Text("skip", "dim")
    return "" if layer.ns is None else duration(layer.ns, "", most_ns)


def _result(layer: Figures) -> Cell:
    if layer.value is not None:
        return amount(layer.value, layer.unit or "")
    return _time(layer) if layer.ns is None else amount(layer.ns, "ns")


def _cells(layer: Figures, most_ns: float = 0.0) -> list[Cell]:
    """Return a layer's cells, in the unit that suits `most_ns`, the longest time of the row."""
    most_ns = most_ns or layer.ns or 0
    value, low, high = layer.overhead_ns, layer.overhead_low, layer.overhead_high
    if value is None or low is None or high is None or layer.budget is None:
        return [_time(layer, most_ns), "", ""]
    mark, style = _BUDGET_MARKS["exempt" if layer.exempt else layer.budget]
    reach = duration(max(value - low, high - value), "", most_ns) if layer.processes > 1 else ""
    return [
        _time(layer, most_ns),
        Text(duration(value, "+", most_ns) + mark, style),
        Text(reach, "dim"),
    ]


def marks(shown: Figures, *others: Figures) -> Text:
    found = Text(_CALL_MARKS[shown.differs.kind] if shown.differs else "")
    found.append("U" * any(layer.unfair for layer in (shown, *others)), "red")
    found.append("L" * any(layer.leaks for layer in (shown, *others)), "red")
    return found


def _print_legend(figures: Mapping[Series, Figures], out: Output) -> None:
    timed = figures.values()
    if (fewest := min(layer.processes for layer in timed)) >= ENOUGH_PROCESSES:
        method = f"Medians of {fewest} processes; ± holds the overhead's {COVERAGE:.0%} interval."
    else:
        method = f"Rough: only {fewest} process{'es' * (fewest > 1)}, too few for an interval."
    out.paragraph(method, "dim")
    budget = f"! over the {DEFAULT_NS / 1000:g} µs budget  ? may be over"
    out.paragraph(f"{budget}  * exempt: `cuda-overhead report --budget 1us` says why", "dim")
    with_overhead = (series for series, found in figures.items() if found.overhead_ns is not None)
    if any(Series(series.operation, "c") not in figures for series in with_overhead):
        out.paragraph("With no C twin, C is the driver's share of samples of the call.", "dim")
    if any(s.layer in MAIN_LAYERS and f.driver_calls is not None for s, f in figures.items()):
        out.paragraph(CALL_LEGEND.format("core"), "dim")


def print_notes(report: Report, out: Output) -> None:
    notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    skipped_calls: dict[str, str] = {}
    shown = {*MAIN_LAYERS, *_further_layers(report)}
    for operation in report.operations:
        name = operation.name
        if operation.outdated:
            why = "stored by another version of the operation than the suite's"
            notes["Outdated", why].append(name)
        for key, layer in operation.layers.items():
            series = Series(name, key).name()
            if layer.failed is not None:
                notes["FAILED", layer.failed].append(series)
            if layer.skipped is not None and layer.null_driver:
                skipped_calls[series] = layer.skipped
            elif layer.skipped is not None and key in shown:
                notes["Skipped", layer.skipped].append(series)
            if layer.unfair:
                notes["UNFAIR (U)", str(layer.differs)].append(series)
            if layer.leaks:
                notes["LEAKS (L)", ", ".join(layer.leaks)].append(series)
            if layer.blocks_with_gil:
                notes["Holds the GIL", "in a call that can block"].append(series)
            if layer.cycles:
                notes["Reference cycle", remarks.cycles(layer.cycles)].append(series)
            if layer.modules is not None and name.startswith("startup.Import"):
                notes["Modules", "how many each import loads"].append(f"{name} {layer.modules}")
    has_many = len(skipped_calls) > _NAMES_SHOWN  # each has a reason of its own
    for series, reason in skipped_calls.items():
        notes["Skipped", _SEE_COVERAGE if has_many else reason].append(series)
    for (kind, reason), names in sorted(notes.items(), key=lambda note: note[0][0].isupper()):
        out.show()
        out.paragraph(f"{kind}: {reason}", "red" if kind.isupper() else "")
        out.paragraph(some_of(names, _NAMES_SHOWN), "dim", indent="  ")
