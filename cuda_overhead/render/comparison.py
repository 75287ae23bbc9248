"""The result of `cuda-overhead compare`."""

import contextlib

from cuda_overhead.analysis.verdict import MISSES
from cuda_overhead.comparing.outcome import Comparison, is_control
from cuda_overhead.comparing.pairing import Paired
from cuda_overhead.render import markdown, report_data
from cuda_overhead.render.report_data import FORMAT, Data
from cuda_overhead.render.report_table import describe_call_change
from cuda_overhead.render.terminal import Cell, Output, duration
from cuda_overhead.sampling.tally import Suite
from cuda_overhead.series import series_name

_ORDER = ("slower", "faster", "uncertain", "same")


def unmeasured(reason: str) -> Data:
    return {"format": FORMAT, "verdict": "unmeasured", "problems": [reason], "caveats": [], "series": []}


def build(
    paired: Paired, comparison: Comparison, operations: Suite, names: list[str], caveats: list[str]
) -> Data:
    """`names` are the sides as the user gave them. `caveats` do not change the verdict."""
    calls = {
        (change.pop("operation"), change.pop("layer")): change
        for change in report_data.call_changes(paired.base.operations, paired.head.operations)
    }
    rows: list[Data] = []
    for series, change in comparison.changes.items():
        row: Data = {
            "name": series_name(series, comparison.kind),
            "operation": series[0],
            "upstream_id": operations[series[0]].upstream_id,
            "layer": series[1],
            "base": round(change.base, 2),
            "head": round(change.head, 2),
            "unit": "ns" if comparison.kind == "time" else "instructions",
            **{key: round(getattr(change, key), 5) for key in ("change", "low", "high")},
            "verdict": change.verdict,
            "pairs": change.pairs,
            "control": is_control(series),
        }
        rows.append(row | ({"driver_call_changes": calls[series]} if series in calls else {}))
    rows.sort(key=lambda row: (row["control"], _ORDER.index(row["verdict"]), -abs(row["change"])))
    sides = {
        key: {"revision": name, "commit": record.commit, "packages": record.packages}
        for key, name, record in zip(
            ("base", "head"), names, (paired.base, paired.head), strict=True
        )
    }
    left_out = {
        name: reason
        for name, end in paired.head.ends.items()
        if (reason := end.skipped or paired.base.ends[name].skipped)
    }
    verdict = {"format": FORMAT, "verdict": comparison.verdict, "problems": comparison.problems}
    found = {"caveats": caveats, "series": rows, "skipped": left_out}
    return verdict | sides | report_data.origin(paired.head) | found


def print_comparison(data: Data, out: Output) -> None:
    judged = [row for row in data["series"] if not row["control"]]
    by_verdict = {
        verdict: [row for row in judged if row["verdict"] == verdict] for verdict in _ORDER
    }
    tally = ", ".join(f"{len(rows)} {verdict}" for verdict, rows in by_verdict.items())
    colour = "green" if data["verdict"] == "pass" else "red"
    out.paragraph(f"{data['verdict'].upper()}: {tally}", f"bold {colour}")
    for problem in data["problems"]:
        out.paragraph(problem, "red", indent="  ")
    if not data["series"]:
        return
    for caveat in data["caveats"]:
        out.paragraph(caveat, "bold yellow")
    out.heading(data)
    _table(by_verdict["slower"] + by_verdict["faster"], out)
    if calls := [
        row for row in judged if "driver_call_changes" in row and row["verdict"] in _ORDER[2:]
    ]:
        out.paragraph("Driver calls changed, with no proven change in time:", "bold")
        _print_calls(calls, out)
    for verdict in _ORDER[2:]:
        if rows := by_verdict[verdict]:
            with (
                markdown.folded(f"{len(rows)} {verdict}")
                if out is markdown
                else contextlib.nullcontext()
            ):
                _table(rows, out)


def _table(rows: list[Data], out: Output) -> None:
    if not rows:
        return
    timed = rows[0]["unit"] == "ns"
    headers = [
        f"{rows[0]['unit']} per call",
        "base",
        "head",
        "change",
        "",
        f"{1 - MISSES:.0%} interval" * timed,
        "",
    ]
    out.table(headers, (_row(row, timed=timed) for row in rows))
    out.show()
    _print_calls(
        [r for r in rows if "driver_call_changes" in r and r["verdict"] in _ORDER[:2]], out
    )


def _print_calls(rows: list[Data], out: Output) -> None:
    for row in rows:
        out.paragraph(
            f"{row['name']}: {describe_call_change(row['driver_call_changes'])}", indent="  "
        )
    if rows:
        out.show()


def _row(row: Data, *, timed: bool) -> list[Cell]:
    def amount(value: float, sign: str = "") -> str:
        return duration(value, sign) if timed else f"{value:{sign}z,.0f}"

    def percent(key: str) -> str:
        return f"{row[key]:+z.{1 if abs(row[key]) < 1 else 0}%}"

    interval = f"{percent('low')} to {percent('high')}" * timed
    change = amount(row["head"] - row["base"], "+")
    return [
        row["name"],
        amount(row["base"]),
        amount(row["head"]),
        change,
        percent("change"),
        interval,
        row["verdict"],
    ]
