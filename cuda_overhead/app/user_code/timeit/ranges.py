"""Time the user's statement on each build of a range, and confirm the steps."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.history import leads, search
from cuda_overhead.app import sides
from cuda_overhead.app.user_code.timeit.snippets import SERIES
from cuda_overhead.app.user_code.timeit.splits import Splits, with_split
from cuda_overhead.app.user_code.timeit.timer import StatementTimer, row_of
from cuda_overhead.measure.causes.series_stacks import FOR_A_SPLIT_S
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.measure.user_code.witness import require_imported
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.record import Record
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.side_kinds import Revision, Settled, packages_named
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.worker.packages import spared_by_imports, with_dependencies


class OnRange:
    """Times a statement over a range of commits, or of one package's releases.

    The constructor finds the builds of the range that matter, and tries the statement on each.
    """

    def __init__(self, timer: StatementTimer, spec: str) -> None:
        self._recorder = timer.workspace.recorder()
        self._spec, self.timer, self._notes = spec, timer, list[str]()
        self._named = self._sides_in_range()
        newest_name = next(reversed(self._named))
        side = self._build(newest_name, [newest_name])
        newest, python = timer.try_out(side), self._recorder.platform.python
        own = packages_named(self._named[newest_name], side.command.build, python)
        require_imported(with_dependencies(newest.imported), own, spec)
        spared = spared_by_imports(newest.imported)
        platform = replace(self._recorder.platform, unused=spared)
        self._recorder = replace(self._recorder, platform=platform)
        names = search.first_of_each_build(list(self._named), lambda n: self._wheels_of(n, spared))
        say(f"Timing {len(names)} builds")
        self._built = {name: self._build_if_possible(name, names) for name in names}
        with ThreadPoolExecutor(2) as pool:
            self._trials = dict(zip(names, pool.map(self._try, names), strict=True))
        tried = (each for each in self._trials.values() if isinstance(each, Trial))
        self.timer = timer.after([*tried, newest])

    def measure(self, *, with_counts: bool) -> Timing:
        rows, records = self._time_each()
        if not records:
            raise CannotMeasure(f"No build of {self._spec} could be timed.")
        for base, head in _leads(rows):
            if not (step := self._confirm(base, head, with_counts=with_counts)):
                ends = (rows[name].dependencies or {} for name in (base, head))
                said = wheels.on_dependencies(wheels.changed_versions(*ends))
                self._notes += [f"From {base} to {head}, with no step: {each}" for each in said]
            else:
                is_slower = step.verdict == "slower"
                rows[head] = replace(
                    rows[head], step="slower" if is_slower else "faster", change=step.change
                )
        found = self.timer.timing(records[-1], [*rows.values()], self._notes)
        untimed = len(rows) - len(records)
        problem = f"{untimed} of {len(rows)} builds could not be timed."
        return replace(found, problems=[problem] if untimed else [])

    def _sides_in_range(self) -> dict[str, Settled]:
        """Return the sides by their names, oldest first. The first is the range's start."""
        workspace, spec, python = self.timer.workspace, self._spec, self._recorder.platform.python
        workspace.require_unambiguous(spec)
        if (releases := workspace.sides.releases_in(spec, python)) is not None:
            found = {name: workspace.sides.settle(side, python) for name, side in releases.items()}
        else:
            commits = workspace.revisions.in_range(spec)
            if commits and (before := workspace.revisions.find(f"{commits[0]}^")):
                commits = [before, *commits]
            about = workspace.revisions.describe(commits)
            found = {next(iter(about[c].tags), c[:8]): Revision(c) for c in commits}
        if not found:
            raise CannotMeasure(f"{spec} holds no commits. Write the range as OLD..NEW.")
        return found

    def _wheels_of(self, name: str, spared: wheels.Spared) -> object:
        """Return what is equal for the sides whose wheels are, without building any."""
        if isinstance(side := self._named[name], Revision):
            with contextlib.suppress(UnmeasurableCommit):
                subject, python = self._recorder.subject, self._recorder.platform.python
                return wheels.key(subject.wheels_of(side.commit, python), spared)
        return name

    def _build(self, name: str, among: Sequence[str]) -> Side:
        every = [self._named[each] for each in among]
        return sides.side_of(self.timer.workspace, self._recorder, self._named[name], every)

    def _build_if_possible(self, name: str, among: Sequence[str]) -> Side | UnmeasurableCommit:
        try:
            return self._build(name, among)
        except UnmeasurableCommit as error:
            return error

    def _try(self, name: str) -> Trial | CannotMeasure:
        if not isinstance(side := self._built[name], Side):
            return side
        try:
            return self.timer.try_out(side)
        except (Refused, UnmeasurableCommit) as error:
            return error

    def _time_each(self) -> tuple[dict[str, TimedSide], list[Record]]:
        """Return a row for every side, and the records of those that could be timed."""
        rows, records = {}, []
        for name, trial in self._trials.items():
            try:
                if isinstance(trial, CannotMeasure):
                    raise trial
                side = self._built[name]
                assert isinstance(side, Side)
                record = self.timer.sample(self._recorder, side)
                rows[name] = self._with_split(self.timer.timed(name, trial, record), side, record)
                records.append(record)
            except (Refused, UnmeasurableCommit) as error:
                rows[name] = TimedSide(name, {}, {}, failed=str(error).splitlines()[-1])
        return rows, records

    def _with_split(self, row: TimedSide, side: Side, record: Record) -> TimedSide:
        splits = Splits.sample(self.timer, [side], FOR_A_SPLIT_S)
        self._notes += splits.notes
        return next((with_split(row, call) for call in splits.calls([row], [record])), row)

    def _confirm(self, base: str, head: str, *, with_counts: bool) -> Row | None:
        """Compare two sides in pairs, and return the result if it proves a step."""
        both = [self._build(name, (base, head)) for name in (base, head)]
        run = self.timer.time_in_pairs(self._recorder, both, verdict.LOOKS[0])
        if not (found := row_of(run.judged())) or found.verdict not in ("slower", "faster"):
            return None

        def does_same_work() -> bool:
            run.count()
            return run.judged().surveyed.differences[SERIES].direction == "same"

        may_count = with_counts and not (self.timer.is_fresh or found.fault)
        if may_count and verdict.has_only_moved(found.change, found.base, does_same_work):
            return None
        self._notes += [f"From {base} to {head}: {each}" for each in sides.on_dependencies(both)]
        return found


def _leads(rows: dict[str, TimedSide]) -> Iterator[tuple[str, str]]:
    """Yield the neighbouring sides between which the rows suggest a step."""

    def is_timed(commit: str) -> bool:
        return rows[commit].ns is not None

    def has_a_lead(commits: Sequence[str]) -> bool:
        timed = map(rows.__getitem__, filter(is_timed, commits))
        return any(itertools.starmap(_is_lead, itertools.pairwise(timed)))

    return search.steps(list(rows), is_timed, lambda stretches: filter(has_a_lead, stretches))


def _is_lead(base: TimedSide, head: TimedSide) -> bool:
    """Return whether the time moved by a history's threshold, or the calls or the GIL changed."""
    does_other = (base.driver_calls, base.gil_releases) != (head.driver_calls, head.gil_releases)
    return does_other or leads.is_beyond("time", base.ns or 0, head.ns or 0, leads.LEAD_THRESHOLD)
