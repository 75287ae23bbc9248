"""The result of `cuda-overhead timeit`."""

import itertools
from dataclasses import replace

from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.analysis.verdict import MISSES
from cuda_overhead.model.comparison import Row
from cuda_overhead.model.timing import TimedSide, Timing
from cuda_overhead.render import heading, remarks
from cuda_overhead.render.summary import fitting
from cuda_overhead.render.terminal import Output
from cuda_overhead.render.why import print_causes_of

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
        # Each side has its own rare cost and cycles below.
        row = replace(found.comparison, base_rare_cost=None, head_rare_cost=None, new_cycles=None)
        for remark in remarks.on_work(row):
            out.paragraph(remark[0].upper() + remark[1:] + ".", indent="  ")
        out.show()
    if len(found.sides) == 1 or found.verdict:
        for side in found.sides:
            _print_side(side, out)
    else:
        _print_range(found.sides, out)
    heading.print_origin(found.origin, out)
    for note in found.notes:
        out.paragraph(note, "yellow")
    if found.why:
        print_causes_of(found.why, out)


def _verdict(found: Timing, row: Row) -> str:
    base, head = (side.side for side in found.sides)
    size = f"{row.change:+z.1%} ({1 - MISSES:.0%} interval {row.low:+z.1%} to {row.high:+z.1%})"
    return f"{(found.verdict or '').upper()}: {head} {_VERDICTS[row.verdict]} {base}: {size}."


def _print_side(side: TimedSide, out: Output) -> None:
    packages = ", ".join(f"{name} {version}" for name, version in sorted(side.packages.items()))
    time, interval = _time(side)
    out.paragraph(f"{time} per call ({COVERAGE:.0%} interval {interval})", "bold")
    if side.rare_cost:
        out.paragraph(
            f"That includes a rare cost: {remarks.rare_cost(side.rare_cost)}", indent="  "
        )
    if side.cycles:
        out.paragraph(f"A reference cycle: {remarks.cycles(side.cycles)}", indent="  ")
    if side.instructions is not None:
        out.paragraph(f"Instructions: {side.instructions:z,.0f}", indent="  ")
    out.paragraph(f"Driver calls: {_calls(side)}", indent="  ")
    if side.gil_releases is not None:
        out.paragraph(f"Releases of the GIL: {side.gil_releases}", indent="  ")
    out.paragraph(f"With {packages} ({side.side})", indent="  ")
    out.show()


def _print_range(sides: list[TimedSide], out: Output) -> None:
    def cells(side: TimedSide) -> list[str]:
        if side.ns is None:
            return [side.side, "no time", "", "", "", ""]
        step = f"{side.step}, {side.change:+.0%}" if side.step else ""
        releases = "" if side.gil_releases is None else str(side.gil_releases)
        return [side.side, *_time(side), str(len(side.driver_calls or ())), releases, step]

    headers = [
        "",
        "per call",
        f"{COVERAGE:.0%} interval",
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


def _calls(side: TimedSide) -> str:
    runs = ((name, len(list(same))) for name, same in itertools.groupby(side.driver_calls or ()))
    return ", ".join(name if times == 1 else f"{name} ×{times}" for name, times in runs) or "none"
