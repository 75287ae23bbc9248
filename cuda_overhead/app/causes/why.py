"""`why`: say why series changed between two sides, or where one side's cost goes."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.analysis.causes.waste import ranking
from cuda_overhead.app import sides
from cuda_overhead.app.causes import sampled_times
from cuda_overhead.app.causes.inquiry import Inquiry, obstacle
from cuda_overhead.app.sides import Ready
from cuda_overhead.app.suite import new_names
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure import machine
from cuda_overhead.model.causes.why import Why
from cuda_overhead.model.compare.comparison import Row, with_few_generated
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Selection, plain_call
from cuda_overhead.system import CannotMeasure

MOST_NAMED = 4
"""The most series that a printed command names one by one. Past that, it names their families."""
MOST_GENERATED_EXPLAINED = 3
"""Of the generated series that a comparison found changed, how many are worth explaining."""
MOST_EXPLAINED_ALONE = 100
"""With one side, more series than these are only ranked."""
_NO_GPU = "The samples are from the null driver. To see a cause inside the driver, ask on a GPU."


def command(
    workspace: Workspace, names: Sequence[str], rows: Sequence[Row], config: Path | str | None
) -> str | None:
    """Return the shell command that explains the slower of these rows, if any can be."""
    suite = workspace.catalogue.operations
    slower = (
        r.series
        for r in with_few_generated(rows, MOST_GENERATED_EXPLAINED)
        if r.verdict == "slower"
    )
    wanted = list(dict.fromkeys(series for series in slower if not obstacle(series, suite)))
    written = [series for series in wanted if not suite[series.operation].generated]
    by_family = written if len(written) > MOST_NAMED else []
    patterns = [
        f"^{re.escape(s.name())}$".replace(r"\.", ".") for s in wanted if s not in by_family
    ]
    if families := sorted({series.operation.partition(".")[0] for series in by_family}):
        patterns.insert(0, rf"^({'|'.join(families)})\.")
    words = [word for pattern in patterns for word in ("-b", pattern)]
    words += ["--config", os.fspath(config)] if config else []
    return shlex.join(["cuda-overhead", "why", *names, *words]) if wanted else None


def of_names(
    workspace: Workspace,
    names: Sequence[str],
    patterns: list[str] | None,
    *,
    typed_in: Path,
    machine_name: str | None,
) -> Why:
    is_whole = len(names) == 1 and not patterns

    def select() -> Selection:
        catalogue = workspace.catalogue
        selection = catalogue.select_calls(patterns)
        if is_whole:
            selection = replace(selection, timed=catalogue.select(None).counted)
        selected = selection.timed + selection.tracked
        if all(obstacle(series, selection.suite) for series in selected):
            reason = obstacle(selected[-1], selection.suite)
            raise CannotMeasure(f"{selected[-1].name()} cannot be explained: {reason}.")
        return selection

    workspace.gpu = None  # counts need none, and one that fails is not to stop them
    select_in = new_names.selector(workspace, patterns, select)
    named = [workspace.sides.resolve(name, typed_in) for name in names]
    with workspace.measuring(machine_name):
        ready = sides.prepare(workspace, named)
        selection = select_in(ready.sides[0].command)
        selected = selection.timed + selection.tracked
        calls = {plain_call(s, selection.suite) for s in selected if not s.is_control}
        if is_whole or (len(names) == 1 and len(calls) > MOST_EXPLAINED_ALONE):
            return _rank(workspace, ready, names[0], selected, stores=is_whole)
        return explain(workspace, ready, names, selected, samples_times=True)


def _rank(
    workspace: Workspace, ready: Ready, name: str, selected: list[Series], *, stores: bool
) -> Why:
    inquiry = Inquiry(workspace, workspace.catalogue.operations, ready, selected)
    found, commit = inquiry.rank(name), ready.sides[0].commit
    waste = ranking.worth_storing(found.waste)
    is_new = commit and all(each.waste != waste for each in workspace.store.rankings(commit))
    if stores and waste and is_new:
        workspace.keep(
            replace(inquiry.record, waste=waste, waste_by_kind=tuple(found.waste_by_kind))
        )
    return found


def explain(
    workspace: Workspace,
    ready: Ready,
    names: Sequence[str],
    selected: list[Series],
    *,
    samples_times: bool = False,
) -> Why:
    """Count on the null driver, and store the causes if they are of two commits.

    With `samples_times`, a time that the counts cannot explain is explained by samples.
    """
    *earlier, head = (side.commit for side in ready.sides)
    base = earlier[0] if earlier and head else None
    stored = workspace.store.pairs(None, base, head) if base and head else []
    inquiry = Inquiry(workspace, workspace.catalogue.operations, ready, selected, stored)
    found = inquiry.run(names)
    found = found if earlier else inquiry.with_ranking(found)
    if base and found.series:
        workspace.keep(replace(inquiry.record, paired_with=base, explanations=tuple(found.series)))
    if samples_times and inquiry.left_to_samples:
        return _with_samples(found, workspace, ready, inquiry.left_to_samples)
    return found


def _with_samples(found: Why, workspace: Workspace, ready: Ready, wanted: list[Series]) -> Why:
    """Sample on this machine's GPU if it has one, since the cause may well be in the driver."""
    try:
        on_gpu = sides.on_gpu(ready, gpu) if (gpu := machine.find_gpu()) else None
        sampled = sampled_times.of_series(
            workspace, workspace.catalogue.operations, on_gpu or ready, wanted
        )
    except CannotMeasure as error:
        return replace(found, notes=[*found.notes, f"The time was not sampled. {error}"])
    return sampled_times.added_to(
        replace(found, notes=found.notes + ([] if gpu else [_NO_GPU])), sampled
    )
