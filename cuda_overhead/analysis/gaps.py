"""Where a slowdown could hide from a gate, since no step is sought in a never quiet run."""

from collections.abc import Collection, Iterator

from cuda_overhead.analysis.evidence import Claim
from cuda_overhead.analysis.line import Line


def after(line: Line, passed: Collection[str]) -> Iterator[Claim]:
    """From the last passed commit to the newest, for each series that lacks a quiet run at one."""
    history = line.history
    for (series, kind), curve in line.curves.items():
        if kind != "time" or series.is_control:
            continue
        rows = [r for r in line.rows_of(series) if history.measured(series, kind, r) is not None]
        first = max(
            (i for i, r in enumerate(rows) if history.points[r].commit in passed), default=0
        )
        base, head, builds = rows[first], rows[-1], line.builds(curve.packages)
        quiet = {r for r in rows if (note := history.note(series, r)) and not note.never_quiet}
        known = {builds[row] for row in quiet}
        has_base = builds[base] in known or not quiet.isdisjoint(rows[:first])
        if builds[base] != builds[head] and not (has_base and builds[head] in known):
            yield Claim(series, kind, history.points[base].commit, history.points[head].commit)
