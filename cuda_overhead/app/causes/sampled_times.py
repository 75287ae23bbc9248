"""Explain a time by samples of its stack, where counts of instructions cannot."""

import linecache
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuda_overhead.analysis.causes import function_costs, sampled_costs
from cuda_overhead.analysis.causes.sampled_costs import SampledCall, SampledCauses
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.app.base_workspace import BaseWorkspace
from cuda_overhead.app.sides import Ready
from cuda_overhead.measure.causes import series_stacks
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.causes.why import Why
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from cuda_overhead.system import CannotMeasure

_FEW = 4
"""Series. More of them are each sampled for a shorter time."""


def of_series(
    workspace: BaseWorkspace, suite: Suite, ready: Ready, wanted: Sequence[Series]
) -> list[SampledCauses]:
    """Time the series on both sides in alternation, and then sample each side's stacks."""
    operations = {series.operation: suite[series.operation] for series in wanted}
    recorder, options = ready.recorders[-1], Options(timeout_s=workspace.timeout_s)
    timer = recorder.sampler([side.command for side in ready.sides], operations, options)
    timer.sample_series_until(ENOUGH_PROCESSES, wanted)
    calls: dict[Series, list[SampledCall]] = {series: [] for series in wanted}
    for side in timer.sides:
        if end := next(iter(side.ended.values()), None):
            raise CannotMeasure(f"It has no time: {end.failed or end.skipped}.")
        sampled = series_stacks.sample(
            side.command,
            suite,
            wanted,
            duration_s=series_stacks.FOR_CAUSES_S
            if len(wanted) <= _FEW
            else series_stacks.FOR_A_SPLIT_S,
            timeout_s=workspace.timeout_s,
            users_folder=workspace.folders.benchmarks.parent,
        )
        for series, stacks in sampled.items():
            ns = max(0.0, statistics.median(side.layer(series).samples_ns))
            calls[series].append(SampledCall(stacks, ns, statistics.median(side.empty_ns)))
    driver, source = recorder.machine.driver, source_with({})
    return [sampled_costs.explain(series, sides, driver, source) for series, sides in calls.items()]


def source_with(typed: Mapping[str, str]) -> UsersSource:
    """Return a reader of files that also knows these texts, by the names that frames give them."""
    lines = {name: text.splitlines(keepends=True) for name, text in typed.items()}
    return UsersSource(lambda path: lines.get(path) or linecache.getlines(path))


def added_to(found: Why, sampled: Sequence[SampledCauses]) -> Why:
    """Return the answer with these explanations after the counted ones."""
    explained = [each.explained for each in sampled]
    return replace(
        found,
        series=[*found.series, *explained],
        groups=[*found.groups, *function_costs.groups(explained)],
        flames=[*found.flames, *(each.flame for each in sampled)],
        texts=found.texts | {place: text for each in sampled for place, text in each.texts.items()},
    )
