"""The result of `cuda-overhead profile`, for a terminal. Its page has the same sentences."""

from collections.abc import Iterator, Mapping

from cuda_overhead.analysis.causes.time_profile import LEAST_SAMPLES
from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.model.causes.time_profile import Advice, LibraryLine, Site, TimeProfile
from cuda_overhead.render import heading
from cuda_overhead.render.causes import spenders
from cuda_overhead.render.terminal import Output, shortened
from cuda_overhead.render.units import fitting

MOST_ROWS, MOST_START_UP_ROWS = 10, 3
LEAST_ROW_SHARE = 0.005
"""The JSON and the page have the rest."""
NO_ADVICE = "The samples show none of the known kinds of waste."
_WORTH_A_SENTENCE = 0.05
_ROOM_FOR_A_PLACE = 72


def print_profile(found: TimeProfile, out: Output) -> None:
    out.show()
    out.paragraph(headline(found), "bold")
    for sentence in context(found):
        out.paragraph(sentence)
    for note in found.notes:
        out.paragraph(note, "yellow")
    if found.driver == "null":
        heading.print_null_label(out)
    out.show()
    if not found.is_too_short:
        _print_steady_part(found, out)
    if once := [
        site for site in found.start_up_sites if _is_worth_a_row(site.seconds, found.wall_seconds)
    ]:
        out.paragraph("Your lines in start-up and compiling:", "bold")
        out.listing(
            [
                shortened(f"{duration(s.seconds):>8}  {_with_text(s)}")
                for s in once[:MOST_START_UP_ROWS]
            ]
        )
    if not found.is_too_short:
        _print_advice(found, out)


def headline(found: TimeProfile) -> str:
    if found.is_too_short:
        return (
            f"The run is too short to judge: its steady part has {found.samples} samples in "
            f"{duration(found.seconds)}, and needs {LEAST_SAMPLES}. Let it run for a few seconds."
        )
    share = found.overhead_seconds / found.seconds
    return (
        f"{share:.0%} of the steady part is overhead: {duration(found.overhead_seconds)} of "
        f"{duration(found.seconds)} went into work on the host outside the driver."
    )


def context(found: TimeProfile) -> Iterator[str]:
    on_gpu = f" on {found.gpu}" if found.gpu else ""
    once = found.start_up_seconds + found.compiling_seconds
    yield (
        f"The command ran for {duration(found.wall_seconds)}{on_gpu}. "
        f"Start-up and exit took {duration(found.start_up_seconds)}, and compiling "
        f"{duration(found.compiling_seconds)}. The rest is the steady part, with "
        f"{found.samples:,} samples. Each ± is a {COVERAGE:.0%} interval."
    )
    least_s = _WORTH_A_SENTENCE * found.seconds
    if found.seconds + once > found.wall_seconds + least_s:
        yield "Several threads or processes worked at once, and their times are added up."
    if found.asleep_seconds > least_s:
        yield (
            f"For {duration(found.asleep_seconds)} the program slept, or waited for something "
            "that was not seen to be the GPU. That is in the shares below, but is no overhead."
        )
    if found.gil_seconds > least_s:
        yield f"Threads queued for the GIL for {duration(found.gil_seconds)} in all."
    if (background_s := sum(found.background.values())) > least_s:
        yield (
            f"Beside that, threads that run no Python worked for {duration(background_s)}: "
            f"{split(found.background)}."
        )


def recommendation(advice: Advice, found: TimeProfile) -> str:
    size = f"{duration(advice.seconds)} ({_share(advice.seconds, advice.margin, found)})"
    return f"{advice.text} That would save {'at most' if advice.is_at_most else 'about'} {size}."


def split(packages: Mapping[str, float]) -> str:
    whole = sum(packages.values())
    return ", ".join(f"{p} {packages[p] / whole:.0%}" for p in spenders.worth_naming(packages))


def duration(seconds: float) -> str:
    return fitting(seconds * 1e9, "ns") if seconds >= 0.01 else f"{seconds * 1e3:.0f} ms"


def _print_steady_part(found: TimeProfile, out: Output) -> None:
    def sizes(seconds: float, margin: float) -> list[str]:
        return [duration(seconds), _share(seconds, margin, found)]

    def listed(seconds: float, margin: float, text: str) -> str:
        return shortened("{:>8} {:>13}  {}".format(*sizes(seconds, margin), text))

    shown = (p for p, seconds in found.packages.items() if _is_worth_a_row(seconds, found.seconds))
    rows = ([spenders.name(p), *sizes(found.packages[p], found.margins[p])] for p in shown)
    out.table(["Where the time goes", "time", "share"], rows)
    out.show()
    if sites := [s for s in found.sites[:MOST_ROWS] if _is_worth_a_row(s.seconds, found.seconds)]:
        out.paragraph("Your lines, each with all that it calls:", "bold")
        both = (
            (listed(s.seconds, s.margin, _with_text(s)), f"{'':26}{split(s.packages)}{_asleep(s)}")
            for s in sites
        )
        out.listing([line for two in both for line in two])
    lines = [
        s for s in found.library_lines[:MOST_ROWS] if _is_worth_a_row(s.seconds, found.seconds)
    ]
    if lines:
        out.paragraph("Inside libraries, without the driver:", "bold")
        out.listing([listed(line.seconds, line.margin, _in_library(line)) for line in lines])
    if functions := found.driver_functions[:MOST_ROWS]:
        rows = (
            [f.name, *sizes(f.seconds, f.margin), duration(f.waiting_seconds)] for f in functions
        )
        out.table(["Driver function", "time", "share", "of it waiting"], rows)
        out.show()


def _print_advice(found: TimeProfile, out: Output) -> None:
    out.paragraph("What to do:", "bold")
    for advice in found.advice:
        out.paragraph(f"{advice.file}:{advice.line}: {recommendation(advice, found)}", indent="  ")
    if not found.advice:
        out.paragraph(NO_ADVICE, indent="  ")


def _asleep(site: Site) -> str:
    share = site.asleep_seconds / site.seconds
    return f"; asleep for {share:.0%} of it" if share > _WORTH_A_SENTENCE else ""


def _is_worth_a_row(seconds: float, whole_seconds: float) -> bool:
    return seconds >= LEAST_ROW_SHARE * whole_seconds


def _share(seconds: float, margin: float, found: TimeProfile) -> str:
    return f"{seconds / found.seconds:.1%} ± {100 * margin / found.seconds:.1f}"


def _with_text(line: Site | LibraryLine) -> str:
    place = f"{line.file}:{line.line}"
    place = place if len(place) <= _ROOM_FOR_A_PLACE else f"…{place[1 - _ROOM_FOR_A_PLACE :]}"
    return f"{place}  {line.text or line.function}"


def _in_library(line: LibraryLine) -> str:
    if line.line:
        return _with_text(line)
    return (
        line.function
        if line.function.startswith(line.package)
        else f"{line.package}: {line.function}"
    )
