"""The result of `cuda-overhead changes`."""

from cuda_overhead.analysis import wheels
from cuda_overhead.model.history.changes import Changes
from cuda_overhead.model.history.finding import EVIDENCE, Finding, by_place
from cuda_overhead.render.heading import print_null_label
from cuda_overhead.render.terminal import Cell, Output, amount
from cuda_overhead.render.timing.summary import causes
from cuda_overhead.system import some_of

MOST_UNFOLDED = 20
"""If more findings than these fail no gate, they are only counted."""
_HEADINGS = {
    "slowdowns": "Slowdowns still present",
    "suspects": "Leads that may be slowdowns. Only runs that were made apart show them, and "
    "--confirm gives them a verdict.",
    "step": "Gains, and slowdowns that were fixed",
    "lead": "Other leads. --confirm gives them a verdict.",
    "moved": "Times that only moved. The work is the same, so none is a slowdown.",
}
_FOLDED = {
    "suspects": "leads that may be slowdowns",
    "step": "gains and fixed slowdowns",
    "lead": "other leads",
    "moved": "times that only moved",
}


def print_changes(found: Changes, out: Output, *, unfolds: bool = False) -> None:
    _print_opening(found, out)
    sections = {name: [f for f in found.changes if _section(f) == name] for name in _HEADINGS}
    # With --since, a lead that may be a slowdown fails the gate, so it is never folded.
    foldable = [name for name in _FOLDED if not (found.since and name == "suspects")]
    is_folded = not unfolds and sum(len(sections[name]) for name in foldable) > MOST_UNFOLDED
    folded = [name for name in foldable if is_folded and sections[name]]
    for name, findings in sections.items():
        if findings and name not in folded:
            out.show()
            out.paragraph(_HEADINGS[name], "bold")
            _print_places(findings, out)
    if folded:
        counts = ", ".join(f"{_FOLDED[name]}: {len(sections[name])}" for name in folded)
        out.show()
        out.paragraph(f"--all lists the rest too. They are {counts}.")


def _section(finding: Finding) -> str:
    if finding.is_slowdown:
        return "slowdowns" if finding.category == "step" else "suspects"
    return finding.category


def _print_opening(found: Changes, out: Output) -> None:
    steps, leads = ([f for f in found.changes if f.category == each] for each in ("step", "lead"))
    since = f" since {found.since[:8]}" if found.since else ""
    out.paragraph(
        f"Steps on {found.machine}{since}: {len(steps)}. Slowdowns still present as of "
        f"{found.newest[:8]}: {sum(step.is_slowdown for step in steps)}.",
        "bold",
    )
    if leads:
        slower = sum(lead.is_slowdown for lead in leads)
        out.paragraph(f"Leads with no verdict: {len(leads)}. Of those, may be slowdowns: {slower}.")
    if found.dropped:
        out.paragraph(f"Leads that were not confirmed, and are left out: {found.dropped}.")
    if found.driver == "null":
        print_null_label(out)
    elif families := sorted({f.series.family for f in found.changes if f.null_driver}):
        out.paragraph(f"The series of {' and '.join(families)} ran on the NULL DRIVER.", "yellow")


def _print_places(findings: list[Finding], out: Output) -> None:
    for group in by_place(sorted(findings, key=lambda finding: finding.environment)):
        first, place = group[0], group[0].place
        words = place.words if place.commits == 1 else place.words.replace("one", "One", 1)
        out.show()
        out.paragraph(f"{words} on {first.branch}, in {first.environment}", "bold")
        out.table(("", "before", "after", "change", "today", "evidence"), map(_row, group))
        for sentence in wheels.on_dependencies(place.dependencies):
            out.paragraph(sentence, "yellow")
        for fault in dict.fromkeys(finding.fault for finding in group if finding.fault):
            names = [finding.name for finding in group if finding.fault == fault]
            out.paragraph(f"Slower whatever the size, for {fault}: {some_of(names)}")
        if unseen := [f.name for f in group if f.is_slower and not f.reads_slower]:
            out.paragraph(f"More work, which these times do not show: {some_of(unseen)}")
        if explained := next((finding for finding in group if finding.explained), None):
            out.paragraph(f"Causes in {explained.name}: {'; '.join(causes(explained.explained))}")
        if first.is_slowdown and (place.commits > 1 or not first.verdict):
            out.show(f"{'Confirm' if place.commits == 1 else 'Narrow'} it: {first.command}")


def _row(finding: Finding) -> list[Cell]:
    def shown(value: float, sign: str = "") -> str:
        text = amount(value, finding.unit, sign, max(finding.before, finding.after))
        return text.removesuffix(" instructions")  # the name says so, and the row would be too wide

    assert finding.standing
    assert finding.evidence
    is_partly = finding.standing == "partly undone"
    today = f"{shown(finding.remaining)} left" if is_partly else finding.standing
    sizes = shown(finding.before), shown(finding.after), shown(finding.size, "+")
    name = finding.name + (f" and {len(finding.alike)} alike" if finding.alike else "")
    return [name, *sizes, today, EVIDENCE[finding.evidence]]
