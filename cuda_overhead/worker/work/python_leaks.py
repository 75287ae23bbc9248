"""Find the Python objects and references that every call leaves behind.

Calls are made in rounds, each twice as long as the last. A count that stands still for one round is
cleared, so one-time set-up and a cache that fills are no leak, and a sound call needs one round.
"""

import array
import collections
import gc
import itertools
import sys
import time
import types
from collections.abc import Callable, Iterable

from cuda_overhead.worker import loading

FIRST_ROUND_CALLS = 8
LARGEST_CACHE = 4096
"""What still grows after this many calls is a leak."""
PATIENCE_S, FEWEST_ROUNDS = 1.0, 4
"""A slow call is judged sooner: when both have passed."""
MOST_WATCHED = 2000
LEAST_RATE = 0.5
"""Growth per call. It is under one, because something else may happen to be freed meanwhile."""
WAITS_S = (0, 0.01, 0.04, 0.2)
"""For what a teardown frees: the driver runs destructors later, on a thread of its own."""

_LEAD_EVERYWHERE = (type, types.ModuleType, types.FunctionType)
_clear_type_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


class Growth:
    """Of the number of objects, and of the references to `inputs` and to what those hold."""

    def __init__(self, inputs: Iterable[object]) -> None:
        self._watched = _reachable(inputs)
        size = len(self._watched) + 1
        # Readings go into arrays made beforehand, so that taking one leaves no object behind.
        self._start, self._before, self._after = (array.array("q", [0] * size) for _ in range(3))
        self._rates = dict.fromkeys(range(size), 0.0)
        self._made = 0

    def watch(self, call: Callable[[], None], batch_calls: int) -> None:
        calls = min(batch_calls, FIRST_ROUND_CALLS)
        deadline_s = time.monotonic() + PATIENCE_S
        for rounds in itertools.count(1):
            _read(self._watched, self._before)
            if rounds == 1:
                self._start[:] = self._before
            _repeat(call, calls)
            _read(self._watched, self._after)  # in this frame too: another may hold more objects
            self._rates = self._still_growing(self._before, calls)
            self._made += calls
            is_late = rounds >= FEWEST_ROUNDS and time.monotonic() > deadline_s
            if not self._rates or calls >= LARGEST_CACHE or is_late:
                return
            calls = self._made

    def let_go(self, attributes: dict[str, object]) -> None:
        """Drop the subject's objects, here and from `attributes`, so that they free what they own.

        An executable graph holds the arguments of every update for as long as a view of it lives.
        """
        for name in [name for name, value in attributes.items() if _is_under_test(value)]:
            del attributes[name]
        for index, item in enumerate(self._watched):
            if index not in self._rates and _is_under_test(item):
                self._watched[index] = None

    def leaks(self) -> dict[str, float]:
        """Return what grew in every round and was not freed since, for one call and by kind."""
        for wait_s in WAITS_S:
            if self._rates:
                time.sleep(wait_s)
                _read(self._watched, self._after)
                left = self._still_growing(self._start, self._made)
                self._rates = {index: self._rates[index] for index in left}
        found: dict[str, float] = collections.defaultdict(float)
        for index, rate in self._rates.items():
            is_total = index == len(self._watched)
            found["Python object" if is_total else _reference_to(self._watched[index])] += rate
        return dict(found)

    def _still_growing(self, since: "array.array[int]", calls: int) -> dict[int, float]:
        rates = ((index, (self._after[index] - since[index]) / calls) for index in self._rates)
        return {index: rate for index, rate in rates if rate >= LEAST_RATE}


def _repeat(call: Callable[[], None], calls: int) -> None:
    for _ in range(calls):
        call()


def _read(watched: list[object], counts: "array.array[int]") -> None:
    """Fill `counts` with the references to each watched object, and last the number of objects."""
    _clear_type_cache()  # it keeps the names that were looked up
    gc.collect()  # also empties the free lists
    counts[:-1] = array.array("q", map(sys.getrefcount, watched))
    # Unlike the collector, the allocator sees numbers, strings and most extension types. It counts
    # nothing under PYTHONMALLOC=malloc.
    counts[-1] = sys.getallocatedblocks() or len(gc.get_objects())


def _reachable(inputs: Iterable[object]) -> list[object]:
    """Return the inputs and the objects that they hold, the nearest first."""
    found: dict[int, object] = {}
    waiting = collections.deque(inputs)
    while waiting and len(found) < MOST_WATCHED:
        item = waiting.popleft()
        if id(item) not in found:
            found[id(item)] = item
            if not isinstance(item, _LEAD_EVERYWHERE):
                waiting += gc.get_referents(item)
    return list(found.values())


def _is_under_test(item: object) -> bool:
    return loading.is_under_test(str(type(item).__module__))


def _reference_to(item: object) -> str:
    name = f"class {item.__name__}" if isinstance(item, type) else type(item).__name__
    return f"Python reference to {name}"


def left_to_the_collector(call: Callable[[], None], calls: int) -> list[str]:
    """Return the types of the objects that every call leaves in a reference cycle.

    They are no leak, but they live on until the next collection, which some later call pays for.
    """
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        _repeat(call, calls)
        gc.collect()
    finally:
        gc.set_debug(0)
    counts = collections.Counter(type(item).__name__ for item in gc.garbage)
    gc.garbage.clear()
    gc.collect()
    return sorted(name for name, count in counts.items() if count >= calls)
