"""What one layer costs over another, and how that stands against a budget."""

from dataclasses import replace

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.model.budget import DEFAULT_NS, Budget, Standing
from cuda_overhead.model.record import Result
from cuda_overhead.model.report import BudgetCheck, BudgetRow, Report
from cuda_overhead.model.series import Series


def over(result: Result, layer: str, baseline: str = "c") -> Estimate | None:
    """One layer's time less another's, taken within each process so that its noise cancels."""
    measured = result.measured
    if layer == baseline or layer not in measured or baseline not in measured:
        return None
    pairs = zip(measured[layer].samples_ns, measured[baseline].samples_ns, strict=True)
    return intervals.median([slow - fast for slow, fast in pairs])


def standing(
    cost: Estimate, budget_ns: float = DEFAULT_NS, *, processes: int = 2, null: bool = False
) -> Standing:
    """Over the budget or under it. One process proves neither, and the null driver no "under"."""
    if processes < 2:
        return "uncertain"
    if cost.low > budget_ns:
        return "over"
    return "under" if cost.high <= budget_ns and not null else "uncertain"


def checked(report: Report, budget: Budget) -> Report:
    """The report with its budget, and with each layer's standing against that one."""
    rows, layers = [], {operation.name: dict(operation.layers) for operation in report.operations}
    for series, f in report.figures():
        if f.overhead_ns is None or f.overhead_low is None or f.overhead_high is None:
            continue
        cost = Estimate(f.overhead_ns, f.overhead_low, f.overhead_high)
        found = standing(cost, budget.ns, processes=f.processes, null=report.driver == "null")
        accepted = found == "over" and any(
            a.names(series) and (a.limit_ns is None or cost.low <= a.limit_ns)
            for a in budget.allowances
        )
        layers[series.operation][series.layer] = replace(f, budget=found)
        numbers = cost.value, cost.low, cost.high
        rows.append(BudgetRow(series.name(), *series, *numbers, found, accepted))
    rows.sort(key=lambda row: -row.overhead_ns)
    violations = sum(row.standing == "over" and not row.accepted for row in rows)
    in_need = [Series(row.operation, row.layer) for row in rows if row.standing != "under"]
    unused = [a.pattern for a in budget.allowances if not any(map(a.names, in_need))]
    operations = [replace(o, layers=layers[o.name]) for o in report.operations]
    check = BudgetCheck(budget.ns, violations, unused, rows)
    return replace(report, operations=operations, budget=check)
