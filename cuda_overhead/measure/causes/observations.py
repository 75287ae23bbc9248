"""Take what `why` can see without Valgrind: what one call does, and the logs of imports."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.analysis.causes import import_costs, symbols
from cuda_overhead.analysis.causes.boundary import Frame
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Restart, request
from cuda_overhead.measure.work import auditor
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.causes.why import Seen
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite


def observe(
    platform: Platform, command: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float
) -> tuple[Samples, dict[Series, Seen]]:
    """Audit the series, and watch those that run. The others are in the samples' `ended`."""
    samples = auditor.audit(command, suite, wanted, timeout_s)
    sees_all = not platform.python.version.endswith("t")  # or Python allocates past our library
    watching = command.repeatable()
    watching = watching if sees_all else replace(watching, env=watching.env | {"PYTHONMALLOC": ""})
    found: dict[Series, Seen] = {}
    while todo := [s for s in wanted if s not in found and s not in samples.ended]:
        with contextlib.suppress(Restart), opened(watching) as worker:
            roots = import_roots(worker, command)
            for series in todo:
                if reply := request(worker, samples, "observe", series, suite, timeout_s):
                    calls = {str(python_frame(each, roots)): n for each, n in reply["functions"]}
                    count, size = reply["allocated"] if sees_all else (None, None)
                    audit = samples.audits[series]
                    found[series] = Seen(audit.names, calls, count, size, audit.gil_releases)
    return samples, found


def time_imports(
    sides: Sequence[Samples], suite: Suite, wanted: list[Series], timeout_s: float
) -> dict[Series, list[list[import_costs.ImportLog]]]:
    """Return each side's logs of imports, for the series that run on all. The sides take turns."""

    def runs(series: Series) -> bool:
        return not any(series in side.ended for side in sides)

    found: dict[Series, list[list[import_costs.ImportLog]]] = {}
    while todo := [series for series in wanted if series not in found and runs(series)]:
        with contextlib.suppress(Restart), contextlib.ExitStack() as stack:
            workers = [stack.enter_context(opened(side.command)) for side in sides]
            for series in todo:
                taken: list[list[import_costs.ImportLog]] = [[] for _ in sides]
                turns = list(zip(workers, sides, taken, strict=True))
                for worker, side, own in (turns + turns[::-1]) * (import_costs.RUNS // 2):
                    if reply := request(worker, side, "time_imports", series, suite, timeout_s):
                        own.append(import_costs.ImportLog(**reply))
                if runs(series):
                    found[series] = taken
    return found


@contextlib.contextmanager
def opened(command: WorkerCommand) -> Iterator[Worker]:
    with Worker(command) as worker:
        worker.hello()
        worker.open(None)
        yield worker


def python_frame(described: tuple[str, str, int], roots: list[str]) -> Frame:
    function, path, line = described
    return Frame("python", function, symbols.file(path, roots), line)


def import_roots(worker: Worker, command: WorkerCommand) -> list[str]:
    """Return the folders that a worker imports from.

    Each is also given with its links resolved, because Callgrind reports paths that way.
    """
    folders = [*worker.start("import_path")["folders"], str(Path(command.spec.benchmarks).parent)]
    return [*folders, *map(os.path.realpath, folders)]
