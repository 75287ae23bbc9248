"""Start a worker, ask it about each series, and start a new one after a crash."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerCommand, WorkerDied
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of
from cuda_overhead.system import urls

_GOES_BY_THE_CLOCK = "it does far more under Valgrind, so its work goes by the clock"

_Item = TypeVar("_Item")
_Started = TypeVar("_Started")
_Answer = TypeVar("_Answer")


class Restart(Exception):
    """A worker is dead, or its context cannot be trusted."""


def ask_each(
    items: Iterable[_Item],
    start: Callable[[], contextlib.AbstractContextManager[_Started]],
    ask: Callable[[_Started, _Item], _Answer | None],
    is_wanted: Callable[[_Item], bool] = lambda _: True,
) -> dict[_Item, _Answer]:
    """Ask about each item that is still wanted at its turn, and return the answers that there are.

    `start` gives one session or several. After a `Restart`, it is called again, and the same item
    has another turn. The loop cannot run for ever, because a series is given up after three
    restarts at most. Threads may share one iterator of `items`.
    """
    waiting, answers = filter(is_wanted, items), {}
    item = next(waiting, None)
    while item is not None:
        with contextlib.suppress(Restart), start() as started:
            while item is not None:
                if (answer := ask(started, item)) is not None:
                    answers[item] = answer
                item = next(waiting, None)
        if item is not None and not is_wanted(item):
            item = next(waiting, None)
    return answers


@dataclass(frozen=True)
class Session:
    """One running worker. A series that it skips or fails is noted in `samples.ended`."""

    worker: Worker
    samples: Samples
    suite: Suite
    timeout_s: float

    def ask(self, action: str, series: Series, **arguments: Any) -> dict[str, Any] | None:
        """Return the worker's reply, or None if the series has ended, now or before."""
        samples = self.samples
        if not samples.can_run(series):
            return None
        reply = self._reply(action, series, arguments)
        if "machine_fault" in reply:
            raise OSError(reply["machine_fault"], os.strerror(reply["machine_fault"]))
        if "skipped" in reply:
            samples.ended[series] = Layer(skipped=reply["skipped"])
            return None
        if "failed" not in reply:
            return reply
        samples.details[series.operation] = urls.hidden(reply["traceback"])
        if not reply["cuda"]:  # a Python error, which says nothing about the other layers
            samples.ended[series] = Layer(failed=reply["failed"])
            return None
        failure = Layer(failed=f"time_{series.layer}: {reply['failed']}")
        for layer in layers_of(self.suite[series.operation]):
            samples.ended.setdefault(Series(series.operation, layer), failure)
        raise Restart

    def _reply(self, action: str, series: Series, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the worker's reply. A death by the series' own fault reads as a failure."""
        timeout_s = getattr(self.suite[series.operation], "timeout", None) or self.timeout_s
        try:
            return self.worker.ask(action, timeout_s, **described(series, self.suite), **arguments)
        except WorkerDied as death:
            if death.was_killed and series not in self.samples.killed:
                self.samples.killed.add(series)  # perhaps for lack of memory, so try once more
                raise Restart from None
            if death.has_overrun:
                self.samples.ended[series] = Layer(skipped=_GOES_BY_THE_CLOCK)
                raise Restart from None
            return {"failed": str(death), "traceback": death.stderr, "cuda": True}


@contextlib.contextmanager
def opened(
    command: WorkerCommand, samples: Samples, suite: Suite, timeout_s: float
) -> Iterator[Session]:
    """Yield a session with a new worker that has opened the driver, and is pinned to no core."""
    with Worker(command) as worker:
        samples.packages, samples.libraries = worker.hello()
        worker.open(None)
        yield Session(worker, samples, suite, timeout_s)


def described(series: Series, suite: Suite) -> dict[str, Any]:
    """Return what a worker needs to find or to make the series."""
    kind = suite[series.operation]
    facts = {"case": kind.case, "values": kind.made_from, "generated": bool(kind.generated)}
    return series._asdict() | facts
