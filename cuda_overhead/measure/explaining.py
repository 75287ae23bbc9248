"""Take what `why` needs from a build: profiles, what a call does, and logs of imports."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cbaseline import build as native
from cuda_overhead.analysis import boundary, callgrind, imports, symbols
from cuda_overhead.analysis.boundary import Frame, Profile
from cuda_overhead.analysis.python_lines import Trace, first_rare_lines
from cuda_overhead.measure import auditing, counting, paired_counts, valgrind
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.requests import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import Suite
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.why import Seen
from cuda_overhead.model.work import Work
from cuda_overhead.subject.line_tables import LineTables


@dataclass(frozen=True, kw_only=True)
class Profiled(Work):
    profile: Profile


class Profiler(counting.Counter):
    """Counts as any counter does, and then once more with Python's functions told apart."""

    options = (*counting.Counter.options, "--separate-callers=200", "--separate-recs=1")

    def __init__(self, platforms: Sequence[Platform], operations: Suite, timeout_s: float) -> None:
        cache, pythons = platforms[0].folders.cache, [each.python for each in platforms]
        for python in pythons:
            valgrind.require_countable(python)
        super().__init__(cache, operations, timeout_s, reuses=False)
        self._frames = {p.executable: native.frames(cache, p) for p in pythons}

    def profile(
        self, sides: Sequence[Samples], wanted: list[Series]
    ) -> dict[Series, list[Profiled]]:
        """Return each series' profile on every side. Series with none are in a side's `ended`."""
        if len(sides) == 1:
            counts = [paired_counts.count_alone(self, sides[0], wanted)]
        else:
            counts = paired_counts.count(self, sides, wanted)
        for side, found in zip(sides, counts, strict=True):
            ended = ((s, count) for s, count in found.items() if count.instructions is None)
            side.ended |= {s: Layer(skipped=end.skipped, failed=end.failed) for s, end in ended}
        every = {s: [w for side in counts if isinstance(w := side[s], Profiled)] for s in wanted}
        return {series: each for series, each in every.items() if len(each) == len(sides)}

    def _keep(self, session: counting.Session, job: counting.Job, found: counting.Found) -> None:
        """Profiles are too large to keep."""

    def _count_group(
        self, session: counting.Session, job: counting.Job, group: list[Series]
    ) -> Iterator[tuple[Series, Work]]:
        counts = dict(super()._count_group(session, job, group))
        worker, samples = session.worker, job.samples
        roots = _roots(worker, samples.command)

        def take() -> callgrind.Node:
            return callgrind.tree(counting.take_dump(session.dumps), boundary.BODY)

        started = worker.start("start_naming", library=str(self._frames[samples.command.python]))
        empty = boundary.size(take()) / started["calls"]
        profiles = {}
        for series, work in counts.items():
            action, calls = "count_by_function", work.calls
            if reply := request(
                worker, samples, action, series, self._suite, self._slow_s, calls=calls
            ):
                named = [_frame(each, roots) for each in reply["functions"]]
                profiles[series] = Profile(
                    take(), calls, named, roots, empty, work.instructions or 0.0
                )
        # Last, because tracing slows a function for good.
        idle = min(list(_trace(worker.start("count_idle_lines"), session, roots).costs(()))[1:-1])
        for series, profile in profiles.items():
            if reply := request(
                worker, samples, "count_by_line", series, self._suite, self._slow_s
            ):
                weights, callers = _trace(reply, session, roots).weigh(_compiled(profile), idle)
                lined = replace(profile, python_lines=weights, python_callers=callers)
                if samples.has_rare_cost(series):
                    ran = {
                        symbols.file(p, roots): n for p, n in samples.python_lines[series].items()
                    }
                    lined = replace(
                        lined, rare_lines=first_rare_lines(profile.functions, weights, ran)
                    )
                yield series, Profiled(**vars(counts[series]), profile=lined)


def _trace(reply: Mapping[str, Any], session: counting.Session, roots: list[str]) -> Trace:
    """Pair each event of a traced call with the dump of the instructions that led up to it.

    The last dump is left out, because it holds all that ran after the last recorded event.
    """
    dumps = counting.take_dumps(session.dumps, len(reply["events"]))[:-1]
    return Trace([_frame(each, roots) for each in reply["functions"]], reply["events"], dumps)


def _compiled(profile: Profile) -> set[str]:
    """Return the C functions of cuda-python's modules that ran."""
    nodes = list(profile.body.walk())
    modules = {
        binary: symbols.module(binary, profile.roots) for binary in {n.binary for n in nodes}
    }
    return {node.function for node in nodes if (modules[node.binary] or "").startswith("cuda.")}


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


def observe(
    platform: Platform, command: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float
) -> tuple[Samples, dict[Series, Seen]]:
    """Audit the series, and watch those that run. The others are in the samples' `ended`."""
    samples = auditing.audit(command, suite, wanted, timeout_s)
    sees_all = not platform.python.version.endswith("t")  # or Python allocates past our library
    watching = command.repeatable()
    watching = watching if sees_all else replace(watching, env=watching.env | {"PYTHONMALLOC": ""})
    found: dict[Series, Seen] = {}
    while todo := [s for s in wanted if s not in found and s not in samples.ended]:
        with contextlib.suppress(Restart), _opened(watching) as worker:
            roots = _roots(worker, command)
            for series in todo:
                if reply := request(worker, samples, "observe", series, suite, timeout_s):
                    calls = {str(_frame(each, roots)): n for each, n in reply["functions"]}
                    count, size = reply["allocated"] if sees_all else (None, None)
                    audit = samples.audits[series]
                    found[series] = Seen(audit.names, calls, count, size, audit.gil_releases)
    return samples, found


def time_imports(
    sides: Sequence[Samples], suite: Suite, wanted: list[Series], timeout_s: float
) -> dict[Series, list[list[imports.Run]]]:
    """Return each side's logs of imports, for the series that run on all. The sides take turns."""

    def runs(series: Series) -> bool:
        return not any(series in side.ended for side in sides)

    found: dict[Series, list[list[imports.Run]]] = {}
    while todo := [series for series in wanted if series not in found and runs(series)]:
        with contextlib.suppress(Restart), contextlib.ExitStack() as stack:
            workers = [stack.enter_context(_opened(side.command)) for side in sides]
            for series in todo:
                taken: list[list[imports.Run]] = [[] for _ in sides]
                turns = list(zip(workers, sides, taken, strict=True))
                for worker, side, own in (turns + turns[::-1]) * (imports.RUNS // 2):
                    if reply := request(worker, side, "time_imports", series, suite, timeout_s):
                        own.append(imports.Run(**reply))
                if runs(series):
                    found[series] = taken
    return found


@contextlib.contextmanager
def _opened(command: WorkerCommand) -> Iterator[Worker]:
    with Worker(command) as worker:
        worker.hello()
        worker.open(None)
        yield worker


def _frame(described: tuple[str, str, int], roots: list[str]) -> Frame:
    function, path, line = described
    return Frame("python", function, symbols.file(path, roots), line)


def _roots(worker: Worker, command: WorkerCommand) -> list[str]:
    """Return the folders that a worker imports from.

    Each is also given with its links resolved, because Callgrind reports paths that way.
    """
    folders = [*worker.start("import_path")["folders"], str(Path(command.spec.benchmarks).parent)]
    return [*folders, *map(os.path.realpath, folders)]
