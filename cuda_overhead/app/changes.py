"""List the steps in one machine's history, and confirm its slowdowns by paired verdicts."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from cuda_overhead.analysis import changes, gaps
from cuda_overhead.analysis.evidence import Claim
from cuda_overhead.analysis.steps import VALUE_FACTOR
from cuda_overhead.app import compare, histories
from cuda_overhead.app.report import Stored
from cuda_overhead.measure.pairing import Side
from cuda_overhead.measure.sampler import Options
from cuda_overhead.model.changes import Changes, Listed
from cuda_overhead.model.series import UNITS
from cuda_overhead.model.shifts import evidence_of
from cuda_overhead.system import FINE, UNMEASURED, WORSE, CannotMeasure, say

Place = tuple[str, str, str]
"""An environment, and the commits before and after."""


def find(
    stored: Stored, since: str | None, patterns: list[str] | None, *, confirm: bool
) -> Changes:
    workspace, shelf = stored.workspace, stored.shelf
    if confirm and shelf.repo_setting:
        raise CannotMeasure(f"--confirm measures. For --subject, set {shelf.repo_setting.strip()}.")
    names = set(workspace.catalogue.select(patterns, each=True).names)
    start = shelf.revisions.commit(since) if since is not None else None
    found = histories.read(workspace, shelf, stored.machine)
    if not (lines := [line for line in found.groups if line.own_rows]):
        others = " or ".join(name for name in shelf.store.machines() if name != stored.machine)
        raise CannotMeasure(
            f"No results on {stored.machine}. Measure some: "
            f"`{shelf.repo_setting}cuda-overhead backfill HEAD~10..HEAD`."
            + f" Or pass --machine {others}."
            * bool(others)
        )
    before = shelf.revisions.ancestors(start) if start else set()
    hidden, problems = _gaps(found, names, before), []
    if confirm and (untried := [s for s in hidden if s.verdict is None]):
        problems = take_verdicts(stored, untried)
        found = histories.read(workspace, shelf, stored.machine)
        hidden = _gaps(found, names, before)
    kept = listed = [s for s in _steps(found) if s.name in names and s.commit not in before]
    if confirm:
        problems += take_verdicts(stored, [s for s in kept if s.is_slowdown and s.verdict is None])
        judged = zip(listed, with_verdicts(stored, listed), strict=True)
        kept = [step for lead, step in judged if step.is_slowdown or not lead.is_slowdown]
    dropped, slower = (
        len(listed) - len(kept),
        {(s.environment, s.name) for s in kept if s.is_slowdown},
    )
    hidden = [s for s in hidden if (s.environment, s.name) not in slower]
    kept = [s for s in hidden if s.verdict] + kept
    problems += map(_unjudged, _by_place([s for s in hidden if not s.verdict]).values())
    # The first branch that has results, in whichever environment has come furthest.
    branch = next(name for name in found.log.branches if any(x.branch == name for x in lines))
    position = max(line.positions[line.own_rows[-1]] for line in lines if line.branch == branch)
    machine, newest = lines[0].history.machine, found.log.branches[branch][position]
    return Changes(machine.name, machine.driver, newest, start, kept, dropped, problems)


def status(found: Changes) -> int:
    if found.since and any(step.is_slowdown and step.verdict for step in found.changes):
        return WORSE
    if found.problems:
        return UNMEASURED
    return WORSE if found.since and any(step.is_slowdown for step in found.changes) else FINE


def _steps(found: histories.Histories) -> Iterator[Listed]:
    each = changes.of_code(found.groups)
    for line, g in sorted(each, key=lambda x: (-x[1].end.date, -x[1].position, x[1].commits)):
        for s in g.steps:
            assert s.fate
            assert s.evidence
            yield Listed(
                commit=g.end.hash,
                revision=next(iter(g.end.tags), None),
                parent=g.start.hash,
                commits=g.commits,
                branch=line.branch,
                environment=line.history.environment.name,
                name=s.series,
                operation=s.operation,
                layer=s.layer,
                before=s.before,
                after=s.after,
                unit=g.unit,
                standing=s.fate,
                remaining=s.remaining,
                command=s.command,
                kind=g.kind,
                evidence=s.evidence,
                verdict=s.verdict,
                explained=s.explained,
            )


def _gaps(found: histories.Histories, names: Collection[str], passed: set[str]) -> list[Listed]:
    """Those that no stored verdict clears. One that has a verdict is a slowdown, of its size."""
    listed: dict[tuple[str, Claim], Listed] = {}
    for line in found.groups if passed else ():
        for claim in (c for c in gaps.after(line, passed) if c.series.name() in names):
            name, environment = claim.series.name(), line.history.environment.name
            limits = found.limits(f"{name}@{line.branch}")
            paired = found.witnesses.change(line.history, claim)
            is_slower = paired and paired.verdict == "slower" and paired.change > limits.threshold
            if claim.head in limits.ignored or (paired and not is_slower):
                continue
            old, new = (round(paired.base, 2), round(paired.head, 2)) if paired else (0.0, 0.0)
            first, last = found.log.label(claim.base), found.log.label(claim.head)
            commits = line.commits.index(last.hash) - line.commits.index(first.hash)
            step = Listed(
                commit=last.hash,
                revision=next(iter(last.tags), None),
                parent=first.hash,
                commits=commits,
                branch=line.branch,
                environment=environment,
                name=name,
                operation=claim.series.operation,
                layer=claim.series.layer,
                before=old,
                after=new,
                unit=UNITS[claim.kind],
                standing="present",
                remaining=round(new - old, 2),
                command=changes.commands(line, claim, commits, is_gain=False)[0],
                kind=claim.kind,
                evidence="confirmed" if paired else "lead",
                verdict=paired.verdict if paired else None,
            )
            listed.setdefault((environment, claim), step)
    return list(listed.values())


def _unjudged(steps: list[Listed]) -> str:
    s = steps[0]
    return (
        f"{len(steps)} series, such as {s.name}, could not be judged from {s.parent[:8]} to "
        f"{s.revision or s.commit[:8]} in {s.environment}: a run never met a quiet core. "
        "Measure again, or use --confirm."
    )


def _by_place(steps: list[Listed]) -> dict[Place, list[Listed]]:
    places = defaultdict(list)
    for step in steps:
        places[step.environment, step.parent, step.commit].append(step)
    return places


def with_verdicts(stored: Stored, steps: list[Listed]) -> Iterator[Listed]:
    """The same steps, with the verdicts that are stored now."""
    found = histories.read(stored.workspace, stored.shelf, stored.machine)
    by_name = {history.environment.name: history for history in found.each}
    for s in steps:
        claim = Claim(s.series, s.kind, s.parent, s.commit)
        verdict = found.witnesses.verdict(by_name[s.environment], claim)
        evidence = evidence_of(s.after - s.before, verdict, s.evidence)
        yield replace(s, verdict=verdict, evidence=evidence)


def take_verdicts(stored: Stored, steps: list[Listed]) -> list[str]:
    """Store a paired verdict on each. Gives what stood in the way."""
    workspace, problems = stored.workspace, []
    for (name, parent, commit), here in _by_place(steps).items():
        say(f"Confirming {len(here)} series at {here[0].revision or commit[:8]}, in {name}")
        selection = workspace.measurable(workspace.catalogue.named(step.name for step in here))
        parts = (
            (1.0, replace(selection, tracked=[])),
            (VALUE_FACTOR, replace(selection, timed=[], counted=[])),
        )
        with workspace.measuring(stored.machine):
            if not (envs := [env for env in workspace.asv.environments() if env.name == name]):
                problems.append(f"The config has no environment {name} to confirm its steps in.")
                continue
            recorder = workspace.recorder(envs[0])
            sides = Side.at(recorder, parent), Side.at(recorder, commit)
            for factor, part in (each for each in parts if each[1].names):
                how = compare.Request(part, Options(timeout_s=workspace.timeout_s), factor)
                paired = compare.judge(workspace, recorder, sides, how)
                problems += [why for each in paired.comparisons for why in each.reasons]
    return problems
