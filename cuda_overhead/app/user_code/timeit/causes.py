"""`timeit --why`: explain the statement by samples, and by counts too where those come soon."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.analysis.causes import sampled_costs
from cuda_overhead.analysis.causes.sampled_costs import SampledCall
from cuda_overhead.app import sides
from cuda_overhead.app.causes import sampled_times
from cuda_overhead.app.causes.inquiry import Inquiry
from cuda_overhead.app.sides import Ready
from cuda_overhead.app.user_code.timeit.snippets import SERIES
from cuda_overhead.app.user_code.timeit.timer import StatementTimer
from cuda_overhead.measure.user_code.trial_run import Trial
from cuda_overhead.model.causes.why import Why
from cuda_overhead.model.origin import Measured
from cuda_overhead.model.user_code.timeit import Timing
from cuda_overhead.worker.suite.snippet import SET_UP_FILE, STATEMENT_FILE

MOST_CPU_NS_TO_COUNT = 600_000_000
"""Valgrind runs new code about fifty times slower, and explaining starts it twice."""
_COUNTED_CALLS = 30
"""About how often a slow statement is called for its count and its causes."""
TOO_SLOW_TO_COUNT = (
    "Instructions are not counted, because this code would take minutes under Valgrind. Without "
    "--why they are."
)


def is_quick_to_count(trials: Sequence[Trial]) -> bool:
    most_ns = max(trial.ready_cpu_ns + _COUNTED_CALLS * trial.call_cpu_ns for trial in trials)
    return most_ns <= MOST_CPU_NS_TO_COUNT


def with_causes(
    found: Timing,
    timer: StatementTimer,
    ready: Ready,
    calls: Sequence[SampledCall],
    *,
    counts: bool,
) -> Timing:
    """`calls` has each side's samples, or is empty if those could not be taken."""
    is_too_slow = bool(timer.selection.suite[SERIES.operation].uncounted) and not timer.is_fresh
    was_counted = all(side.instructions is not None for side in found.sides)
    if timer.is_fresh or (counts and (was_counted or is_too_slow)):
        timer = timer.with_attributes(uncounted=None) if is_too_slow else timer
        on_null = replace(sides.on_null_driver(ready), caveats=[])
        inquiry = Inquiry(timer.workspace, timer.selection.suite, on_null, [SERIES])
        told = inquiry.run([side.side for side in found.sides])
        numbered = enumerate(timer.code.statement.split("\n"), 1)
        own = {(f"{STATEMENT_FILE}:{number}", False): text.strip() for number, text in numbered}
        told = replace(told, texts=told.texts | own)
    else:
        told = _nothing_told(found, ready)
    if calls and not any(each.unit == "ns" for each in told.series):
        typed = {SET_UP_FILE: timer.code.setup, STATEMENT_FILE: timer.code.statement}
        sampled = sampled_costs.explain(
            SERIES, calls, found.driver, sampled_times.source_with(typed)
        )
        notes = [*told.notes, *(f"Only samples explain it. {each}" for each in told.problems)]
        told = sampled_times.added_to(replace(told, notes=notes, problems=[]), [sampled])
    elif not (told.series or told.unchanged or told.problems):
        told = replace(told, problems=["It was neither counted nor sampled, so it has no causes."])
    return replace(found, why=told, problems=[*found.problems, *told.problems])


def _nothing_told(found: Timing, ready: Ready) -> Why:
    pairs = zip(ready.sides, found.sides, strict=True)
    *base, head = (Measured(side.commit, timed.side, timed.packages) for side, timed in pairs)
    return Why(
        series=[],
        groups=[],
        observed=[],
        unchanged=[],
        skipped={},
        notes=[],
        problems=[],
        flames=[],
        texts={},
        **vars(found.origin),
        base=base[0] if base else None,
        head=head,
    )
