"""Time the user's statement on one side, or on two for a verdict."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.causes.sampled_costs import SampledCall
from cuda_overhead.analysis.compare import comparison
from cuda_overhead.app import sides
from cuda_overhead.app.sides import Ready
from cuda_overhead.app.user_code.timeit import causes
from cuda_overhead.app.user_code.timeit.snippets import SERIES
from cuda_overhead.app.user_code.timeit.splits import Splits, with_splits
from cuda_overhead.app.user_code.timeit.timer import StatementTimer, row_of
from cuda_overhead.measure.causes.series_stacks import FOR_A_SPLIT_S, FOR_CAUSES_S
from cuda_overhead.measure.compare.paired_run import Paired, Side
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.measure.user_code.witness import NotInEffect, require_imported
from cuda_overhead.model.record import Record
from cuda_overhead.model.user_code.timeit import Timing
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject.side_kinds import Installed, packages_named
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.packages import spared_by_imports, with_dependencies

JOIN_PINS = "To pin several packages on one side, join the pins with a comma."
_OnTimes = Callable[[Timing], None]


class _Measured(NamedTuple):
    timing: Timing
    calls: list[SampledCall]
    """One for each side, or none if the stacks could not be sampled."""


class OnSides:
    """Times a statement on named sides.

    The constructor builds the sides, and tries the statement on each.
    """

    def __init__(self, timer: StatementTimer, given: Sequence[str]) -> None:
        workspace = timer.workspace
        found = list(map(workspace.side, given)) or [workspace.side(None)]
        self._names = names = [name for name, _ in found]
        named = [
            replace(side, may_lack_bindings=True) if isinstance(side, Installed) else side
            for _, side in found
        ]
        self._ready = ready = sides.prepare(workspace, named)
        builds = [(side.command.interpreter.identity, side.command.spec) for side in ready.sides]
        if builds[:1] == builds[1:]:
            same = f"{names[0]} and {names[1]} are the same build, so nothing could be found."
            raise CannotMeasure(f"{same} {JOIN_PINS}")
        if given and any(isinstance(side, Installed) for side in named):
            timer = timer.with_attributes(prefers_installed=True)
        self.timer = timer
        with ThreadPoolExecutor() as pool:
            trials = list(pool.map(self._try, ready.sides, names))
        if given:
            _require_imported(ready, names, trials)
        self.timer = timer.after(trials)
        imported = {package for trial in trials for package in trial.imported}
        self._ready = sides.without(ready, spared_by_imports(imported))

    def measure(self, on_times: _OnTimes, *, with_counts: bool, with_causes: bool) -> Timing:
        """`on_times` gets the times as soon as they are known, since counting can take minutes."""
        timer, is_slow = self.timer, with_causes and not causes.is_quick_to_count(self.timer.trials)
        counts, duration_s = (
            with_counts and not is_slow,
            FOR_CAUSES_S if with_causes else FOR_A_SPLIT_S,
        )
        measure = self._compare if self._names[1:] else self._measure_one
        found, calls = measure(timer, on_times, counts and not timer.is_fresh, duration_s)
        if timer.is_fresh and found.verdict == "pass" and not timer.code.only_imports():
            # The later calls may do little, but that too can get slower.
            of_later_calls = replace(timer, is_fresh=False)
            later = measure(of_later_calls, on_times, counts, duration_s)
            if later.timing.verdict != "pass":
                self.timer, (found, calls) = of_later_calls, later
        if with_counts and is_slow and not self.timer.is_fresh:
            found = replace(found, notes=[*found.notes, causes.TOO_SLOW_TO_COUNT])
        if with_causes:
            return causes.with_causes(found, self.timer, self._ready, calls, counts=counts)
        return found

    def _try(self, side: Side, name: str) -> Trial:
        try:
            return self.timer.try_out(side)
        except (Refused, NotInEffect) as error:
            raise type(error)(f"On {name}: {error}" if self._names[1:] else str(error)) from None

    def _measure_one(
        self, timer: StatementTimer, on_times: _OnTimes, counts: bool, duration_s: float
    ) -> _Measured:
        (recorder,), (side,) = self._ready.recorders, self._ready.sides
        record = timer.sample(recorder, side)
        found, calls = self._split(timer, [record], Splits.sample(timer, [side], duration_s))
        on_times(found)
        return _Measured(
            _with_counts(found, [timer.count(recorder, side)]) if counts else found, calls
        )

    def _compare(
        self, timer: StatementTimer, on_times: _OnTimes, counts: bool, duration_s: float
    ) -> _Measured:
        """With `counts`, the same pairs are judged again once the work is known."""
        run = timer.time_in_pairs(self._ready.recorders[-1], self._ready.sides)
        splits = Splits.sample(timer, self._ready.sides, duration_s)
        found, calls = self._judged(timer, run.judged(), splits)
        on_times(found)
        if not counts:
            return _Measured(found, calls)
        try:
            run.count()
        except CannotMeasure as error:
            return _Measured(_with_counts(found, [Work(skipped=str(error))] * 2), calls)
        found, calls = self._judged(timer, run.judged(), splits)
        return _Measured(_with_counts(found, run.survey.work_of(SERIES)), calls)

    def _judged(self, timer: StatementTimer, paired: Paired, splits: Splits) -> _Measured:
        found, calls = self._split(timer, paired.records, splits)
        found = replace(
            found,
            verdict=comparison.overall(paired.comparisons),
            comparison=row_of(paired),
            problems=comparison.reasons(paired.comparisons),
        )
        return _Measured(found, calls)

    def _split(self, timer: StatementTimer, records: Sequence[Record], splits: Splits) -> _Measured:
        timed = list(map(timer.timed, self._names, timer.trials, records))
        found = timer.timing(records[-1], timed, [*self._ready.caveats, *splits.notes])
        calls = splits.calls(timed, records)
        return _Measured(with_splits(found, calls), calls)


def _with_counts(found: Timing, counts: Sequence[Work]) -> Timing:
    pairs = zip(found.sides, counts, strict=True)
    counted = [replace(side, instructions=work.instructions) for side, work in pairs]
    reasons = (work.skipped or work.failed or "" for work in counts if work.instructions is None)
    ending = " So the verdict is by time alone." if found.verdict else ""
    notes = (f"Instructions are not counted: {each.rstrip('.')}.{ending}" for each in reasons)
    return replace(found, sides=counted, notes=[*found.notes, *dict.fromkeys(notes)])


def _require_imported(ready: Ready, names: Sequence[str], trials: list[Trial]) -> None:
    """Raise unless the code runs what each side is named for, and what tells two sides apart."""
    for name, named, side, trial in zip(names, ready.settled, ready.sides, trials, strict=True):
        if not isinstance(named, Installed):
            own = packages_named(named, side.command.build, side.command.interpreter)
            require_imported(with_dependencies(trial.imported), own, name)
    if len(names) == 2 and not any(isinstance(named, Installed) for named in ready.settled):
        run = with_dependencies({*trials[0].imported, *trials[1].imported})
        differing = wheels.differing(*(side.command.build.wheels for side in ready.sides))
        has_library = any(side.command.build.library for side in ready.sides)
        if differing and run.isdisjoint(differing) and not has_library:
            raise CannotMeasure(
                f"{names[0]} and {names[1]} differ only in {' and '.join(sorted(differing))}, "
                "which the statement does not import. So nothing could be found."
            )
