"""List the steps in one machine's history, and confirm its slowdowns by paired verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from cuda_overhead.analysis import changes
from cuda_overhead.analysis.steps import VALUE_FACTOR
from cuda_overhead.app import compare, gaps, histories
from cuda_overhead.app.report import Stored
from cuda_overhead.measure.pairing import Side
from cuda_overhead.measure.sampler import Options
from cuda_overhead.model.changes import Changes, Listed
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
    listed = [s for s in _steps(found) if s.name in names and s.commit not in before]
    kept, problems = listed, []
    if confirm:
        problems = take_verdicts(stored, [s for s in kept if s.is_slowdown and s.verdict is None])
        judged = zip(listed, with_verdicts(stored, listed), strict=True)
        kept = [step for lead, step in judged if step.is_slowdown or not lead.is_slowdown]
    dropped = len(listed) - len(kept)
    if start:
        seen = {(s.environment, s.name) for s in kept if s.is_slowdown}
        rest = (
            s for s in gaps.suspects(found, names, before) if (s.environment, s.name) not in seen
        )
        hidden, unjudged = _hidden(stored, list(gaps.uncleared(found, rest)), confirm=confirm)
        kept, problems = hidden + kept, problems + unjudged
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


def _hidden(stored: Stored, left: list[Listed], *, confirm: bool) -> tuple[list[Listed], list[str]]:
    """Of the suspects that are not cleared: the proved slowdowns, and why others are in doubt."""
    problems = []
    if confirm and (untried := [s for s in left if not s.verdict]):
        problems = take_verdicts(stored, untried)
        found = histories.read(stored.workspace, stored.shelf, stored.machine)
        left = list(gaps.uncleared(found, left))
    places = _by_place([s for s in left if not s.verdict]).values()
    return [s for s in left if s.verdict], problems or list(map(gaps.problem, places))


def _by_place(steps: list[Listed]) -> dict[Place, list[Listed]]:
    places = defaultdict(list)
    for step in steps:
        places[step.environment, step.parent, step.commit].append(step)
    return places


def with_verdicts(stored: Stored, steps: list[Listed]) -> Iterator[Listed]:
    """The same steps, with the verdicts that are stored now."""
    found = histories.read(stored.workspace, stored.shelf, stored.machine)
    for s in steps:
        verdict = paired.verdict if (paired := found.paired(s)) else None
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
