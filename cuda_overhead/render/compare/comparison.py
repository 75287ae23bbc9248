"""The result of `cuda-overhead compare`: one sentence, then a line for each cause."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from cuda_overhead.analysis.compare.comparison import is_slower_by_fault_alone
from cuda_overhead.analysis.compare.verdict import MISSES, MOVED, MOVED_NS
from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.compare.comparison import ComparisonReport, Outcome, Row, Verdict
from cuda_overhead.render import heading
from cuda_overhead.render.causes import why
from cuda_overhead.render.compare.reach import print_uncovered, reach_sentence
from cuda_overhead.render.terminal import Cell, Output, duration
from cuda_overhead.render.work import remarks
from cuda_overhead.system import some_of

MOVED_HEADING = (
    f"Moved by up to {MOVED:.0%} or {MOVED_NS:g} ns with the same work, which fails nothing"
)
MOST_CAUSES = 8
"""That get a line of their own, for each direction."""
MOST_GENERATED = 10
"""Rows of the generated families, for each direction. The JSON has them all."""
MOST_REASONS = 3
_OTHER_CAUSES = "other causes"


def print_comparison(outcome: Outcome, out: Output) -> None:
    judged = [row for row in outcome.series if not row.control]
    having = {name: [row for row in judged if row.verdict == name] for name in get_args(Verdict)}
    colour = "green" if outcome.verdict == "pass" else "red"
    first, *others = *remarks.faults(judged), *_sentences(outcome, having)
    out.paragraph(f"{outcome.verdict.upper()}: {first}", f"bold {colour}")
    for sentence in others:
        out.paragraph(sentence)
    remarks.print_call_changes(judged, out)
    for problem in outcome.problems:
        out.paragraph(problem, "red", indent="  ")
    if not isinstance(outcome, ComparisonReport):
        return
    out.show()
    written = {name: [row for row in rows if not row.null_driver] for name, rows in having.items()}
    for verdict in ("slower", "faster"):
        for by_fault in (True, False):
            alike = [row for row in written[verdict] if is_slower_by_fault_alone(row) == by_fault]
            for cause, rows in _by_cause(alike).items():
                _print_rows(_cause_line(rows, cause, outcome), rows, out)
    print_generated([row for row in judged if row.null_driver], out, outcome.explanations)
    if moved := written["moved"]:
        _print_rows(f"{MOVED_HEADING}: {len(moved)} series", moved, out)
    why.print_command(outcome.why, out)
    for verdict in filter(written.get, ("uncertain", "same")):
        _print_rows(_quiet_line(written[verdict]), written[verdict], out)
    print_untouched(outcome.untouched, out)
    print_skipped(outcome.skipped, out)
    print_uncounted(outcome.uncounted, out)
    print_uncovered(
        outcome.uncovered,
        out,
        has_uncounted=bool(outcome.uncounted),
        is_selection=outcome.is_selection,
    )
    for caveat in outcome.caveats:
        out.paragraph(caveat, "bold yellow")
    with out.folded("What was compared"):
        heading.print_packages("BASE: ", outcome.base, out)
        heading.print_packages("HEAD: ", outcome.head, out)
        heading.print_setting(outcome, out)
    if outcome.driver == "null":
        heading.print_null_label(out)


def print_generated(
    rows: Sequence[Row], out: Output, explanations: Sequence[Explained] = ()
) -> None:
    """Print a line for each unit and verdict of these rows, with the largest changes below it."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.verdict, row.unit].append(row)
    for (verdict, unit), alike in groups.items():
        by = "time" if unit == "ns" else unit
        line = f"In the whole API, on the null driver: {len(alike)} {verdict} by {by}"
        if verdict in ("slower", "faster"):
            middle = statistics.median(row.head - row.base for row in alike)
            line += f", the median by {abs(middle):,.0f} {unit}"
            cause = next((f". {_with_cause(row, explanations)}" for row in alike if row.cause), "")
            cut = f" (the {MOST_GENERATED} largest follow)" if alike[MOST_GENERATED:] else ""
            _print_rows(line + cut + cause, alike[:MOST_GENERATED], out)
        else:
            out.paragraph(f"{line}.")
            out.show()


def print_untouched(names: Sequence[str], out: Output) -> None:
    if names:
        summary = (
            f"{len(names)} untouched, and so not timed in full: the same work in the same code"
        )
        with out.folded(summary):
            out.paragraph(f"{some_of(names)}. `-b .` times them too.")
            out.show()


def print_skipped(reasons: Mapping[str, str], out: Output) -> None:
    _print_reasons(f"{len(reasons)} skipped, and so not judged", reasons, out)


def print_uncounted(reasons: Mapping[str, str], out: Output) -> None:
    summary = f"{len(reasons)} judged by time alone, since their work could not be counted"
    _print_reasons(summary, reasons, out)


def _print_reasons(summary: str, reasons: Mapping[str, str], out: Output) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    if names:
        widest = sorted(names, key=lambda reason: -len(names[reason]))
        with out.folded(summary):
            for reason in widest[:MOST_REASONS]:
                out.paragraph(f"{some_of(names[reason], 1)}: {reason}", indent="  ")
            if rest := [name for reason in widest[MOST_REASONS:] for name in names[reason]]:
                out.paragraph(f"{some_of(rest, 1)}: the JSON has their reasons", indent="  ")
            out.show()


def _sentences(outcome: Outcome, having: Mapping[Verdict, list[Row]]) -> list[str]:
    """Return what follows the verdict. A pass first says how much of the change it speaks for."""
    if not isinstance(outcome, ComparisonReport):
        return ["nothing could be compared."]
    tally, is_pass = _tally(outcome, having), outcome.verdict == "pass"
    if outcome.running is None:
        return [tally]
    reach = reach_sentence(outcome.running, is_pass=is_pass, is_selection=outcome.is_selection)
    if is_pass:
        return [reach, tally[0].upper() + tally[1:]]
    return [f"{tally} {reach}" if outcome.running else tally]


def _tally(outcome: ComparisonReport, having: Mapping[Verdict, list[Row]]) -> str:
    total, untouched = sum(map(len, having.values())), len(outcome.untouched)
    if untouched and not total:
        return f"the change touches none of the {untouched} series."
    counts = f"{len(having['slower'])} slower, {len(having['faster'])} faster"
    if moved := having["moved"]:
        counts += f", {len(moved)} only moved"
    rest = f", with {untouched} more untouched" if untouched else ""
    return f"{counts}, of {total} series compared{rest}."


def _by_cause(rows: list[Row]) -> dict[str | None, list[Row]]:
    """The rows come with the largest change first, and so do the causes. None is no known cause."""
    named = list(dict.fromkeys(row.cause for row in rows if row.cause))
    groups: dict[str | None, list[Row]] = {cause: [] for cause in named[:MOST_CAUSES]}
    for row in rows:
        is_minor = row.cause and row.cause not in named[:MOST_CAUSES]
        groups.setdefault(_OTHER_CAUSES if is_minor else row.cause, []).append(row)
    return groups


def _cause_line(rows: list[Row], cause: str | None, report: ComparisonReport) -> str:
    first, size = rows[0], _percent(abs(rows[0].change)).removeprefix("+")
    if is_slower_by_fault_alone(first):
        return f"{some_of([row.name for row in rows], 1)}: slower, whatever the size of the change"
    if len(rows) == 1:
        line = f"{first.name} is {first.verdict} by {size}"
    else:
        line = f"{len(rows)} series are {first.verdict}, {first.name} by {size}"
    if cause == _OTHER_CAUSES:
        return f"{line}: {cause}"
    if cause:
        shares = (_share(row, report.explanations) for row in rows)  # a condition has none
        return f"{line}: {cause}{next(filter(None, shares), '')}"
    return f"{line}, with no cause found" if report.explanations else line


def _with_cause(row: Row, explanations: Sequence[Explained]) -> str:
    return f"In {row.name}: {row.cause}{_share(row, explanations)}"


def _share(row: Row, explanations: Sequence[Explained]) -> str:
    """Return how much of the row's change in instructions its top cause accounts for, and where."""
    for told in explanations:
        if told.series == row.series and told.unit == "instructions":
            top = next(cause for cause in told.causes if cause.name == row.cause)
            where = f". The top line is {told.top_line.place}" if told.top_line else ""
            return f", {top.change:+,.0f} of {told.change:+,.0f} instructions{where}"
    return ""


def _quiet_line(rows: list[Row]) -> str:
    line = f"{len(rows)} {rows[0].verdict}"
    if calling := sum(bool(row.driver_call_changes) for row in rows):
        return f"{line}, {calling} of them with changed driver calls"
    return line


def _print_rows(summary: str, rows: list[Row], out: Output) -> None:
    is_time = rows[0].unit == "ns"
    headers = [f"{rows[0].unit} per call", "base", "head", "change"]
    if is_time:
        headers += [f"{1 - MISSES:.0%} interval", "base over C", "head over C"]
    with out.folded(summary):
        out.table(headers, map(_time_cells if is_time else _count_cells, rows))
        out.show()
        if lines := remarks.on_work_of_each(rows):
            for line in lines:
                out.paragraph(line, indent="  ")
            out.show()


def _time_cells(row: Row) -> list[Cell]:
    interval = f"{_percent(row.low)} to {_percent(row.high)}"
    overheads = (row.base_overhead_ns, row.head_overhead_ns)
    over_c = ["" if ns is None else duration(ns, "+") for ns in overheads]
    return [
        row.name,
        duration(row.base),
        duration(row.head),
        _percent(row.change),
        interval,
        *over_c,
    ]


def _count_cells(row: Row) -> list[Cell]:
    return [row.name, f"{row.base:z,.0f}", f"{row.head:z,.0f}", _percent(row.change)]


def _percent(fraction: float) -> str:
    return f"{fraction:+z.{1 if abs(fraction) < 1 else 0}%}"
