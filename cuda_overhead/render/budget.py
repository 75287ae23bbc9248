"""A report's series against a budget, worst first."""

from collections.abc import Sequence

from rich.text import Text

from cuda_overhead.analysis import overhead
from cuda_overhead.analysis.intervals import COVERAGE, Estimate
from cuda_overhead.budget import Allowance
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.report_table import CALL_LEGEND, marks, print_notes
from cuda_overhead.render.terminal import Cell, Output, duration
from cuda_overhead.series import series_name

_STYLES = {"over": "red", "uncertain": "yellow", "under": "green"}


def judge(report: Data, budget_ns: float, allowances: Sequence[Allowance]) -> Data:
    """The report's "budget". Each layer's own standing is brought in line with it."""
    rows, null = list[Data](), report["driver"] == "null"
    for operation in report["operations"]:
        for name, layer in operation["layers"].items():
            if "overhead_ns" not in layer:
                continue
            series = series_name((operation["name"], name))
            numbers = {key: layer[key] for key in ("overhead_ns", "overhead_low", "overhead_high")}
            cost = Estimate(*numbers.values())
            layer["budget"] = overhead.standing(
                cost, layer["processes"], null=null, budget_ns=budget_ns
            )
            accepted = layer["budget"] == "over" and any(
                a.names(series) and (a.limit_ns is None or cost.low <= a.limit_ns)
                for a in allowances
            )
            about = {"name": series, "operation": operation["name"], "layer": name}
            rows.append(about | numbers | {"standing": layer["budget"], "accepted": accepted})
    rows.sort(key=lambda row: -row["overhead_ns"])
    return {
        "ns": budget_ns,
        "violations": sum(row["standing"] == "over" and not row["accepted"] for row in rows),
        "unused_exceptions": [
            a.pattern
            for a in allowances
            if not any(a.names(row["name"]) for row in rows if row["standing"] != "under")
        ],
        "series": rows,
    }


def print_budget(data: Data, out: Output) -> None:
    budget, rows = data["budget"], data["budget"]["series"]
    layers = {operation["name"]: operation["layers"] for operation in data["operations"]}
    out.heading(data)
    headers = ["ns per call", "over C", f"{COVERAGE:.0%} interval", "", ""]
    out.table(
        headers, ([*_row(row), marks(layers[row["operation"]][row["layer"]])] for row in rows)
    )
    out.show()
    out.paragraph(CALL_LEGEND, "dim")
    print_notes(data["operations"], out)
    out.show()
    if data["driver"] == "null":
        out.paragraph('The null driver can show "over", but never proves "under".')
    if unused := budget["unused_exceptions"]:
        out.paragraph(f"No series needs these exceptions: {', '.join(unused)}")
    tally = ", ".join(f"{sum(row['standing'] == s for row in rows)} {s}" for s in _STYLES)
    accepted = sum(row["accepted"] for row in rows)
    out.paragraph(
        f"Budget {budget['ns']:,g} ns: {tally}{f'; {accepted} accepted' * bool(accepted)}.", "bold"
    )


def _row(row: Data) -> list[Cell]:
    interval = f"{duration(row['overhead_low'], '+')} to {duration(row['overhead_high'], '+')}"
    standing = (
        Text("over, accepted")
        if row["accepted"]
        else Text(row["standing"], _STYLES[row["standing"]])
    )
    return [row["name"], duration(row["overhead_ns"], "+"), interval, standing]
