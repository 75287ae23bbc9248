"""Join the two histories: a release's change to its commit, and a commit's to its fate since."""

from collections import defaultdict
from dataclasses import replace

from cuda_overhead.analysis.history import findings, leads
from cuda_overhead.analysis.history.findings import FindingsByTimeline
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.model.commits import Commit
from cuda_overhead.model.history.finding import Finding, Place, Sequel, SourceCommit
from cuda_overhead.worker.packages import changed_at_source


def traced(releases: FindingsByTimeline, checkout: FindingsByTimeline) -> FindingsByTimeline:
    """Give each finding the largest like one among the commits of the package that was released."""
    known = defaultdict(list)
    for timeline, found in findings.of_code(checkout):
        is_large = leads.is_beyond(found.kind, found.before, found.after, leads.LEAD_THRESHOLD)
        if is_large and found.evidence in ("confirmed", "counted"):
            known[found.series, found.is_slower].append((timeline, found))

    def trace(timeline: Timeline, finding: Finding) -> Finding:
        alike = () if finding.excuse else known.get((finding.series, finding.is_slower), ())
        if not (candidates := [each for each in alike if _may_hold(timeline, finding, each[1])]):
            return finding
        checkout_timeline, commit = max(candidates, key=lambda each: _strength(each[1]))
        machine = checkout_timeline.history.machine.name
        source = SourceCommit(
            commit.place.end, commit.place.commits, machine, commit.environment, commit.kind
        )
        return replace(finding, source=source, explained=finding.explained or commit.explained)

    return {timeline: [trace(timeline, f) for f in each] for timeline, each in releases.items()}


def with_sequels(checkout: FindingsByTimeline, releases: FindingsByTimeline) -> FindingsByTimeline:
    """Give each slowdown of a commit what later releases show of it."""
    main = next((next(iter(timeline.log.branches)) for timeline in releases), None)
    on_main = [timeline for timeline in releases if timeline.branch == main]
    steps = defaultdict(list)
    for timeline in on_main:
        for step in (f for f in releases[timeline] if f.is_slower and f.category == "step"):
            steps[step.series, step.kind].append((timeline, step))

    def sequel(finding: Finding) -> Sequel | None:
        key, ends = (finding.series, finding.kind), []
        for timeline in (each for each in on_main if key in each.curves):
            ends.append(timeline.log.label(timeline.commits[timeline.curves[key].positions[-1]]))
        newest = max(ends, key=lambda label: label.date, default=None)
        if not (newest and finding.as_of and newest.date > finding.as_of.date):
            return None
        if not (held := [step for own, step in steps[key] if _may_hold(own, step, finding)]):
            return Sequel(newest.name)
        step = max(held, key=_strength)
        return Sequel(
            (step.as_of or newest).name, step.place.end.name, step.standing, step.undone_in
        )

    return {
        timeline: [replace(f, sequel=sequel(f)) if f.is_slowdown else f for f in each]
        for timeline, each in checkout.items()
    }


def _may_hold(timeline: Timeline, release: Finding, commit: Finding) -> bool:
    """Return whether the commit is one of those that the release brought."""
    is_in_time = (
        _branched_ms(timeline, release.place) < commit.place.end.date <= release.place.end.date
    )
    released = {package for package, _, _ in release.place.packages}
    own = changed_at_source({package for package, _, _ in commit.place.packages})
    return is_in_time and (not own or not own.isdisjoint(released))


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
