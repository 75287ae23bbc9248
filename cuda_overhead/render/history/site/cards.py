"""Findings as the site's cards: those that share a place, a category and a unit."""

from collections.abc import Iterable, Sequence

from cuda_overhead.model.history.finding import Finding, by_place, merged
from cuda_overhead.system import Json, plain

_ON_THE_CARD = ("place", "branch", "environment", "series", "kind", "unit", "as_of", "alike")


def largest_first(findings: Iterable[Finding]) -> list[Json]:
    groups = sorted(by_place(merged(findings)), key=lambda group: -max(abs(f.size) for f in group))
    return list(map(card, groups))


def card(group: Sequence[Finding], most: int | None = None) -> Json:
    """Return the card of one group, with all of its findings or with the first few."""
    first, slower = group[0], sum(f.series_count for f in group if f.reads_slower)
    place = plain(first.place)
    return {
        "from": place.pop("start"),
        "to": place.pop("end"),
        **place,
        "category": first.category,
        "kind": first.kind,
        "unit": first.unit,
        "slower": slower,
        "faster": sum(finding.series_count for finding in group) - slower,
        "steps": [_row(finding, with_alike=most is None) for finding in group[:most]],
    }


def _row(finding: Finding, *, with_alike: bool = False) -> Json:
    own = plain(finding, without=_ON_THE_CARD) | finding.series._asdict()
    today = {"as_of": finding.as_of.name} if finding.as_of else {}
    if with_alike and finding.alike:
        own["alike"] = list(map(_row, finding.alike))
    shown = {
        "series": finding.name,
        "is_slower": finding.reads_slower,
        "lasting": finding.is_slowdown and finding.reads_slower,
    }
    if finding.sequel:
        shown["sequel"] = str(finding.sequel)
    if finding.is_slower != finding.reads_slower:
        shown["work"] = "more" if finding.is_slower else "less"
    return own | today | shown
