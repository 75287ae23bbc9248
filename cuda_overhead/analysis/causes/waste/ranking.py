"""Add up what many series spend at each place, and put the places in order.

A place's score is the sum of what each call would save, in instructions. An everyday call counts
EVERYDAY_WEIGHT times. A family's series with the same driver calls are variants of one call, as
launches with other arguments are. They count as one call of their median size. Otherwise the order
would follow what the suite happens to vary.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from cuda_overhead.model.causes.waste import (
    EVERYDAY_WEIGHT,
    KindOfWaste,
    Saving,
    Spending,
    Waste,
    WasteKind,
    WastePlace,
)
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.timing import budget

STORED_PLACES, STORED_SHARE = 50, 0.05
"""A record has so many entries of each package whole. Of the others it has the large savings."""


def ranked(
    spendings: Sequence[Spending], suite: Suite, text_of: Callable[[WastePlace], str]
) -> list[Waste]:
    everyday = {kind.wraps for kind in suite.values() if kind.wraps}
    weights = _weights(spendings, suite, everyday)
    payers: dict[object, list[tuple[Spending, WastePlace, float]]] = defaultdict(list)
    for spending in spendings:
        for place, instructions in spending.places:
            payers[_identity(place, text_of)].append((spending, place, instructions))
    entries = []
    for paying in payers.values():
        saved = Counter[Series]()
        for spending, _, instructions in paying:
            saved[spending.series] += round(instructions)
        calls = {spending.series: spending for spending, _, _ in paying}
        savings = [_saving(calls[s], amount, everyday) for s, amount in saved.items()]
        savings.sort(key=lambda each: (not each.everyday, -each.instructions, each.name))
        score = sum(weights[series] * amount for series, amount in saved.items())
        _, dearest, _ = max(paying, key=lambda each: weights[each[0].series] * each[2])
        lines = {n for _, place, _ in paying for n in (place.line, *place.other_lines) if n}
        whole = replace(dearest, other_lines=tuple(sorted(lines - {dearest.line})))
        entries.append(Waste(**vars(whole), score=round(score), series=tuple(savings)))
    return sorted(entries, key=lambda each: (-each.score, str(each), each.kind))


def by_kind(entries: Iterable[Waste]) -> list[KindOfWaste]:
    groups: dict[tuple[str, WasteKind], list[Waste]] = defaultdict(list)
    totals = Counter[str]()
    for entry in entries:
        groups[entry.package, entry.kind].append(entry)
        totals[entry.package] += round(entry.score)
    found = []
    for (package, kind), own in groups.items():
        score, calls = sum(e.score for e in own), {each.name for e in own for each in e.series}
        share = round(score / (totals[package] or 1), 3)
        found.append(KindOfWaste(package, kind, len(own), len(calls), score, share))
    return sorted(found, key=lambda each: -each.score)


def worth_storing(entries: Iterable[Waste]) -> tuple[Waste, ...]:
    """Return each package's first entries, and what else says where some call's cost goes."""
    kept, seen = [], Counter[str]()
    for entry in entries:
        seen[entry.package] += 1
        large = tuple(each for each in entry.series if each.share >= STORED_SHARE)
        if seen[entry.package] <= STORED_PLACES or large:
            kept.append(
                entry if seen[entry.package] <= STORED_PLACES else replace(entry, series=large)
            )
    return tuple(kept)


def _identity(place: WastePlace, text_of: Callable[[WastePlace], str]) -> object:
    """A line is one place, whichever function it was inlined into and whatever it calls.

    A wasteful statement that a file repeats word for word takes one fix, so it is one place too.
    """
    if not place.file:
        return place
    return (
        place.kind,
        place.file,
        (place.kind not in ("other", "python") and text_of(place)) or place.line,
    )


def _weights(
    spendings: Sequence[Spending], suite: Suite, everyday: Collection[str]
) -> dict[Series, float]:
    """Return how much one saved instruction of each series adds to a score."""
    variants: dict[object, list[Spending]] = defaultdict(list)
    for each in spendings:
        series = each.series
        is_special = series.operation in everyday or suite[series.operation].generated
        stands_alone = is_special or not each.driver_calls
        variants[
            series if stands_alone else (series.family, series.layer, each.driver_calls)
        ].append(each)
    weights = {}
    for alike in variants.values():
        usual = statistics.median(each.instructions for each in alike)
        for each in alike:
            often = EVERYDAY_WEIGHT if each.series.operation in everyday else 1
            weights[each.series] = often * max(usual, 1) / max(each.instructions, 1) / len(alike)
    return weights


def _saving(call: Spending, instructions: float, everyday: Collection[str]) -> Saving:
    share = min(1.0, instructions / max(call.instructions, 1))
    found = Saving(call.series.name(), instructions, round(share, 3))
    found = replace(found, everyday=call.series.operation in everyday)
    if call.ns is None:
        return found
    comes_within = call.ns * (1 - share) <= budget.DEFAULT_NS < call.ns
    return replace(found, ns=float(f"{share * call.ns:.2g}"), comes_within_budget=comes_within)
