"""A line's steps, grouped by the commits in which they fell."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from cuda_overhead.analysis import fairness, steps, wheels
from cuda_overhead.analysis.evidence import Claim, Witnesses
from cuda_overhead.analysis.history import Point
from cuda_overhead.analysis.line import Curve, Line
from cuda_overhead.analysis.overview import everyday
from cuda_overhead.analysis.steps import Step
from cuda_overhead.analysis.verdict import COUNT_MARGIN
from cuda_overhead.model.series import Kind
from cuda_overhead.model.shifts import Group, Shift, evidence_of, is_lasting

Found = Mapping[Line, list[Group]]


@dataclass(frozen=True)
class Limits:
    """What the config says of one series."""

    threshold: float
    ignored: Collection[str]
    """No step is listed in these commits."""


def groups(line: Line, limits: Callable[[str], Limits], witnesses: Witnesses) -> list[Group]:
    """The largest first. It also gives the levels of the line's curves their causes."""
    moved: dict[tuple[int, int, Kind, str, bool], list[Shift]] = defaultdict(list)
    points: dict[tuple[int, int], list[Point]] = {}
    usual = everyday(line.suite.operations)
    for curve in line.curves.values():
        wanted = limits(f"{curve.series.name(curve.kind)}@{line.branch}")
        curve.levels = steps.with_causes(line, curve, wanted.threshold)
        for step, place, shift in _shifts(line, curve, wanted.threshold, witnesses):
            if line.commits[place[1]] not in wanted.ignored:
                key = *place, curve.kind, curve.unit, bool(shift.shared_by)
                moved[key].append(replace(shift, everyday=shift.operation in usual))
                points[place] = [line.history.points[row] for row in _rows(curve, step)]
    made = (_group(line, *key, shifts, points[key[:2]]) for key, shifts in moved.items())
    return sorted(made, key=lambda group: -max(abs(shift.change) for shift in group.steps))


def of_code(found: Found) -> Iterator[tuple[Line, Group]]:
    """Those put down to a commit. One that branches share comes once, as the first has it."""
    for line, each in found.items():
        names = list(line.log.branches)
        earlier = {c for name in names[: names.index(line.branch)] for c in line.log.branches[name]}
        yield from ((line, g) for g in each if g.cause == "code" and g.end.hash not in earlier)


def commands(line: Line, claim: Claim, commits: int, *, is_gain: bool) -> tuple[str, str]:
    """The one that narrows a step among so many commits or confirms it, and the one for why."""
    first, last = (line.log.label(commit).word for commit in (claim.base, claim.head))
    setting = line.log.repo_setting + "CUDA_OVERHEAD_DRIVER=null " * (not line.history.machine.gpu)
    name = claim.series.name(claim.kind)
    # Without its ends, the pattern for time_c would select time_core too.
    pattern = shlex.quote(f"^{re.escape(name).replace(re.escape('.'), '.')}$")
    sides = f"{first} {last} -b {pattern}"
    if commits > 1:
        command = f"asv find{' --invert' * is_gain} {first}..{last} {shlex.quote(name)}"
    elif claim.kind == "value":
        command = f"asv continuous {sides}"
    else:
        command = f"cuda-overhead compare {sides}{' --instructions' * (claim.kind == 'track')}"
    return setting + command, f"{line.log.repo_setting}cuda-overhead why {sides}"


def _shifts(
    line: Line, curve: Curve, threshold: float, witnesses: Witnesses
) -> Iterator[tuple[Step, tuple[int, int], Shift]]:
    """Newest first, since the fate of each rests on those after it."""
    later: dict[Step, str] = {}
    for step in reversed(steps.between(curve.levels, threshold)):
        rows, place = _rows(curve, step), _place(line, curve, step, threshold, witnesses)
        shift = Shift(
            *curve.series,
            series=curve.series.name(curve.kind),
            before=curve.shown(step.before.value),
            after=curve.shown(step.after.value),
            single=min(map(len, step.sides(2))) == 1,
            at=line.history.points[rows[1]].commit,
            shared_by=step.after.shared_by,
        )
        if not shift.shared_by:
            fate, left, undoing = steps.fate(step, list(reversed(later)), threshold)
            notes = (line.history.note(curve.series, row) for row in rows)
            calls = [note.driver_calls for note in notes if note and note.driver_calls is not None]
            shift = _witnessed(line, curve, place, shift, witnesses)
            shift = replace(
                shift,
                driver_calls=fairness.call_change(*calls) if len(calls) == 2 else None,
                fate=fate,
                undone_in=later[undoing] if undoing else None,
                remaining=curve.shown(left),
                lasting=is_lasting(step.size, fate, shift.evidence),
            )
            if shift.evidence != "not confirmed":
                later[step] = line.log.label(line.commits[place[1]]).name
        yield step, place, shift


def _rows(curve: Curve, step: Step) -> tuple[int, int]:
    """The last that is surely before it, and the first that is surely after."""
    assert step.after.span
    return curve.rows[step.after.span[0]], curve.rows[step.after.span[1]]


def _place(
    line: Line, curve: Curve, step: Step, threshold: float, witnesses: Witnesses
) -> tuple[int, int]:
    """Positions on the branch: the nearest two that the levels or a paired verdict vouch for."""
    start, stop = (line.positions[row] for row in _rows(curve, step))
    if step.after.shared_by:
        return start, stop
    each = (line.history.wheels_at(commit, line.log) for commit in line.commits[start : stop + 1])
    keys = [wheels.key(found, curve.packages) for found in each]

    def between(old: wheels.Key, new: wheels.Key) -> tuple[int, int]:
        """A commit with the wheels of one side is on it, measured or not."""
        last = keys.index(new)
        return start + max(i for i in range(last) if keys[i] == old), start + last

    def is_proved(first: int, last: int) -> bool:
        claim = Claim(curve.series, curve.kind, line.commits[first], line.commits[last])
        change = witnesses.change(line.history, claim)
        return change is not None and steps.is_all_of(step, change, threshold)

    place = between(keys[0], keys[-1])
    for old, new in witnesses.paired(line.history, curve.packages):
        if new in keys and old in keys[: keys.index(new)]:
            first, last = between(old, new)
            if last - first < place[1] - place[0] and is_proved(first, last):
                place = first, last
    return place


def _witnessed(
    line: Line, curve: Curve, place: tuple[int, int], shift: Shift, witnesses: Witnesses
) -> Shift:
    """The shift with its evidence, and the commands that would add to it."""
    claim = Claim(curve.series, curve.kind, line.commits[place[0]], line.commits[place[1]])
    verdict = witnesses.verdict(line.history, claim)
    counted = witnesses.counted(claim, shift.change)
    is_counted = curve.kind == "track" or (counted or 0) > steps.THRESHOLD
    command, why_command = commands(line, claim, place[1] - place[0], is_gain=shift.change < 0)
    return replace(
        shift,
        command=command,
        why_command=why_command * (not witnesses.obstacle(curve.series)),
        needs_gpu=witnesses.needs_gpu(claim),
        evidence=evidence_of(shift.change, verdict, "counted" if is_counted else "lead"),
        verdict=verdict,
        explained=witnesses.explained(claim, shift.change),
        outside_counts=not is_counted and counted is not None and counted <= COUNT_MARGIN,
    )


def _group(
    line: Line,
    start: int,
    stop: int,
    kind: Kind,
    unit: str,
    shared: bool,
    of: list[Shift],
    around: list[Point],
) -> Group:
    log, (old, new) = line.log, around
    first, last = log.label(line.commits[start]), log.label(line.commits[stop])
    packages = (
        log.commit(first.hash).pins or old.packages,
        log.commit(last.hash).pins or new.packages,
    )
    # A checkout's bindings keep one version through many commits.
    rebuilt = wheels.differing(*(line.history.wheels_at(x.hash, log) for x in (first, last)))
    return Group(
        first,
        last,
        commits=stop - start,
        position=stop,
        measured_at=max(old.measured_at, new.measured_at),
        url=log.link(last.hash, first.hash if stop - start > 1 else None),
        packages=_differences(*packages, rebuilt),
        host=[found for found in _differences(old.setting, new.setting) if all(found)],
        steps=sorted(of, key=lambda shift: shift.rank),
        unit=unit,
        kind=kind,
        cause="machine" if shared else "code",
    )


def _differences(
    a: Mapping[str, str], b: Mapping[str, str], keys: Collection[str] | None = None
) -> list[tuple[str, str | None, str | None]]:
    if keys is None:
        keys = [key for key in {*a, *b} if a.get(key) != b.get(key)]
    return [(key, a.get(key), b.get(key)) for key in sorted(keys)]
