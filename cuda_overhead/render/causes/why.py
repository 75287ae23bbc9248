"""The result of `cuda-overhead why`."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.causes.why import Group, Observed, Seen, Why
from cuda_overhead.render import heading
from cuda_overhead.render.causes.line_costs import print_lines
from cuda_overhead.render.causes.waste import print_ranking
from cuda_overhead.render.terminal import Output, duration
from cuda_overhead.render.work import remarks
from cuda_overhead.system import some_of

MOST_CAUSES = 12
"""In a table. The JSON and the flame graph have all."""
MOST_UNNAMED = 0.1
"""With one side, the table goes on until no more than this share is left to its last row."""
MOST_ALIKE = 40
"""Series in the table of those that share a top cause."""
MOST_REASONS = 6
"""For skipping series."""


def print_why(found: Why, out: Output) -> None:
    if found.base:
        heading.print_packages("BASE: ", found.base, out)
    heading.print_packages("HEAD: " if found.base else "", found.head, out)
    heading.print_origin(found, out)
    if found.waste and found.ranked_series > 1:
        print_ranking(found, out)
        out.show()
    print_causes_of(found, out)


def print_causes_of(found: Why, out: Output) -> None:
    by_name = {each.name: each for each in found.series}
    observed = {each.series: each for each in found.observed}
    alone = [Group("", [name]) for name in by_name]
    for group in found.groups if found.base else alone:
        first, *others = (by_name[name] for name in group.series)
        out.paragraph(_headline(group, by_name) if found.base else first.name, "bold")
        if first.sampled_on:
            out.paragraph(_how_it_was_sampled(first, paired=bool(found.base)), indent="  ")
        _print_causes(first, out, paired=bool(found.base))
        print_lines(first, found.texts, out, paired=bool(found.base))
        if not first.sampled_on:
            _print_facts(observed.pop(first.series, None), out, with_functions=False)
        if others:
            rows = (
                [each.name, *_amounts(each), _change_from(each, group.cause)]
                for each in others[:MOST_ALIKE]
            )
            out.table(["With the same top cause", "base", "head", "change", "from it"], rows)
            if rest := others[MOST_ALIKE:]:
                out.paragraph(f"And {len(rest)} more. The JSON has them all.")
            out.show()
            for each in (observed.pop(other.series) for other in others if other.unit != "ns"):
                if each.driver_call_changes:
                    out.paragraph(f"{each.series.name()}: {each.driver_call_changes}", indent="  ")
    for each in observed.values():
        is_counted = each.series.name("track") in found.unchanged
        if list(_facts(each, with_functions=not is_counted)):
            out.paragraph(each.series.name(), "bold")
            _print_facts(each, out, with_functions=not is_counted)
    if found.unchanged:
        out.paragraph(f"No change, so no cause: {some_of(found.unchanged)}.")
    skipped = defaultdict(list)
    for name, reason in found.skipped.items():
        skipped[reason].append(name)
    reasons = sorted(skipped.items(), key=lambda each: -len(each[1]))
    for reason, names in reasons[:MOST_REASONS]:
        out.paragraph(f"Skipped {some_of(names, 2)}: {reason}")
    if others_skipped := sum(len(names) for _, names in reasons[MOST_REASONS:]):
        out.paragraph(f"Skipped {others_skipped} more. The JSON has their reasons.")
    for note in found.notes:
        out.paragraph(note, "yellow")


def print_command(command: str | None, out: Output) -> None:
    if command:
        out.paragraph("To see why:")
        out.command(command)


def _headline(group: Group, by_name: dict[str, Explained]) -> str:
    first = by_name[group.series[0]]
    which = f"{len(group.series)} series" if len(group.series) > 1 else first.name
    return f"{which}: {group.cause}"


def _how_it_was_sampled(found: Explained, *, paired: bool) -> str:
    driver = "the GPU" if found.sampled_on == "gpu" else "the NULL DRIVER"
    about = f"From {found.samples:,} samples of the stack on {driver}"
    return (
        f'{about}. A change that chance could explain is left to "other".'
        if paired
        else f"{about}."
    )


def _print_causes(found: Explained, out: Output, *, paired: bool) -> None:
    def row(name: str, kind: str, each: Cause | Explained, calls: str) -> list[str]:
        share = f"{each.head / found.head:z.0%}" if found.head else ""
        amounts = _amounts(each, found.unit)
        return [name, kind, *(amounts if paired else [amounts[1], share]), calls]

    columns = ["base", "head", "change"] if paired else ["per call", "share"]
    shown = _shown(found.causes, MOST_CAUSES if paired else _enough(found))
    rows = [row(cause.name, cause.kind, cause, _calls(cause, paired=paired)) for cause in shown]
    last = "calls" if found.unit != "ns" else ""
    out.table([found.unit, "kind", *columns, last], [row(found.name, "", found, ""), *rows], left=2)
    for cause in (cause for cause in shown if len(cause.chain) > 2):
        out.paragraph(" → ".join(cause.chain), indent="  ")
    out.show()


def _calls(cause: Cause, *, paired: bool = True) -> str:
    counts = (cause.calls or ())[0 if paired else 1 :]
    return " → ".join(dict.fromkeys(map(_number, counts)))


def _number(count: float) -> str:
    """A mean over several calls, which is nearly always whole."""
    return f"{count:,.2f}".rstrip("0").rstrip(".")


def _enough(found: Explained) -> int:
    """Return how many of one side's causes it takes to leave little of it unnamed."""
    named = itertools.accumulate(cause.head for cause in found.causes if cause.kind != "other")
    needed = 1 + sum(so_far < (1 - MOST_UNNAMED) * found.head for so_far in named)
    return max(MOST_CAUSES, needed)


def _shown(causes: Sequence[Cause], most: int) -> list[Cause]:
    """Return the largest, and all the others as the last row."""
    named = [cause for cause in causes if cause.kind != "other"]
    rest = [cause for cause in causes if cause not in named[:most]]
    more = (
        f", with {len(named) - most} smaller cause{'s' * (len(named) > most + 1)}"
        if named[most:]
        else ""
    )
    sums = sum(cause.base for cause in rest), sum(cause.head for cause in rest)
    return [*named[:most], Cause(f"other{more}", "other", *sums)] if rest else named


def _amounts(each: Cause | Explained, unit: str = "") -> list[str]:
    unit = each.unit if isinstance(each, Explained) else unit
    signed = ((each.base, ""), (each.head, ""), (each.change, "+"))
    return [duration(n, sign) if unit == "ns" and n else f"{n:{sign}z,.0f}" for n, sign in signed]


def _change_from(found: Explained, cause: str) -> str:
    return next((_amounts(c, found.unit)[-1] for c in found.causes if c.name == cause), "")


def _print_facts(observed: Observed | None, out: Output, *, with_functions: bool) -> None:
    if observed and (lines := list(_facts(observed, with_functions=with_functions))):
        for line in lines:
            out.paragraph(line, indent="  ")
        out.show()


def _facts(observed: Observed, *, with_functions: bool) -> Iterator[str]:
    """What changed in one call or, with one side, what it does."""
    base, head = observed.base, observed.head
    if head.allocations is not None and not (base and _allocated(base) == _allocated(head)):
        yield f"Allocations: {' → '.join(_allocated(side) for side in (base, head) if side)}"
    if observed.driver_call_changes:
        yield f"Driver calls: {observed.driver_call_changes}"
    if not base:
        yield f"Driver calls: {remarks.driver_calls(head.driver_calls)}"
    if not base and head.gil_releases is not None:
        yield f"Releases of the GIL: {head.gil_releases}"
    before = base.python_calls if base else {}
    for name in head.python_calls | before if with_functions else ():
        if (old := before.get(name, 0)) != (new := head.python_calls.get(name, 0)):
            yield f"Calls of {name}: {f'{old} → ' if base else ''}{new}"


def _allocated(seen: Seen) -> str:
    if seen.allocations is None:
        return "not counted"
    return f"{_number(seen.allocations)} ({seen.allocated_bytes:,.0f} bytes)"
