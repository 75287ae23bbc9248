"""One host's share of a backfill. It can be stopped at any moment, and run again."""

import contextlib
import functools
from collections import defaultdict
from dataclasses import dataclass

from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.analysis.timing import chosen_results
from cuda_overhead.app.history import subject_results, verdicts
from cuda_overhead.app.history.backfill import plan
from cuda_overhead.app.history.backfill.plan import Shard
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.record import Record
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.subject.base import BrokenCommit, UnmeasurableCommit
from cuda_overhead.system import FINE, UNMEASURED, printable
from cuda_overhead.system.files import HOST_ID


@dataclass(frozen=True)
class BackfillTask:
    commits: list[str]
    """Oldest first."""
    patterns: list[str] | None
    repeat: int | None
    machine: str | None
    shard: Shard


def build(workspace: Workspace, task: BackfillTask) -> int:
    """Build the share, with no GPU. A failure is left for the measuring to record."""
    workspace.gpu = None
    with workspace.building():
        python = workspace.asv.environments()[0].python
        identity = functools.partial(workspace.subject.identity_if_any, python=python)
        for commit in task.shard.share(list(plan.by_build(task.commits, identity))):
            try:
                workspace.subject.build(commit, python)
            except UnmeasurableCommit as error:
                _say(f"{commit[:8]}: {error}")
    return FINE


def measure(workspace: Workspace, task: BackfillTask) -> int:
    selection = workspace.measurable(workspace.catalogue.select(task.patterns))
    with workspace.measuring(task.machine):
        filler = _Filler(workspace, workspace.recorder(), selection, task.repeat)
        groups = plan.by_build(task.commits, filler.recorder.identity)
        if task.shard.count > 1:
            filler.measure_anchor(list(groups))
        ours = plan.coarse_to_fine(task.shard.share(list(groups)))
        for done, first in enumerate(ours, 1):
            label = f"[{done}/{len(ours)}] "
            try:
                filler.fill(groups[first], label)
            except UnmeasurableCommit as error:
                filler.counts["failed"] += 1
                _say(f"{label}{first[:8]} cannot be measured here, and is not stored: {error}")
        if task.shard.count == 1:  # a share's neighbours are not those of the merged history
            filler.judge_leads(task.commits)
        workspace.asv.refresh()
    _say(", ".join(f"{count} {what}" for what, count in filler.counts.items()) + ".")
    return UNMEASURED if filler.counts["failed"] else FINE


class _Filler:
    def __init__(
        self, workspace: Workspace, recorder: Recorder, selection: Selection, repeat: int | None
    ) -> None:
        self._workspace, self.recorder, self._selection = workspace, recorder, selection
        known_loops = workspace.known_loops[recorder.environment.name]
        self._options = Options(repeat, timeout_s=workspace.timeout_s, known_loops=known_loops)
        self.counts = dict.fromkeys(
            ("measured", "inherited", "already there", "failed", "known not to build"), 0
        )

    def measure_anchor(self, commits: list[str]) -> None:
        """Measure the newest commit that builds. Every host does, to show how they differ."""
        for commit in reversed(commits):
            with contextlib.suppress(UnmeasurableCommit):
                self.recorder.command(commit)
                own = [r for r in self._stored(commit) if r.host.get("id") == HOST_ID]
                if missing := self._missing(own):
                    self._measure(commit, missing, "[common] ")
                return

    def fill(self, group: list[str], label: str) -> None:
        """The commits of a group have identical wheels, so one is measured for them all."""
        elsewhere = self._measured_builds.get(self.recorder.identity(group[0]))
        stored = {commit: self._stored(commit) for commit in [*group, elsewhere] if commit}
        source = min(stored, key=lambda commit: len(self._missing(stored[commit])))
        missing = self._unshared(source, self._missing(stored[source]), stored[source])
        if stored[source] and not missing:
            self.counts["already there"] += 1
        elif stored[source] and not self._builds(source):
            self.counts["known not to build"] += 1
        else:
            stored[source].append(self._measure(source, missing, label))
        newest = max(
            stored[source], key=lambda r: (not r.inherited_from, bool(r.packages), r.started_at)
        )
        for commit in group:
            if not stored[commit]:
                self._workspace.store.add(self.recorder.inherited(commit, newest))
                self.counts["inherited"] += 1

    def judge_leads(self, commits: list[str]) -> None:
        """Judge the leads beside these commits, with those that a stopped backfill has left.

        A series that is uncertain but does not look slower gets no further pairs, since those would
        take most of a minute for each commit.
        """
        within = set(commits)
        asked = {(series.operation, kind) for series, kind in self._selection.each()}

        def is_wanted(_: Timeline, lead: Finding) -> bool:
            beside = *lead.measured, lead.place.start.hash, lead.place.end.hash
            return (lead.series.operation, lead.kind) in asked and not within.isdisjoint(beside)

        verdicts.judge_own_leads(self._workspace, self.recorder, is_wanted, settles_doubts=False)

    def _unshared(self, commit: str, names: list[str], own: list[Record]) -> list[str]:
        """Return the names without the operations for which another commit's result can stand."""
        workspace, recorder = self._workspace, self.recorder
        if not names or any(record.failures for record in own):
            return names
        results = subject_results.of(workspace)
        stored = subject_results.histories(workspace, results.store, recorder.machine.name)
        found = (each for each in stored if each.environment.name == recorder.environment.name)
        if not (history := next(found, None)) or not recorder.identity(commit):
            return names
        log = results.log(stored)
        # Steps are sought along each branch alone, so a result on another would leave a gap.
        through = [set(along) for along in log.branches.values() if commit in along]
        among = set.intersection(*through) if through else set()
        shared = SharedResults(history, log, workspace.catalogue, among)
        python = recorder.platform.python
        wheels = log.commit(commit).pins or workspace.subject.wheel_keys(commit, python)
        begun = {name for record in own for name in (*record.operations, *record.counts)}
        by_operation = defaultdict(list)
        for name in names:
            by_operation[workspace.catalogue.names[name][0].operation].append(name)
        missing_at = functools.cache(
            lambda row: set(self._missing(self._stored(history.points[row].commit)))
        )
        unshared = [
            name
            for operation, lacking in by_operation.items()
            if operation in begun
            or (row := shared.lender(operation, wheels)) is None
            or not missing_at(row).isdisjoint(lacking)
            for name in lacking
        ]
        if not own or len(unshared) == len(names):
            return unshared
        # It has values, though they are shared, so its skips are no sign of a run gone wrong.
        return chosen_results.untried(unshared, own, workspace.catalogue.versions)

    @functools.cached_property
    def _measured_builds(self) -> dict[str | None, str | None]:
        """A commit for each build that has results, in this range or not."""
        return {r.build: r.commit for r in self._stored("") if r.build and r.has_values}

    def _builds(self, commit: str) -> bool:
        """Return whether it builds. If the commit is not to blame, the error is raised."""
        try:
            self.recorder.command(commit)
        except BrokenCommit:
            return False
        return True

    def _stored(self, commit: str) -> list[Record]:
        records = self._workspace.store.load(self.recorder.machine.name, commit)
        return [r for r in records if r.environment.name == self.recorder.environment.name]

    def _missing(self, records: list[Record]) -> list[str]:
        return chosen_results.missing(
            self._selection.names, records, self._workspace.catalogue.versions
        )

    def _measure(self, commit: str, names: list[str], label: str) -> Record:
        record, _ = self.recorder.run(commit, self._workspace.catalogue.named(names), self._options)
        self._workspace.store.add(record)
        problems = [f"{name} failed: {reason}" for reason, name in record.failures.items()]
        if not problems and not record.has_values and names == self._selection.names:
            problems = ["every selected series was skipped"]
        self.counts["failed" if problems else "measured"] += 1
        outcome = "; ".join(problems) or f"{len(names)} series in {record.duration_s:g} s"
        _say(f"{label}{record.revision or commit[:8]}: {outcome}")
        return record


def _say(text: str) -> None:
    print(printable(text), flush=True)
