"""Sum a whole program's sampled stacks up into the answers of `profile`."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis.causes import attribution, phases
from cuda_overhead.analysis.causes.advice import Adviser
from cuda_overhead.analysis.causes.attribution import Spent, grouped, total
from cuda_overhead.analysis.causes.phases import Phase
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.model.causes.stacks import (
    DRIVER,
    OWN_CODE,
    RUNTIME,
    WAITING,
    NamedStack,
    StackFrame,
    Stacks,
    Weight,
)
from cuda_overhead.model.causes.time_profile import (
    Box,
    DriverFunction,
    LibraryLine,
    Site,
    TimeProfile,
)

LEAST_SAMPLES = 200
"""In the steady part. With fewer, a share may be off by more than six points."""
MOST_LIBRARY_LINES = 200


def of_program(
    stacks: Stacks[NamedStack], source: UsersSource, gpu: str | None, notes: Sequence[str]
) -> TimeProfile:
    by_phase = phases.by_phase(attribution.attributed(stacks.counted), source)
    steady, once = by_phase["steady"], [*by_phase["start-up"], *by_phase["compiling"]]
    meanwhile = phases.by_phase(attribution.attributed(stacks.meanwhile), source)["steady"]
    queuing = [each for each in meanwhile if attribution.queues_for_the_gil(each.stack)]
    part = _Part(steady, stacks.tick_s, source)
    whole = part.whole
    on_the_host = total(each for each in steady if each.package not in (DRIVER, WAITING))
    is_too_short = whole.samples < LEAST_SAMPLES
    adviser = Adviser(source, steady, stacks.tick_s, stacks.wall_ticks - total(once).ticks)
    with_sites = {site.file: site.path for each in (*steady, *once) if (site := each.site)}
    return TimeProfile(
        driver="gpu" if gpu else "null",
        gpu=gpu,
        seconds=part.seconds(whole.ticks),
        samples=round(whole.samples),
        is_too_short=is_too_short,
        packages=part.by_package(steady),
        margins={p: part.margin(own) for p, own in grouped(steady, lambda s: s.package).items()},
        overhead_seconds=part.seconds(on_the_host.ticks - on_the_host.asleep_ticks),
        asleep_seconds=part.seconds(on_the_host.asleep_ticks),
        wall_seconds=part.seconds(stacks.wall_ticks),
        start_up_seconds=part.seconds(total(by_phase["start-up"]).ticks),
        compiling_seconds=part.seconds(total(by_phase["compiling"]).ticks),
        gil_seconds=part.seconds(total(queuing).ticks),
        background=part.by_package(_working_beside(meanwhile, steady)),
        sites=part.sites(),
        start_up_sites=_Part(once, stacks.tick_s, source).sites(),
        library_lines=part.library_lines(),
        driver_functions=part.driver_functions(),
        advice=[] if is_too_short else adviser.advice(queuing),
        notes=list(notes),
        flame=_flame(by_phase, stacks.tick_s),
        sources={file: list(source.lines(path)) for file, path in with_sites.items()},
    )


def _working_beside(meanwhile: Sequence[Spent], steady: Sequence[Spent]) -> list[Spent]:
    """Return the uncounted work that fell into the time in which the dearest line ran.

    That leaves out the threads that a library such as OpenBLAS lets spin when it is imported.
    """
    span, found = total(next(iter(attribution.by_site(steady).values()), steady)), []
    for each in (each for each in meanwhile if not each.weight.asleep_ticks):
        first, last = each.weight.first_tick, each.weight.last_tick
        if (shared := min(last, span.last_tick) - max(first, span.first_tick) + 1) > 0:
            found.append(replace(each, weight=each.weight.times(shared / (last - first + 1))))
    return found


@dataclass(frozen=True)
class _Part:
    """The samples of one phase."""

    spent: Sequence[Spent]
    tick_s: float
    source: UsersSource

    @functools.cached_property
    def whole(self) -> Weight:
        return total(self.spent)

    def seconds(self, ticks: float) -> float:
        return round(ticks * self.tick_s, 4)

    def margin(self, some: Sequence[Spent]) -> float:
        whole = self.whole
        share = total(some).ticks / whole.ticks
        return self.seconds(whole.ticks * attribution.margin(share, whole.samples))

    def by_package(self, some: Sequence[Spent]) -> dict[str, float]:
        return {p: self.seconds(ticks) for p, ticks in attribution.ticks_by_package(some).items()}

    def sites(self) -> list[Site]:
        found = []
        for own in attribution.by_site(self.spent).values():
            frames = (each.site for each in own if each.site)
            site = min(
                frames, key=lambda frame: len(frame.function)
            )  # not a lambda within the line
            weight, text = total(own), self.source.text(site)
            sizes = self.seconds(weight.ticks), self.margin(own), self.seconds(weight.asleep_ticks)
            found.append(
                Site(site.file, site.line, site.function, text, *sizes, self.by_package(own))
            )
        return found

    def library_lines(self) -> list[LibraryLine]:
        def place(each: Spent) -> StackFrame | None:
            is_a_package = each.package not in (DRIVER, WAITING, RUNTIME, OWN_CODE)
            if not (each.spender and is_a_package) or each.weight.is_asleep:
                return None
            return each.spender._replace(
                function=attribution.name_of(each.spender), column=0, address=0
            )

        return [
            LibraryLine(
                own[0].package,
                frame.file,
                frame.line or None,
                frame.function,
                self.source.text(frame),
                self.seconds(total(own).ticks),
                self.margin(own),
            )
            for frame, own in list(grouped(self.spent, place).items())[:MOST_LIBRARY_LINES]
        ]

    def driver_functions(self) -> list[DriverFunction]:
        return [
            DriverFunction(
                name,
                self.seconds(total(own).ticks),
                self.margin(own),
                self.by_package(own).get(WAITING, 0.0),
            )
            for name, own in grouped(self.spent, lambda each: each.driver_function).items()
        ]


def _flame(
    by_phase: Mapping[Phase, Sequence[Spent]], tick_s: float
) -> dict[tuple[Box, ...], float]:
    found: dict[tuple[Box, ...], float] = defaultdict(float)
    for phase, spent in by_phase.items():
        for each in spent:
            boxes = (_box(frame, each) for frame in attribution.visible(each))
            found[Box(phase, "", 0, ""), *boxes] += each.weight.ticks * tick_s
    return dict(found)


def _box(frame: StackFrame, spent: Spent) -> Box:
    kind = attribution.kind_of(frame)
    package = kind if kind in (DRIVER, RUNTIME) else frame.owner or ""
    if kind == DRIVER and spent.package == WAITING:
        package = WAITING
    return Box(attribution.name_of(frame), frame.file, frame.line, package)
