"""The overhead table."""

from collections import defaultdict

from rich.text import Text

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.analysis.overhead import BUDGET_NS
from cuda_overhead.render import terminal
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.terminal import Cell, duration, paragraph, show

MAIN_LAYERS = ("c", "bindings", "core")
_CALL_MARKS = {
    "no driver call": "n",
    "extra calls": "e",
    "other calls": "o",
    "other arguments": "a",
}
_NAMES_SHOWN = 6


def print_report(data: Data) -> None:
    operations = data["operations"]
    terminal.heading(data)
    if any("ns" in layer for o in operations for layer in o["layers"].values()):
        headers = [
            "ns per call",
            "C",
            "bindings",
            "over C ",
            "±",
            "core",
            "over C ",
            "±",
            "over bind.",
            "",
        ]
        terminal.table(headers, map(_row, operations))
        _print_other_layers(operations)
        show()
        _print_legend(data)
    _print_notes(operations)
    _print_call_changes(data.get("driver_call_changes"))


def _row(operation: Data) -> list[Cell]:
    c, bindings, core = (operation["layers"].get(name, {}) for name in MAIN_LAYERS)
    over_bindings = duration(core["over_bindings_ns"], "+") if "over_bindings_ns" in core else ""
    marks = _marks(core, c, bindings)
    return [operation["name"], _time(c), *_cells(bindings), *_cells(core), over_bindings, marks]


def _time(layer: Data) -> Cell:
    if "failed" in layer:
        return Text("FAILED", "red")
    if "skipped" in layer:
        return Text("skip", "dim")
    return duration(layer["ns"]) if layer else ""


def _cells(layer: Data) -> list[Cell]:
    if "overhead_ns" not in layer:
        return [_time(layer), "", ""]
    value, low, high = (layer[f"overhead_{key}"] for key in ("ns", "low", "high"))
    mark, style = (
        ("!", "red") if low > BUDGET_NS else ("?", "yellow") if high > BUDGET_NS else (" ", "")
    )
    reach = duration(max(value - low, high - value)) if layer["processes"] > 1 else ""
    return [_time(layer), Text(duration(value, "+") + mark, style), Text(reach, "dim")]


def _marks(shown: Data, *others: Data) -> Text:
    layers = (shown, *others)
    marks = Text(_CALL_MARKS.get(shown.get("differs", {}).get("kind"), ""))
    marks.append("U" * any("unfair" in layer for layer in layers), "red")
    marks.append("L" * any("leaks" in layer for layer in layers), "red")
    return marks


def _print_other_layers(operations: list[Data]) -> None:
    rows = [
        [operation["name"], name, *_cells(layer), _marks(layer)]
        for operation in operations
        for name, layer in operation["layers"].items()
        if name not in MAIN_LAYERS and "ns" in layer
    ]
    if rows:
        show()
        terminal.table(["Other layers", "", "ns", "over C ", "±", ""], rows, left=2)


def _print_legend(data: Data) -> None:
    layers = [layer for o in data["operations"] for layer in o["layers"].values() if "ns" in layer]
    fewest = min(layer["processes"] for layer in layers)
    if fewest >= 5:
        method = f"Medians of {fewest} processes; ± holds the overhead's {COVERAGE:.0%} interval."
    else:
        method = f"Rough: only {fewest} process{'es' * (fewest > 1)}, too few for an interval."
    paragraph(f"{method}  ! over the {BUDGET_NS / 1000:g} µs budget  ? may be over", "dim")
    if any("driver_calls" in layer for layer in layers):
        paragraph(
            "Beside C, core makes: n no driver call, e extra calls, o other calls, a other "
            "arguments. `cuda-overhead audit` names them.",
            "dim",
        )


def _print_notes(operations: list[Data]) -> None:
    notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for operation in operations:
        name = operation["name"]
        if operation.get("outdated"):
            notes["Outdated", "stored by another version of the operation than the suite's"].append(
                name
            )
        for key, layer in operation["layers"].items():
            series = f"{name}.time_{key}"
            if "failed" in layer:
                notes["FAILED", layer["failed"]].append(series)
            if "skipped" in layer and key in MAIN_LAYERS:
                notes["Skipped", layer["skipped"]].append(series)
            if "unfair" in layer:
                notes["UNFAIR (U)", "{kind}: {detail}".format(**layer["differs"])].append(series)
            if "leaks" in layer:
                notes["LEAKS (L)", ", ".join(layer["leaks"])].append(series)
            if "modules" in layer and name.startswith("startup.Import"):
                notes["Modules", "how many each import loads"].append(f"{name} {layer['modules']}")
    for (kind, reason), names in sorted(notes.items(), key=lambda note: note[0][0].isupper()):
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        show()
        paragraph(f"{kind}: {reason}", "red" if kind.isupper() else "")
        paragraph(", ".join(names[:_NAMES_SHOWN]) + more, "dim", indent="  ")


def describe_call_change(change: Data) -> str:
    return "; ".join(
        f"{key} {', '.join(change[key])}" for key in ("added", "removed") if change[key]
    )


def _print_call_changes(changes: Data | None) -> None:
    if changes and changes["series"]:
        show()
        paragraph(
            f"Driver calls changed since {changes['since_revision'] or changes['since'][:8]}:",
            "bold",
        )
        for change in changes["series"]:
            series = f"{change['operation']}.time_{change['layer']}"
            paragraph(f"{series}: {describe_call_change(change)}", indent="  ")
