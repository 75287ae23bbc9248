"""The stored histories along their branches, with their findings: for the site and the terminal."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from cuda_overhead.analysis.history import overview, source_commits
from cuda_overhead.analysis.history.evidence import StoredEvidence
from cuda_overhead.analysis.history.findings import ChangeFinder, FindingsByTimeline, Limits
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.app.causes.inquiry import obstacle
from cuda_overhead.app.history import subject_results
from cuda_overhead.app.history.subject_results import SubjectResults
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.history.answer import Answer
from cuda_overhead.model.timing.report import Report
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.system import parallel


@dataclass(frozen=True)
class Histories:
    """Of one subject."""

    each: list[History]
    log: CommitLog
    findings: FindingsByTimeline
    cleared: set[tuple[str, str, str]]
    """The environment, the name and the commit of each lead that a verdict has cleared."""
    stored_evidence: StoredEvidence
    limits: Callable[[str], Limits]
    """Takes NAME@BRANCH."""

    @property
    def newest_measured(self) -> str | None:
        """The newest measured commit of the first branch that has any, in any environment."""
        for branch, along in self.log.branches.items():
            timelines = [
                timeline
                for timeline in self.findings
                if timeline.own_rows and timeline.branch == branch
            ]
            if timelines:
                return along[
                    max(timeline.positions[timeline.own_rows[-1]] for timeline in timelines)
                ]
        return None


def read(
    workspace: Workspace,
    results: SubjectResults,
    machine: str | None = None,
    only: Collection[str] | None = None,
) -> Histories:
    """Read the histories of one machine or of all, keeping the commits in `only` if it is given."""
    store, found = results.store, subject_results.histories(workspace, results.store, machine)
    for history in found if only is not None else ():
        history.keep(set(only or ()).__contains__)
        history.settle()

    def everything() -> Sequence[History]:
        return subject_results.histories(workspace, store) if machine or only else found

    suite, log = workspace.catalogue, results.log(found)
    stored_evidence = StoredEvidence(
        log, suite, everything, lambda s: obstacle(s, suite.operations)
    )
    timelines = [
        Timeline(history, log, branch, suite, partial(parallel.each, values=history.size))
        for history in found
        for branch, along in log.branches.items()
        if not history.rows.keys().isdisjoint(along)
    ]
    limits = _limits(workspace, log)
    finders = {timeline: ChangeFinder(timeline, limits, stored_evidence) for timeline in timelines}
    findings = {timeline: finder.findings for timeline, finder in finders.items()}
    cleared = {
        (x.history.environment.name, *lead) for x in timelines for lead in finders[x].cleared
    }
    measured = [history for history in found if history.points]
    return Histories(measured, log, findings, cleared, stored_evidence, limits)


def with_other_subject(workspace: Workspace, own: Histories) -> list[Histories]:
    """Return the histories of both subjects, each with what the other says of its findings."""
    if not (results := subject_results.other(workspace)).store.paths():
        return [own]
    other = read(workspace, results)
    releases, checkout = (own, other) if own.log.subject == Releases.name else (other, own)
    both = [
        replace(releases, findings=source_commits.traced(releases.findings, checkout.findings)),
        replace(
            checkout, findings=source_commits.with_sequels(checkout.findings, releases.findings)
        ),
    ]
    return both if releases is own else both[::-1]


def answer(workspace: Workspace, results: SubjectResults, report: Report) -> Answer:
    """Return a report's opening answer, with the steps of its history up to its commit."""
    found = read(workspace, results, report.machine).findings if report.commit else {}
    timelines = (x for x in found if x.history.environment.name == report.environment)
    findings, measured = [], 0
    if timeline := next(
        (timeline for timeline in timelines if report.commit in timeline.commits), None
    ):
        last = timeline.commits.index(report.commit or "")
        findings = [finding for finding in found[timeline] if finding.place.position <= last]
        measured = sum(timeline.positions[row] <= last for row in timeline.own_rows)
    suite, is_null = workspace.catalogue.operations, report.driver == "null"
    return overview.answer(report.operations, suite, findings, is_null=is_null, measured=measured)


def _limits(workspace: Workspace, log: CommitLog) -> Callable[[str], Limits]:
    """Return a function that gives the config's limits on the findings of a series.

    As in asv, the patterns of the config are matched against NAME@BRANCH.
    """
    config, revisions = workspace.config, workspace.revisions

    @cache
    def ignored(first: str | None) -> set[str]:
        if first is None:
            return set(log.commits)
        is_own = log.subject == workspace.subject.name  # the config names commits of that one
        return revisions.ancestors(revisions.commit(first)) if is_own else set()

    def of(name: str) -> Limits:
        thresholds = (x for key, x in config.regressions_thresholds.items() if re.match(key, name))
        firsts = (x for key, x in config.regressions_first_commits.items() if re.match(key, name))
        commits = set[str]().union(*map(ignored, firsts))
        return Limits(max(thresholds, default=None), commits)

    return of
