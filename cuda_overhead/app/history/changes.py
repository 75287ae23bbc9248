"""List the findings in one machine's history, and gate on those after a commit."""

import contextlib
import functools
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from cuda_overhead.analysis.history import findings
from cuda_overhead.analysis.history.gaps import Stretch
from cuda_overhead.app.history import histories, nights, verdicts
from cuda_overhead.app.history.histories import Histories
from cuda_overhead.app.history.verdicts import Judge, StepQuestion
from cuda_overhead.app.timing.report import Stored
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.model.history.changes import Changes
from cuda_overhead.model.history.finding import Finding, merged
from cuda_overhead.system import FINE, UNMEASURED, WORSE, CannotMeasure, some_of


@dataclass(frozen=True)
class Scope:
    """What the user asked about."""

    names: Collection[str]
    since: str | None
    passed: Collection[str]
    """The commit `since` and its ancestors."""
    changeable: Collection[str]
    """Those of the names that a commit can change."""

    def holds(self, finding: Finding) -> bool:
        return finding.name in self.names and finding.place.end.hash not in self.passed

    def stretches(self, found: Histories) -> list[Stretch]:
        """Return what each timeline has after `since`, on the branches that go through it."""
        if not self.since:
            return []
        timelines = [timeline for timeline in found.findings if timeline.own_rows]
        through = [
            timeline for timeline in timelines if self.since in timeline.commits
        ] or timelines
        each = (Stretch(timeline, self.passed, found.stored_evidence) for timeline in through)
        return [stretch for stretch in each if not stretch.is_empty]

    def watched(self, found: Histories, stretch: Stretch) -> list[str]:
        """Return the series that a commit can change, and that the config does not ignore there."""
        timeline, head = stretch.timeline, stretch.sides[1]
        return [
            name
            for name in self.changeable
            if head not in found.limits(f"{name}@{timeline.branch}").ignored
        ]


def find(
    stored: Stored, since: str | None, patterns: list[str] | None, *, confirm: bool
) -> Changes:
    workspace, results = stored.workspace, stored.results
    if confirm and results.repo_setting:
        raise CannotMeasure(
            f"--confirm measures. For --subject, set {results.repo_setting.strip()}."
        )
    names = dict.fromkeys(workspace.catalogue.select(patterns, each=True).names)
    gate = nights.Gate(stored, results.revisions.commit(since)) if since is not None else None
    start = gate.start if gate else None
    changeable = [n for n in names if workspace.can_change(workspace.catalogue.names[n][0])]
    scope = Scope(names, start, results.revisions.ancestors(start) if start else set(), changeable)
    found, problems = histories.read(workspace, results, stored.machine), list[str]()
    if not (newest := found.newest_measured):
        raise CannotMeasure(_no_results(stored))
    if confirm:
        found, problems = _confirmed(stored, found, scope)
    problems += _gaps(stored, found, scope, patterns or [])
    listed = merged(f for _, f in findings.of_code(found.findings) if scope.holds(f))
    listed.sort(
        key=lambda f: (-f.place.end.date, -f.place.position, f.place.commits, f.kind, f.rank)
    )
    cleared = sum(name in names and commit not in scope.passed for _, name, commit in found.cleared)
    machine = found.each[0].machine
    answer = Changes(machine.name, machine.driver, newest, start, listed, cleared, problems)
    if gate and status(answer) != UNMEASURED:
        gate.close_nights()
    return answer


def status(found: Changes) -> int:
    slowdowns = [finding for finding in found.changes if finding.is_slowdown] if found.since else []
    if any(finding.verdict for finding in slowdowns):
        return WORSE
    if found.problems:
        return UNMEASURED
    return WORSE if slowdowns else FINE


def _confirmed(stored: Stored, found: Histories, scope: Scope) -> tuple[Histories, list[str]]:
    """Judge the leads, then the whole stretch, and narrow the steps. Return what stays open."""
    workspace = stored.workspace

    def leads(found: Histories) -> Iterator[StepQuestion]:
        return verdicts.leads(found, scope.holds)

    def whole(found: Histories) -> Iterator[StepQuestion]:
        """Yield the questions that judge each range as a whole, from its first commit to its last.

        Small slowdowns add up, and noise can hide one from the history.
        """
        for stretch in scope.stretches(found):
            for each in stretch.coverage(scope.watched(found, stretch)):
                if each.needs_verdict:
                    yield StepQuestion(
                        stretch.timeline.history.environment.name, stretch.sides, each.name
                    )

    def halves(found: Histories) -> Iterator[StepQuestion]:
        for timeline, finding in findings.of_code(found.findings):
            if finding.evidence == "confirmed" and scope.holds(finding):
                yield from judge.halves(found, timeline, finding)

    with contextlib.ExitStack() as stack:
        start_measuring = functools.cache(
            lambda: stack.enter_context(workspace.measuring(stored.machine))
        )

        def recorder_for(name: str) -> Recorder | None:
            start_measuring()
            envs = (env for env in workspace.asv.environments() if env.name == name)
            return next(map(workspace.recorder, envs), None)

        judge = Judge(workspace, stored.machine, recorder_for)
        found = judge.settle(found, leads, whole, halves)
    slower = verdicts.leads(found, lambda finding: scope.holds(finding) and finding.is_slowdown)
    reasons = (why for q in (*slower, *whole(found)) for why in judge.problems.get(q, []))
    return found, list(dict.fromkeys(reasons))


def _gaps(stored: Stored, found: Histories, scope: Scope, patterns: list[str]) -> Iterator[str]:
    """Yield what keeps the gate from passing although no slowdown shows."""
    branches = found.log.branches.values()
    through = [along for along in branches if scope.since in along] or branches
    if not scope.since or all(along[-1] in scope.passed for along in through if along):
        return
    compared, is_explained = set(), False
    for stretch in scope.stretches(found):
        missing = defaultdict(list)
        for each in stretch.coverage(scope.watched(found, stretch)):
            if each.gap:
                missing[each.gap].append(each.name)
            elif each.is_compared:
                compared.add(each.name)
        base, head = (found.log.label(commit).name for commit in stretch.sides)
        environment = stretch.timeline.history.environment.name
        if stretch.failure:
            yield f"The newest measured commit has failed, in {environment}: {stretch.failure}"
        for gap, names in missing.items():
            yield (
                f"{some_of(names)} could not be judged from {base} to {head} in {environment}: "
                f"{gap}. Measure both again, or use --confirm."
            )
        is_explained = is_explained or bool(missing or stretch.failure)
    select, since = stored.workspace.catalogue.select, found.log.label(scope.since).name
    for pattern in () if is_explained else patterns or [""]:
        if compared.isdisjoint(select([pattern]).names):
            which = f"No series that matches {pattern}" if pattern else "No series"
            flag = f" -b {shlex.quote(pattern)}" if pattern else ""
            yield (
                f"{which} has results on {stored.machine} both up to {since} and after it, so "
                f"nothing was compared. Measure them: `{stored.results.repo_setting}cuda-overhead "
                f"backfill {found.log.label(scope.since).word}^..HEAD{flag}`."
            )


def _no_results(stored: Stored) -> str:
    results = stored.results
    others = " or ".join(name for name in results.store.machines() if name != stored.machine)
    return (
        f"No results on {stored.machine}. Measure some: "
        f"`{results.repo_setting}cuda-overhead backfill HEAD~10..HEAD`."
    ) + (f" Or pass --machine {others}." if others else "")
