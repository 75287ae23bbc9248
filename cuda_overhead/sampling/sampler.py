"""Take one sample of every series from each fresh worker, or from each pair of workers."""

import contextlib
import math
import random
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from cuda_overhead.sampling import cores, progress
from cuda_overhead.sampling.tally import Batches, Suite, Tally
from cuda_overhead.sampling.worker import Target, Worker, WorkerDied
from cuda_overhead.series import Series
from cuda_overhead.store.record import Layer
from cuda_overhead.worker import suite

PROCESSES = 8


@dataclass(frozen=True)
class Options:
    processes: int | None = None
    """None leaves the number to the sampler."""
    quick: bool = False
    """One batch per series in each worker."""
    timeout_s: float = 60.0
    affinity: Collection[int] | None = None


class Restart(Exception):
    """A worker is dead, or its context cannot be trusted."""


def request(
    worker: Worker, tally: Tally, action: str, series: Series, operations: Suite, timeout_s: float
) -> dict[str, Any] | None:
    """The reply, or None if the series ended, as `tally` then says."""
    name, layer = series
    timeout_s = getattr(operations[name], "timeout", None) or timeout_s
    try:
        reply = worker.ask(action, timeout_s, operation=name, layer=layer)
    except WorkerDied as death:
        reply = {"failed": str(death), "traceback": death.stderr, "cuda": True}
    if "skipped" in reply:
        tally.ended[series] = Layer(skipped=reply["skipped"])
        return None
    if "failed" not in reply:
        return reply
    tally.details[name] = reply["traceback"]
    if not reply["cuda"]:  # a Python error, which says nothing about the other layers
        tally.ended[series] = Layer(failed=reply["failed"])
        return None
    for each in suite.layers(operations[name]):
        tally.ended.setdefault((name, each), Layer(failed=f"time_{layer}: {reply['failed']}"))
    raise Restart


class Sampler:
    """With two targets, the workers take turns on one core, batch by batch, so drift hits both."""

    def __init__(
        self, targets: Sequence[Target], operations: Suite, options: Options, *, exclusive: bool
    ) -> None:
        """`exclusive` says that the GPU allows one context, so whole workers must alternate."""
        self.tallies = [Tally(target) for target in targets]
        self.count = 0
        self.cost_s: dict[str, float] = {}
        """What each operation's batches took when it was last sampled."""
        self._operations, self._options, self._exclusive = operations, options, exclusive
        self._random = random.Random()

    def sample_until(
        self, count: int, names: Collection[str], deadline_s: float = math.inf
    ) -> None:
        """After the deadline, on the monotonic clock, it stops at the next even count."""
        label = "Process" if len(self.tallies) == 1 else "Pair"
        with progress.display(label, count) as advance:
            while self.count < count and (self.count % 2 or time.monotonic() < deadline_s):
                # The driver favours one of two contexts, so each side is first in every other pair.
                sides = self.tallies[:: -1 if self.count % 2 else 1]
                schedule = self._schedule(names)
                self.cost_s.update(dict.fromkeys(names, 0.0))
                for group in [[side] for side in sides] if self._exclusive else [sides]:
                    self._sample(group, schedule, advance)
                self.count += 1

    def _schedule(self, names: Collection[str]) -> list[Series]:
        """Operations in shuffled order, round after round, each with its layers side by side."""
        batches = {n: 1 if self._options.quick else self._operations[n].batches for n in names}
        rounds: list[list[str]] = [[] for _ in range(max(batches.values()))]
        for name, count in batches.items():
            for chosen in self._random.sample(rounds, count):
                chosen.append(name)
        return [
            (name, layer)
            for visited in rounds
            for name in self._shuffled(visited)
            for layer in self._shuffled(suite.layers(self._operations[name]))
        ]

    def _shuffled(self, items: list[str]) -> list[str]:
        return self._random.sample(items, len(items))

    def _sample(
        self, sides: list[Tally], schedule: list[Series], advance: progress.Advance
    ) -> None:
        while True:  # each restart has one operation fewer
            with contextlib.suppress(Restart):
                found = self._run_workers(sides, schedule, advance)
                break
        for side, batches in zip(sides, found, strict=True):
            side.add_process(batches)

    def _run_workers(
        self, sides: list[Tally], schedule: list[Series], advance: progress.Advance
    ) -> list[Batches]:
        core = cores.choose(self._options.affinity)
        found: list[Batches] = [defaultdict(list) for _ in sides]
        with contextlib.ExitStack() as stack:
            workers = [stack.enter_context(Worker(side.target)) for side in sides]
            for worker, side in zip(workers, sides, strict=True):
                side.packages, side.libraries = worker.hello()
            for worker in workers:
                worker.open(core)
            stack.enter_context(cores.sharing(core))
            turns = list(zip(workers, sides, found, strict=True))
            for step, series in enumerate(schedule):
                advance(series[0], self.count + step / len(schedule))
                start_s = time.monotonic()
                for worker, side, batches in turns:
                    if series in side.ended:
                        continue
                    timeout_s = self._options.timeout_s
                    if reply := request(worker, side, "batch", series, self._operations, timeout_s):
                        batches[series].append(reply)
                self.cost_s[series[0]] += time.monotonic() - start_s
        return found
