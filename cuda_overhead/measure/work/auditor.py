"""Trace what each series does, in workers that are never timed."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.work import rare_costs
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.record import Audit
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite

_AUDIT = TypeAdapter(Audit)
_CONFIRMING_LOOPS, _PERIODS_FOR_LINES = 2, 4
_PLAIN_SHARE = 0.1
"""No host adds so much to two loops in a row, so a third is not needed."""
_MOST_WORKERS, _SERIES_FOR_A_WORKER = 4, 30
"""A worker takes as long to start as auditing that many series does."""


def distinct(operations: Suite) -> Suite:
    """Return the operations that need an audit of their own.

    An operation under a condition makes the same call as its plain operation. So it is left out if
    the plain one is among `operations`.
    """
    return {name: kind for name, kind in operations.items() if kind.wraps not in operations}


def audit(command: WorkerCommand, suite: Suite, wanted: list[Series], timeout_s: float) -> Samples:
    """Trace the wanted series. Each ends up in the result's `audits` or in its `ended`."""
    Auditor(samples := Samples(command), suite, timeout_s).audit(wanted)
    return samples


@dataclass(frozen=True)
class Auditor:
    """Adds what it finds to `samples`, and leaves alone the series that have ended there."""

    samples: Samples
    suite: Suite
    timeout_s: float
    seeks_rare_costs: bool = True

    def audit(self, wanted: list[Series], cores: int | None = None) -> None:
        """Audit the series that lack an audit. On the null driver, workers share the `cores`."""
        parts = list(self._parts([s for s in wanted if s not in self.samples.audits], cores))
        with ThreadPoolExecutor(max(1, len(parts))) as pool:
            list(pool.map(functools.partial(self._ask_each, ask=self._audit_one), parts))

    def runnable(self, wanted: list[Series]) -> list[Series]:
        """Return those of the series that run. That is far quicker to find than their audits."""
        if untried := [series for series in wanted if series not in self.samples.audits]:
            self._ask_each(untried, lambda session, series: session.ask("try_once", series))
        return list(filter(self.samples.can_run, wanted))

    def _parts(self, wanted: list[Series], cores: int | None) -> Iterator[list[Series]]:
        """Yield the series of each worker. A GPU gets one worker, as it may allow one context."""
        on_null = [series for series in wanted if self._command_for(series).spec.null]
        if on_gpu := [series for series in wanted if not self._command_for(series).spec.null]:
            yield on_gpu
        cores = cores or len(os.sched_getaffinity(0))
        workers = min(cores, _MOST_WORKERS, 1 + len(on_null) // _SERIES_FOR_A_WORKER)
        yield from filter(None, (on_null[number::workers] for number in range(workers)))

    def _ask_each(self, wanted: list[Series], ask: Callable[[Session, Series], object]) -> None:
        """Use one traced worker at a time. The wanted series all run on the same driver."""
        command = self._command_for(wanted[0]).traced()
        start = functools.partial(
            sessions.opened, command, self.samples, self.suite, self.timeout_s
        )
        sessions.ask_each(wanted, start, ask, self.samples.can_run)

    def _audit_one(self, session: Session, series: Series) -> None:
        samples = self.samples
        if not (reply := session.ask("audit", series)):
            return
        lines, found = reply.pop("python_lines", {}), audit_of(reply)
        # A long loop would fill the device with what the series leaks there.
        may_loop = self.suite[series.operation].is_hot_loop and not found.leaked_resources
        is_known_to_have_none = series in samples.loops and not samples.has_rare_cost(series)
        may_loop &= self.seeks_rare_costs and not is_known_to_have_none
        if may_loop and (in_loop := rare_costs.seek(session, series)):
            found = replace(
                found,
                rare_calls=_beyond_the_usual(in_loop["calls_per_call"], found),
                shares_work=found.shares_work or in_loop["shares_work"],
            )
            lines = self._follow_up(session, series) or lines
        samples.variables.update(session.worker.start("variables_read")["names"])
        if samples.can_run(series):
            samples.python_lines[series], samples.audits[series] = lines, found

    def _follow_up(self, session: Session, series: Series) -> dict[str, list[int]] | None:
        """Confirm any rare cost that the first loop has met, and return the lines that it runs."""
        samples, first = self.samples, self.samples.loops[series][0]
        for _ in range(_CONFIRMING_LOOPS):
            shares = [loop.share for loop in samples.loops[series]]
            is_plain = len(shares) > 1 and min(shares) >= _PLAIN_SHARE
            if samples.has_rare_cost(series) and not is_plain:
                rare_costs.repeat(session, series)
        if not samples.has_rare_cost(series) or first.is_renewed or series.layer == "c":
            return None
        calls = min(_PERIODS_FOR_LINES * first.every, first.calls)
        reply = session.ask("lines_run", series, calls=calls)
        return reply["python_lines"] if reply else None

    def _command_for(self, series: Series) -> WorkerCommand:
        return self.samples.command.running(self.suite[series.operation])


def audit_of(reply: dict[str, Any]) -> Audit:
    """Return the audit in a worker's reply."""
    facts = {key: value for key, value in reply.items() if key != "python_lines"}
    return _AUDIT.validate_python(facts)


def _beyond_the_usual(calls_per_call: dict[str, float], usual: Audit) -> dict[str, float]:
    """Return how much more often a long loop called each function than the usual call does."""
    counts = Counter(call.name for call in (*usual.calls, *usual.library_calls))
    extra = ((name, rate - counts[name]) for name, rate in calls_per_call.items())
    return {name: float(f"{rate:.2g}") for name, rate in extra if rate > 1e-9}
