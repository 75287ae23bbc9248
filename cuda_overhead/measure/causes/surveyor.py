"""Find where each of many series spends its instructions, at little more than a count's cost.

It is quicker than a `Profiler` because it counts few calls in one layout, seeks no rare cost,
traces no line of Python, and has Callgrind write one dump for many series. What it finds is small
enough to keep by build, as counts are kept.
"""

import functools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cuda_overhead.analysis.causes import boundary, symbols
from cuda_overhead.analysis.causes.boundary import Profile
from cuda_overhead.analysis.causes.waste import kinds, places
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.measure import sessions
from cuda_overhead.measure.causes import profiler
from cuda_overhead.measure.causes.observations import import_roots, python_frame
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work import counter
from cuda_overhead.measure.work.auditor import Auditor
from cuda_overhead.measure.work.count_cache import CountCache
from cuda_overhead.model.causes.waste import Spending, WastePlace
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject.line_tables import LineTables
from cuda_overhead.system import say
from cuda_overhead.system.text import roughly
from cuda_overhead.worker.causes.function_marks import MOST_PARTS
from cuda_overhead.worker.work.callgrind_marks import CALLS

_MOST_IN_A_DUMP = min(80, MOST_PARTS // 2 - 1)
"""A stopped run loses the series of the dumps that were under way."""
_TIMED_BATCHES = 3
_SAY_EVERY_S = 10


@dataclass(frozen=True)
class DividedWork(Work):
    ns: float | None = None
    places: tuple[tuple[WastePlace, float], ...] = ()


class Divider:
    """Divides the profiles of one build's series among places. Making one times those series."""

    def __init__(
        self,
        samples: Samples,
        tables: LineTables,
        suite: Suite,
        wanted: list[Series],
        timeout_s: float,
    ) -> None:
        self._samples, self._tables = samples, tables
        twins = (Series(s.operation, "c") for s in wanted if "c" in layers_of(suite[s.operation]))
        Auditor(samples, suite, timeout_s, seeks_rare_costs=False).audit(
            [*dict.fromkeys(twins), *wanted]
        )
        timed = Samples(samples.command)
        start = functools.partial(sessions.opened, samples.command, timed, suite, timeout_s)
        self._ns = sessions.ask_each(
            filter(samples.can_run, wanted), start, _rough_ns, timed.can_run
        )

    def surveyed(self, series: Series, profile: Profile) -> DividedWork:
        samples, roots = self._samples, profile.roots
        audit, twin = samples.audits[series], samples.audits.get(Series(series.operation, "c"))
        around = places.Surroundings(
            samples.command.build.under_test,
            self._tables.files,
            {symbols.file(path, roots): ran for path, ran in samples.python_lines[series].items()},
            kinds.needless_calls(audit, twin),
        )
        found = places.of_profile(profile, around)
        return DividedWork(profile.instructions, audit=audit, ns=self._ns.get(series), places=found)


def spending(series: Series, found: DividedWork) -> Spending:
    calls = tuple(found.audit.names if found.audit else ())
    return Spending(series, found.instructions or 0.0, found.ns, calls, found.places)


def _rough_ns(session: sessions.Session, series: Series) -> float | None:
    replies = filter(None, (session.ask("batch", series) for _ in range(_TIMED_BATCHES)))
    times = (min(reply["slices_ns"]) - reply["empty_ns"] for reply in replies)
    return max(0.0, round(min(times, default=0.0), 1)) or None


class Surveyor(profiler.NamingCounter):
    finds = DividedWork

    def __init__(self, platform: Platform, suite: Suite, timeout_s: float) -> None:
        super().__init__([platform], suite, timeout_s, reuses=True)

    def survey(
        self, side: Samples, tables: LineTables, wanted: list[Series]
    ) -> dict[Series, DividedWork]:
        """A series that does not run has its reason in place of its instructions."""
        self._tables = tables
        (found,) = self.count([counter.CountTask(side, wanted)])
        return {
            s: w if isinstance(w, DividedWork) else DividedWork(**vars(w)) for s, w in found.items()
        }

    def _fill(
        self, task: counter.CountTask, cache: CountCache, found: counter.WorkBySeries, cores: int
    ) -> None:
        super()._fill(task, cache, found, cores)
        for series in task.wanted:  # or a second run would start a worker to find the skips again
            if reason := found[series].skipped:
                cache.put(task.counting(series), DividedWork(skipped=reason), [])

    def _prepare(self, samples: Samples, wanted: list[Series], cores: int) -> list[list[Series]]:
        self._divider = Divider(samples, self._tables, self._suite, wanted, self._timeout_s)
        running = list(filter(samples.can_run, wanted))
        self._progress = _Progress(len(running))
        return [
            running[at : at + _MOST_IN_A_DUMP] for at in range(0, len(running), _MOST_IN_A_DUMP)
        ]

    def _workers_for(self, groups: Sequence[Sequence[Series]]) -> int:
        return max(1, len(groups))

    def _count_group(
        self, session: counter.CountingSession, job: counter.Job, group: Sequence[Series]
    ) -> Iterator[tuple[Series, Work]]:
        session.files.drop_dumps()
        self._start_naming(session)
        plain, _ = _count_parts(session, group, 0, by_function=False)
        named, functions = _count_parts(session, group, 1 + len(group), by_function=True)
        session.worker.start("dump_parts")
        dump = session.files.take_dump()
        parts = callgrind.trees(dump, {*plain.values(), *named.values()})
        roots, under_test = import_roots(session), list(job.samples.command.build.under_test)
        empty = boundary.size(_body(parts[named[None]])) / CALLS
        around = boundary.size(parts[plain[None]])
        profiles = {
            series: Profile(
                _body(parts[named[series]]),
                CALLS,
                [python_frame(each, roots, under_test) for each in functions[series]],
                roots,
                empty,
                round((boundary.size(parts[plain[series]]) - around) / CALLS, 1),
                under_test=under_test,
            )
            for series in functions
        }
        binaries = job.cache.checksums(callgrind.binaries(dump))
        lined = profiler.with_compiled_lines(list(profiles.values()), self._tables)
        for series, profile in zip(profiles, lined, strict=True):
            files = binaries | job.cache.checksums(job.samples.python_lines[series])
            yield series, replace(self._divider.surveyed(series, profile), files=files)
        self._progress.advance(len(group))


def _count_parts(
    session: counter.CountingSession, group: Sequence[Series], first: int, *, by_function: bool
) -> tuple[dict[Series | None, str], dict[Series, list[Any]]]:
    """Count the empty call and each series. Return their parts, and the functions that they ran."""
    session.worker.start("count_part", part=first, by_function=by_function)
    numbers, functions = dict[Series | None, int]({None: first}), {}
    for number, series in enumerate(group, first + 1):
        if reply := session.ask("count_part", series, part=number, by_function=by_function):
            numbers[series], functions[series] = number, reply["functions"]
    return {each: f"part_{number:03}" for each, number in numbers.items()}, functions


def _body(part: callgrind.Node) -> callgrind.Node:
    return next(node for node in part.walk() if node.function == boundary.BODY)


class _Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started_s = self._said_s = time.monotonic()

    def advance(self, count: int) -> None:
        self._done += count
        now_s, left = time.monotonic(), self._total - self._done
        if left > 0 and now_s - self._said_s >= _SAY_EVERY_S:
            self._said_s = now_s
            left_s = (now_s - self._started_s) * left / self._done
            say(f"{self._done:,} of {self._total:,} series explained, about {roughly(left_s)} left")
