"""Find the work of each series, in workers that run under Callgrind on the null driver.

What a call costs in instructions depends a little on all that its process has run before. So the
series of one family and layer are counted in the suite's order, in a fork that starts from the
same state as every other. A count is then the same whichever series were asked for.
"""

import contextlib
import os
import shutil
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from cbaseline import build as native
from cuda_overhead.analysis import callgrind
from cuda_overhead.measure import auditing
from cuda_overhead.measure.sampler import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work_cache import WorkCache
from cuda_overhead.measure.worker import Worker
from cuda_overhead.model.catalogue import Suite, all_series, is_counted
from cuda_overhead.model.record import Counts
from cuda_overhead.model.series import Series
from cuda_overhead.model.work import Work
from cuda_overhead.system import CannotMeasure, Interpreter, processes, say
from cuda_overhead.worker.snippet import Snippet

Found = dict[Series, Work]

SLOWDOWN = 10
"""How much longer a request may take under Callgrind."""
_OFF = ("vgdb", "instr-atstart", "collect-atstart", "dump-line", "read-inline-info")
_ON = ("command-line-only", "collect-bus", "collect-systime")
_OPTIONS = (
    *("--tool=callgrind", "--quiet"),
    *(f"--{option}=yes" for option in _ON),
    *(f"--{option}=no" for option in _OFF),
)
_BY_ADDRESS = ("--dump-instr=yes", "--compress-pos=no")
_MOST_WORKERS, _GROUPS_FOR_A_WORKER = 4, 4
"""For one side. A worker takes seconds to start, so one is added only for several groups."""
_PARTS_OF_A_GENERATED_FAMILY = 4
_EMPTY_CALLS = 1000
_WORTH_SAYING = 200
"""So many series take long enough for a silent log to look stuck."""
REPEATABLE = {
    "PYTHONHASHSEED": "0",
    # What an allocation costs depends on all earlier ones, unless it comes from this cache.
    "PYTHONMALLOC": "malloc",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=65535",
}
_FREE_THREADED = "free-threaded Python cannot use the allocator that makes counts repeat"


class ValgrindFails(CannotMeasure):
    """A worker that starts by itself does not start under Valgrind. That is no commit's fault."""


def find_valgrind() -> tuple[str, Path]:
    """The program, and the folder that holds valgrind/callgrind.h."""
    remedy = "Install it (`apt install valgrind`, `dnf install valgrind-devel`)."
    program = shutil.which("valgrind")
    if program is None:
        raise CannotMeasure(f"Instructions are not counted: no Valgrind. {remedy}")
    for include in (Path(program).resolve().parents[1] / "include", Path("/usr/include")):
        if (include / "valgrind/callgrind.h").is_file():
            return program, include
    raise CannotMeasure(f"Instructions are not counted: Valgrind lacks callgrind.h. {remedy}")


def refusal(python: Interpreter) -> str | None:
    """Why nothing can be counted in this Python."""
    return _FREE_THREADED if python.version.endswith("t") else None


@dataclass
class Job:
    """What is left to count on one side. Several workers may share it."""

    samples: Samples
    """With the audits of the series to count, and the ends of those that cannot be."""
    cache: WorkCache
    wanted: list[Series]
    groups: list[list[Series]]
    found: Found = field(default_factory=dict)


@dataclass(frozen=True)
class Session:
    """A worker under Callgrind."""

    worker: Worker
    dumps: Path
    around_calls: int
    """The instructions that any count includes once."""
    empty_call: float


class Counter:
    options: ClassVar[tuple[str, ...]] = _OPTIONS

    def __init__(
        self, cache: Path, operations: Suite, timeout_s: float, *, reuses: bool = True
    ) -> None:
        """`reuses` says whether work that an earlier command has found will do."""
        self._valgrind, include = find_valgrind()
        self._version = processes.output([self._valgrind, "--version"], "Valgrind does not run")
        self._library = native.counter(cache, include)
        self._suite, self._timeout_s, self._slow_s = operations, timeout_s, timeout_s * SLOWDOWN
        self._reuses = reuses

    def count(self, side: Samples, wanted: list[Series], layout: int = 0) -> Found:
        """Count one side, timed before or not. `layout` picks one arrangement of the heap."""
        return self.count_each([side], wanted, layout)[0]

    def count_each(
        self, sides: Sequence[Samples], wanted: list[Series], layout: int = 0
    ) -> list[Found]:
        """Count the sides at once, because a count does not depend on what else is running."""
        sides = [s if s.command.spec.null else Samples(s.command.on_null_driver()) for s in sides]
        caches = [WorkCache(side.command, self._suite, layout, self._version) for side in sides]
        found: list[Found] = [{} for _ in sides]
        # What two sides share is counted on the first alone, and the second then has it too.
        while any(missing := self._missing(sides, caches, wanted, found)):
            busy = [each for each in zip(sides, caches, missing, found, strict=True) if each[2]]
            if (total := sum(map(len, missing))) >= _WORTH_SAYING:
                say(f"Counting the instructions of {total:,} series")
            cores = max(1, len(os.sched_getaffinity(0)) // len(busy))
            with ThreadPoolExecutor(len(busy)) as pool:
                for done in [pool.submit(self._fill, *each, layout, cores) for each in busy]:
                    done.result()
        return [{series: own[series] for series in wanted} for own in found]

    def _missing(
        self,
        sides: Sequence[Samples],
        caches: list[WorkCache],
        wanted: list[Series],
        found: list[Found],
    ) -> list[list[Series]]:
        """Add what is known without counting to `found`, and return what each side must count."""
        missing: list[list[Series]] = []
        taken: set[Path | None] = set()
        for side, cache, own in zip(sides, caches, found, strict=True):
            missing.append([])
            for series in (series for series in wanted if series not in own):
                if known := self._known(side, cache, series):
                    own[series] = known
                elif not (self._reuses and (place := cache.place(series)) and place in taken):
                    missing[-1].append(series)
            taken.update(map(cache.place, missing[-1]))
        return missing

    def _known(self, side: Samples, cache: WorkCache, series: Series) -> Work | None:
        if why := refusal(side.command.interpreter) or self._suite[series.operation].uncounted:
            return Work(skipped=why)
        if ended := side.ended.get(series):
            return Work(None, ended.skipped, ended.failed)
        return cache.get(series) if self._reuses else None

    def _fill(
        self,
        side: Samples,
        cache: WorkCache,
        wanted: list[Series],
        found: Found,
        layout: int,
        cores: int,
    ) -> None:
        groups = _groups(self._suite, wanted)
        runnable = [series for group in groups for series in group if series not in side.ended]
        # A plain worker finds the skips, and compiles the kernels, a hundred times faster.
        samples = auditing.audit(
            side.command, self._suite, runnable, self._timeout_s, seeks_leaks=False
        )
        groups = [kept for group in groups if (kept := [s for s in group if s in samples.audits])]
        job = Job(samples, cache, wanted, sorted(groups, key=len))
        workers = min(cores, _MOST_WORKERS, 1 + len(groups) // _GROUPS_FOR_A_WORKER)
        with ThreadPoolExecutor(workers) as pool:
            for done in [pool.submit(self._work_on, job, layout) for _ in range(workers)]:
                done.result()
        ended = {s: Work(None, end.skipped, end.failed) for s, end in samples.ended.items()}
        found |= (counted := ended | job.found)
        self._keep(cache, counted)

    def _keep(self, cache: WorkCache, found: Mapping[Series, Work]) -> None:
        for series, work in found.items():
            cache.put(series, work)

    def _work_on(self, job: Job, layout: int) -> None:
        """Take groups, the largest first, until none is left. A crash costs a new worker."""
        while job.groups:
            with contextlib.suppress(Restart), self._session(job, layout) as session:
                while group := _take(job.groups):
                    try:
                        job.found |= dict(self._count_group(session, job, group))
                    except Restart:
                        if rest := [series for series in group if series not in job.samples.ended]:
                            job.groups.append(rest)
                        raise
                    session.worker.start("start_over")

    @contextlib.contextmanager
    def _session(self, job: Job, layout: int) -> Iterator[Session]:
        samples = job.samples
        spec = samples.command.spec  # Valgrind takes a second to load the linker, which is unused
        by_address = _BY_ADDRESS if samples.command.build.line_tables else ()
        with tempfile.TemporaryDirectory() as folder:
            output = f"--callgrind-out-file={folder.replace('%', '%%')}/dump"
            command = replace(
                samples.command,
                spec=replace(spec, libraries=spec.libraries | {"nvjitlink": []}),
                under=(self._valgrind, *self.options, *by_address, output),
                env=samples.command.env | REPEATABLE,
            )
            with Worker(command.shuffled(layout)) as worker:
                try:
                    session = self._start(worker, job, Path(folder))
                except CannotMeasure as error:
                    message = f"Instructions are not counted. Under Valgrind: {error}"
                    raise ValgrindFails(message) from None
                yield session

    def _start(self, worker: Worker, job: Job, dumps: Path) -> Session:
        def count_nothing(calls: int) -> int:
            worker.start("count_nothing", calls=calls)
            return callgrind.totals(take_dump(dumps)).instructions

        worker.hello()
        worker.open(None)
        for series in (s for s in job.wanted if issubclass(self._suite[s.operation], Snippet)):
            if series not in job.samples.ended:  # its set-up would take minutes once counting is on
                request(worker, job.samples, "prepare", series, self._suite, self._slow_s)
        worker.start("start_counting", library=str(self._library))
        once, twice = count_nothing(_EMPTY_CALLS), count_nothing(2 * _EMPTY_CALLS)
        worker.start("keep_state")
        return Session(worker, dumps, 2 * once - twice, (twice - once) / _EMPTY_CALLS)

    def _count_group(
        self, session: Session, job: Job, group: list[Series]
    ) -> Iterator[tuple[Series, Work]]:
        samples = job.samples
        for stale in session.dumps.glob("dump.*"):  # each fork numbers its own from 1 again
            stale.unlink()
        for series in group:
            if reply := request(
                session.worker, samples, "count", series, self._suite, self._slow_s
            ):
                dump, calls = take_dump(session.dumps), reply["calls"]
                totals = callgrind.totals(dump)
                per_call = (totals.instructions - session.around_calls) / calls - session.empty_call
                files = [*callgrind.binaries(dump), *samples.python_lines[series]]
                work = Work(
                    instructions=round(per_call, 1),
                    system_calls=round(totals.system_calls / calls, 3),
                    atomics=round(totals.atomics / calls, 3),
                    outside_allocator=round(per_call - callgrind.in_allocator(dump) / calls, 1),
                    audit=samples.audits[series],
                    files=job.cache.checksums(files),
                    python_lines=job.cache.within_build(samples.python_lines[series]),
                    addresses=job.cache.within_build(callgrind.addresses(dump)),
                )
                yield series, work


def _groups(suite: Suite, wanted: list[Series]) -> list[list[Series]]:
    """Return the series to count in each fork: a family's in one layer, up to the last wanted.

    An operation that runs only on request is by itself, so that no other needs it. A generated
    family is dealt into parts by its names, so that workers can share it.
    """
    groups: dict[tuple[str, str, int], list[Series]] = defaultdict(list)
    for series in all_series(suite):
        kind = suite[series.operation]
        if is_counted(kind, series.layer) and not kind.uncounted:
            together = series.operation if kind.on_request else series.family
            parts = _PARTS_OF_A_GENERATED_FAMILY if kind.generated else 1
            part = zlib.crc32(series.operation.encode()) % parts
            groups[together, series.layer, part].append(series)
    asked = set(wanted)
    for group in groups.values():
        while group and group[-1] not in asked:
            group.pop()
    return list(filter(None, groups.values()))


def _take(groups: list[list[Series]]) -> list[Series]:
    """Take a group from the shared list, or nothing if another thread has taken the last."""
    with contextlib.suppress(IndexError):
        return groups.pop()
    return []


def take_dump(folder: Path) -> str:
    return take_dumps(folder, 1)[0]


def take_dumps(folder: Path, count: int) -> list[str]:
    """Return the newest dumps. An older one is a first try, or of a series that then failed."""
    dumps = sorted(folder.glob("dump.*"), key=lambda path: int(path.suffix[1:]))
    texts = [dump.read_text("utf-8", "surrogateescape") for dump in dumps[-count:]]
    if len(texts) < count or not all(map(callgrind.is_whole, texts)):
        raise CannotMeasure(f"Callgrind wrote no count into {folder}. Is that disk full?")
    for dump in dumps:
        dump.unlink()
    return texts


def by_operation(found: Found, operations: Suite) -> dict[str, Counts]:
    counts: dict[str, Counts] = {}
    for (name, layer), work in found.items():
        kind = operations[name]
        counts.setdefault(name, Counts(kind.version, {}, kind.upstream_id))
        counts[name].layers[layer] = work.count
    return counts
