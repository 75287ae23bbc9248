"""The paired verdict on two sides, for `compare`, `asv continuous` and `asv find`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuda_overhead.analysis.causes import function_costs
from cuda_overhead.analysis.compare import comparison
from cuda_overhead.app import sides
from cuda_overhead.app.causes import why
from cuda_overhead.app.causes.inquiry import obstacle
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.compare import paired_run
from cuda_overhead.measure.compare.paired_run import Paired, Side
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.work import valgrind
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.compare.comparison import ComparisonReport, Row, with_few_generated
from cuda_overhead.model.suite.catalogue import Selection, plain_call
from cuda_overhead.system import CannotMeasure, warn


@dataclass(frozen=True)
class Request(paired_run.Question):
    """What to measure, and all that the three commands decide differently."""

    by_size: bool = False
    """The size of a change decides, and significance does not."""
    stores: bool = True


def judge(workspace: Workspace, recorder: Recorder, both: Sequence[Side], how: Request) -> Paired:
    paired = paired_run.measure(recorder, both, how)
    if how.stores and all(side.commit for side in both):
        workspace.keep(*paired.stored)
    found = [c.by_size(how.factor) if how.by_size else c for c in paired.comparisons]
    return replace(paired, comparisons=found)


def select(workspace: Workspace, patterns: list[str] | None, *, instructions: bool) -> Selection:
    """Return the times, or else the counts. Generated series are counted either way."""
    selection = workspace.catalogue.select_times(patterns, each=True)
    if selection.tracked and not (selection.timed or selection.counted):
        raise CannotMeasure("None of those is a time. `asv continuous` compares other values.")
    selection = replace(selection, tracked=[])
    if all(series.is_control for series in selection.timed + selection.counted):
        raise CannotMeasure(
            "Only C layers or the reference are selected: none of the code under test runs."
        )
    if not instructions:
        return selection
    valgrind.find()
    every = dict.fromkeys(
        plain_call(s, selection.suite) for s in selection.timed + selection.counted
    )
    if not (counted := [s for s in every if s.layer != "c" and not s.is_ordinary]):
        raise CannotMeasure("Instructions are counted only for an Operation.")
    return Selection(selection.suite, [], counted)


def of_names(
    workspace: Workspace,
    names: Sequence[str],
    request_for: Callable[[WorkerCommand], Request],
    *,
    typed_in: Path,
    machine: str | None,
    self_check: bool,
    with_causes: bool,
) -> ComparisonReport:
    """Compare two sides of any kind, as the user named them. `request_for` takes the base."""
    named = [workspace.sides.resolve(name, typed_in) for name in names]
    if named[0] == named[1] and not self_check:
        raise CannotMeasure(
            f"{names[0]} and {names[1]} are the same, so nothing could be found. To measure "
            "this machine's noise, add --self-check."
        )
    with workspace.measuring(machine):
        base, head = (ready := sides.prepare(workspace, named)).sides
        old, new = ((side.command.python, side.command.spec) for side in (base, head))
        if old == new and not (self_check or (base.commit and head.commit)):
            raise CannotMeasure("Both sides have the same wheels. If that is meant: --self-check.")
        paired = judge(workspace, ready.recorders[1], (base, head), request_for(base.command))
        judged = paired.comparisons, paired.records, paired.surveyed, paired.account
        found = comparison.reported(*judged, names, ready.caveats)
        return _with_causes(workspace, ready, names, found) if with_causes else found


def _with_causes(
    workspace: Workspace, ready: sides.Ready, names: Sequence[str], found: ComparisonReport
) -> ComparisonReport:
    """Return the report with the top cause of each series that is slower or faster."""
    suite = workspace.catalogue.operations
    sizeable = [row for row in found.series if not comparison.is_slower_by_fault_alone(row)]
    explainable = with_few_generated(sizeable, why.MOST_GENERATED_EXPLAINED)
    rows = (row for row in explainable if row.verdict in ("slower", "faster"))
    if not (changed := [row.series for row in rows if not obstacle(row.series, suite)]):
        return found
    try:
        told = why.explain(workspace, sides.on_null_driver(ready), names, changed)
    except CannotMeasure as error:
        warn(f"The verdict stands, but its causes were not found. {error}")
        return found
    explained = {each.series: each for each in told.series}

    def cause_of(row: Row) -> str | None:
        """A count that goes against the change in time explains nothing."""
        its = explained.get(plain_call(row.series, suite)) if row.series in changed else None
        top = function_costs.top_cause(its) if its and its.change * row.change > 0 else None
        return top.name if top else None

    series = [replace(row, cause=cause_of(row)) for row in found.series]
    return replace(found, series=series, explanations=told.series, groups=told.groups)
