"""Time the user's statement on one side, or on two for a verdict."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import comparison
from cuda_overhead.analysis.work import same_work
from cuda_overhead.app import sides
from cuda_overhead.app.causes import why
from cuda_overhead.app.sides import Ready
from cuda_overhead.app.user_code.timeit.bench import Bench, is_decided_by_time, row_of
from cuda_overhead.app.user_code.timeit.snippets import SERIES
from cuda_overhead.measure.compare.paired_run import Paired, Side
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.measure.user_code.witness import NotInEffect, require_imported
from cuda_overhead.measure.work import recounts
from cuda_overhead.measure.work.counter import CountTask
from cuda_overhead.measure.work.valgrind import NotCounted
from cuda_overhead.model.user_code.timeit import Timing
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject.sides import Installed, packages_named
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.packages import with_dependencies

JOIN_PINS = "To pin several packages on one side, join the pins with a comma."


class OnSides:
    """Making one builds the sides, and tries the statement on each."""

    def __init__(self, bench: Bench, given: Sequence[str]) -> None:
        workspace = bench.workspace
        found = list(map(workspace.side, given)) or [workspace.side(None)]
        names, named = zip(*found, strict=True)
        named = tuple(
            replace(side, may_lack_bindings=True) if isinstance(side, Installed) else side
            for side in named
        )
        self._bench, self._names = bench, list(names)
        self._ready = ready = sides.prepare(workspace, named)
        builds = [(side.command.interpreter.identity, side.command.spec) for side in ready.sides]
        if builds[:1] == builds[1:]:
            same = f"{names[0]} and {names[1]} are the same build, so nothing could be found."
            raise CannotMeasure(f"{same} {JOIN_PINS}")
        if given and any(isinstance(side, Installed) for side in named):
            bench.surroundings["prefers_installed"] = True
        bench.write()
        with ThreadPoolExecutor() as pool:
            bench.take_trials(list(pool.map(self._try, ready.sides, names)))
        if given:
            _require_imported(ready, names, bench.trials)

    def measure(
        self, on_times: Callable[[Timing], None], *, with_counts: bool, with_causes: bool
    ) -> Timing:
        """`on_times` gets the times as soon as they are known, since counting can take minutes."""
        bench, ready = self._bench, self._ready
        on_times(found := self._time())
        counts = self._count() if with_counts and not bench.is_fresh else []
        if (
            found.comparison
            and not is_decided_by_time(found.comparison)
            and _can_change_the_verdict(counts, found)
        ):
            found = self._judged(self._pair(counts=True))
        if counts:
            pairs = zip(found.sides, counts, strict=True)
            counted = [replace(side, instructions=each.instructions) for side, each in pairs]
            reasons = (w.skipped or w.failed for w in counts if w.instructions is None)
            notes = (f"Instructions are not counted: {each}." for each in dict.fromkeys(reasons))
            found = replace(found, sides=counted, notes=[*found.notes, *notes])
        if with_causes:
            if bench.is_fresh:
                bench.write()
            else:
                bench.write(uncounted=None)  # `why` counts even a slow statement
            on_null = replace(sides.on_null_driver(ready), caveats=[])
            told = why.explain(bench.workspace, on_null, self._names, [SERIES])
            found = replace(found, why=told, problems=[*found.problems, *told.problems])
        return found

    def _try(self, side: Side, name: str) -> Trial:
        try:
            return self._bench.try_out(side)
        except (Refused, NotInEffect) as error:
            raise type(error)(f"On {name}: {error}" if self._names[1:] else str(error)) from None

    def _time(self) -> Timing:
        bench, ready = self._bench, self._ready
        if len(ready.sides) == 1:
            bench.write()
            record = bench.sample(ready.recorders[0], ready.sides[0])
            timed = bench.timed(self._names[0], bench.trials[0], record)
            return bench.timing(record, [timed], ready.caveats)
        found = self._judged(self._pair(counts=False))
        if bench.is_fresh and found.verdict == "pass" and not bench.code.only_imports():
            bench.is_fresh = False  # the later calls may do little, but that too can get slower
            if (later := self._judged(self._pair(counts=True))).verdict != "pass":
                return later
            bench.is_fresh = True
        return found

    def _pair(self, *, counts: bool) -> Paired:
        ready = self._ready
        return self._bench.pair(
            ready.recorders[-1], ready.sides, self._bench.options, counts=counts
        )

    def _judged(self, paired: Paired) -> Timing:
        bench = self._bench
        timed = list(map(bench.timed, self._names, bench.trials, paired.records))
        return replace(
            bench.timing(paired.records[-1], timed, self._ready.caveats),
            verdict=comparison.overall(paired.comparisons),
            comparison=row_of(paired),
            problems=comparison.reasons(paired.comparisons),
        )

    def _count(self) -> list[Work]:
        bench, ready = self._bench, self._ready
        bench.write()
        try:
            counter = ready.recorders[-1].counter(bench.selection, bench.options)
            on_null = [Samples(side.command.on_null_driver()) for side in ready.sides]
            if len(on_null) == 1:
                found = counter.count([CountTask(on_null[0], [SERIES])])
            else:
                found = recounts.count(counter, on_null, [SERIES])
        except CannotMeasure as error:
            reason = error.reason if isinstance(error, NotCounted) else str(error)
            return [Work(skipped=reason.rstrip("."))] * len(ready.sides)
        return [side[SERIES] for side in found]


def _can_change_the_verdict(counts: list[Work], found: Timing) -> bool:
    """Counts can show that a small change has only moved, or that the work has a new fault."""
    if not counts or any(each.instructions is None for each in counts):
        return False
    assert found.comparison
    return found.comparison.verdict != "same" or bool(same_work.difference(*counts).fault)


def _require_imported(ready: Ready, names: Sequence[str], trials: list[Trial]) -> None:
    """Raise unless the code runs what each side is named for, and what tells two sides apart."""
    for name, named, side, trial in zip(names, ready.settled, ready.sides, trials, strict=True):
        if not isinstance(named, Installed):
            own = packages_named(named, side.command.interpreter)
            require_imported(with_dependencies(trial.imported), own, name)
    if len(names) == 2 and not any(isinstance(named, Installed) for named in ready.settled):
        run = with_dependencies({*trials[0].imported, *trials[1].imported})
        differing = wheels.differing(*(side.command.build.wheels for side in ready.sides))
        if differing and run.isdisjoint(differing):
            raise CannotMeasure(
                f"{names[0]} and {names[1]} differ only in {' and '.join(sorted(differing))}, "
                "which the statement does not import. So nothing could be found."
            )
