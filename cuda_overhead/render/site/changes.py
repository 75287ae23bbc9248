"""A line's steps, grouped by the commits in which they fell."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from cuda_overhead.analysis import fairness, steps
from cuda_overhead.analysis.steps import Step
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.site.line import Line, Trace
from cuda_overhead.render.site.project import Project
from cuda_overhead.series import Series, series_name
from cuda_overhead.store.record import Audit, Call
from cuda_overhead.worker.suite import REFERENCE

UNITS = {"time": "ns", "track": "instructions"}


def groups(line: Line, project: Project) -> list[Data]:
    """The largest first, within a group and among them."""
    moved: dict[tuple[int, int, str, str], list[Data]] = defaultdict(list)
    for trace in line.traces.values():
        found = steps.between(trace.levels[trace.since :], trace.threshold)
        causes = [(step, _shared_by(line, trace, step)) for step in found]
        for index, (step, shared) in enumerate(causes):
            entry = _describe(line, trace, step) | {"shared_by": shared}
            if not shared:
                later = [other for other, control in causes[index + 1 :] if not control]
                entry["fate"], undoing = steps.fate(step, later, trace.threshold)
                if undoing:
                    point = line.history.points[_rows(trace, undoing)[1]]
                    entry["undone_in"] = project.describe(point.commit)["name"]
            cause = "machine" if shared else "code"
            moved[*_rows(trace, step), UNITS[trace.kind], cause].append(entry)
    found_groups = [
        _group(line, project, before, after, sorted(entries, key=_size, reverse=True))
        | {"unit": unit, "cause": cause}
        for (before, after, unit, cause), entries in moved.items()
    ]
    return sorted(found_groups, key=lambda group: _size(group["steps"][0]), reverse=True)


def _size(entry: Data) -> float:
    return float(abs(entry["after"] - entry["before"]))


def _rows(trace: Trace, step: Step) -> tuple[int, int]:
    return trace.rows[step.before.stop - 1], trace.rows[step.after.start]


def _describe(line: Line, trace: Trace, step: Step) -> Data:
    entry: Data = {
        "operation": trace.series[0],
        "layer": trace.series[1],
        "series": series_name(trace.series, trace.kind),
        "before": round(step.before.closing, 2),
        "after": round(step.after.opening, 2),
        "single": min(map(len, step.nearby)) == 1,
    }
    notes = (line.history.note(trace.series, row) or {} for row in _rows(trace, step))
    audits = [Audit(tuple(map(Call, n["driver_calls"]))) for n in notes if "driver_calls" in n]
    if len(audits) == 2 and any(found := fairness.name_changes(*audits)):
        entry["driver_calls"] = {"added": found[0], "removed": found[1]}
    return entry


def _shared_by(line: Line, trace: Trace, step: Step) -> str | None:
    """The control that moved too, if one did."""
    operation, layer = trace.series
    if operation == REFERENCE:
        return "reference"
    for reference in line.history.layers.get(REFERENCE, ()):
        around = _around(line, trace, step, (REFERENCE, reference))
        if around and steps.shares_ratio(step, *around, trace.threshold):
            return "reference"
    if layer == "c":
        return "c"
    if around := _around(line, trace, step, (operation, "c")):
        # A few ns of noise are a large ratio for a short C call, so a ratio needs a step behind it.
        stepped = _rows(trace, step) in _boundaries(line.traces[(operation, "c"), trace.kind])
        in_ratio = stepped and steps.shares_ratio(step, *around, trace.threshold)
        if in_ratio or steps.shares_size(step, *around):
            return "c"
    return None


def _boundaries(trace: Trace) -> Iterator[tuple[int, int]]:
    return (_rows(trace, step) for step in map(Step, trace.levels, trace.levels[1:]))


def _around(line: Line, trace: Trace, step: Step, control: Series) -> tuple[float, float] | None:
    """The control's value just before the step, and just after it."""
    sides, versions = [], set()
    for indexes in step.nearby:
        rows = [trace.rows[index] for index in indexes]
        values = (line.history.corrected(control, trace.kind, row) for row in rows)
        sides.append([value for value in values if value is not None])
        versions |= {note["version"] for r in rows if (note := line.history.note(control, r))}
    if not all(sides) or len(versions) > 1:
        return None
    return statistics.median(sides[0]), statistics.median(sides[1])


def _group(line: Line, project: Project, before: int, after: int, entries: list[Data]) -> Data:
    points = line.history.points
    old, new = points[before], points[after]
    start, stop = line.positions[before], line.positions[after]
    # A commit that has the wheels of one side is on that side, though it was not measured.
    sides = [line.heirs.get(commit, commit) for commit in line.commits[start : stop + 1]]
    stop = start + sides.index(new.commit)
    start += max(i for i, side in enumerate(sides[: stop - start]) if side == old.commit)
    first, last = line.commits[start], line.commits[stop]
    base, head = project.commit(first).word, project.commit(last).word
    driver = "CUDA_OVERHEAD_DRIVER=null " * (line.history.machine.driver == "null")
    for entry in entries:
        entry["command"] = driver + _command(entry, base, head, stop - start)
    return {
        "from": project.describe(first),
        "to": project.describe(last),
        "commits": stop - start,
        "position": stop,
        "measured_at": max(old.measured_at, new.measured_at),
        "url": project.link(last, first if stop - start > 1 else None),
        "packages": _differences(old.packages, new.packages),
        "host": _differences(old.host, new.host),
        "steps": entries,
    }


def _differences(old: dict[str, str], new: dict[str, str]) -> list[list[str | None]]:
    return [[k, old.get(k), new.get(k)] for k in sorted(old | new) if old.get(k) != new.get(k)]


def _command(entry: Data, base: str, head: str, commits: int) -> str:
    """It narrows a range to a commit, or confirms a commit. Series names need no quoting."""
    if commits > 1:
        invert = " --invert" * (entry["after"] < entry["before"])
        return f"asv find{invert} {base}..{head} {entry['series']}"
    counted = " --instructions" * entry["series"].rpartition(".")[2].startswith("track_")
    return f"cuda-overhead compare {base} {head} -b {entry['series']}{counted}"
