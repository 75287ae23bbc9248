"""Time the user's statement on each build of a range, and confirm the steps."""

import contextlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.history import leads, search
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
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.worker.packages import BINDINGS, CORE, PACKAGES


class OnRange:
    """Times a statement over a range.

    The constructor finds the builds of the range that matter, and tries the statement on each.
    """

    def __init__(self, timer: StatementTimer, spec: str) -> None:
        workspace, recorder = timer.workspace, timer.workspace.recorder()
        workspace.require_unambiguous(spec)
        if not (commits := workspace.revisions.in_range(spec)):
            raise CannotMeasure(f"{spec} holds no commits. Write the range as OLD..NEW.")
        if before := workspace.revisions.find(f"{commits[0]}^"):
            commits = [before, *commits]
        newest = timer.try_out(Side.at(recorder, commits[-1]))
        require_imported(newest.imported, PACKAGES, spec)
        platform = replace(recorder.platform, skips_core=CORE not in newest.imported)
        self._spec, self.timer, self._recorder = spec, timer, replace(recorder, platform=platform)
        self._notes: list[str] = []
        commits = self._first_of_each_build(commits, newest.imported)
        say(f"Timing {len(commits)} builds")
        with ThreadPoolExecutor(2) as pool:
            self._trials = dict(zip(commits, pool.map(self._try, commits), strict=True))
        tried = (each for each in self._trials.values() if isinstance(each, Trial))
        self.timer = timer.after([*tried, newest])

    def measure(self, *, with_counts: bool) -> Timing:
        rows, records = self._time_each()
        if not records:
            raise CannotMeasure(f"No build of {self._spec} could be timed.")
        for base, head in _leads(rows):
            if step := self._confirm(base, head, with_counts=with_counts):
                is_slower = step.verdict == "slower"
                rows[head] = replace(
                    rows[head], step="slower" if is_slower else "faster", change=step.change
                )
        found = self.timer.timing(records[-1], [*rows.values()], self._notes)
        untimed = len(rows) - len(records)
        problem = f"{untimed} of {len(rows)} builds could not be timed."
        return replace(found, problems=[problem] if untimed else [])

    def _first_of_each_build(self, commits: list[str], imported: Collection[str]) -> list[str]:
        """Return the commits that bring new wheels of the packages which the statement imports."""
        packages = (*imported, *([BINDINGS] if CORE in imported else []))
        subject, python = self._recorder.subject, self._recorder.platform.python

        def wheels_of(commit: str) -> object:
            with contextlib.suppress(UnmeasurableCommit):
                return wheels.key(subject.wheels_of(commit, python), packages)
            return commit

        return search.first_of_each_build(commits, wheels_of)

    def _try(self, commit: str) -> Trial | CannotMeasure:
        try:
            return self.timer.try_out(Side.at(self._recorder, commit))
        except (Refused, UnmeasurableCommit) as error:
            return error

    def _time_each(self) -> tuple[dict[str, TimedSide], list[Record]]:
        """Return a row for every commit, and the records of those that could be timed."""
        about, rows, records = self.timer.workspace.revisions.describe([*self._trials]), {}, []
        for commit, trial in self._trials.items():
            name = next(iter(about[commit].tags), commit[:8])
            try:
                if isinstance(trial, CannotMeasure):
                    raise trial
                record = self.timer.sample(self._recorder, side := Side.at(self._recorder, commit))
                rows[commit] = self._with_split(self.timer.timed(name, trial, record), side, record)
                records.append(record)
            except (Refused, UnmeasurableCommit) as error:
                rows[commit] = TimedSide(name, {}, {}, failed=str(error).splitlines()[-1])
        return rows, records

    def _with_split(self, row: TimedSide, side: Side, record: Record) -> TimedSide:
        splits = Splits.sample(self.timer, [side], FOR_A_SPLIT_S)
        self._notes += splits.notes
        return next((with_split(row, call) for call in splits.calls([row], [record])), row)

    def _confirm(self, base: str, head: str, *, with_counts: bool) -> Row | None:
        """Compare two commits in pairs, and return the result if it proves a step."""
        both = [Side.at(self._recorder, commit) for commit in (base, head)]
        run = self.timer.time_in_pairs(self._recorder, both, verdict.LOOKS[0])
        if not (found := row_of(run.judged())) or found.verdict not in ("slower", "faster"):
            return None

        def does_same_work() -> bool:
            run.count()
            return run.judged().surveyed.differences[SERIES].direction == "same"

        may_count = with_counts and not (self.timer.is_fresh or found.fault)
        if may_count and verdict.has_only_moved(found.change, found.base, does_same_work):
            return None
        return found


def _leads(rows: dict[str, TimedSide]) -> Iterator[tuple[str, str]]:
    """Yield the neighbouring commits between which the rows suggest a step."""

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
