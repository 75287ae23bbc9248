"""Observe and count the selected series on each side, and gather their causes."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cuda_overhead.analysis.causes import function_costs, import_costs
from cuda_overhead.analysis.causes.boundary import Profile
from cuda_overhead.analysis.causes.line_costs import LineCosts
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.analysis.compare.disagreements import disagreements
from cuda_overhead.analysis.timing import report
from cuda_overhead.analysis.work import driver_calls, same_work
from cuda_overhead.app.base_workspace import BaseWorkspace
from cuda_overhead.app.causes import ranking
from cuda_overhead.app.sides import Ready
from cuda_overhead.measure.causes import observations, profiler, surveyor
from cuda_overhead.measure.recorder import Clock
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.causes.source_files import SourceFile
from cuda_overhead.model.causes.why import Explanations, Flame, Observed, Seen, Why
from cuda_overhead.model.compare.comparison import Verdict
from cuda_overhead.model.origin import Measured
from cuda_overhead.model.record import Layer, Record
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Selection, Suite, plain_call
from cuda_overhead.model.work.work import WorkDifference
from cuda_overhead.subject.line_tables import LineTables
from cuda_overhead.system import CannotMeasure, some_of
from cuda_overhead.worker.suite.fresh_process import FreshProcess

MOST_SAMPLED_UNCOUNTED = 12
"""Where nothing can be counted, so many series are sampled instead. Each takes seconds."""


def obstacle(series: Series, suite: Suite) -> str | None:
    """Return the reason why a series can never be explained, or None if it can be."""
    if series.is_control:
        return "it runs none of the code under test"
    if series.is_ordinary:
        return "it is not an Operation"
    if _is_start_up(series, suite):
        return None
    return suite[plain_call(series, suite).operation].uncounted


class Inquiry:
    """Finds the causes in the selected series, on one side or between two. It stores nothing."""

    def __init__(
        self,
        workspace: BaseWorkspace,
        suite: Suite,
        ready: Ready,
        selected: list[Series],
        stored_pairs: Sequence[tuple[Record, Record]] = (),
    ) -> None:
        """`stored_pairs` are earlier comparisons of the same sides, which counts may contradict."""
        self._workspace, self._ready, self._suite = workspace, ready, suite
        self._stored_pairs, self._clock = stored_pairs, Clock()
        self._selected = [series for series in selected if not series.is_control]
        possible = (series for series in selected if not obstacle(series, self._suite))
        self._wanted = list(dict.fromkeys(plain_call(series, self._suite) for series in possible))
        self._platforms = [recorder.platform for recorder in ready.recorders]
        self.sides = [Samples(side.command) for side in ready.sides]
        self._tables = [LineTables(side.command.build) for side in ready.sides]
        suites_own = {} if workspace.runs_users_code else _suite_files(workspace.folders.benchmarks)
        self._lines = LineCosts(SourceDiff(*(self._tables[i].files | suites_own for i in (0, -1))))
        self._told: list[tuple[Explained, Flame]] = []
        self._profiles_of_head: dict[Series, Profile] = {}
        self._unchanged: list[str] = []
        self.left_to_samples: list[Series] = []
        """After `run`: the series whose count belies a stored verdict, or could not be had."""
        self._notes, self._problems = list(ready.caveats), list[str]()

    def run(self, names: Sequence[str]) -> Why:
        """`names` are the sides as the user gave them."""
        return self._of_sides(self._explanations(), names)

    def with_ranking(self, found: Why) -> Why:
        """Add the ranking of the series that `run` has explained on one side."""
        profiles, tables = self._profiles_of_head, self._tables[0]
        if not profiles:
            return found
        divider = surveyor.Divider(
            self.sides[0], tables, self._suite, list(profiles), self._workspace.timeout_s
        )
        work = {series: divider.surveyed(series, profile) for series, profile in profiles.items()}
        return ranking.added_to(found, work, self._suite, tables)

    def rank(self, name: str) -> Why:
        """Rank where one side's series spend their instructions, and explain none by itself."""
        wanted = [series for series in self._wanted if not _is_start_up(series, self._suite)]
        counter = surveyor.Surveyor(self._platforms[0], self._suite, self._workspace.timeout_s)
        work = counter.survey(self.sides[0], self._tables[0], wanted)
        ended = ((series, each) for series, each in work.items() if each.instructions is None)
        self.sides[0].ended |= {s: Layer(skipped=w.skipped, failed=w.failed) for s, w in ended}
        none = Explanations([], [], [], [], self._gaps(), self._notes, self._problems, [], {})
        found = ranking.added_to(self._of_sides(none, [name]), work, self._suite, self._tables[0])
        if not (found.ranked_series or found.problems):
            found.problems.append("None of those series runs.")
        return found

    def _of_sides(self, found: Explanations, names: Sequence[str]) -> Why:
        *base, head = (
            Measured(side.commit, name, samples.packages or side.command.packages)
            for side, name, samples in zip(self._ready.sides, names, self.sides, strict=True)
        )
        origin = vars(report.origin(self.record))
        return Why(**vars(found), **origin, base=base[0] if base else None, head=head)

    @functools.cached_property
    def record(self) -> Record:
        """A record of the head with no results. Ask for it after `run`."""
        commit, nothing = self._ready.sides[-1].commit, Selection(self._suite, [])
        recorder = self._ready.recorders[-1]
        return recorder.record(commit, self._clock, self.sides[-1], {}, nothing, Options())

    def _explanations(self) -> Explanations:
        start_up = [series for series in self._wanted if _is_start_up(series, self._suite)]
        observed = self._observe([series for series in self._wanted if series not in start_up])
        self._count(observed)
        self._time_imports(start_up)
        skipped = self._gaps()
        if not (observed or self._told or self._unchanged or self._problems):
            self._problems.append("None of those series runs on every side.")
        found = function_costs.in_order(explained for explained, _ in self._told)
        flames = {flame.name: flame for _, flame in self._told}
        return Explanations(
            series=found,
            groups=function_costs.groups(found),
            observed=observed,
            unchanged=self._unchanged,
            skipped=skipped,
            notes=self._notes,
            problems=self._problems,
            flames=[flames[each.name] for each in found],
            texts=self._lines.texts,
        )

    def _observe(self, wanted: list[Series]) -> list[Observed]:
        def observe_side(number: int) -> dict[Series, Seen]:
            platform, timeout_s = self._platforms[number], self._workspace.timeout_s
            command = self.sides[number].command
            self.sides[number], seen = observations.observe(
                platform, command, self._suite, wanted, timeout_s
            )
            return seen

        with ThreadPoolExecutor(len(self.sides)) as pool:
            both = list(pool.map(observe_side, range(len(self.sides))))
        found = []
        for series in (series for series in wanted if all(series in side for side in both)):
            *base, head = (side[series] for side in both)
            calls = driver_calls.change(*(s.audits[series] for s in self.sides)) if base else None
            found.append(Observed(*series, head, base[0] if base else None, calls))
        return found

    def _count(self, observed: list[Observed]) -> None:
        if not observed:
            return
        try:
            counter = profiler.Profiler(self._platforms, self._suite, self._workspace.timeout_s)
        except CannotMeasure as error:
            self._problems.append(str(error))
            self._leave_to_samples({each.series for each in observed})
            return
        counts = counter.profile(self.sides, [each.series for each in observed])
        audits = (each for side in self.sides for each in side.audits.items())
        self._leave_to_samples({series for series, audit in audits if audit.shares_work})
        by_side = (
            profiler.with_compiled_lines([each[side].profile for each in counts.values()], tables)
            for side, tables in enumerate(self._tables)
        )
        stripped: set[str] = set()
        for (series, each), profiles in zip(
            counts.items(), zip(*by_side, strict=True), strict=True
        ):
            if len(each) == 1 or self._has_changed(series, same_work.difference(*each)):
                *base, head = profiles
                told = function_costs.of_profiles(
                    series, base[0] if base else None, head, self._lines
                )
                self._told.append(told)
                self._profiles_of_head[series] = head
                stripped.update(*(profile.stripped() for profile in profiles))
        if any(cause.is_driver_change for told, _ in self._told for cause in told.causes):
            self._notes.append(
                "The null driver does no work, so a driver call costs more on a GPU than its "
                "instructions say."
            )
        if stripped:
            self._notes.append(
                f"{some_of(sorted(stripped))}: no symbols, as in most released wheels. That hides "
                "which function of a module ran, or made a call, so each is taken whole. A build "
                "from a checkout has symbols and lines."
            )

    def _leave_to_samples(self, uncounted: set[Series]) -> None:
        timed = [
            s for s in self._selected if s in uncounted and not self._suite[s.operation].generated
        ]
        self.left_to_samples += timed if len(timed) <= MOST_SAMPLED_UNCOUNTED else []

    def _has_changed(self, series: Series, difference: WorkDifference) -> bool:
        """Return whether there is a change to explain, and note what the causes will not show."""
        counted: Verdict = "same"
        if both := difference.counts.instructions:
            counted = "slower" if both[1] > both[0] else "faster"
        for timed in (s for s in self._selected if plain_call(s, self._suite) == series):
            version = self._suite[timed.operation].version
            if notes := disagreements(self._stored_pairs, timed, version, counted):
                self._notes += notes
                self.left_to_samples.append(timed)
        if difference.fault_by_counts:
            self._notes.append(f"{series.name()} has {difference.fault_by_counts}.")
        if difference.direction == "same":
            self._unchanged.append(series.name("track"))
        return difference.direction != "same"

    def _time_imports(self, wanted: list[Series]) -> None:
        found = observations.time_imports(
            self.sides, self._suite, wanted, self._workspace.timeout_s
        )
        under_test = self.sides[-1].command.build.under_test
        for series, (*base, head) in found.items():
            if told := import_costs.explain(series, base[0] if base else [], head, under_test):
                self._told.append(told)
            else:
                self._unchanged.append(series.name())

    def _gaps(self) -> dict[str, str]:
        """Add the failures to the problems, and return the reason for each skip."""
        skipped = {s.name(): why for s in self._selected if (why := obstacle(s, self._suite))}
        wanted = set(self._wanted)
        for label, side in zip(("BASE", "HEAD")[-len(self.sides) :], self.sides, strict=True):
            for series, end in side.ended.items():
                if series in wanted and end.failed:
                    self._problems.append(f"{series.name()} failed on {label}: {end.failed}")
                elif series in wanted and end.skipped:
                    skipped[series.name()] = end.skipped
        return skipped


def _is_start_up(series: Series, suite: Suite) -> bool:
    return issubclass(suite[series.operation], FreshProcess)


def _suite_files(folder: Path) -> dict[str, SourceFile]:
    """Return the files that hold the bodies, whose own lines are listed too."""
    named = {path.relative_to(folder.parent).as_posix(): path for path in folder.rglob("*.py")}
    return {name: SourceFile(name, name, path) for name, path in named.items()}
