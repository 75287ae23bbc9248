"""Find the work of two sides before they are timed, and from that what is worth timing."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cuda_overhead.analysis import wheels, work
from cuda_overhead.measure import paired_counts, reaching
from cuda_overhead.measure.counting import Counter, Found, refusal
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.sampler import Options
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.catalogue import Selection, is_counted, layers_of, plain_call
from cuda_overhead.model.reach import Reach
from cuda_overhead.model.series import Series
from cuda_overhead.model.work import Work, WorkChange
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import CannotMeasure

_NOT_AN_OPERATION = "it is not an Operation"


class Survey:
    """The work of the selected series on both sides, as far as it can be counted."""

    def __init__(
        self,
        recorder: Recorder,
        commands: Sequence[WorkerCommand],
        selection: Selection,
        options: Options,
        *,
        only_touched: bool = False,
    ) -> None:
        """Count both sides. `only_touched` skips a generated series whose wheels are the same."""
        self._selection, self._suite = selection, selection.suite
        self._builds, self._is_null = [c.build for c in commands], commands[0].spec.null
        self._series = [series for series in selection.timed if not series.is_control]
        self._counter: Counter | None = None
        self._found: list[Found] = [{}, {}]
        self._obstacle = next(filter(None, (refusal(c.interpreter) for c in commands)), None)
        """Why nothing can be counted."""
        calls = dict.fromkeys(plain_call(series, self._suite) for series in self._series)
        generated = (s for s in selection.counted if self._suite[s.operation].generated)
        self.untouched_counts = list(
            filter(self._has_same_wheels, generated if only_touched else ())
        )
        left_out = set(self.untouched_counts)
        self.counted = [series for series in selection.counted if series not in left_out]
        """The series whose counts are to be judged."""
        countable = (s for s in calls if is_counted(self._suite[s.operation], s.layer))
        wanted = list(dict.fromkeys([*countable, *self.counted]))
        if self._obstacle or not wanted:
            return
        try:
            self._counter = recorder.counter(selection, options)
            self._sides = [Samples(each.on_null_driver()) for each in commands]
            self._found = paired_counts.count_both(self._counter, self._sides, wanted)
        except CannotMeasure as error:
            if isinstance(error, UnmeasurableCommit) and self._is_null:
                raise  # no worker starts, so none would for the timing either
            if not self._series or any(
                not self._suite[s.operation].generated for s in self.counted
            ):
                raise  # counts are what was asked for
            self._obstacle = str(error).removeprefix("Instructions are not counted").strip(":. ")

    def same_work(self) -> set[Series]:
        return {series for series in self._series if work.is_same(*self._of(series))}

    def changes(self) -> dict[Series, WorkChange]:
        """Return the counts that differ, for each series that has any."""
        every = dict.fromkeys([*self._series, *self.counted])
        counted = (series for series in every if work.is_counted(*self._of(series)))
        found = {series: work.change(*self._of(series)) for series in counted}
        return {series: change for series, change in found.items() if change != WorkChange()}

    def uncounted(self) -> dict[Series, str]:
        """Return the series whose work is not known on both sides, each with the reason."""
        ends = ((series, side) for series in self._series for side in self._of(series))
        return {s: side.skipped or side.failed or "" for s, side in ends if side.least is None}

    def reach(self) -> Reach | None:
        """Return which series run the changed code, and the changed code that none runs."""
        names = {s.name(): s for s in self._series} | {s.name("track"): s for s in self.counted}
        both = {name: self._of(series) for name, series in names.items()}
        if all(side.least is None for sides in both.values() for side in sides):
            return None
        return reaching.find(
            self._builds, [{n: w[side] for n, w in both.items()} for side in (0, 1)]
        )

    def never_counted(self) -> set[Series]:
        """Return those that no machine could count, such as start-up."""
        return set(filter(self._is_never_counted, self._series))

    def untouched(self) -> list[Series]:
        """Return the series that the change is proved not to reach."""
        return [] if self._obstacle else list(filter(self._is_untouched, self._series))

    def skipped(self) -> dict[Series, str]:
        """Return the series that this machine skips on both sides, which only a null one knows."""
        if not self._is_null or self._obstacle:
            return {}
        tried = (series for series in self._series if not self._is_never_counted(series))
        both = ((series, *self._of(series)) for series in tried)
        return {s: head.skipped for s, base, head in both if base.skipped and head.skipped}

    def narrowed(self) -> Selection:
        """Return the selection with only the series that may have changed, and their C twins."""
        left_out = {*self.untouched(), *self.skipped()}
        timed = [series for series in self._series if series not in left_out]
        names = dict.fromkeys(series.operation for series in timed)
        twins = [Series(name, "c") for name in names if "c" in layers_of(self._suite[name])]
        kept = replace(self._selection, timed=[*timed, *twins], counted=self.counted)
        return replace(kept, times_whole_operations=False)

    def counts(self, factor: float) -> list[Found]:
        """Return each side's work for `counted`, from more layouts of memory where they differ."""
        for is_generated in (False, True) if self._counter else ():
            alike = [
                s for s in self.counted if bool(self._suite[s.operation].generated) == is_generated
            ]
            differ = functools.partial(work.needs_recount, factor=factor, is_generated=is_generated)
            assert self._counter
            paired_counts.try_other_layouts(self._counter, self._sides, self._found, alike, differ)
        return [{series: self._of(series)[side] for series in self.counted} for side in (0, 1)]

    def try_other_layouts(self, suspects: Iterable[Series]) -> None:
        """Count these again where the layout of memory may be all that sets their counts apart."""
        calls = dict.fromkeys(plain_call(series, self._suite) for series in suspects)
        if self._counter and (counted := [series for series in calls if series in self._found[0]]):
            paired_counts.try_other_layouts(
                self._counter, self._sides, self._found, counted, work.may_be_layout
            )

    def _of(self, series: Series) -> tuple[Work, Work]:
        """A call under a condition does the work of the plain call."""
        call = plain_call(series, self._suite)
        why = self._obstacle or self._suite[call.operation].uncounted or _NOT_AN_OPERATION
        base, head = (side.get(call) or Work(skipped=why) for side in self._found)
        return base, head

    def _is_never_counted(self, series: Series) -> bool:
        call = plain_call(series, self._suite)
        return call.is_ordinary or bool(self._suite[call.operation].uncounted)

    def _is_untouched(self, series: Series) -> bool:
        """What is never counted, such as start-up, is left out only if its wheels are identical."""
        if not self._is_never_counted(series):
            return work.is_untouched(*self._of(series))
        return self._has_same_wheels(series)

    def _has_same_wheels(self, series: Series) -> bool:
        packages = wheels.run_by(series, self._suite)
        base, head = (wheels.key(build.wheels, packages) for build in self._builds)
        return all(build.wheels for build in self._builds) and base == head
