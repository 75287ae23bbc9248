"""The result of `cuda-overhead changes`."""

import itertools

from cuda_overhead.model.changes import Changes, Listed
from cuda_overhead.model.shifts import EVIDENCE
from cuda_overhead.render.heading import print_null_label
from cuda_overhead.render.summary import causes
from cuda_overhead.render.terminal import Cell, Output, amount

_HEADERS = ("", "before", "after", "change", "today", "evidence")


def print_changes(found: Changes, out: Output) -> None:
    slowdowns = sum(step.is_slowdown for step in found.changes)
    since = f" since {found.since[:8]}" if found.since else ""
    steps_found = f"Steps on {found.machine}{since}: {len(found.changes)}."
    out.paragraph(f"{steps_found} Slowdowns still present: {slowdowns}.", "bold")
    if found.dropped:
        out.paragraph(f"Left out, as they did not hold in a paired run: {found.dropped}.")
    if found.driver == "null":
        print_null_label(out)
    ordered = sorted(found.changes, key=lambda step: step.environment)
    for _, each in itertools.groupby(ordered, lambda s: (s.environment, s.parent, s.commit)):
        first = (steps := list(each))[0]
        name = first.revision or first.commit[:8]
        place = name if first.commits == 1 else f"One of the {first.commits} commits up to {name}"
        out.show()
        out.paragraph(f"{place} on {first.branch}, in {first.environment}", "bold")
        out.table(_HEADERS, map(_row, steps))
        if explained := next((step for step in steps if step.explained), None):
            out.paragraph(f"Causes in {explained.name}: {'; '.join(causes(explained.explained))}")
        if unconfirmed := [step for step in steps if step.is_slowdown and not step.verdict]:
            out.show(
                f"{'Confirm' if first.commits == 1 else 'Narrow'} it: {unconfirmed[0].command}"
            )


def _row(step: Listed) -> list[Cell]:
    def shown(value: float, sign: str = "") -> str:
        text = amount(value, step.unit, sign, max(step.before, step.after))
        return text.removesuffix(" instructions")  # the name says so, and the row would be too wide

    today = f"{shown(step.remaining)} left" if step.standing == "partly undone" else step.standing
    sizes = shown(step.before), shown(step.after), shown(step.after - step.before, "+")
    return [step.name, *sizes, today, EVIDENCE[step.evidence]]
