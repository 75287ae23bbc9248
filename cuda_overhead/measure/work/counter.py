"""Find the work of each series on one build, in workers under Callgrind on the null driver.

What a call costs in instructions depends a little on all that its process has run before. So the
series of one family and layer are counted in the suite's order, in a fork that starts from the
same state as every other. A count is then the same whichever series were asked for.
"""

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from cbaseline import build as native
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.analysis.work.opened_files import OpenedFiles
from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.work import count_plan, valgrind
from cuda_overhead.measure.work.auditor import Auditor
from cuda_overhead.measure.work.callgrind_files import CallgrindFiles
from cuda_overhead.measure.work.count_cache import CountCache, Counting
from cuda_overhead.measure.worker import Worker
from cuda_overhead.model.record import Counts, Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import Work, WorkDifference
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.worker.suite.snippet import Snippet

WorkBySeries = dict[Series, Work]
_Group = tuple[Series, ...]
"""The series that are counted in one fork, in their order."""

SLOWDOWN = 10
"""How much longer a request may take under Callgrind."""
_BY_ADDRESS = ("--dump-instr=yes", "--compress-pos=no")
_MOST_WORKERS, _GROUPS_FOR_A_WORKER = 4, 4
"""For one side. A worker takes seconds to start, so one is added only for several groups."""
_EMPTY_CALLS = 1000
_WORTH_SAYING = 200
"""So many series take long enough for a silent log to look stuck."""
_SHARED = "other threads do part of its work, and only one thread can be counted"


class CountTask(NamedTuple):
    """Series to count on one side. Tasks run side by side, since no count depends on the load."""

    side: Samples
    wanted: Sequence[Series]
    layout: int = 0
    calls: Mapping[Series, int] = {}
    """How many calls to count, where the series' own long loop is not to decide."""
    lowest: Mapping[Series, float] = {}
    """For a recount: the instructions so far. Only a lower count will be used."""

    def counting(self, series: Series) -> Counting:
        return Counting(series, self.layout, self.calls.get(series))


@dataclass
class Job:
    """What is left of a task. Several workers may share it."""

    task: CountTask
    samples: Samples
    """With the audits of the wanted series, and the ends of those that cannot be counted."""
    cache: CountCache
    calls: dict[Series, int]
    """For each wanted series."""
    groups: Iterator[_Group]
    """Those that no worker has taken yet, the largest first."""
    found: WorkBySeries = field(default_factory=dict)


@dataclass(frozen=True)
class CountingSession(Session):
    """A session whose worker runs under Callgrind."""

    files: CallgrindFiles
    around_calls: int
    """The instructions that any count includes once."""
    empty_call: float
    opened_at_start: OpenedFiles
    inputs_at_start: str


class Counter:
    options: ClassVar[tuple[str, ...]] = valgrind.OPTIONS
    finds: ClassVar[type[Work]] = Work
    """What is stored of each series."""

    def __init__(
        self, cache: Path, operations: Suite, timeout_s: float, *, reuses: bool = True
    ) -> None:
        """`reuses` says whether work that an earlier command has found will do."""
        self._library = native.counter(cache, valgrind.find()[1])
        self._version = valgrind.version()
        self._suite, self._timeout_s, self._slow_s = operations, timeout_s, timeout_s * SLOWDOWN
        self._reuses = reuses

    def count(self, tasks: Sequence[CountTask]) -> list[WorkBySeries]:
        """Return the work of each task's series. Its side gains the audits that this takes.

        Every side must be on the null driver.
        """
        for task in tasks:
            valgrind.require_countable(task.side.command.interpreter)
        caches = [CountCache(t.side.command, self._suite, self._version, self.finds) for t in tasks]
        found: list[WorkBySeries] = [{} for _ in tasks]
        # What two sides share is counted on the first alone, and the second then has it too.
        while any(missing := self._missing(tasks, caches, found)):
            left = (task._replace(wanted=own) for task, own in zip(tasks, missing, strict=True))
            busy = [each for each in zip(left, caches, found, strict=True) if each[0].wanted]
            if (total := sum(map(len, missing))) >= _WORTH_SAYING:
                say(f"Counting the instructions of {total:,} series")
            cores = max(1, len(os.sched_getaffinity(0)) // len(busy))
            with ThreadPoolExecutor(len(busy)) as pool:
                for done in [pool.submit(self._fill, *each, cores) for each in busy]:
                    done.result()
        return [{s: own[s] for s in task.wanted} for task, own in zip(tasks, found, strict=True)]

    def _missing(
        self, tasks: Sequence[CountTask], caches: list[CountCache], found: list[WorkBySeries]
    ) -> list[list[Series]]:
        """Add what is known without counting to `found`, and return what each task must count."""
        missing: list[list[Series]] = []
        taken: set[Path | None] = set()
        for task, cache, own in zip(tasks, caches, found, strict=True):
            missing.append([])
            for series in (series for series in task.wanted if series not in own):
                if known := self._known(task, cache, series):
                    own[series] = known
                elif not (
                    self._reuses and (at := cache.place(task.counting(series))) and at in taken
                ):
                    missing[-1].append(series)
            taken.update(cache.place(task.counting(series)) for series in missing[-1])
        return missing

    def _known(self, task: CountTask, cache: CountCache, series: Series) -> Work | None:
        if why := self._suite[series.operation].uncounted:
            return Work(skipped=why)
        if ended := task.side.ended.get(series):
            return Work(skipped=ended.skipped, failed=ended.failed)
        return cache.get(task.counting(series)) if self._reuses else None

    def _fill(self, task: CountTask, cache: CountCache, found: WorkBySeries, cores: int) -> None:
        samples = task.side.with_audits_alone()
        prepared = self._prepare(samples, list(task.wanted), cores)
        shared = (series for series, audit in samples.audits.items() if audit.shares_work)
        samples.ended |= dict.fromkeys(shared, Layer(skipped=_SHARED))
        calls = {
            series: task.calls.get(series)
            or count_plan.calls_to_count(self._suite[series.operation], samples, series)
            for series in task.wanted
            if series in samples.audits
        }
        waiting = sorted(map(tuple, filter(None, prepared)), key=len, reverse=True)
        job = Job(task, samples, cache, calls, iter(waiting))
        workers = min(cores, _MOST_WORKERS, self._workers_for(waiting))
        with ThreadPoolExecutor(workers) as pool:
            for done in [pool.submit(self._work_on, job) for _ in range(workers)]:
                done.result()
        found |= {s: job.found.get(s) or _uncounted(samples, s) for s in task.wanted}

    def _prepare(self, samples: Samples, wanted: list[Series], cores: int) -> list[list[Series]]:
        """Audit the wanted series, and return the series to run in each fork."""
        auditor = Auditor(samples, self._suite, self._timeout_s)
        auditor.audit(wanted, cores)
        every = count_plan.groups(self._suite, set(wanted) & samples.audits.keys())
        # A series that runs only to set the state could wait for a library's thread too. Its audit
        # shows that, and it is then left out.
        auditor.audit([s for group in every for s in group if self._may_start_slowly(s)], cores)
        # A plain worker finds the skips, and compiles the kernels, a hundred times faster.
        runnable = set(auditor.runnable([series for group in every for series in group]))
        return [[series for series in group if series in runnable] for group in every]

    def _workers_for(self, groups: Sequence[_Group]) -> int:
        return 1 + len(groups) // _GROUPS_FOR_A_WORKER

    def _work_on(self, job: Job) -> None:
        """Count groups until none is left. After a crash, the rest of that group starts over."""

        def count(session: CountingSession, group: _Group) -> None:
            found = dict(self._count_group(session, job, group))
            job.found |= found
            self._keep(session, job, found)
            session.worker.start("start_over")

        def can_run(group: _Group) -> bool:
            return any(map(job.samples.can_run, group))

        sessions.ask_each(job.groups, functools.partial(self._session, job), count, can_run)

    def _keep(self, session: CountingSession, job: Job, found: WorkBySeries) -> None:
        """Store a fork's counts, unless it took something that cannot be checked again."""
        in_fork = OpenedFiles(session.opened_at_start.working_folder)
        in_fork.take_in(session.files.take_log())
        if session.opened_at_start.is_complete and in_fork.is_complete:
            inputs = [
                session.inputs_at_start,
                job.cache.keep_inputs(in_fork, job.samples.variables),
            ]
            for series, work in found.items():
                job.cache.put(job.task.counting(series), work, inputs)

    @contextlib.contextmanager
    def _session(self, job: Job) -> Iterator[CountingSession]:
        command = job.samples.command
        # Valgrind takes a second to load the linker, which is unused.
        spec = replace(command.spec, libraries=command.spec.libraries | {"nvjitlink": []})
        by_address = _BY_ADDRESS if command.build.line_tables else ()
        options = *self.options, *by_address, "--trace-syscalls=yes"
        with tempfile.TemporaryDirectory() as folder:
            files = CallgrindFiles(Path(folder))
            command = replace(
                command.repeatable(job.task.layout),
                spec=spec,
                under=valgrind.command(*options, *files.options),
            )
            with Worker(command) as worker:
                try:
                    session = self._start(worker, job, files)
                except CannotMeasure as error:  # the same worker has just started by itself
                    said = (x for x in files.take_log().splitlines() if "SYSCALL[" not in x)
                    words = [f"Under Valgrind: {error}", *list(said)[:3]]
                    raise valgrind.NotCounted(" ".join(" ".join(words).split())) from None
                yield session

    def _start(self, worker: Worker, job: Job, files: CallgrindFiles) -> CountingSession:
        def count_nothing(calls: int) -> int:
            worker.start("count_nothing", calls=calls)
            return callgrind.totals(files.take_dump()).instructions

        worker.hello()
        worker.open(None)
        plain = Session(worker, job.samples, self._suite, self._slow_s)
        for series in filter(self._may_start_slowly, job.calls):
            plain.ask("prepare", series)  # its imports would take minutes once counting is on
        worker.start("start_counting", library=str(self._library))
        once, twice = count_nothing(_EMPTY_CALLS), count_nothing(2 * _EMPTY_CALLS)
        worker.start("keep_state")
        (opened := OpenedFiles(str(Path.cwd()))).take_in(files.take_log())
        around_calls, empty_call = 2 * once - twice, (twice - once) / _EMPTY_CALLS
        return CountingSession(
            **vars(plain),
            files=files,
            around_calls=around_calls,
            empty_call=empty_call,
            opened_at_start=opened,
            inputs_at_start=job.cache.keep_inputs(opened),
        )

    def _may_start_slowly(self, series: Series) -> bool:
        return series.has_users_layer or issubclass(self._suite[series.operation], Snippet)

    def _count_group(
        self, session: CountingSession, job: Job, group: Sequence[Series]
    ) -> Iterator[tuple[Series, Work]]:
        """Yield the work of the group's wanted series. The others run only to set the state."""
        samples, build = job.samples, job.samples.command.build
        root = build.folder.resolve() if build.folder else Path()
        own_paths = tuple(str(root / module.replace(".", "/")) for module in build.under_test)
        for series in group:
            session.files.drop_dumps()
            usual = count_plan.usual_calls(self._suite[series.operation])
            calls = job.calls.get(series, usual)
            how = {"calls": usual, "doublings": (calls // usual).bit_length() - 1}
            how["limit_s"] = count_plan.limit_s(samples, series, calls, self._timeout_s)
            reply = session.ask("count", series, **how, is_read=int(series in job.calls))
            if reply and series in job.calls and not reply["is_whole"]:
                samples.ended[series] = Layer(failed=f"it fails in a count of {calls:,} calls")
            elif reply and series in job.calls:
                # A longer count is made in a fork, which numbers its dumps from 1 again.
                dump = session.files.take_dump("dump.1" if calls > usual else "dump.*")
                totals, lines = callgrind.totals(dump), samples.python_lines[series]
                per_call = (totals.instructions - session.around_calls) / calls - session.empty_call
                work = Work(
                    instructions=round(per_call, 1),
                    system_calls=round(totals.system_calls / calls, 5),
                    atomics=round(totals.atomics / calls, 3),
                    allocated_bytes=round(reply["allocated_bytes"] / calls),
                    audit=samples.audits[series],
                    loop=samples.long_loop(series),
                    calls=calls,
                    files=job.cache.checksums([*callgrind.binaries(dump), *lines]),
                    python_lines=job.cache.within_build(lines),
                    addresses=job.cache.within_build(callgrind.addresses(dump, own_paths)),
                )
                yield series, work


def _uncounted(samples: Samples, series: Series) -> Work:
    """Return why a series has no count. One that shares its work keeps what its audit has found."""
    if (audit := samples.audits.get(series)) and audit.shares_work:
        return Work(skipped=_SHARED, audit=audit, loop=samples.long_loop(series))
    if ended := samples.ended.get(series):
        return Work(skipped=ended.skipped, failed=ended.failed)
    return Work(failed="it was not counted")


def by_operation(
    found: WorkBySeries, operations: Suite, differences: Mapping[Series, WorkDifference]
) -> dict[str, Counts]:
    """Return the counts as a record has them. The head of a comparison has `differences`."""
    counts: dict[str, Counts] = {}
    for series, work in found.items():
        kind, difference = operations[series.operation], differences.get(series)
        own = counts.setdefault(series.operation, Counts(kind.version, {}, kind.upstream_id))
        fault = difference.fault_by_counts if difference else None
        own.layers[series.layer] = replace(work.count, fault=fault)
    return counts
