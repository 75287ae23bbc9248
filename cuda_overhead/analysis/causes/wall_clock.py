"""Decide which samples of many threads and processes took the program's time.

A thread that works in Python always counts. A tick in which none does is a gap, and belongs to the
thread that worked last, at the place where it sleeps. If threads that run no Python work in that
gap, as in a backward pass, they are what the sleeper waits for, and count as called by it.
"""

import random
from collections import OrderedDict
from dataclasses import dataclass, field

from cuda_overhead.model.causes.stacks import RawStack, Sample, Stacks, Weight

MOST_FRAMES_KEPT = 500_000
"""In the distinct stacks of one tally. This is what keeps a long run's memory from growing."""


class Tally(dict[RawStack, Weight]):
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
class _Thread:
    sleeps_at: RawStack = ()
    """The stack of its latest sample that found it asleep."""
    owed_ticks: float = 0.0
    """Gaps that are this thread's, and wait for its next sample to say where it was."""
    helpers: Tally = field(default_factory=Tally)
    """What threads without Python did in those gaps."""


class WallClock:
    """Takes samples in the order of their ticks. Within a tick, those that work come first."""

    def __init__(self, tick_s: float) -> None:
        self._tick_s, self._counted, self._meanwhile = tick_s, Tally(), Tally()
        self._threads: OrderedDict[int, _Thread] = OrderedDict()
        """Those that run Python. The one that worked last is at the end."""
        self._nobody = _Thread()
        """Has the gaps while no thread runs Python, as in a program that is written in C."""
        self._first_tick: int | None = None
        self._accounted_to = self._python_worked_to = 0

    def add(self, sample: Sample) -> None:
        start = sample.tick - sample.ticks
        if self._first_tick is None:
            self._first_tick = self._accounted_to = start
        if sample.is_asleep:
            self._add_sleeper(sample)
        elif not sample.runs_python:
            self._add_helper(sample)
        else:
            self._owe_gap_until(start)
            thread = self._thread(sample.thread)
            self._settle(thread, spanned_ticks=min(sample.ticks, self._accounted_to - start))
            self._threads.move_to_end(sample.thread)
            self._counted.add(sample.stack, _weight_of(sample))
            self._accounted_to = max(self._accounted_to, sample.tick)
            self._python_worked_to = max(self._python_worked_to, sample.tick)

    def end_thread(self, number: int) -> None:
        """Leave the thread's open gaps to the one that worked before it."""
        if ended := self._threads.pop(number, None):
            heir = self._last_worker()
            heir.owed_ticks += ended.owed_ticks
            for stack, weight in ended.helpers.items():
                heir.helpers.add(stack, weight)

    def stacks(self) -> Stacks[RawStack]:
        for thread in (self._nobody, *self._threads.values()):
            self._settle(thread)
        wall_ticks = self._accounted_to - (self._first_tick or 0)
        return Stacks(self._tick_s, self._counted, self._meanwhile, wall_ticks)

    def _add_helper(self, sample: Sample) -> None:
        if sample.tick > self._python_worked_to:
            self._owe_gap_until(sample.tick)
            self._last_worker().helpers.add(sample.stack, _weight_of(sample))
        else:
            self._meanwhile.add(sample.stack, _weight_of(sample))

    def _add_sleeper(self, sample: Sample) -> None:
        thread = self._thread(sample.thread) if sample.runs_python else self._nobody
        thread.sleeps_at = sample.stack
        if thread is self._last_worker():
            self._owe_gap_until(sample.tick)
        if (idle_ticks := sample.ticks - thread.owed_ticks) > 0:
            self._meanwhile.add(sample.stack, Weight(idle_ticks, 1, idle_ticks))
        self._settle(thread)

    def _thread(self, number: int) -> _Thread:
        if number not in self._threads:
            self._threads[number] = _Thread()
            self._threads.move_to_end(number, last=False)
        return self._threads[number]

    def _last_worker(self) -> _Thread:
        return next(reversed(self._threads.values()), self._nobody)

    def _owe_gap_until(self, tick: int) -> None:
        self._last_worker().owed_ticks += max(0, tick - self._accounted_to)
        self._accounted_to = max(self._accounted_to, tick)

    def _settle(self, thread: _Thread, spanned_ticks: float = 0) -> None:
        """Count the thread's gaps, less the ticks that a sample of its work turns out to span."""
        if not thread.owed_ticks and not thread.helpers:
            return
        gap = max(0.0, thread.owed_ticks - spanned_ticks)
        helped = sum(weight.ticks for weight in thread.helpers.values())
        share = min(1.0, gap / helped) if helped else 0.0
        for stack, weight in thread.helpers.items():
            if share > 0:
                self._counted.add(thread.sleeps_at + stack, weight.times(share))
            if share < 1:
                self._meanwhile.add(stack, weight.times(1 - share))
        if (asleep := gap - helped) > 0 and thread.sleeps_at:
            now = self._accounted_to
            self._counted.add(thread.sleeps_at, Weight(asleep, asleep, asleep, now - asleep, now))
        thread.owed_ticks, thread.helpers = 0.0, Tally()


def _weight_of(working: Sample) -> Weight:
    return Weight(working.ticks, 1, 0, working.tick, working.tick)
