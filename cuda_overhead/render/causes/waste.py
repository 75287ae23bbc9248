"""The ranking of `cuda-overhead why REV`."""

from collections.abc import Mapping, Sequence

from cuda_overhead.model.causes.waste import EVERYDAY_WEIGHT, IN_WORDS, KindOfWaste, Saving, Waste
from cuda_overhead.model.causes.why import Why
from cuda_overhead.render.terminal import Output, amount, shortened
from cuda_overhead.system import some_of

MOST_ENTRIES, MOST_CALLS = 15, 4
"""For each package, and for each entry. The JSON has all."""
_HOW = (
    "A score is the instructions that the calls would save if that place cost nothing. An everyday "
    f"call (*) counts {EVERYDAY_WEIGHT} times, and the variants of one call count once. Work of no "
    "known kind may well be needed. The ns are estimates on the null driver."
)


def print_ranking(found: Why, out: Output) -> None:
    for package in dict.fromkeys(entry.package for entry in found.waste):
        entries = [entry for entry in found.waste if entry.package == package]
        shown = entries[:MOST_ENTRIES]
        out.paragraph(
            f"{package}: the first {len(shown)} of {len(entries):,} places, over "
            f"{found.ranked_series:,} series",
            "bold",
        )
        out.show()
        for number, entry in enumerate(shown, 1):
            _print_entry(number, entry, found.texts, out)
        _print_kinds([each for each in found.waste_by_kind if each.package == package], out)
    out.paragraph(_HOW)


def _print_entry(
    number: int, entry: Waste, texts: Mapping[tuple[str, bool], str], out: Output
) -> None:
    out.paragraph(f"{number}. {entry.in_words} (score {entry.score:,.0f})", "bold")
    lines = [f"{entry}, in {entry.function}" if entry.file else entry.function]
    lines += [f"  {text}" for text in [texts.get((str(entry), False))] if text]
    if entry.other_lines:
        lines.append(f"  Also at line {some_of(list(map(str, entry.other_lines)))}")
    lines += map(_saving, entry.series[:MOST_CALLS])
    lines += _the_rest(entry.series[MOST_CALLS:])
    out.listing([shortened(f"   {line}") for line in lines])


def _saving(each: Saving) -> str:
    ns = f"about {amount(each.ns, 'ns')}" if each.ns is not None else ""
    mark = "*" if each.everyday else ""
    within = ", then within the budget" if each.comes_within_budget else ""
    return f"{-each.instructions:>10,.0f} {-each.share:>5.0%} {ns:>15}  {each.name}{mark}{within}"


def _the_rest(savings: Sequence[Saving]) -> list[str]:
    within = sum(each.comes_within_budget for each in savings)
    more = f"and {len(savings)} more call{'s' * (len(savings) > 1)}"
    return [f"{'':>34}{more}{f', {within} of them then within the budget' * bool(within)}"] * bool(
        savings
    )


def _print_kinds(sums: Sequence[KindOfWaste], out: Output) -> None:
    rows = (
        [
            IN_WORDS[each.kind],
            f"{each.places:,}",
            f"{each.calls:,}",
            f"{each.score:,.0f}",
            f"{each.share:.0%}",
        ]
        for each in sums
    )
    out.table(["By kind", "places", "calls", "score", "share"], rows)
    out.show()
