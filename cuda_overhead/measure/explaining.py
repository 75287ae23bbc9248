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
from cuda_overhead.analysis import boundary, callgrind, causes, imports, symbols
from cuda_overhead.analysis.boundary import Frame, Profile
from cuda_overhead.analysis.python_lines import Trace
from cuda_overhead.measure import auditing, counting, paired_counts
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.sampler import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work_cache import WorkCache
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import Suite
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.why import Seen
from cuda_overhead.model.work import Work
from cuda_overhead.subject.line_tables import LineTables
from cuda_overhead.system import CannotMeasure


@dataclass(frozen=True)
class _Profiled(Work):
    profile: Profile | None = None


class Profiler(counting.Counter):
    """Counts as any counter does, and then once more with Python's functions told apart."""

    options = (*counting.Counter.options, "--separate-callers=200", "--separate-recs=1")

    def __init__(self, platforms: Sequence[Platform], operations: Suite, timeout_s: float) -> None:
        cache, pythons = platforms[0].folders.cache, [each.python for each in platforms]
        if reason := next(filter(None, map(counting.refusal, pythons)), None):
            raise CannotMeasure(f"Instructions are not counted: {reason}.")
        super().__init__(cache, operations, timeout_s, reuses=False)
        self._frames = {p.executable: native.observer(cache, "frames", p) for p in pythons}

    def profile(
        self, sides: Sequence[Samples], wanted: list[Series]
    ) -> dict[Series, list[Profile]]:
        """Return each series' profile on every side. Series with none are in a side's `ended`."""
        if len(sides) == 1:
            counts = [paired_counts.count_alone(self, sides[0], wanted)]
        else:
            counts = paired_counts.count(self, sides, wanted, _needs_recount)
        for side, found in zip(sides, counts, strict=True):
            ended = ((s, count) for s, count in found.items() if count.instructions is None)
            side.ended |= {s: Layer(skipped=end.skipped, failed=end.failed) for s, end in ended}
        return {s: each for s in wanted if (each := _profiles([side[s] for side in counts]))}

    def _keep(self, cache: WorkCache, found: Mapping[Series, Work]) -> None:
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
        for series in (series for series in counts if series in job.wanted):
            action = "count_by_function"
            if reply := request(worker, samples, action, series, self._suite, self._slow_s):
                named = [_frame(each, roots) for each in reply["functions"]]
                total = counts[series].instructions or 0.0
                profiles[series] = Profile(take(), reply["calls"], named, roots, empty, total)
        # Last, because tracing slows a function for good.
        idle = min(list(_trace(worker.start("count_idle_lines"), session, roots).costs(()))[1:-1])
        for series, profile in profiles.items():
            if reply := request(
                worker, samples, "count_by_line", series, self._suite, self._slow_s
            ):
                weights, callers = _trace(reply, session, roots).weigh(_compiled(profile), idle)
                lined = replace(profile, python_lines=weights, python_callers=callers)
                yield series, _Profiled(profile.instructions, profile=lined)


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


def _profiles(counts: Sequence[Work]) -> list[Profile]:
    """Return the profile of every count, or an empty list if any count lacks one."""
    found = [count.profile for count in counts if isinstance(count, _Profiled) and count.profile]
    return found if len(found) == len(counts) else []


def _needs_recount(*counts: Work) -> bool:
    return bool(both := _profiles(counts)) and causes.may_be_layout(*both)


def observe(
    platform: Platform, command: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float
) -> tuple[Samples, dict[Series, Seen]]:
    """Audit the series, and watch those that run. The others are in the samples' `ended`."""
    samples = auditing.audit(command, suite, wanted, timeout_s)
    library = native.observer(platform.folders.cache, "allocations", platform.python)
    sees_all = not counting.refusal(platform.python)  # or Python allocates past the library
    env = command.env | (counting.REPEATABLE if sees_all else {})
    # LD_PRELOAD cannot hold a path with a blank, so the loader is left to find the file.
    env["LD_LIBRARY_PATH"] += f":{library.parent}"
    env["LD_PRELOAD"] = f"{library.name} {env.get('LD_PRELOAD', '')}"
    found: dict[Series, Seen] = {}
    while todo := [s for s in wanted if s not in found and s not in samples.ended]:
        with contextlib.suppress(Restart), _opened(replace(command, env=env)) as worker:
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
