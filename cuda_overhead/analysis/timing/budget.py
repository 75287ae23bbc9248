"""The budget as a gate: which series break it, and what keeps it from being checked."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from cuda_overhead.analysis.intervals import Estimate
from cuda_overhead.analysis.timing import overhead
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, layers_of
from cuda_overhead.model.timing.budget import Budget
from cuda_overhead.model.timing.report import (
    ENOUGH_PROCESSES,
    BudgetCheck,
    BudgetRow,
    Figures,
    Report,
)
from cuda_overhead.system import some_of


def checked(report: Report, budget: Budget, suite: Catalogue, asked: Collection[Series]) -> Report:
    """The report with each layer's standing against that budget, and the check of those asked."""
    operations, rows = [], []
    for operation in report.operations:
        layers = dict(operation.layers)
        for key, figures in operation.layers.items():
            if row := _row(Series(operation.name, key), figures, budget, report.driver):
                layers[key] = replace(figures, budget=row.standing)
                if row.series in asked and not operation.outdated:
                    rows.append(row)
        operations.append(replace(operation, layers=layers))
    rows.sort(key=lambda row: -row.overhead_ns)
    judged = [row for row in rows if not row.exempt]
    by_series = dict(report.figures())
    violations = sum(
        row.standing == "over" and not row.accepted and not _audit_fault(row.series, by_series)
        for row in judged
    )
    problems = list(_gaps(report, suite, asked))
    if not (rows or problems):
        problems.append("No series has a time beside C's, so the budget is not checked.")
    if not violations:  # a proved violation outweighs them
        limited = [row for row in judged if _limit_ns(row.series, budget) < math.inf]
        problems += _untrusted(limited, by_series)
        problems += _why_inconclusive(judged, by_series, budget)
    in_need = [row.series for row in judged if row.standing != "under"]
    unused = [a.pattern for a in budget.allowances if not any(map(a.names, in_need))]
    check = BudgetCheck(budget.ns, violations, unused, rows, problems)
    return replace(report, operations=operations, budget=check)


def _row(series: Series, f: Figures, budget: Budget, driver: str) -> BudgetRow | None:
    if f.overhead_ns is None or f.overhead_low is None or f.overhead_high is None:
        return None
    cost = Estimate(f.overhead_ns, f.overhead_low, f.overhead_high)
    standing = overhead.standing(cost, f.processes, "null" if f.null_driver else driver, budget.ns)
    accepted = standing == "over" and not f.exempt and cost.low <= _limit_ns(series, budget)
    numbers = cost.value, cost.low, cost.high
    return BudgetRow(series.name(), *series, *numbers, standing, accepted, f.exempt, f.null_driver)


def _limit_ns(series: Series, budget: Budget) -> float:
    return max([budget.ns, *(a.limit_ns or math.inf for a in budget.allowances if a.names(series))])


def _gaps(report: Report, suite: Catalogue, asked: Collection[Series]) -> Iterator[str]:
    figures, outdated = dict(report.figures()), {o.name for o in report.operations if o.outdated}
    with_twin = [s for s in sorted(asked) if "c" in layers_of(suite.operations[s.operation])]
    needed = [s for s in with_twin if not s.is_control and s not in suite.exemptions]
    stale = [series for series in needed if series.operation in outdated]
    absent = [s for s in needed if s not in stale and _lacks_time(figures, s)]
    watched = {*asked, *(Series(series.operation, "c") for series in needed)}
    failed = [
        s
        for s, found in figures.items()
        if s in watched and found.failed is not None and not s.is_ordinary
    ]
    failed += [s for s in asked if s.operation in suite.broken]  # its file may hold operations
    for what, found in (("failed", failed), ("are outdated", stale), ("have no time", absent)):
        if names := list(dict.fromkeys(series.operation for series in found)):
            operations = "1 operation" if len(names) == 1 else f"{len(names)} operations"
            yield (
                f"Series of {operations} {what}, so the budget is not checked in full: "
                f"{some_of(names)}. Measure them, or select with -b."
            )


def _lacks_time(figures: dict[Series, Figures], series: Series) -> bool:
    """Return whether the series or its C twin has neither a time nor a reason for having none."""
    both = (figures.get(s, Figures()) for s in (series, Series(series.operation, "c")))
    return any((found.ns, found.skipped, found.failed) == (None, None, None) for found in both)


def _audit_fault(series: Series, figures: dict[Series, Figures]) -> str | None:
    """Return why the audit speaks against this series' overhead, if it does."""
    if figures[series].unfair:
        return "make other driver calls than C (U)"
    if figures[series].leaks or figures.get(Series(series.operation, "c"), Figures()).leaks:
        return "leak, or their C twin does (L)"
    return None


def _untrusted(rows: list[BudgetRow], figures: dict[Series, Figures]) -> Iterator[str]:
    if loud := [row.name for row in rows if figures[row.series].never_quiet]:
        yield (
            f"The run never met a quiet core, so its times cannot pass: {some_of(loud)}. Measure "
            "again when the host is quieter."
        )
    faults = {row.name: _audit_fault(row.series, figures) for row in rows}
    for fault in dict.fromkeys(filter(None, faults.values())):
        names = some_of([name for name, found in faults.items() if found == fault])
        yield f"These series {fault}, so they are not judged: {names}. See `cuda-overhead audit`."


def _why_inconclusive(
    rows: list[BudgetRow], figures: dict[Series, Figures], budget: Budget
) -> Iterator[str]:
    if few := [row.name for row in rows if figures[row.series].processes < ENOUGH_PROCESSES]:
        yield f"Under {ENOUGH_PROCESSES} processes are too few to pass: {some_of(few)}."
    elif past := [row.name for row in rows if row.overhead_ns > _limit_ns(row.series, budget)]:
        yield (
            f"Past the budget, but not proved over it: {some_of(past)}. Add processes with "
            "`asv run --append-samples`."
        )
