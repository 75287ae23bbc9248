"""Start the workers of one sample, and meanwhile those of the next."""

import contextlib
import random
from collections.abc import Iterator, Sequence

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker

HEAP_SHIFTS = 32
"""Where a build's objects lie can favour it by 1% in every process, and no number of pairs would
show that. So each worker draws one of these arrangements of its heap."""


class WorkerStarter:
    """Lets the next workers import while the present ones open. Then they sleep, with no context.

    On a GPU, importing and opening each take longer than the batches of a few series.
    """

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, bool], Worker] = {}
        """By the side, and by whether the worker is on the null driver."""

    def close(self) -> None:
        while self._waiting:
            with self._waiting.popitem()[1]:
                pass

    @contextlib.contextmanager
    def opened(
        self, sides: Sequence[Samples], cores: list[int], *, on_null: bool, ahead: bool
    ) -> Iterator[list[Worker]]:
        """Yield a fresh worker for each side, opened in that order, once no other is starting."""
        with contextlib.ExitStack() as stack:
            workers = [stack.enter_context(self._take(side, on_null)) for side in sides]
            for worker, side in zip(workers, sides, strict=True):
                side.packages, side.libraries = worker.hello()
            for side in sides if ahead else ():
                self._waiting[id(side), on_null] = _start(side, on_null)
            for worker in workers:
                worker.open(cores)
            for side in sides if ahead else ():
                self._waiting[id(side), on_null].hello()
            yield workers

    def _take(self, side: Samples, on_null: bool) -> Worker:
        return self._waiting.pop((id(side), on_null), None) or _start(side, on_null)


def _start(side: Samples, on_null: bool) -> Worker:
    command = side.command.on_null_driver() if on_null else side.command
    return Worker(command.shifted(random.randrange(HEAP_SHIFTS)))
