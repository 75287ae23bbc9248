"""Work out how much of each change in a series is still there today."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.analysis.history.timeline import Curve, Timeline
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.history.finding import Finding


def with_standing(
    found: Sequence[Finding], timeline: Timeline, curve: Curve, threshold: float
) -> list[Finding]:
    """Return the findings of one series, newest first, each with what is left of it."""
    done: list[Finding] = []
    for finding in sorted(found, key=lambda f: (-f.place.span[0], f.place.commits)):
        by_size = _judged(finding, done, curve, threshold)
        done.append(
            _by_its_fault(by_size, timeline, curve, threshold) if finding.fault else by_size
        )
    return done


def _by_its_fault(finding: Finding, timeline: Timeline, curve: Curve, threshold: float) -> Finding:
    """Let a finding last while the audits show its fault, since the time may not show that."""
    level = timeline.levels_around(curve, finding.place.span)[0]
    rows = [] if level is None else curve.rows[curve.starts[level + 1] - 1 :]
    notes = [(row, note) for row in rows if (note := timeline.history.note(curve.series, row))]
    faulty = [
        bool(same_work.difference(notes[0][1].work(), note.work()).fault) for _, note in notes
    ]
    is_small = finding.size <= threshold * abs(finding.before)
    if any(faulty) and not faulty[-1] and is_small:
        mended = notes[len(faulty) - faulty[::-1].index(True)][0]
        name = timeline.log.label(timeline.history.points[mended].commit).name
        return replace(finding, standing="undone", remaining=0.0, undone_in=name)
    if is_small or faulty[-1:] == [True]:
        return replace(finding, standing="present", remaining=finding.size, undone_in=None)
    return finding


def _judged(finding: Finding, later: list[Finding], curve: Curve, threshold: float) -> Finding:
    """Return the finding with how much of it remains today. `later` is newest first.

    It takes a step or a lead to undo a change, and not noise alone.
    """
    whole = replace(finding, standing="present", remaining=finding.size)
    after_it = (
        f for f in later if f.place.position > finding.place.position and f.category != "moved"
    )
    if not (opposed := [f for f in after_it if f.is_slower != finding.is_slower]):
        return whole
    sign, margin = 1 if finding.is_slower else -1, threshold * abs(finding.before)
    left = sign * (_today(curve, since=finding.place.position) - finding.before)
    if finding.is_slower:  # so that what is left of a series' slowdowns adds up
        left -= sum(f.remaining for f in later if f.is_slowdown and f.category == "step")
    size = sign * finding.size
    if left <= min(margin, size / 2):
        reached = (f for f in opposed[::-1] if sign * (f.after - finding.before) <= margin)
        undone_in = next(reached, opposed[0]).place.end.name
        return replace(finding, standing="undone", remaining=0.0, undone_in=undone_in)
    if size - left > margin:
        return replace(finding, standing="partly undone", remaining=sign * left)
    return whole


def _today(curve: Curve, since: int) -> float:
    """Return the newest level, without what the machine has changed after that position."""
    later = (level for level in curve.breaks if curve.positions[curve.starts[level]] > since)
    ends = ((curve.levels[level - 1], curve.levels[level]) for level in later)
    return curve.levels[-1] * math.prod(old / new for old, new in ends if old > 0 and new > 0)
