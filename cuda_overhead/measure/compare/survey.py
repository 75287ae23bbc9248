"""Find the work of two sides, and from that what is worth timing."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.work import same_work
from cuda_overhead.measure.compare import reached_code, spot_check, tripwires
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.work import recounts
from cuda_overhead.measure.work.counter import WorkBySeries
from cuda_overhead.measure.work.valgrind import NotCounted
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.compare.reach import Reach
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Selection, layers_of, plain_call
from cuda_overhead.model.work.work import Work, WorkDifference
from cuda_overhead.subject.base import UnmeasurableCommit

_NOT_AN_OPERATION = "it is not an Operation"


class Survey:
    """The work of the selected series on both sides, as far as it can be counted.

    With `only_touched`, a series that the change cannot reach is left out of all further work.
    """

    def __init__(
        self,
        commands: Sequence[WorkerCommand],
        selection: Selection,
        options: Options,
        *,
        only_touched: bool = False,
    ) -> None:
        self._selection, self._suite = selection, selection.suite
        self._builds, self._is_null = [c.build for c in commands], commands[0].spec.null
        self._only_touched, self._commands, self._options = only_touched, commands, options
        self._series = [
            s for s in dict.fromkeys(selection.timed + selection.counted) if not s.is_control
        ]
        self._calls = calls = list(dict.fromkeys(map(self._call, self._series)))
        self._unreached = set[Series]()
        self._has_tripwires = False
        """Whether every other series is known to run changed code."""
        if only_touched:
            self._find_unreached(commands[1], calls, options.timeout_s)
        self._found: list[WorkBySeries] = [{}, {}]
        self._suspects = set[Series]()
        """The calls whose time, in a spot check, did not agree with their counts."""
        self._obstacle: str | None = "no count was asked for"
        """Why nothing is counted."""

    def count(self, recorder: Recorder, audited: Sequence[Samples] = ()) -> None:
        """Count what the change can reach. The audits of the `audited` sides are not made again."""
        self._obstacle = None
        reached = (call for call in self._calls if call not in self._unreached)
        if not (wanted := [call for call in reached if not self._why_never_counted(call)]):
            return
        try:
            counter = recorder.counter(self._selection, self._options)
            sides = [each.for_counting() for each in audited or map(Samples, self._commands)]
            self._found = recounts.count(counter, sides, wanted)
        except NotCounted as error:
            self._obstacle = error.reason
        except UnmeasurableCommit as error:
            if self._is_null:
                raise  # no worker starts, so none would for the timing either
            self._obstacle = str(error)

    def find_suspects(self, *, may_time: bool) -> None:
        """Spot-check what would pass by its counts alone, and note what needs a full timing."""
        if not self._only_touched:
            return
        differences = self.differences()
        untouched = filter(self._is_untouched, self._to_time(may_time=may_time))
        counted = filter(self._has_count, self._to_count() if may_time else ())
        calls = {
            self._call(series): found
            for series in (*untouched, *counted)
            if (found := differences.get(series)) and found.direction not in ("more", "unknown")
        }
        self._suspects = spot_check.suspects(
            self._commands, self._found, calls, self._suite, self._options
        )

    def left_to_measure(self, *, may_time: bool) -> Selection:
        """Return what is to be timed, and what is to be judged by its count."""
        asked, timed = self._selection, self._to_time(may_time=may_time)
        counted = list(filter(self._has_count, self._to_count()))
        if not self._only_touched:
            return replace(asked, timed=timed, counted=counted)
        skipped = self.skipped()
        timed = [s for s in timed if not (s.is_control or s in skipped or self._is_untouched(s))]
        names = dict.fromkeys(series.operation for series in timed)
        twins = [Series(name, "c") for name in names if "c" in layers_of(self._suite[name])]
        return replace(asked, timed=[*timed, *twins], counted=counted, times_whole_operations=False)

    def untouched(self, measured: Selection) -> list[tuple[Series, Kind]]:
        """Return the times and counts that were left out, since the change leaves them alone."""
        done = set(measured.each())
        rest = (each for each in self._selection.each() if each not in done)
        return [(s, kind) for s, kind in rest if not s.is_control and self._is_untouched(s)]

    def skipped(self) -> dict[Series, str]:
        """Return the series that this machine skips on both sides, which only a null one knows."""
        if not (self._is_null and self._only_touched):
            return {}
        counted = (series for series in self._series if self._call(series) in self._found[0])
        both = ((s, *self.work_of(s)) for s in counted if not self._is_shared(s))
        return {s: head.skipped for s, base, head in both if base.skipped and head.skipped}

    def uncounted(self) -> dict[Series, str]:
        """Return the series whose instructions are not known on both sides, with the reasons."""
        ends = ((series, side) for series in self._series for side in self.work_of(series))
        return {s: w.skipped or w.failed or "" for s, w in ends if w.instructions is None}

    def never_counted(self) -> set[Series]:
        """Return the series that no machine can count, such as start-up."""
        return {series for series in self._series if self._why_never_counted(self._call(series))}

    def share_audits(self, sides: Sequence[Samples]) -> None:
        """Give the sides that are to be timed the audits that counting has made."""
        for side, found in zip(sides, self._found, strict=True) if self._is_null else ():
            side.adopt_audits(found)

    def differences(self, sides: Sequence[Samples] = ()) -> dict[Series, WorkDifference]:
        """Return how each series' work differs, with what the timed `sides` have seen of it."""
        found = {}
        for series in (series for series in self._series if not self._is_unreached(series)):
            found[series] = same_work.difference(*self.work_of(series))
            if sides and not found[series].fault:
                found[series] = same_work.difference(*self._as_timed(series, sides))
        return found

    def reach(self) -> Reach | None:
        """Return which series run the changed code, and the changed code that none runs."""
        both = {series.name(kind): self.work_of(series) for series, kind in self._selection.each()}
        is_known = any(side.instructions is not None for sides in both.values() for side in sides)
        if self._obstacle or not (is_known or self._has_tripwires):
            return None
        by_side = [{name: sides[number] for name, sides in both.items()} for number in (0, 1)]
        return reached_code.find(self._builds, by_side)

    def work_of(self, series: Series) -> tuple[Work, Work]:
        call = self._call(series)
        why = self._why_never_counted(call) or self._obstacle or "the change does not reach it"
        base, head = (side.get(call) or Work(skipped=why) for side in self._found)
        return base, head

    def _find_unreached(self, head: WorkerCommand, calls: list[Series], timeout_s: float) -> None:
        """Note the series that the change cannot reach: by their wheels, and then by tripwires.

        Only a series that is never counted, or is generated, is trusted to run no more than the
        wheels of its layer.
        """
        by_wheels = (
            c for c in calls if self._why_never_counted(c) or self._suite[c.operation].generated
        )
        old, new = (build.wheels for build in self._builds)
        self._unreached = {c for c in by_wheels if wheels.are_same(c, self._suite, old, new)}
        rest = [call for call in calls if not (call.is_ordinary or call in self._unreached)]
        found = tripwires.unreached(self._builds[0], head, self._suite, rest, timeout_s)
        self._has_tripwires = found is not None
        self._unreached |= found or set()

    def _to_count(self) -> list[Series]:
        return [s for s in self._selection.counted if not (s.is_control or self._is_unreached(s))]

    def _to_time(self, *, may_time: bool) -> list[Series]:
        """Return the series that were selected for timing, including any that are untouched.

        With `may_time`, add each series that was selected for counting, if its count cannot be had
        or stored here, or if the spot check has not cleared it.
        """
        counts = self._to_count() if may_time else []
        further = [s for s in counts if s in self._suspects or not self._has_count(s)]
        return list(dict.fromkeys(self._selection.timed + further))

    def _is_unreached(self, series: Series) -> bool:
        return self._call(series) in self._unreached

    def _is_untouched(self, series: Series) -> bool:
        """Return whether the change leaves the series alone.

        A series that has tripped a wire runs changed code, even if too rarely for its count to show
        it.
        """
        if self._has_tripwires or self._is_unreached(series):
            return self._is_unreached(series)
        is_same = same_work.is_untouched(*self.work_of(series))
        return self._only_touched and is_same and self._call(series) not in self._suspects

    def _has_count(self, series: Series) -> bool:
        """Return whether counting could be tried, and this machine's records can hold the count."""
        is_storable = self._is_null or bool(self._suite[series.operation].generated)
        return is_storable and not (self._obstacle or self._is_shared(series))

    def _is_shared(self, series: Series) -> bool:
        return any(side.is_shared for side in self.work_of(series))

    def _as_timed(self, series: Series, sides: Sequence[Samples]) -> list[Work]:
        """Return its work with the sides' own audits and long loops. A GPU takes other paths."""
        both = list(self.work_of(series))
        audits = [side.audit_of(series, self._suite) for side in sides]
        if all(audits):
            both = [replace(own, audit=audit) for own, audit in zip(both, audits, strict=True)]
        if all(loops := [side.long_loop(series) for side in sides]):
            both = [replace(own, loop=loop) for own, loop in zip(both, loops, strict=True)]
        return both

    def _call(self, series: Series) -> Series:
        """Return the series whose work this one does. Under a condition, that is the plain call."""
        return plain_call(series, self._suite)

    def _why_never_counted(self, call: Series) -> str | None:
        return _NOT_AN_OPERATION if call.is_ordinary else self._suite[call.operation].uncounted
