"""The answer in a few sentences. The terminal and the overview print the same ones."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.history.answer import Answer
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.timing.budget import DEFAULT_NS
from cuda_overhead.model.timing.generated import Sort
from cuda_overhead.model.timing.report import Report
from cuda_overhead.render.heading import print_heading
from cuda_overhead.render.terminal import Output
from cuda_overhead.render.units import day, fitting
from cuda_overhead.system import some_of

_WORST, _MOST_OVER = 3, 10


@dataclass(frozen=True)
class Marked:
    """Words that a page stresses, and links if they name an operation, a commit or a view."""

    text: str
    operation: str | None = None
    commit: str | None = None
    view: str | None = None

    def __str__(self) -> str:
        return self.text


Sentence = list[str | Marked]


def print_opening(report: Report, answer: Answer | None, out: Output) -> None:
    print_heading(report, out)
    if answer:
        for sentence in sentences(answer):
            out.paragraph("".join(map(str, sentence)))
        out.show()


def print_summary(report: Report, answer: Answer, options: Sequence[str], out: Output) -> None:
    """The answer alone, and the `report` with these options that has the rest."""
    print_opening(report, answer, out)
    faults = {"failed": "failed", "unfair": "unfair", "leaks": "leaking"}
    if found := [f"{n} {word}" for key, word in faults.items() if (n := report.count(key))]:
        out.paragraph(f"Series with a fault: {', '.join(found)}.", "red")
    if rare := [series.name() for series, figures in report.figures() if figures.rare_cost]:
        out.paragraph(f"Series whose time includes a rare cost: {some_of(rare)}.")
    revision = report.revision or (report.commit or "")[:12]
    command = shlex.join(["cuda-overhead", "report", revision, *options])
    out.show(f"All rows: {command}")


def sentences(answer: Answer) -> Iterator[Sentence]:
    call = "everyday call" if answer.is_everyday else "call"
    if answer.typical_ns:
        costs: Iterator[Sentence] = (
            [Marked(fitting(ns, "ns")), f" in {layer}"] for layer, ns in answer.typical_ns.items()
        )
        least = "at least " * answer.is_null
        yield [f"Over C, the median {call} costs {least}", *_joined(costs, " and "), "."]
    if answer.standings:
        yield _budget(answer)
    if answer.worst:
        worst: Iterator[Sentence] = (
            [Marked(c.operation, c.operation), f" {fitting(c.overhead_ns, 'ns', '+')} in {c.layer}"]
            for c in answer.worst[:_WORST]
        )
        yield [f"Worst {call}s: ", *_joined(worst, ", "), "."]
    yield _last_change(answer)
    if answer.generated:
        yield _whole_api(answer.generated)


def about_sort(sort: Sort) -> Sentence:
    """Return how many there are of one sort, their median, and those that cost the most."""
    medians = (sort.median_ns, "ns"), (sort.median_instructions, "instructions")
    median = " and ".join(fitting(value, unit) for value, unit in medians if value is not None)
    opening: Sentence = [Marked(f"{sort.measured} {sort.name}"), f": the median takes {median}. "]
    if not sort.timed:
        top = sort.costliest
        size = fitting(top.instructions or 0, "instructions")
        return [*opening, "The costliest is ", Marked(top.operation, top.operation), f", {size}."]
    over: Iterator[Sentence] = (
        [Marked(call.operation, call.operation), f" {fitting(call.ns or 0, 'ns')}"]
        for call in sort.over[:_MOST_OVER]
    )
    tally = f"Of {sort.timed} timed, {len(sort.over)} are over {DEFAULT_NS / 1000:g} µs"
    rest = ", and more." if sort.over[_MOST_OVER:] else "."
    return [*opening, tally, ": " if sort.over else "", *_joined(over, ", "), rest]


def _whole_api(sorts: Sequence[Sort]) -> Sentence:
    counts = ", ".join(f"{sort.measured} {sort.name}" for sort in sorts)
    over = f" {sum(len(s.over) for s in sorts)} are over the budget."
    timed = any(sort.timed for sort in sorts)
    return [
        Marked("The whole API", view="api"),
        f", on the null driver: {counts}.",
        over if timed else "",
    ]


def _budget(answer: Answer) -> Sentence:
    over, uncertain, under = answer.count("over"), answer.count("uncertain"), answer.count("under")
    rest = f", {uncertain} may be, and {under} are within it."
    return [
        Marked(f"{over} of {over + uncertain + under} calls"),
        f" are over the budget of {DEFAULT_NS / 1000:g} µs",
        " even with no GPU. The others may be." if answer.is_null else rest,
    ]


def _last_change(answer: Answer) -> Sentence:
    if answer.measured < 2:
        return ["No earlier commit was measured here, so no change is known."]
    if not answer.recent:
        leads = f" Leads with no verdict: {answer.leads}." if answer.leads else ""
        return [f"No step was found in {answer.measured} commits.{leads}"]
    first = (steps := answer.recent[0])[0]
    slower = sum(step.series_count for step in steps if step.is_slower)
    counts = {"slower": slower, "faster": sum(step.series_count for step in steps) - slower}
    made = " and ".join(f"{count} series {word}" for word, count in counts.items() if count)
    (operation, layer), size = first.series, fitting(first.size, first.unit, "+")
    return [
        "Last change: ",
        Marked(first.place.words, commit=first.place.end.hash[:12]),
        f" ({day(first.place.end.date)}) made {made}",
        ", such as " if sum(counts.values()) > 1 else ": ",
        Marked(operation, operation),
        f" {size} in {layer} ({first.evidence_words}).",
    ]


def _joined(parts: Iterator[Sentence], joint: str) -> Sentence:
    return [piece for part in parts for piece in (joint, *part)][1:]


def causes(explained: Explained | None) -> list[str]:
    found = [(cause, explained.unit) for cause in explained.causes] if explained else []
    return [f"{fitting(c.change, unit, '+')} in {c.name}" for c, unit in found]


def top_cause(finding: Finding) -> str:
    """Return the largest stored cause, or else the change of driver calls, or nothing."""
    if finding.explained and finding.explained.causes:
        return finding.explained.causes[0].name
    return str(finding.driver_calls or "")
