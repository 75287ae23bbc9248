"""Take one sample of every series from each fresh worker, or from each pair of workers."""

import contextlib
import functools
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Batches, Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.timing import cores, progress
from cuda_overhead.measure.timing.speeds import Speeds
from cuda_overhead.measure.timing.starter import WorkerStarter
from cuda_overhead.measure.work import rare_costs
from cuda_overhead.measure.work.known_loops import KnownLoops
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, all_series, as_ordinary

PROCESSES = 8

T = TypeVar("T")
Wanted = Mapping[Series, int]
"""The series to sample, each with a multiple of its usual batches."""


@dataclass(frozen=True)
class Options:
    processes: int | None = None
    """None leaves the number to the sampler."""
    quick: bool = False
    """One batch per series in each worker."""
    timeout_s: float = 60.0
    affinity: Collection[int] | None = None
    recounts: bool = False
    """Count the work anew, even where an earlier command has."""
    known_loops: KnownLoops | None = None
    """For the commits of a history, which trusts a series to run only the wheels of its layer."""


class Sampler:
    """Samples one build or two. With two, the workers take turns on one core, batch by batch."""

    def __init__(
        self,
        commands: Sequence[WorkerCommand],
        operations: Suite,
        options: Options,
        *,
        exclusive: bool,
        speeds: Speeds | None = None,
    ) -> None:
        """`exclusive` says that the GPU allows one context, so whole workers must alternate."""
        self.sides = [Samples(command) for command in commands]
        self.count = 0
        self.cost_s: dict[Series, float] = {}
        """What each series' usual batches took, on all sides together."""
        self.operations, self._options, self._exclusive = operations, options, exclusive
        self._random, self._starter, self._speeds = random.Random(), WorkerStarter(), speeds

    def sample_until(self, count: int, names: Collection[str]) -> None:
        """Sample every layer of these operations, until there are `count` processes or pairs."""
        self.sample_series_until(count, all_series({n: self.operations[n] for n in names}))

    def sample_series_until(self, count: int, wanted: Collection[Series]) -> None:
        self.cost_s = self._repeat(count, dict.fromkeys(wanted, 1), Samples.add_process)
        if self._speeds:
            for side in self.sides:
                self._speeds.note(side.command, side.processes)
            for side in self.sides:
                side.host_probe_ns = self._speeds.usual_probe_ns(side.command)

    def sample_further(self, count: int, plan: Wanted) -> None:
        """Go on to `count` pairs. They serve the verdict, and add no sample to a record."""
        self._repeat(count, plan, Samples.add_batches)

    def _repeat(
        self, count: int, plan: Wanted, add: Callable[[Samples, Batches], None]
    ) -> dict[Series, float]:
        label, cost_s = "Pair" if len(self.sides) > 1 else "Process", self.cost_s
        with contextlib.closing(self._starter), progress.display(label, count) as advance:
            while self.count < count:
                found, cost_s = self._sample(plan, advance, ahead=self.count + 1 < count)
                for side, batches in found:
                    add(side, batches)
        return cost_s

    def _schedule(self, plan: Wanted) -> list[Series]:
        """Order the batches: operations shuffled in each round, with their layers side by side."""
        batches = {
            series: times
            * (1 if self._options.quick else self.operations[series.operation].batches)
            for series, times in plan.items()
        }
        rounds = [
            defaultdict[str, list[Series]](list) for _ in range(max(batches.values(), default=0))
        ]
        orders = {name: self._shuffled(rounds) for name, _ in batches}
        for series, count in batches.items():
            for chosen in orders[series.operation][:count]:
                chosen[series.operation].append(series)
        visits = [
            series
            for visited in rounds
            for layers in self._shuffled(list(visited.values()))
            for series in self._shuffled(layers)
        ]
        return sorted(visits, key=lambda series: self.operations[series.operation].runs_last)

    def _shuffled(self, items: list[T]) -> list[T]:
        return self._random.sample(items, len(items))

    def _sample(
        self, plan: Wanted, advance: progress.Advance, *, ahead: bool
    ) -> tuple[list[tuple[Samples, Batches]], dict[Series, float]]:
        """Time the plan once, and return each side's batches and the seconds spent per series."""
        # The driver favours one of two contexts, so each side is first in every other pair.
        sides = self.sides[:: -1 if self.count % 2 else 1]
        ours = {series: times for series, times in plan.items() if not series.is_ordinary}
        found: list[tuple[Samples, Batches]] = [(side, defaultdict(list)) for side in sides]
        cost_s = dict.fromkeys(plan, 0.0)
        for schedule in self._by_driver(self._schedule(ours)):
            for group in [[each] for each in found] if self._exclusive else [found]:
                self._run_schedule(group, schedule, advance, cost_s, ahead=ahead)
        # After the workers, because a GPU may allow only one context.
        for series in self._shuffled([series for series in plan if series.is_ordinary]):
            start_s = time.monotonic()
            self._run_ordinary(series, plan[series], found)
            cost_s[series] = time.monotonic() - start_s
        self.count += 1
        return found, cost_s

    def _by_driver(self, schedule: list[Series]) -> list[list[Series]]:
        """Split off the series that run on the null driver although the machine has a GPU."""
        parts: dict[bool, list[Series]] = defaultdict(list)
        for series in schedule:
            parts[self._runs_on_null(series)].append(series)
        return list(parts.values())

    def _runs_on_null(self, series: Series) -> bool:
        return self.sides[0].command.running(self.operations[series.operation]).spec.null

    def _run_ordinary(
        self, series: Series, times: int, found: list[tuple[Samples, Batches]]
    ) -> None:
        """Time an ordinary benchmark, in one process of asv's runner for each batch.

        A build that is measured alone gets as many processes as the benchmark's `rounds`.
        """
        kind, options = as_ordinary(self.operations[series.operation]), self._options
        if len(self.sides) == 1 and not options.processes and self.count >= kind.rounds:
            return
        core = cores.choose(options.affinity) if len(self.sides) > 1 or options.affinity else None
        for side, batches in found * times:
            if series not in side.ended:
                name, quick = series.operation, options.quick
                got = side.runner.run(name, kind, options.timeout_s, core=core, quick=quick)
                if got.value is None:
                    side.ended[series] = Layer(skipped=got.skipped, failed=got.failed)
                    side.details |= {name: got.said} if got.said else {}
                else:
                    batches[series].append(Batch([max(got.value * 1e9, 0.01)]))

    def _run_schedule(
        self,
        found: list[tuple[Samples, Batches]],
        schedule: list[Series],
        advance: progress.Advance,
        cost_s: dict[Series, float],
        *,
        ahead: bool,
    ) -> None:
        """Add to each side's batches in `found`. After a crash, new workers start from the top."""

        def run(opened: list[Session], _: int) -> None:
            taken: list[Batches] = [defaultdict(list) for _ in opened]
            for step, series in enumerate(schedule):
                advance(series.operation, self.count + step / len(schedule))
                start_s = time.monotonic()
                for session, batches in zip(opened, taken, strict=True):
                    if session.samples.can_run(series):
                        _add_batch(session, series, batches)
                cost_s[series] += time.monotonic() - start_s
            for session, (side, batches), new in zip(opened, found, taken, strict=True):
                side.gil = session.worker.start("gil")["gil"] or bool(side.gil)
                batches.update(new)

        sides, on_null = [side for side, _ in found], self._runs_on_null(schedule[0])
        start = functools.partial(self._opened, sides, on_null=on_null, ahead=ahead)
        # The whole schedule is a single item, so that a restart runs all of it again.
        sessions.ask_each([self.count], start, run)

    @contextlib.contextmanager
    def _opened(
        self, sides: list[Samples], *, on_null: bool, ahead: bool
    ) -> Iterator[list[Session]]:
        """Yield a session for each side. Their workers share the quietest core."""
        ranked = cores.ranked(self._options.affinity)
        opened = self._starter.opened(sides, ranked, on_null=on_null, ahead=ahead)
        with opened as workers, cores.sharing(ranked[0]):
            pairs = zip(workers, sides, strict=True)
            yield [Session(*pair, self.operations, self._options.timeout_s) for pair in pairs]


def _add_batch(session: Session, series: Series, batches: Batches) -> None:
    """Time one more batch. A process's first comes with a long loop, if it needs one."""
    side = session.samples

    def add(share: float) -> None:
        loop = side.long_loop(series) if share else None
        rare_cost = {"rare_share": loop.share, "rare_every": loop.every} if loop else {}
        if reply := session.ask("batch", series, **rare_cost):
            batches[series].append(Batch.of(reply | {"rare_share": share}))

    if series in batches:
        return add(batches[series][0].rare_share)
    if side.has_rare_cost(series):
        rare_costs.repeat(session, series)
    elif session.suite[series.operation].is_hot_loop and series not in side.loops:
        add(0.0)  # this shows whether it runs at all
        has_looped = side.can_run(series) and rare_costs.seek(session, series) is not None
        if not (has_looped and side.has_rare_cost(series)):
            return None
        del batches[series]
    return add(side.loops[series][-1].share if side.has_rare_cost(series) else 0.0)
