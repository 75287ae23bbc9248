"""The verdicts of all series, and the verdict of the run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.compare.accounting import Account
from cuda_overhead.analysis.compare.verdict import Change, Pairs
from cuda_overhead.analysis.timing import overhead, report
from cuda_overhead.model.compare.comparison import (
    ComparisonReport,
    Outcome,
    Row,
    RunVerdict,
    Verdict,
)
from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.origin import Measured
from cuda_overhead.model.record import Record, Rule
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.model.work.work import CountChanges
from cuda_overhead.system import FINE, UNMEASURED, WORSE, some_of

STATUS = {"pass": FINE, "slower": WORSE, "unmeasured": UNMEASURED}
_MORE_PAIRS = "Run it again, with more pairs or by instructions."


@dataclass(frozen=True)
class Comparison:
    changes: dict[Series, Change]
    """Every selected series that ran on both sides."""
    kind: Kind = "time"
    problems: list[str] = field(default_factory=list)
    """Why the run cannot pass, whatever its values."""
    inconclusive: list[str] = field(default_factory=list)
    """Why its values cannot pass. A proved slowdown outweighs them."""
    controls: Literal["agree", "inconclusive", "differ"] = "agree"

    def having(self, wanted: Verdict) -> list[Series]:
        return [s for s, c in self.changes.items() if c.verdict == wanted and not s.is_control]

    @property
    def reasons(self) -> list[str]:
        return reasons([self])

    @property
    def verdict(self) -> RunVerdict:
        return overall([self])

    def by_size(self, factor: float) -> "Comparison":
        """Return this comparison judged by the size of each change, and not by its significance."""
        changes = {
            series: c if c.fault else replace(c, verdict=verdict.by_size(c.change, factor))
            for series, c in self.changes.items()
        }
        return replace(self, changes=changes, inconclusive=[])


def reasons(comparisons: Sequence[Comparison]) -> list[str]:
    """Return why a run with these comparisons is unmeasured, if it is."""
    is_slower = any(each.having("slower") for each in comparisons)
    return [
        why
        for each in comparisons
        for why in each.problems + ([] if is_slower else each.inconclusive)
    ]


def overall(comparisons: Sequence[Comparison]) -> RunVerdict:
    if reasons(comparisons):
        return "unmeasured"
    return "slower" if any(each.having("slower") for each in comparisons) else "pass"


def of_records(
    base: Record,
    head: Record,
    timed: Collection[Series],
    counted: Collection[Series] = (),
    tracked: Collection[Series] = (),
) -> list[Comparison]:
    """Return a comparison for each kind that is asked for, from the two records alone."""
    assert head.rule
    found = []
    if timed or not (counted or tracked):
        found.append(_of_times(base, head, timed, head.rule))
    if counted:
        found.append(_of_counts(base, head, counted, head.rule.factor))
    if tracked:
        found.append(_of_values(base, head, tracked, head.rule.factor_for_values))
    return found


def conclusive(
    base: Record, head: Record, only: Collection[Series] | None = None
) -> dict[tuple[Series, Kind], Change]:
    """Return what a stored comparison says of each series, unless inconclusive or partial."""
    found: dict[tuple[Series, Kind], Change] = {}
    for kind in UNITS:
        shared = base.series_of(kind) & head.series_of(kind)
        both = sorted(shared if only is None else shared.intersection(only))
        if not (both and head.rule):
            continue
        (judged,) = of_records(base, head, *(both if kind == each else [] for each in UNITS))
        factor = head.rule.factor_for_values if kind == "value" else head.rule.factor
        for series, change in judged.changes.items() if judged.controls != "differ" else ():
            is_sure = not (change.is_inconclusive or judged.controls == "inconclusive")
            has_pairs = kind != "time" or change.pairs >= verdict.FEWEST_PAIRS
            is_clear = (
                is_sure and has_pairs and (change.is_proved or factor <= verdict.VALUE_FACTOR)
            )
            if not series.is_control and (change.verdict == "slower" or is_clear):
                found[series, kind] = change
    return found


def _of_counts(
    base: Record, head: Record, selected: Collection[Series], factor: float
) -> Comparison:
    """A generated series has no time to confirm its count. So its count must move by as much as a
    verdict on a time rules out."""
    changes = {}
    for series in selected:
        old, new = (r.counts[series.operation].layers[series.layer] for r in (base, head))
        least = 1 + verdict.THRESHOLD * head.is_generated(series.operation)
        if old.instructions is not None and new.instructions is not None:
            changes[series] = verdict.judge_counts(old, new, factor=max(factor, least))
    return Comparison(changes, "track")


def _of_values(
    base: Record, head: Record, selected: Collection[Series], factor: float
) -> Comparison:
    old, new = ({series: r.values[series.operation] for series in selected} for r in (base, head))
    changes = {
        series: verdict.judge_values(before, after, factor=factor)
        for series in selected
        if (before := old[series].value) is not None and (after := new[series].value) is not None
    }
    return Comparison(changes, "value")


def _of_times(base: Record, head: Record, selected: Collection[Series], rule: Rule) -> Comparison:
    old, new = (
        {
            Series(name, k): v
            for name, found in r.operations.items()
            for k, v in found.layers.items()
        }
        for r in (base, head)
    )
    empties = base.empty_ns, (head if rule.two_pythons else base).empty_ns
    pairs = {
        series: Pairs.of(series, old[series], layer, empties)
        for series, layer in new.items()
        if layer.ratios and old[series].samples_ns
    }
    changes = {series: verdict.judge(pairs[series], rule) for series in selected if series in pairs}
    problems, inconclusive = list[str](), _why_inconclusive(changes)
    if controls := [found for series, found in pairs.items() if series.is_control]:
        shift = verdict.judge_controls(controls, rule)
        differ = f"The C layers and the reference workload differ by {shift.change:.1%}"
        if shift.is_proved:
            problems.append(
                f"{differ} between the sides, so the sides did not meet the same machine. See "
                "`cuda-overhead doctor`, and run again."
            )
            return Comparison(changes, "time", problems, inconclusive, "differ")
        if shift.is_inconclusive:
            inconclusive.append(f"{differ} between the sides, which may be noise. {_MORE_PAIRS}")
            return Comparison(changes, "time", problems, inconclusive, "inconclusive")
    return Comparison(changes, "time", problems, inconclusive)


def _why_inconclusive(changes: Mapping[Series, Change]) -> list[str]:
    judged = {series: change for series, change in changes.items() if not series.is_control}
    if few := [change.pairs for change in judged.values() if change.pairs < verdict.FEWEST_PAIRS]:
        return [f"{few[0]} pairs are too few to pass. Ask for 8, or leave the number out."]
    if names := [f"{s.name()} ({c.change:+.0%})" for s, c in judged.items() if c.is_inconclusive]:
        return [f"Past the threshold, but not proved slower: {some_of(names)}. {_MORE_PAIRS}"]
    return []


def reported(
    comparisons: Sequence[Comparison],
    records: Sequence[Record],
    surveyed: Surveyed,
    account: Account,
    names: Sequence[str],
    caveats: list[str],
) -> ComparisonReport:
    """Return the report, from the two records and the sides' names as the user gave them."""
    base, head = records
    judged, caveats = rows(comparisons, records, surveyed), caveats + account.caveats
    return ComparisonReport(
        **vars(Outcome(overall(comparisons), reasons(comparisons), caveats, judged)),
        **vars(report.origin(head)),
        base=Measured(base.commit, names[0], base.packages),
        head=Measured(head.commit, names[1], head.packages),
        skipped=account.skipped,
        untouched=account.untouched,
        gaps=account.gaps,
        uncounted=uncounted(comparisons[0], surveyed),
        is_selection=surveyed.is_selection,
        running=surveyed.reach.running if surveyed.reach else None,
        uncovered=surveyed.reach.uncovered if surveyed.reach else [],
    )


def rows(
    comparisons: Sequence[Comparison], records: Sequence[Record], surveyed: Surveyed
) -> list[Row]:
    """Return a row for each time and count, by their verdicts and then largest first."""
    found = [
        _with_work(_row(series, change, each.kind, *records), surveyed)
        for each in comparisons
        if each.kind != "value"
        for series, change in each.changes.items()
    ]
    order = get_args(Verdict)
    return sorted(found, key=lambda row: (row.control, order.index(row.verdict), -abs(row.change)))


def is_slower_by_fault_alone(row: Row) -> bool:
    """Return whether the row has no change of its own size to tell or to explain."""
    return bool(row.fault) and row.low <= verdict.MARGIN


def _with_work(row: Row, surveyed: Surveyed) -> Row:
    if not (difference := surveyed.differences.get(row.series)):
        return row
    return replace(
        row,
        driver_call_changes=difference.calls,
        work_changes=difference.counts if difference.counts != CountChanges() else None,
        new_cycles=list(difference.new_cycles) or None,
    )


def uncounted(comparison: Comparison, surveyed: Surveyed) -> dict[str, str]:
    """Return the series that were judged by their time alone, each with the reason."""
    return {s.name(): why for s, why in surveyed.uncounted.items() if s in comparison.changes}


def _row(series: Series, change: Change, kind: Kind, base: Record, head: Record) -> Row:
    row = Row(
        name=series.name(kind),
        operation=series.operation,
        upstream_id=(base.operations | base.counts)[series.operation].upstream_id,
        layer=series.layer,
        base=round(change.base, 2),
        head=round(change.head, 2),
        unit=UNITS[kind],
        change=round(change.change, 5),
        low=round(change.low, 5),
        high=round(change.high, 5),
        verdict=change.verdict,
        pairs=change.pairs,
        control=series.is_control,
        null_driver=base.is_generated(series.operation),
        fault=change.fault,
    )
    if kind != "time":
        return row
    old, new = (record.operations[row.operation] for record in (base, head))
    before, after = (result.layers[row.layer].rare_cost for result in (old, new))
    row = replace(row, base_rare_cost=before, head_rare_cost=after)
    if not (cost := overhead.over(old, row.layer)):
        return row
    before_ns, after_ns = cost.value, cost.value + change.head - change.base
    return replace(row, base_overhead_ns=round(before_ns, 2), head_overhead_ns=round(after_ns, 2))
