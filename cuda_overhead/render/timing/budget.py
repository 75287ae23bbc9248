"""A report's series against its budget."""

from rich.text import Text

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.model.history.answer import Answer
from cuda_overhead.model.timing.report import BudgetRow, Report
from cuda_overhead.render.terminal import Cell, Output, duration
from cuda_overhead.render.timing.report_table import CALL_LEGEND, marks, print_notes
from cuda_overhead.render.timing.summary import print_opening

_STYLES = {"over": "red", "uncertain": "yellow", "under": "green"}


def print_budget(report: Report, out: Output, answer: Answer | None = None) -> None:
    assert report.budget
    rows, figures = [row for row in report.budget.series if not row.exempt], dict(report.figures())
    print_opening(report, answer, out)
    headers = ["ns per call", "over C", f"{COVERAGE:.0%} interval", "", ""]
    shown = [row for row in rows if not row.null_driver or row.standing == "over"]
    out.table(headers, ([*_row(r), marks(figures[r.series])] for r in shown))
    out.show()
    if generated := sum(row.null_driver for row in rows):
        out.paragraph(
            f"{generated} series are generated, and ran on the NULL DRIVER with no twin. Only "
            "those over the budget are shown."
        )
    exempt = [row for row in report.budget.series if row.exempt]
    conditions = {operation.name for operation in report.operations if operation.wraps}
    if hot := [row for row in exempt if row.operation not in conditions]:
        cells = ([row.name, row.exempt or "", duration(row.overhead_ns, "+")] for row in hot)
        out.table(["Exempt", "because", "over C"], cells, left=2)
        out.show()
    if others := len(exempt) - len(hot):
        out.paragraph(f"{others} series under other conditions than a hot loop are exempt.")
    out.paragraph(CALL_LEGEND.format("the series"), "dim")
    print_notes(report, out)
    out.show()
    if report.driver == "null":
        out.paragraph('The null driver can show "over", but never proves "under".')
    if unused := report.budget.unused_exceptions:
        out.paragraph(f"No series needs these exceptions: {', '.join(unused)}")
    out.paragraph(f"Budget {report.budget.ns:,g} ns: {_tally(rows, len(exempt))}.", "bold")


def _tally(judged: list[BudgetRow], exempt: int) -> str:
    """Count the generated series apart, as the report's opening does."""
    written = [row for row in judged if not row.null_driver]
    parts = [", ".join(f"{sum(row.standing == s for row in written)} {s}" for s in _STYLES)]
    if generated := [row for row in judged if row.null_driver]:
        over = f"{sum(row.standing == 'over' for row in generated)} of the whole API over"
        parts = [*parts, over] if written else [over]
    others = {"accepted": sum(row.accepted for row in judged), "exempt": exempt}
    return "; ".join([*parts, *(f"{count} {word}" for word, count in others.items() if count)])


def _row(row: BudgetRow) -> list[Cell]:
    ends = row.overhead_ns, row.overhead_low, row.overhead_high
    cost, low, high = (duration(ns, "+", max(map(abs, ends))) for ns in ends)
    standing = Text("over, accepted") if row.accepted else Text(row.standing, _STYLES[row.standing])
    return [row.name, cost, f"{low} to {high}", standing]
