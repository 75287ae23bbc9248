"""Take what `why` can see without Valgrind: what one call does, and the logs of imports."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.analysis.causes import import_costs, symbols
from cuda_overhead.analysis.causes.boundary import Frame
from cuda_overhead.analysis.causes.import_costs import ImportLog
from cuda_overhead.measure import sessions
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.work import auditor
from cuda_overhead.measure.worker import WorkerCommand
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

    def watch(session: Session, series: Series) -> Seen | None:
        if not (reply := session.ask("observe", series)):
            return None
        roots, audit = import_roots(session), samples.audits[series]
        calls = {str(python_frame(each, roots, ())): n for each, n in reply["functions"]}
        count, size = reply["allocated"] if sees_all else (None, None)
        return Seen(audit.names, calls, count, size, audit.gil_releases)

    start = functools.partial(sessions.opened, watching, samples, suite, timeout_s)
    return samples, sessions.ask_each(wanted, start, watch, samples.can_run)


def time_imports(
    sides: Sequence[Samples], suite: Suite, wanted: list[Series], timeout_s: float
) -> dict[Series, list[list[ImportLog]]]:
    """Return each side's logs of imports, for the series that run on all. The sides take turns."""

    def runs(series: Series) -> bool:
        return all(side.can_run(series) for side in sides)

    @contextlib.contextmanager
    def start() -> Iterator[list[Session]]:
        with contextlib.ExitStack() as stack:
            each = (sessions.opened(side.command, side, suite, timeout_s) for side in sides)
            yield list(map(stack.enter_context, each))

    def take_logs(opened: list[Session], series: Series) -> list[list[ImportLog]] | None:
        logs: list[list[ImportLog]] = [[] for _ in sides]
        turns = list(zip(opened, logs, strict=True))
        for session, own in (turns + turns[::-1]) * (import_costs.RUNS // 2):
            if reply := session.ask("time_imports", series):
                own.append(ImportLog(**reply))
        return logs if runs(series) else None

    return sessions.ask_each(wanted, start, take_logs, runs)


def python_frame(
    described: tuple[str, str, int], roots: list[str], under_test: Collection[str]
) -> Frame:
    function, path, line = described
    file = symbols.file(path, roots)
    return Frame("python", function, file, line, is_under_test=symbols.is_within(file, under_test))


def import_roots(session: Session) -> list[str]:
    """Return the folders that a worker imports from.

    Each is also given with its links resolved, because Callgrind reports paths that way.
    """
    around_the_suite = Path(session.samples.command.spec.benchmarks).parent
    folders = [*session.worker.start("import_path")["folders"], str(around_the_suite)]
    return [*folders, *map(os.path.realpath, folders)]
