"""The result of `cuda-overhead timeit`."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

from cuda_overhead.analysis.compare.verdict import MISSES
from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.model.causes.stacks import DRIVER
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.render import heading
from cuda_overhead.render.causes import spenders
from cuda_overhead.render.causes.why import print_causes_of
from cuda_overhead.render.terminal import Output
from cuda_overhead.render.units import fitting
from cuda_overhead.render.work import remarks

_VERDICTS = {
    "slower": "is slower than",
    "faster": "is faster than",
    "moved": "does the same work as, and only moved against,",
    "same": "is as fast as",
    "uncertain": "could not be told from",
}


def print_timing(found: Timing, out: Output) -> None:
    if found.comparison:
        colour = "green" if found.verdict == "pass" else "red"
        out.paragraph(_verdict(found, found.comparison), f"bold {colour}")
        if found.change_by_package_ns is not None and found.comparison.verdict in (
            "slower",
            "faster",
        ):
            out.paragraph(_where_it_differs(found.change_by_package_ns), indent="  ")
        # Each side has its own rare cost and cycles below.
        row = replace(found.comparison, base_rare_cost=None, head_rare_cost=None, new_cycles=None)
        for remark in remarks.on_work(row):
            out.paragraph(remark[0].upper() + remark[1:] + ".", indent="  ")
        out.show()
    if len(found.sides) == 1 or found.verdict:
        for side in found.sides:
            _print_side(side, out, is_first_call=found.first_call)
            _print_count(side, out)
    else:
        _print_range(found.sides, out)
    _print_context(found, out)


def print_times(found: Timing, out: Output) -> None:
    """Print what is known of one side before it is counted. `print_the_rest` follows."""
    _print_side(found.sides[0], out, is_first_call=found.first_call)


def print_the_rest(found: Timing, out: Output) -> None:
    _print_count(found.sides[0], out)
    _print_context(found, out)


def in_one_line(found: Timing) -> str:
    return "; ".join(f"{_time(side)[0]} per call on {side.side}" for side in found.sides) + "."


def _print_context(found: Timing, out: Output) -> None:
    heading.print_origin(found.origin, out)
    for note in found.notes:
        out.paragraph(note, "yellow")
    if found.why:
        print_causes_of(found.why, out)


def _verdict(found: Timing, row: Row) -> str:
    base, head = (side.side for side in found.sides)
    size = f"{row.change:+z.1%} ({1 - MISSES:.0%} interval {row.low:+z.1%} to {row.high:+z.1%})"
    return f"{(found.verdict or '').upper()}: {head} {_VERDICTS[row.verdict]} {base}: {size}."


def _print_side(side: TimedSide, out: Output, *, is_first_call: bool) -> None:
    time, interval = _time(side)
    what = "for the first call" if is_first_call else "per call"
    out.paragraph(f"{time} {what}{_split(side.by_package_ns or {})}", "bold")
    out.paragraph(f"{COVERAGE:.0%} interval: {interval}{_sampling_margin(side)}", indent="  ")
    if side.rare_cost:
        out.paragraph(
            f"That includes a rare cost: {remarks.rare_cost(side.rare_cost)}", indent="  "
        )
    if side.cycles:
        out.paragraph(f"A reference cycle: {remarks.cycles(side.cycles)}", indent="  ")
    if side.driver_calls is not None:
        out.paragraph(f"Driver calls: {remarks.driver_calls(side.driver_calls)}", indent="  ")
    if side.gil_releases is not None:
        out.paragraph(f"Releases of the GIL: {side.gil_releases}", indent="  ")
    if not side.folders:
        out.paragraph(f"It imports none of the side's packages ({side.side})", indent="  ")
        return
    packages = ", ".join(f"{name} {side.packages[name]}" for name in side.folders)
    out.paragraph(f"With {packages} ({side.side})", indent="  ")
    folders = dict.fromkeys(folder.rpartition("/")[0] for folder in side.folders.values())
    out.paragraph(f"From {' and '.join(folders)}", indent="  ")


def _split(by_package_ns: Mapping[str, float]) -> str:
    """The driver comes first, and is named even if its part is small."""
    named = sorted(
        {*spenders.worth_naming(by_package_ns), *{DRIVER} & set(by_package_ns)},
        key=lambda package: (package != DRIVER, -by_package_ns[package]),
    )
    parts = [f"{fitting(by_package_ns[p], 'ns')} {spenders.spent_in(p)}" for p in named]
    return f", of which {spenders.in_prose(parts)}" if parts else ""


def _sampling_margin(side: TimedSide) -> str:
    if not side.margins_ns:
        return ""
    return f", and up to ± {fitting(max(side.margins_ns.values()), 'ns')} for each part"


def _where_it_differs(changes_ns: Mapping[str, float]) -> str:
    if not changes_ns:
        return "The difference is too small for the samples to place it in a package."
    parts = [f"{spenders.spent_in(p)} ({fitting(ns, 'ns', '+')})" for p, ns in changes_ns.items()]
    return f"The difference lies {spenders.in_prose(parts)}."


def _print_count(side: TimedSide, out: Output) -> None:
    if side.instructions is not None:
        out.paragraph(f"Instructions: {max(0.0, side.instructions):,.0f}", indent="  ")
    out.show()


def _print_range(sides: list[TimedSide], out: Output) -> None:
    def cells(side: TimedSide) -> list[str]:
        if side.ns is None:
            return [side.side, "no time", "", "", "", "", ""]
        step = f"{side.step}, {side.change:+.0%}" if side.step else ""
        releases = "" if side.gil_releases is None else str(side.gil_releases)
        calls = "" if side.driver_calls is None else str(len(side.driver_calls))
        overhead = "" if side.overhead_ns is None else fitting(side.overhead_ns, "ns")
        return [side.side, *_time(side), overhead, calls, releases, step]

    headers = [
        "",
        "per call",
        f"{COVERAGE:.0%} interval",
        "overhead",
        "driver calls",
        "GIL releases",
        "confirmed step",
    ]
    out.table(headers, map(cells, sides))
    out.show()
    for side in sides:
        if side.rare_cost:
            out.paragraph(f"{side.side} includes a rare cost: {remarks.rare_cost(side.rare_cost)}")
    for reason, alike in itertools.groupby(sides, lambda side: side.failed):
        if reason:
            out.paragraph(f"{', '.join(side.side for side in alike)}: {reason}", "red")


def _time(side: TimedSide) -> tuple[str, str]:
    time, low, high = (fitting(ns or 0.0, "ns") for ns in (side.ns, side.low, side.high))
    return time, f"{low} to {high}"
