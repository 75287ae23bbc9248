"""Share work on a large history between processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from cuda_overhead.system.processes import die_with_parent

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_WORTH_IT, _PROCESSES, _ITEMS_AT_ONCE = 100_000, 4, 8
_inherited: list[Callable[[int], Any]] = []


def each(work: Callable[[_Item], _Result], items: Sequence[_Item], values: int) -> list[_Result]:
    """The results, in order. `values` is how many numbers all the work reads.

    If they are many, it is done in forks. So it may be a closure, and must change no object.
    """
    if values < _WORTH_IT:
        return list(map(work, items))
    fork, count = multiprocessing.get_context("fork"), min(_PROCESSES, len(os.sched_getaffinity(0)))
    with ProcessPoolExecutor(count, fork, _inherit, (lambda i: work(items[i]),)) as pool:
        return list(pool.map(_do, range(len(items)), chunksize=_ITEMS_AT_ONCE))


def _inherit(work: Callable[[int], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends the pool
    die_with_parent()
    _inherited.append(work)


def _do(index: int) -> Any:
    return _inherited[-1](index)
