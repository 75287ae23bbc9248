"""Choose the core that workers are pinned to."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from cuda_overhead.system import CannotMeasure

_WATCH_S = 0.05
_BUSY_TICKS = 3


def choose(requested: Collection[int] | None = None) -> int:
    """The last of the fastest idle cores, so that runs on one machine tend to get the same one."""
    allowed = os.sched_getaffinity(0)
    candidates = allowed & set(requested) if requested else allowed
    if not candidates:
        raise CannotMeasure(f"--cpu-affinity names none of the usable cores, {sorted(allowed)}.")
    before = _busy_ticks()
    time.sleep(_WATCH_S)
    after = _busy_ticks()

    def rank(core: int) -> tuple[bool, int, int]:
        return after.get(core, 0) - before.get(core, 0) < _BUSY_TICKS, _top_speed_khz(core), core

    return max(candidates, key=rank)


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


def _top_speed_khz(core: int) -> int:
    try:
        return int(Path(f"/sys/devices/system/cpu/cpu{core}/cpufreq/cpuinfo_max_freq").read_text())
    except (OSError, ValueError):
        return 0
