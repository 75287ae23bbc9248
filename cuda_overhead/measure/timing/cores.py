"""Choose the cores that workers are pinned to."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from cuda_overhead.system import CannotMeasure

_WATCH_S = 0.05
_BUSY_TICKS = 3


def choose(requested: Collection[int] | None = None) -> int:
    return ranked(requested)[0]


def ranked(requested: Collection[int] | None = None) -> list[int]:
    """Return the usable cores, best first.

    The last of the fastest idle cores leads, so that runs on one machine tend to get the same core.

    A second hardware thread of a core comes after all first ones.
    """
    allowed = os.sched_getaffinity(0)
    candidates = allowed & set(requested) if requested else allowed
    if not candidates:
        raise CannotMeasure(f"--cpu-affinity names none of the usable cores, {sorted(allowed)}.")
    before = _busy_ticks()
    time.sleep(_WATCH_S)
    after = _busy_ticks()

    def rank(core: int) -> tuple[bool, int, int]:
        is_idle = after.get(core, 0) - before.get(core, 0) < _BUSY_TICKS
        return is_idle, int(_setting(core, "cpufreq/cpuinfo_max_freq") or 0), core

    order = sorted(candidates, key=rank, reverse=True)
    siblings = [_setting(core, "topology/thread_siblings_list") or core for core in order]
    taken = {core: siblings[:place].count(siblings[place]) for place, core in enumerate(order)}
    return sorted(order, key=taken.__getitem__)


@contextlib.contextmanager
def sharing(core: int) -> Iterator[None]:
    """Run the host there too. The core then never sleeps, or slows down, between batches."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _busy_ticks() -> dict[int, int]:
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    return {
        int(row[0][3:]): sum(map(int, row[1:4]))
        for row in rows
        if row[0].startswith("cpu") and row[0] != "cpu"
    }


def _setting(core: int, name: str) -> str:
    try:
        return Path(f"/sys/devices/system/cpu/cpu{core}/{name}").read_text().strip()
    except OSError:
        return ""
