"""Decide which samples of many threads and processes took the program's time.

A thread that works in Python always counts. A stretch in which none does is a gap. It belongs to
the sleeper whose waking ends it, since that is the wait which held the program up. If threads that
run no Python work in the gap, as in a backward pass, they count as called by that sleeper.
"""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from cuda_overhead.model.causes.stacks import RawStack, Sample, Stacks, Weight

MOST_FRAMES_KEPT = 500_000
"""In the distinct stacks of one tally. This is what keeps a long run's memory from growing."""
_WAKING_TICKS = 2
"""Work that starts this soon after another thread has woken is taken to follow from that."""
_WITHOUT_PYTHON = -1
"""Stands for the main thread of every process that runs no Python."""


class StackTally(dict[RawStack, Weight]):
    """The weight of each stack, in bounded memory."""

    _frames = 0

    def add(self, stack: RawStack, weight: Weight) -> None:
        known = self.get(stack)
        self[stack] = known.plus(weight) if known else weight
        self._frames += 0 if known else len(stack)
        if self._frames > MOST_FRAMES_KEPT:
            self._thin_out()

    def _thin_out(self) -> None:
        """Merge the lighter stacks in pairs.

        Of a pair, one gets both weights, with a chance in proportion to its own. So the expected
        sum over any set of stacks stays what it was.
        """
        lighter = sorted(self, key=lambda stack: self[stack].ticks)[: 2 * len(self) // 3]
        for pair in zip(lighter[::2], lighter[1::2], strict=False):
            first, second = map(self.pop, pair)
            (kept,) = random.choices(pair, [first.ticks, second.ticks])
            self[kept] = first.plus(second)
        self._frames = sum(map(len, self))


@dataclass
class _Gap:
    """What has been seen since a thread last worked in Python."""

    sleepers: dict[int, StackTally] = field(default_factory=lambda: defaultdict(StackTally))
    woke_at: dict[int, int] = field(default_factory=dict)
    """By thread: the tick at which it was last seen to end a wait. The latest comes last."""
    helpers: StackTally = field(default_factory=StackTally)
    """The work of threads that run no Python."""
    helped_ticks: int = 0
    """In so many, at least one of those threads worked."""
    helped_to: int = 0


class WallClock:
    """Takes samples in the order of their ticks. Within a tick, those that work come first."""

    def __init__(self, tick_s: float) -> None:
        self._tick_s, self._counted, self._meanwhile = tick_s, StackTally(), StackTally()
        self._gap = _Gap()
        self._slept_at: dict[int, RawStack] = {}
        """By thread. One that sleeps for long is sampled rarely, and perhaps not within a gap."""
        self._first_tick: int | None = None
        self._worked_to = self._last_tick = self._last_worker = 0

    def add(self, sample: Sample) -> None:
        start = sample.tick - sample.ticks
        if self._first_tick is None:
            self._first_tick = self._worked_to = start
        self._last_tick = max(self._last_tick, sample.tick)
        if sample.is_asleep:
            self._add_sleeper(sample)
        elif not sample.runs_python:
            self._add_helper(sample)
        else:
            self._close_gap(start, sample.thread)
            self._counted.add(sample.stack, _weight_of(sample))
            self._worked_to, self._last_worker = max(self._worked_to, sample.tick), sample.thread

    def end_thread(self, thread: int) -> None:
        self._slept_at.pop(thread, None)

    def stacks(self) -> Stacks[RawStack]:
        """Return all that was added. Nothing may be added afterwards."""
        self._close_gap(self._last_tick, self._last_worker)
        wall_ticks = self._last_tick - (self._first_tick or 0)
        return Stacks(self._tick_s, self._counted, self._meanwhile, wall_ticks)

    def _add_helper(self, sample: Sample) -> None:
        gap, start = self._gap, sample.tick - sample.ticks
        if sample.tick > self._worked_to:
            gap.helpers.add(sample.stack, _weight_of(sample))
            gap.helped_ticks += max(0, sample.tick - max(start, gap.helped_to, self._worked_to))
            gap.helped_to = max(gap.helped_to, sample.tick)
        else:
            self._meanwhile.add(sample.stack, _weight_of(sample))

    def _add_sleeper(self, sample: Sample) -> None:
        thread = sample.thread if sample.runs_python else _WITHOUT_PYTHON
        self._slept_at[thread] = sample.stack
        self._meanwhile.add(sample.stack, _asleep(sample.ticks, sample.tick))
        if (ticks := min(sample.ticks, sample.tick - self._worked_to)) > 0:
            self._gap.sleepers[thread].add(sample.stack, _asleep(ticks, sample.tick))
            if sample.has_woken and sample.runs_python:
                self._gap.woke_at.pop(thread, None)
                self._gap.woke_at[thread] = sample.tick

    def _close_gap(self, end: int, worker: int) -> None:
        """Count the ticks up to `end`, at which that thread has started to work."""
        gap, ticks = self._gap, max(0, end - self._worked_to)
        if not (ticks or gap.sleepers or gap.helpers):
            return
        self._gap, sleeps = _Gap(), self._sleeps_that_held_it_up(gap, end, worker)
        # A worker's sample can come late, and then shows that the gap ended before the helpers did.
        helped_ticks = min(ticks, max(0, gap.helped_ticks - max(0, gap.helped_to - end)))
        share = helped_ticks / (_ticks_in(gap.helpers) or 1)
        caller = max(sleeps, key=lambda stack: sleeps[stack].ticks, default=())
        caller = caller if any(frame.function for frame in caller) else ()
        for stack, weight in gap.helpers.items():
            if share > 0:
                self._counted.add(caller + stack, weight.times(share))
            if share < 1:
                self._meanwhile.add(stack, weight.times(1 - share))
        share = (ticks - helped_ticks) / (_ticks_in(sleeps) or 1)
        for stack, weight in sleeps.items() if share else ():
            self._counted.add(stack, weight.times(share))

    def _sleeps_that_held_it_up(
        self, gap: _Gap, end: int, worker: int
    ) -> Mapping[RawStack, Weight]:
        """A thread can wake the worker and sleep again, too quickly for a sample to see it work."""
        wakers = [thread for thread, tick in gap.woke_at.items() if tick >= end - _WAKING_TICKS]
        for thread in (*([] if worker in wakers else wakers[-1:]), worker, *gap.sleepers):
            if thread in gap.sleepers:
                return gap.sleepers[thread]
            if thread in self._slept_at:
                return {self._slept_at[thread]: _asleep(1, end)}
        return {}


def _ticks_in(weights: Mapping[RawStack, Weight]) -> float:
    return sum(weight.ticks for weight in weights.values())


def _asleep(ticks: int, last_tick: int) -> Weight:
    """Each tick of a sleep is known, and so counts as a sample."""
    return Weight(ticks, ticks, ticks, last_tick - ticks + 1, last_tick)


def _weight_of(working: Sample) -> Weight:
    return Weight(working.ticks, 1, 0, working.tick, working.tick)
