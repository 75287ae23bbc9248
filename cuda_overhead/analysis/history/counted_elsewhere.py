"""Choose whose counts a machine's pages show. They belong to a build and a Python alone."""

from collections.abc import Sequence

from cuda_overhead.analysis.history.timeline import Timeline


def counting(timeline: Timeline, every: Sequence[Timeline]) -> Timeline | None:
    """Return the timeline of the same branch whose counts stand for this one's commits, if any.

    A history on the null driver keeps its own. Any other takes the one with the most counts of its
    commits. Two histories are never mixed, since their Pythons were compiled apart.
    """
    history = timeline.history

    def counts(other: Timeline) -> int:
        is_ours = [point.commit in history.rows for point in other.history.points]
        curves = (curve for curve in other.curves.values() if curve.kind == "track")
        return sum(sum(map(is_ours.__getitem__, curve.rows)) for curve in curves)

    if not history.machine.gpu and any(kind == "track" for _, kind in timeline.curves):
        return timeline
    sizes = {other: counts(other) for other in every if other.branch == timeline.branch}

    def rank(other: Timeline) -> tuple[int, bool, bool]:
        python = other.history.environment.python
        return sizes[other], other is timeline, python == history.environment.python

    return best if sizes[best := max(sizes, key=rank)] else None
