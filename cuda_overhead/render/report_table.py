"""The overhead table."""

from collections import defaultdict

from rich.text import Text

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.analysis.overhead import BUDGET_NS
from cuda_overhead.render import terminal
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.terminal import Cell, Output, duration
from cuda_overhead.series import series_name

MAIN_LAYERS = ("c", "bindings", "core")
_CALL_MARKS = {
    "no driver call": "n",
    "extra calls": "e",
    "other calls": "o",
    "other arguments": "a",
}
CALL_LEGEND = (
    "Beside C, core makes: n no driver call, e extra calls, o other calls, a other arguments. "
    "`cuda-overhead audit` names them."
)
_NAMES_SHOWN = 6


HEADERS = ("ns per call", "C", "bindings", "over C ", "±", "core", "over C ", "±", "over bind.", "")


def print_report(data: Data, out: Output = terminal) -> None:
    operations = data["operations"]
    out.heading(data)
    if any("ns" in layer for o in operations for layer in o["layers"].values()):
        out.table(HEADERS, map(_row, operations))
        _print_other_layers(operations, out)
        out.show()
        _print_legend(data, out)
    else:
        _print_counts(operations, out)
    print_notes(operations, out)
    _print_call_changes(data.get("driver_call_changes"), out)


def _print_counts(operations: list[Data], out: Output) -> None:
    rows = [
        [series_name((operation["name"], name), "track"), f"{layer['instructions']:,.0f}"]
        for operation in operations
        for name, layer in operation["layers"].items()
        if "instructions" in layer
    ]
    if rows:
        out.table(["", "instructions per call"], rows)


def _row(operation: Data) -> list[Cell]:
    c, bindings, core = (operation["layers"].get(name, {}) for name in MAIN_LAYERS)
    over_bindings = duration(core["over_bindings_ns"], "+") if "over_bindings_ns" in core else ""
    return [
        operation["name"],
        _time(c),
        *_cells(bindings),
        *_cells(core),
        over_bindings,
        marks(core, c, bindings),
    ]


def _time(layer: Data) -> Cell:
    if "failed" in layer:
        return Text("FAILED", "red")
    if "skipped" in layer:
        return Text("skip", "dim")
    return duration(layer["ns"]) if "ns" in layer else ""


def _cells(layer: Data) -> list[Cell]:
    if "overhead_ns" not in layer:
        return [_time(layer), "", ""]
    value, low, high = (layer[f"overhead_{key}"] for key in ("ns", "low", "high"))
    mark, style = (
        ("!", "red") if low > BUDGET_NS else ("?", "yellow") if high > BUDGET_NS else (" ", "")
    )
    reach = duration(max(value - low, high - value)) if layer["processes"] > 1 else ""
    return [_time(layer), Text(duration(value, "+") + mark, style), Text(reach, "dim")]


def marks(shown: Data, *others: Data) -> Text:
    layers = (shown, *others)
    found = Text(_CALL_MARKS.get(shown.get("differs", {}).get("kind"), ""))
    found.append("U" * any("unfair" in layer for layer in layers), "red")
    found.append("L" * any("leaks" in layer for layer in layers), "red")
    return found


def _print_other_layers(operations: list[Data], out: Output) -> None:
    rows = [
        [operation["name"], name, *_cells(layer), marks(layer)]
        for operation in operations
        for name, layer in operation["layers"].items()
        if name not in MAIN_LAYERS and "ns" in layer
    ]
    if rows:
        out.show()
        out.table(["Other layers", "", "ns", "over C ", "±", ""], rows, left=2)


def _print_legend(data: Data, out: Output) -> None:
    layers = [layer for o in data["operations"] for layer in o["layers"].values() if "ns" in layer]
    fewest = min(layer["processes"] for layer in layers)
    if fewest >= 5:
        method = f"Medians of {fewest} processes; ± holds the overhead's {COVERAGE:.0%} interval."
    else:
        method = f"Rough: only {fewest} process{'es' * (fewest > 1)}, too few for an interval."
    out.paragraph(f"{method}  ! over the {BUDGET_NS / 1000:g} µs budget  ? may be over", "dim")
    if any("driver_calls" in layer for layer in layers):
        out.paragraph(CALL_LEGEND, "dim")


def print_notes(operations: list[Data], out: Output) -> None:
    notes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for operation in operations:
        name = operation["name"]
        if operation.get("outdated"):
            notes["Outdated", "stored by another version of the operation than the suite's"].append(
                name
            )
        for key, layer in operation["layers"].items():
            series = series_name((name, key))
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
        out.show()
        out.paragraph(f"{kind}: {reason}", "red" if kind.isupper() else "")
        out.paragraph(", ".join(names[:_NAMES_SHOWN]) + more, "dim", indent="  ")


def describe_call_change(change: Data) -> str:
    return "; ".join(
        f"{key} {', '.join(change[key])}" for key in ("added", "removed") if change[key]
    )


def _print_call_changes(changes: Data | None, out: Output) -> None:
    if changes and changes["series"]:
        out.show()
        out.paragraph(
            f"Driver calls changed since {changes['since_revision'] or changes['since'][:8]}:",
            "bold",
        )
        for change in changes["series"]:
            series = series_name((change["operation"], change["layer"]))
            out.paragraph(f"{series}: {describe_call_change(change)}", indent="  ")
