"""Count a build's instructions by function and by line, for `why`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from cbaseline import build as native
from cuda_overhead.analysis.causes import boundary, symbols
from cuda_overhead.analysis.causes.boundary import Profile
from cuda_overhead.analysis.causes.python_lines import Rounds, first_rare_lines
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.measure.causes.observations import import_roots, python_frame
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work import counter, recounts, valgrind
from cuda_overhead.measure.work.count_cache import CountCache, Counting
from cuda_overhead.model.causes.source_files import SourceLine
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject.line_tables import LineTables

_MOST_TRACED_INSTRUCTIONS = 100_000_000
"""A line that only some calls run takes many calls to count. This bounds their sum."""


@dataclass(frozen=True, kw_only=True)
class Profiled(Work):
    profile: Profile


class NamingCounter(counter.Counter):
    """Counts by chain of callers, and can tell Python's functions apart."""

    options = (*counter.Counter.options, "--separate-callers=200", "--separate-recs=1")

    def __init__(
        self, platforms: Sequence[Platform], operations: Suite, timeout_s: float, *, reuses: bool
    ) -> None:
        cache, pythons = platforms[0].folders.cache, [each.python for each in platforms]
        for python in pythons:
            valgrind.require_countable(python)
        super().__init__(cache, operations, timeout_s, reuses=reuses)
        self._frames = {p.executable: native.frames(cache, p) for p in pythons}

    def _start_naming(self, session: counter.CountingSession) -> None:
        frames = self._frames[session.samples.command.python]
        libraries = {"counter_library": str(self._library), "frames_library": str(frames)}
        session.worker.start("start_naming", **libraries)


class Profiler(NamingCounter):
    """Counts as any counter does, then by function, and then by line of Python."""

    def __init__(self, platforms: Sequence[Platform], operations: Suite, timeout_s: float) -> None:
        super().__init__(platforms, operations, timeout_s, reuses=False)
        self._runs_users_code = platforms[0].runs_users_code

    def profile(
        self, sides: Sequence[Samples], wanted: list[Series]
    ) -> dict[Series, list[Profiled]]:
        """Return each series' profile on every side. Series with none are in a side's `ended`."""
        if len(sides) == 1:
            counts = [recounts.count_alone(self, sides[0], wanted)]
        else:
            counts = recounts.count(self, sides, wanted)
        for side, found in zip(sides, counts, strict=True):
            ended = ((s, count) for s, count in found.items() if count.instructions is None)
            side.ended |= {s: Layer(skipped=end.skipped, failed=end.failed) for s, end in ended}
        every = {s: [w for side in counts if isinstance(w := side[s], Profiled)] for s in wanted}
        return {series: each for series, each in every.items() if len(each) == len(sides)}

    def _known(self, task: counter.CountTask, cache: CountCache, series: Series) -> Work | None:
        """Leave out a further layout if stored counts show that the first is at least as low."""
        counting = task.counting(series)
        again = cache.get(counting) if task.layout else None
        first = again and (cache.get(counting._replace(layout=0)) or _first_count(cache, series))
        if first and again and (again.instructions or 0) >= (first.instructions or 0):
            return Work(skipped="its count is no lower in this layout")
        return super()._known(task, cache, series)

    def _fill(
        self, task: counter.CountTask, cache: CountCache, found: counter.WorkBySeries, cores: int
    ) -> None:
        """Count as many calls as a stored count has, so that `why` and `compare` agree."""
        stored = {s: work.calls for s in task.wanted if (work := _first_count(cache, s))}
        super()._fill(task._replace(calls={**stored, **task.calls}), cache, found, cores)

    def _keep(
        self, session: counter.CountingSession, job: counter.Job, found: counter.WorkBySeries
    ) -> None:
        """Store nothing, since profiles are too large."""

    def _count_group(
        self, session: counter.CountingSession, job: counter.Job, group: Sequence[Series]
    ) -> Iterator[tuple[Series, Work]]:
        counts = {}
        for series, work in super()._count_group(session, job, group):
            if (work.instructions or 0.0) < job.task.lowest.get(series, math.inf):
                counts[series] = work
            else:
                yield series, work
        if not counts:
            return
        worker, samples, roots = session.worker, job.samples, import_roots(session)
        under_test = list(samples.command.build.under_test)

        def take() -> callgrind.Node:
            return callgrind.tree(session.files.take_dump(), boundary.BODY)

        self._start_naming(session)
        empty_calls = worker.start("count_empty_call")["calls"]
        empty, profiles, own_files = boundary.size(take()) / empty_calls, {}, {}
        for series, work in counts.items():
            if reply := session.ask("count_by_function", series, calls=work.calls):
                named = [python_frame(each, roots, under_test) for each in reply["functions"]]
                both = zip(named, reply["functions"], strict=True)
                own_files[series] = [path for frame, (_, path, _) in both if frame.is_project]
                instructions = work.instructions or 0.0
                profiles[series] = Profile(
                    take(), work.calls, named, roots, empty, instructions, under_test=under_test
                )
        # Last, because tracing slows a function for good.
        tracing = _rounds(worker.start("count_idle_lines"), session, roots).tracing_factor()
        for series, profile in profiles.items():
            if lined := self._with_lines(session, series, profile, own_files[series], tracing):
                yield series, Profiled(**vars(counts[series]), profile=lined)

    def _with_lines(
        self,
        session: counter.CountingSession,
        series: Series,
        profile: Profile,
        own_files: list[str],
        tracing_factor: float,
    ) -> Profile | None:
        """Return the profile with its lines of Python, or None if the series fails."""
        samples, roots = session.samples, list(profile.roots)

        audited = samples.python_lines[series]
        most_calls = int(_MOST_TRACED_INSTRUCTIONS / max(1, profile.instructions))

        def count_lines(files: list[str]) -> Rounds | None:
            known = {file: audited.get(file, []) for file in files}
            reply = session.ask(
                "count_by_line", series, lines=known, calls=profile.calls, most_calls=most_calls
            )
            return _rounds(reply, session, roots) if reply else None

        if not (rounds := count_lines(own_files)):
            return None
        lines = rounds.lines(_compiled(profile), tracing_factor)
        ran = {symbols.file(path, roots): n for path, n in audited.items()}
        rare = first_rare_lines(profile.functions, lines, ran)
        profile = replace(
            profile, python_lines=lines, python_callers=rounds.callers, rare_lines=rare
        )
        if not self._runs_users_code:
            return profile
        if not (whole := count_lines([]) if own_files else rounds):
            return None
        return replace(profile, body_lines=whole.lines((), tracing_factor)[whole.functions[0]])


def _first_count(cache: CountCache, series: Series) -> Work | None:
    return cache.get(Counting(series, layout=0, calls=None))


def _rounds(reply: Mapping[str, Any], session: counter.CountingSession, roots: list[str]) -> Rounds:
    """Join a worker's reply about lines with the dumps that it has left."""
    dumps = session.files.take_dumps(len(reply["rounds"]))
    under_test = session.samples.command.build.under_test
    functions = [python_frame(each, roots, under_test) for each in reply["functions"]]
    callers = {
        functions[callee]: SourceLine(functions[caller].place, line)
        for callee, caller, line in reply["callers"]
    }
    return Rounds(functions, list(map(dict, reply["runs"])), callers, reply["rounds"], dumps)


def _compiled(profile: Profile) -> set[str]:
    """Return the C functions of the subject's modules that ran."""
    nodes = list(profile.body.walk())
    modules = {
        binary: symbols.module(binary, profile.roots) for binary in {n.binary for n in nodes}
    }
    own = {b for b, name in modules.items() if symbols.is_within(name or "", profile.under_test)}
    return {node.function for node in nodes if node.binary in own}


def with_compiled_lines(profiles: Sequence[Profile], tables: LineTables) -> list[Profile]:
    """Return one side's profiles with the line of each address. A module is looked up once."""
    addresses: dict[str, set[int]] = defaultdict(set)
    for profile in profiles if tables.has_tables else ():
        for module, own in profile.addresses().items():
            addresses[module] |= own
    with ThreadPoolExecutor() as pool:
        chains = dict(
            zip(addresses, pool.map(tables.chains, addresses, addresses.values()), strict=True)
        )
    lines = {module: {at: chain[0] for at, chain in own.items()} for module, own in chains.items()}
    return [replace(profile, compiled_lines=lines) for profile in profiles]
