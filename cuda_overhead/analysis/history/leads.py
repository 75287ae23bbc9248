"""Where a history says that a series may have changed. Only a paired verdict says that it did."""

import itertools
from collections.abc import Iterator

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.history.timeline import Curve, Span, Timeline
from cuda_overhead.analysis.work import same_work
from cuda_overhead.model.series import Kind
from cuda_overhead.model.work.work import Work

LEAD_THRESHOLD = 0.05
"""How far two levels must be apart, as in asv, unless the config says otherwise."""
LEAD_NS = verdict.MARGIN_NS
"""Two times must also be this far apart. No verdict could confirm less."""


def nominated(timeline: Timeline, curve: Curve, threshold: float) -> dict[Span, bool]:
    """Return where the series' work changes, or its value by more than the threshold.

    The value says whether it got slower. Work decides that only where the time does not.
    """
    if curve.kind == "time":  # no verdict could confirm less than the operation's margin
        threshold = max(threshold, timeline.suite.operations[curve.series.operation].margin or 0.0)
    changes = list(_jumps(timeline, curve, threshold))
    if curve.kind == "time":
        counts = timeline.curves.get((curve.series, "track"))
        recounted = _count_changes(timeline, counts) if counts else ()
        timed = [x for x in recounted if None not in timeline.levels_around(curve, x[0])]
        changes = [*_call_changes(timeline, curve), *timed, *changes]
    return dict(changes)


def is_beyond(kind: Kind, before: float, after: float, threshold: float) -> bool:
    """Return whether two values are further apart than the threshold (0.05 is 5%).

    This decides a lead, a change of the machine, and a lead in a range of `timeit`.
    """
    if kind == "time" and abs(after - before) <= LEAD_NS:
        return False
    return verdict.judge_values(before, after, factor=1 + threshold).is_proved


def _jumps(timeline: Timeline, curve: Curve, threshold: float) -> Iterator[tuple[Span, bool]]:
    # Nearly all neighbours are ruled out by this product, which is far quicker than the rule.
    least = threshold / (1 + threshold)
    for level, (before, after) in enumerate(itertools.pairwise(curve.levels), 1):
        may_be_beyond = abs(after - before) >= least * abs(before) and level not in curve.breaks
        if may_be_beyond and is_beyond(curve.kind, before, after, threshold):
            yield timeline.span_before(curve, level), after > before


def _count_changes(timeline: Timeline, counts: Curve) -> Iterator[tuple[Span, bool]]:
    for level, (before, after) in enumerate(itertools.pairwise(counts.levels), 1):
        may_differ = (
            abs(after - before) > same_work.MARGIN_INSTRUCTIONS and level not in counts.breaks
        )
        if may_differ and same_work.difference(Work(before), Work(after)).direction != "same":
            yield timeline.span_before(counts, level), after > before


def _call_changes(timeline: Timeline, curve: Curve) -> Iterator[tuple[Span, bool]]:
    """Yield where what its audit found changes. A GPU's run has an audit too."""
    notes = timeline.history.notes_of(curve.series)
    audits = {number: own for number, note in notes.items() if (own := note.work().audit)}
    if all(a == b for a, b in itertools.pairwise(audits.values())):
        return
    numbers = timeline.history.column(curve.series, "note")
    for level in (level for level in range(1, len(curve.levels)) if level not in curve.breaks):
        old, new = (audits.get(numbers[curve.rows[index]]) for index in curve.ends(level))
        if old and new and old != new:
            found = same_work.difference(Work(audit=old), Work(audit=new))
            if found.fault or found.calls:
                before, after = (len(each.calls) + (each.gil_releases or 0) for each in (old, new))
                yield timeline.span_before(curve, level), bool(found.fault) or after >= before
