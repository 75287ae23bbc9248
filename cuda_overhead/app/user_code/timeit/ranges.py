"""Time the user's statement on each build of a range, and confirm the steps."""

import contextlib
import itertools
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.history import leads
from cuda_overhead.app.user_code.timeit.bench import Bench, is_decided_by_time, row_of
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.measure.user_code.witness import require_imported
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.record import Record
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.worker.packages import BINDINGS, CORE, PACKAGES


def measure(bench: Bench, spec: str, *, with_counts: bool) -> Timing:
    workspace, recorder = bench.workspace, bench.workspace.recorder()
    workspace.require_unambiguous(spec)
    if not (commits := workspace.revisions.in_range(spec)):
        raise CannotMeasure(f"{spec} holds no commits. Write the range as OLD..NEW.")
    if before := workspace.revisions.find(f"{commits[0]}^"):
        commits = [before, *commits]
    bench.write()
    newest = bench.try_out(Side.at(recorder, commits[-1]))
    require_imported(newest.imported, PACKAGES, spec)
    platform = replace(recorder.platform, skips_core=CORE not in newest.imported)
    walk = _Walk(bench, replace(recorder, platform=platform), with_counts=with_counts)
    rows, records = walk.time_each(walk.one_for_each_build(commits, newest.imported), newest)
    if not records:
        raise CannotMeasure(f"No build of {spec} could be timed.")
    found, untimed = bench.timing(records[-1], walk.with_steps(rows)), len(rows) - len(records)
    problem = f"{untimed} of {len(rows)} builds could not be timed."
    return replace(found, problems=[problem] if untimed else [])


class _Walk:
    def __init__(self, bench: Bench, recorder: Recorder, *, with_counts: bool) -> None:
        self._bench, self._recorder, self._with_counts = bench, recorder, with_counts

    def one_for_each_build(self, commits: list[str], imported: Collection[str]) -> list[str]:
        """Return the commits that bring new wheels of the packages which the statement imports."""
        packages = (*imported, *([BINDINGS] if CORE in imported else []))
        subject, python = self._recorder.subject, self._recorder.platform.python

        def key(commit: str) -> object:
            with contextlib.suppress(UnmeasurableCommit):
                return wheels.key(subject.wheels_of(commit, python), packages)
            return commit

        return [next(same) for _, same in itertools.groupby(commits, key)]

    def time_each(
        self, commits: list[str], newest: Trial
    ) -> tuple[dict[str, TimedSide], list[Record]]:
        """Return a row for every commit, and the records of those that could be timed."""
        say(f"Timing {len(commits)} builds")
        bench = self._bench
        with ThreadPoolExecutor(2) as pool:
            trials = list(pool.map(self._try, commits))
        bench.take_trials([*(each for each in trials if isinstance(each, Trial)), newest])
        bench.write()
        about, rows, records = bench.workspace.revisions.describe(commits), {}, []
        for commit, trial in zip(commits, trials, strict=True):
            name = next(iter(about[commit].tags), commit[:8])
            try:
                if isinstance(trial, CannotMeasure):
                    raise trial
                record = bench.sample(self._recorder, Side.at(self._recorder, commit))
                rows[commit] = bench.timed(name, trial, record)
                records.append(record)
            except (Refused, UnmeasurableCommit) as error:
                rows[commit] = TimedSide(name, {}, {}, failed=str(error).splitlines()[-1])
        return rows, records

    def with_steps(self, rows: dict[str, TimedSide]) -> list[TimedSide]:
        """Return the rows, each marked if a paired verdict proves a step from the one before."""
        marked = dict(rows)
        timed = (commit for commit, row in rows.items() if row.ns is not None)
        for base, head in itertools.pairwise(timed):
            if _is_lead(rows[base], rows[head]) and (step := self._confirm(base, head)):
                is_slower = step.verdict == "slower"
                marked[head] = replace(
                    rows[head], step="slower" if is_slower else "faster", change=step.change
                )
        return list(marked.values())

    def _try(self, commit: str) -> Trial | CannotMeasure:
        try:
            return self._bench.try_out(Side.at(self._recorder, commit))
        except (Refused, UnmeasurableCommit) as error:
            return error

    def _confirm(self, base: str, head: str) -> Row | None:
        """Compare two commits in pairs, and return the result if it proves a step.

        The first try is by time alone. Only a small change could be the same work in moved
        code, so only then is the comparison repeated with the work counted.
        """
        both = [Side.at(self._recorder, commit) for commit in (base, head)]
        options = replace(self._bench.options, processes=verdict.LOOKS[0])
        may_count = self._with_counts and not self._bench.is_fresh
        for counts in (False, True) if may_count else (False,):
            found = row_of(self._bench.pair(self._recorder, both, options, counts=counts))
            if not (found and found.verdict in ("slower", "faster")):
                return None
            if is_decided_by_time(found):
                break
        return found


def _is_lead(base: TimedSide, head: TimedSide) -> bool:
    """Return whether the time moved by a history's threshold, or the calls or the GIL changed."""
    does_other = (base.driver_calls, base.gil_releases) != (head.driver_calls, head.gil_releases)
    return does_other or leads.is_beyond("time", base.ns or 0, head.ns or 0, leads.LEAD_THRESHOLD)
