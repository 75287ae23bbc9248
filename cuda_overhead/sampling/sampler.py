"""Take one sample of every series from each fresh worker, or from each pair of workers."""

import contextlib
import random
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda_overhead.sampling import cores, progress
from cuda_overhead.sampling.crew import Crew
from cuda_overhead.sampling.tally import Batches, Suite, Tally
from cuda_overhead.sampling.worker import Target, Worker, WorkerDied
from cuda_overhead.series import Series
from cuda_overhead.store.record import Layer
from cuda_overhead.worker import suite

PROCESSES = 8

T = TypeVar("T")
Plan = Mapping[Series, int]
"""The series to sample, each with a multiple of its usual batches."""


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
        self.cost_s: dict[Series, float] = {}
        """What each series' usual batches took, on all sides together."""
        self._operations, self._options, self._exclusive = operations, options, exclusive
        self._random, self._crew = random.Random(), Crew()

    def sample_until(self, count: int, names: Collection[str]) -> None:
        """Every layer of these operations, so that each process gives the samples of a record."""
        paired = len(self.tallies) > 1
        wanted = {(n, layer): 1 for n in names for layer in suite.layers(self._operations[n])}
        with self._sampling("Pair" if paired else "Process", count) as advance:
            while self.count < count:
                ahead = paired and self.count + 1 < count
                found, self.cost_s = self._sample(wanted, advance, ahead=ahead)
                for side, batches in found:
                    side.add_process(batches)

    def sample_further(self, plans: Iterable[Plan]) -> None:
        """Two pairs for each plan. They serve the verdict alone, and go into no record."""
        with self._sampling("Pair", None) as advance:
            for plan in plans:
                for _ in range(2):
                    for side, batches in self._sample(plan, advance, ahead=True)[0]:
                        side.add_batches(batches)

    @contextlib.contextmanager
    def _sampling(self, label: str, total: int | None) -> Iterator[progress.Advance]:
        with contextlib.closing(self._crew), progress.display(label, total) as advance:
            yield advance

    def _schedule(self, plan: Plan) -> list[Series]:
        """Operations in shuffled order, round after round, each with its layers side by side."""
        batches = {
            series: times * (1 if self._options.quick else self._operations[series[0]].batches)
            for series, times in plan.items()
        }
        rounds: list[dict[str, list[Series]]] = [
            defaultdict(list) for _ in range(max(batches.values()))
        ]
        orders = {name: self._shuffled(rounds) for name, _ in batches}
        for series, count in batches.items():
            for chosen in orders[series[0]][:count]:
                chosen[series[0]].append(series)
        return [
            series
            for visited in rounds
            for layers in self._shuffled(list(visited.values()))
            for series in self._shuffled(layers)
        ]

    def _shuffled(self, items: list[T]) -> list[T]:
        return self._random.sample(items, len(items))

    def _sample(
        self, plan: Plan, advance: progress.Advance, *, ahead: bool
    ) -> tuple[list[tuple[Tally, Batches]], dict[Series, float]]:
        """Each side's batches, and what each series took."""
        # The driver favours one of two contexts, so each side is first in every other pair.
        sides = self.tallies[:: -1 if self.count % 2 else 1]
        schedule, found, cost_s = self._schedule(plan), [], dict.fromkeys(plan, 0.0)
        for group in [[side] for side in sides] if self._exclusive else [sides]:
            while True:  # each restart has one operation fewer
                with contextlib.suppress(Restart):
                    found += self._run_workers(group, schedule, advance, cost_s, ahead=ahead)
                    break
        self.count += 1
        return found, cost_s

    def _run_workers(
        self,
        sides: list[Tally],
        schedule: list[Series],
        advance: progress.Advance,
        cost_s: dict[Series, float],
        *,
        ahead: bool,
    ) -> list[tuple[Tally, Batches]]:
        core = cores.choose(self._options.affinity)
        found: list[tuple[Tally, Batches]] = [(side, defaultdict(list)) for side in sides]
        with self._crew.opened(sides, core, ahead=ahead) as workers, cores.sharing(core):
            for step, series in enumerate(schedule):
                advance(series[0], self.count + step / len(schedule))
                start_s = time.monotonic()
                for worker, (side, batches) in zip(workers, found, strict=True):
                    if series in side.ended:
                        continue
                    timeout_s = self._options.timeout_s
                    if reply := request(worker, side, "batch", series, self._operations, timeout_s):
                        batches[series].append(reply)
                cost_s[series] += time.monotonic() - start_s
        return found
