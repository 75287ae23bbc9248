"""What is said beside a figure: faults, changed driver calls, rare costs and reference cycles."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.timing.report import Report
from cuda_overhead.model.work.rare_cost import RareCost
from cuda_overhead.render.terminal import Output
from cuda_overhead.render.units import fitting
from cuda_overhead.system import some_of

_MOST_KINDS = 5
"""Different remarks that the first screen has room for. Each row below has its own."""
_MOST_IN_ORDER = 12
_COUNTS = {
    "system_calls": "system calls",
    "atomics": "atomic instructions",
    "allocated_bytes": "allocated bytes",
}


def rare_cost(cost: RareCost) -> str:
    return f"{fitting(cost.ns, 'ns')} about once in {cost.every:,} calls"


def cycles(types: Sequence[str]) -> str:
    return f"only the garbage collector frees its {', '.join(types)}"


def print_rare_costs(report: Report, out: Output) -> None:
    if costs := {series: own.rare_cost for series, own in report.figures() if own.rare_cost}:
        out.show()
        out.paragraph("Rare costs, whose mean the times include:")
        for series, cost in costs.items():
            out.paragraph(f"{series.name()}: {rare_cost(cost)}", "dim", indent="  ")


def on_work(row: Row) -> Iterator[str]:
    """Yield what has changed in the row's work, apart from its instructions."""
    if row.fault:
        yield f"it has {row.fault}"
    if row.driver_call_changes:
        yield str(row.driver_call_changes)
    for key, words in _COUNTS.items():
        if both := getattr(row.work_changes, key, None):
            yield "{} went from {:,g} to {:,g}".format(words, *both)
    if row.new_cycles:
        yield f"now {cycles(row.new_cycles)}"
    if row.base_rare_cost or row.head_rare_cost:
        before, after = (
            rare_cost(c) if c else "none" for c in (row.base_rare_cost, row.head_rare_cost)
        )
        yield f"a rare cost, which its time includes: {after} on HEAD, and {before} on BASE"


def on_work_of_each(rows: Sequence[Row]) -> list[str]:
    """Return a line for each remark on the rows' work, with the rows that it is true of."""
    names = defaultdict(list)
    for row in rows:
        for remark in on_work(row):
            names[remark].append(row.name)
    return [f"{some_of(alike, 2)}: {remark}" for remark, alike in names.items()]


def faults(rows: Sequence[Row]) -> list[str]:
    """Return a sentence for each fault, the most widespread first."""
    groups = _grouped(rows, lambda row: row.fault)
    return [
        f"{some_of(names, 1)} {'has' if len(names) == 1 else 'have'} {fault}."
        for fault, names in groups[:_MOST_KINDS]
    ]


def print_call_changes(rows: Sequence[Row], out: Output) -> None:
    """Print the changes of driver calls whatever the verdicts, since a GPU may make them dear."""

    def change(row: Row) -> str | None:
        calls = row.driver_call_changes
        is_of_calls = calls and (
            calls.added or calls.removed or calls.arguments or calls.rare_calls
        )
        return str(calls) if is_of_calls else None

    groups = _grouped(rows, change)
    for words, names in groups[:_MOST_KINDS]:
        out.paragraph(f"Driver calls changed in {some_of(names, 1)}: {words}.", "yellow")
    if others := [name for _, names in groups[_MOST_KINDS:] for name in names]:
        out.paragraph(f"Driver calls changed in other ways in {some_of(others)}.", "yellow")


def _grouped(
    rows: Sequence[Row], words_of: Callable[[Row], str | None]
) -> list[tuple[str, list[str]]]:
    names = defaultdict(list)
    for row in rows:
        if words := words_of(row):
            names[words].append(row.name)
    return sorted(names.items(), key=lambda group: -len(group[1]))


def driver_calls(names: Sequence[str]) -> str:
    """Return a few calls in their order, or many as a total for each function."""
    runs = [(name, len(list(same))) for name, same in itertools.groupby(names)]
    shown = runs if len(runs) <= _MOST_IN_ORDER else Counter(names).most_common()
    return ", ".join(name if n == 1 else f"{name} ×{n:,}" for name, n in shown) or "none"
