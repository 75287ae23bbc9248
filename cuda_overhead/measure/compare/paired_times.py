"""Sample two builds in pairs, look by look, until each series is decided or the time is up."""

import time
from collections.abc import Collection, Mapping

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.compare.verdict import Change, Pairs
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options, Sampler, Wanted
from cuda_overhead.model.record import Rule
from cuda_overhead.model.series import REFERENCE, Series
from cuda_overhead.model.suite.catalogue import Selection

PATIENCE_PER_SERIES_S = 0.05
"""After the first look, undecided series go on for this long per series that ran."""
SHORTEST_S = 45.0
"""A small run gives them the rest of this time instead."""
REPEATS = 3
"""Pressing series get up to this multiple of their batches, since starting a pair costs more."""


def sample(
    sampler: Sampler,
    selection: Selection,
    options: Options,
    factor: float,
    worth_settling: Collection[Series],
) -> Rule:
    """Leave the ratios of the selected series and of the controls in the head's samples.

    A series that is merely uncertain gets further pairs only if it is `worth_settling`.
    """
    (base, head), selected = sampler.sides, set(selection.timed)
    usual = verdict.LOOKS[:1] if options.quick else verdict.LOOKS
    looks, start_s = (options.processes,) if options.processes else usual, time.monotonic()
    sampler.sample_series_until(looks[0], selection.sampled)
    start_up_s = (time.monotonic() - start_s) / looks[0] - sum(sampler.cost_s.values())

    def still_running(among: Collection[Series]) -> dict[Series, Pairs]:
        return {s: pairs_of(base, head, s) for s in among if base.measured(s) and head.measured(s)}

    two_pythons = _in_two_pythons(base, head)
    wanted = [s for s in sampler.cost_s if s in selected or s.is_control]
    if two_pythons:  # the reference's Python layer is then no control
        wanted = [s for s in wanted if s.operation != REFERENCE or s.layer == "c"]
    running = still_running(wanted)
    # Fixed by what ran, and not by its result. One test is the controls'.
    tests = 1 + sum(not series.is_control for series in running)
    margins = {name: each for name, _ in running if (each := sampler.operations[name].margin)}
    rule = Rule(factor, len(looks), tests, two_pythons, margins)
    deadline_s = max(time.monotonic() + PATIENCE_PER_SERIES_S * len(running), start_s + SHORTEST_S)
    for number, look in enumerate(looks[1:], 1):
        controls = {series: pairs for series, pairs in running.items() if series.is_control}
        changes = {s: verdict.judge(running[s], rule) for s in running if s not in controls}
        # Half of the time for batches is kept for later looks.
        spare_s = ((deadline_s - time.monotonic()) / (look - sampler.count) - start_up_s) / 2
        changes = {s: c for s, c in changes.items() if s in worth_settling or _may_fail(c)}
        plan = _plan(changes, sampler.cost_s, spare_s, min(number, REPEATS))
        if not (controls and verdict.judge_controls(controls.values(), rule).is_inconclusive):
            if not plan:
                break
            needed = {REFERENCE, *(series.operation for series in plan)}
            controls = {s: pairs for s, pairs in controls.items() if s.operation in needed}
        sampler.sample_further(look, dict.fromkeys(controls, 1) | dict(plan))
        running = still_running([*controls, *plan])
    return rule


def pairs_of(base: Samples, head: Samples, series: Series) -> Pairs:
    """Return the series' pairs so far, and leave their ratios in the head's samples."""
    head.ratios[series] = tuple(map(verdict.ratio, base.loop_ns(series), head.loop_ns(series)))
    empties = base.empty_ns, (head if _in_two_pythons(base, head) else base).empty_ns
    return Pairs.of(series, base.layer(series), head.layer(series), empties)


def _in_two_pythons(base: Samples, head: Samples) -> bool:
    return base.command.python.resolve() != head.command.python.resolve()


def _plan(
    changes: Mapping[Series, Change], cost_s: Mapping[Series, float], spare_s: float, repeats: int
) -> Wanted:
    """Choose the pressing series, and the undecided ones that fit into `spare_s` a pair."""
    plan = {series: repeats for series, change in changes.items() if _is_pressing(change)}
    spare_s -= repeats * sum(cost_s[series] for series in plan)
    for series in sorted(changes, key=lambda s: (changes[s].change < changes[s].least, cost_s[s])):
        needed_s = cost_s[series] + cost_s.get(Series(series.operation, "c"), 0)
        is_open = changes[series].leans or changes[series].verdict == "uncertain"
        if is_open and series not in plan and needed_s <= spare_s:
            plan[series], spare_s = 1, spare_s - needed_s
    return plan


def _is_pressing(change: Change) -> bool:
    """Return whether a change needs more pairs: it cannot pass yet, or is nearly proved."""
    is_nearly_proved = change.leans and change.low * change.high > 0
    return change.is_inconclusive or is_nearly_proved or change.may_have_only_moved


def _may_fail(change: Change) -> bool:
    """Return whether a change needs more pairs, or is half way to failing with the same work."""
    return _is_pressing(change) or (change.same_work and change.change > change.least / 2)
