"""Work out what any mix of arguments costs in each way to launch, from the timed launches.

On a GPU, the noise in one launch is more than a few arguments cost. So every way is charged the
same time for the driver, and the small launches are pooled. Beyond those, a kind's price runs on
straight lines through its measured overheads, and never beyond the last.
"""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from cuda_overhead.model.series import Series
from cuda_overhead.model.timing.launch_ways import (
    BARE,
    BARE_WAYS,
    POINTERS,
    WAYS,
    LaunchWay,
    Price,
    PriceList,
    Tiers,
)

FEW_ARGUMENTS = 16
"""A launch with up to this many arguments is small. The small launches give the fixed part of a
price, the price of each of the first arguments, and the width of a tie."""
TIE_SHARE = 0.02
"""Of a bare launch. Smaller differences turn round from one host to the next."""

Lookup = Callable[[Series, str], float | None]
"""Takes a series and the name of one of its figures, such as `overhead_ns`."""


def by_stem(operations: Iterable[str]) -> dict[str, dict[int, str]]:
    """Return the operations whose names end in a number, by the rest of the name and the number."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in operations:
        if parts := re.fullmatch(r"(launch\w*\.[A-Za-z]+)(\d+)", name):
            found[parts[1]][int(parts[2])] = name
    return dict(found)


def price_list(stems: Mapping[str, Mapping[int, str]], figure: Lookup) -> PriceList | None:
    def measured(own: Iterable[str], layer: str, key: str) -> dict[int, float]:
        names = (pair for stem in own for pair in stems.get(stem, {}).items())
        values = ((count, figure(Series(name, layer), key)) for count, name in names)
        return {count: value for count, value in values if value is not None}

    def price(way: LaunchWay) -> Price | None:
        if way.is_packed or not way.forms:
            fixed_ns = figure(Series(BARE, way.layer), "overhead_ns")
        else:
            plain = stems.keys() - _converted(way.layer)
            fixed_ns = _with_no_argument(measured([s], way.layer, "overhead_ns") for s in plain)
        if fixed_ns is None:
            return None
        tiers = {
            kind: _tiers(fixed_ns, measured(form.stems, way.layer, "overhead_ns"))
            for kind, form in way.forms.items()
        }
        return Price(round(fixed_ns, 1), tiers)

    if (driver_ns := figure(Series(BARE, "c"), "ns")) is None:
        return None
    widths = [
        high - measured([POINTERS], layer, "overhead_low")[count]
        for layer in ("bindings", "core")
        for count, high in _few(measured([POINTERS], layer, "overhead_high")).items()
    ]
    return PriceList(
        driver_ns,
        _tiers(driver_ns, measured([POINTERS], "c", "ns")),
        [price(way) for way in (*BARE_WAYS, *WAYS)],
        round(max(TIE_SHARE * driver_ns, statistics.median(widths or [0.0])), 1),
    )


def _converted(layer: str) -> set[str]:
    """Return the stems of the launches in which that layer converts each value.

    The first conversion costs more than the others, so a line through these would start too high.
    """
    forms = (form for way in WAYS if way.layer == layer for form in way.forms.values())
    return {stem for form in forms if form.converter for stem in form.stems}


def _few(measured: Mapping[int, float]) -> dict[int, float]:
    return {count: ns for count, ns in measured.items() if count <= FEW_ARGUMENTS}


def _with_no_argument(by_kind: Iterable[Mapping[int, float]]) -> float | None:
    """Return where the lines through the small launches start, at their median.

    That is more than a bare launch costs, which has no array of arguments to set up.
    """
    lines = (few for few in map(_few, by_kind) if len(few) > 1)
    starts = [statistics.linear_regression(list(x), list(x.values())).intercept for x in lines]
    return statistics.median(starts) if starts else None


def _tiers(fixed_ns: float, measured: Mapping[int, float]) -> Tiers:
    """Return what each argument adds, from the times that were measured by number of arguments.

    The small launches make one tier. Its price is the slope of their least-squares line through
    `fixed_ns`, or zero if that is negative. Each larger launch ends a tier of its own.
    """
    points = {count: ns for count, ns in measured.items() if count > FEW_ARGUMENTS}
    if few := _few(measured):
        added_ns = sum(count * (ns - fixed_ns) for count, ns in few.items())
        each_ns = max(0.0, added_ns / sum(count**2 for count in few))
        points[max(few)] = fixed_ns + max(few) * each_ns
    steps = itertools.pairwise([(0, fixed_ns), *sorted(points.items())])
    return [(to, round((high - low) / (to - start), 3)) for (start, low), (to, high) in steps]
