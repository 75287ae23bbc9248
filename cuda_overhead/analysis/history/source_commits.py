"""Trace a change in a release to the commit of a checkout that has it too."""

from collections import defaultdict
from dataclasses import replace

from cuda_overhead.analysis.history import findings, leads
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.model.commits import Commit
from cuda_overhead.model.history.finding import Finding, Place, SourceCommit
from cuda_overhead.worker.packages import changed_at_source


def traced(
    releases: findings.FindingsByTimeline, checkout: findings.FindingsByTimeline
) -> findings.FindingsByTimeline:
    """Give each finding the largest like one among the commits of the package that was released."""
    known = defaultdict(list)
    for timeline, found in findings.of_code(checkout):
        is_large = leads.is_beyond(found.kind, found.before, found.after, leads.LEAD_THRESHOLD)
        if is_large and found.evidence in ("confirmed", "counted"):
            known[found.series, found.is_slower].append((timeline, found))

    def trace(timeline: Timeline, finding: Finding) -> Finding:
        if finding.excuse or not (alike := known.get((finding.series, finding.is_slower))):
            return finding
        since_ms, until_ms = _branched_ms(timeline, finding.place), finding.place.end.date
        released = {package for package, _, _ in finding.place.packages}
        candidates = [
            (checkout_timeline, commit)
            for checkout_timeline, commit in alike
            if since_ms < commit.place.end.date <= until_ms and _may_be_of(commit, released)
        ]
        if not candidates:
            return finding
        checkout_timeline, commit = max(candidates, key=lambda each: _strength(each[1]))
        machine = checkout_timeline.history.machine.name
        source = SourceCommit(
            commit.place.end, commit.place.commits, machine, commit.environment, commit.kind
        )
        return replace(finding, source=source, explained=finding.explained or commit.explained)

    return {
        timeline: [trace(timeline, finding) for finding in each]
        for timeline, each in releases.items()
    }


def _may_be_of(commit: Finding, released: set[str]) -> bool:
    own = changed_at_source({package for package, _, _ in commit.place.packages})
    return not own or not own.isdisjoint(released)


def _strength(finding: Finding) -> tuple[bool, float]:
    ends = abs(finding.before), abs(finding.after)
    return finding.category == "step", abs(finding.size) / (max(ends) or 1.0)


def _branched_ms(timeline: Timeline, place: Place) -> int:
    """Return the date after which a commit of main can be new in the place's releases.

    That is the release of the oldest wheel that it replaces. A patch release has only a few of
    main's commits, so for a new minor version it is the first release of the minor before.
    """

    def minor(version: str | None) -> list[str]:
        return (version or "").split(".")[:2]

    def is_replaced(commit: Commit, package: str, old: str | None, new: str | None) -> bool:
        pinned = commit.pins.get(package)
        return pinned == old or minor(pinned) == minor(old) != minor(new)

    commits = map(timeline.log.commit, timeline.commits[: place.position])
    dates = (c.date_ms for c in commits if any(is_replaced(c, *each) for each in place.packages))
    return next(dates, place.start.date)
