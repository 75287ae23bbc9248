"""The verdicts of all series, and the verdict of the run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from cuda_overhead.analysis import overhead, report, verdict
from cuda_overhead.analysis.verdict import Change, Pairs
from cuda_overhead.model.comparison import ComparisonReport, Outcome, Row, RunVerdict, Verdict
from cuda_overhead.model.record import End, Record, Rule
from cuda_overhead.model.report import Measured
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.model.work import Surveyed
from cuda_overhead.system import FINE, UNMEASURED, WORSE, some_of

STATUS = {"pass": FINE, "slower": WORSE, "unmeasured": UNMEASURED}
_MORE_PAIRS = "Run it again, with more pairs or by instructions."

Ended = Mapping[Series, End]


@dataclass(frozen=True)
class Comparison:
    changes: dict[Series, Change]
    """Every selected series that ran on both sides."""
    problems: list[str]
    """Why the run cannot pass, whatever its values."""
    kind: Kind = "time"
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
            series: replace(change, verdict=verdict.by_size(change.change, factor))
            for series, change in self.changes.items()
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
    *,
    untouched: Collection[Series] = (),
) -> list[Comparison]:
    """Return a comparison for each kind that is asked for, from the two records alone.

    If series are `untouched`, they are an answer, and nothing more needs to have been measured.
    """
    assert head.rule
    found = []
    if timed or not (counted or tracked):
        found.append(_of_times(base, head, timed, head.rule))
    if counted:
        old, new = (
            {s: r.counts[s.operation].layers[s.layer] for s in counted} for r in (base, head)
        )
        changes = {
            s: verdict.judge_counted_call(
                old[s], new[s], factor=head.rule.factor, is_generated=head.is_generated(s.operation)
            )
            for s in counted
            if old[s].least is not None and new[s].least is not None
        }
        found.append(Comparison(changes, _gaps(old, new, counted, "track", head), "track"))
    if tracked:
        found.append(_of_values(base, head, tracked, head.rule.factor_for_values))
    if not (untouched or any(each.changes for each in found)):
        found[0].problems.append("Nothing was measured on both sides.")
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


def _of_values(
    base: Record, head: Record, selected: Collection[Series], factor: float
) -> Comparison:
    old, new = ({series: r.values[series.operation] for series in selected} for r in (base, head))
    changes = {
        series: verdict.judge_values(before, after, factor=factor)
        for series in selected
        if (before := old[series].value) is not None and (after := new[series].value) is not None
    }
    return Comparison(changes, _gaps(old, new, selected, "value", head), "value")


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
        series: Pairs.of(series, layer.ratios, old[series], empties, layer.same_work)
        for series, layer in new.items()
        if layer.ratios and old[series].samples_ns
    }
    changes = {series: verdict.judge(pairs[series], rule) for series in selected if series in pairs}
    problems, inconclusive = _gaps(old, new, selected, "time", head), _why_inconclusive(changes)
    if controls := [found for series, found in pairs.items() if series.is_control]:
        shift = verdict.judge_controls(controls, rule)
        differ = f"The C layers and the reference workload differ by {shift.change:.1%}"
        if shift.is_proved:
            problems.append(
                f"{differ} between the sides, so the sides did not meet the same machine. See "
                "`cuda-overhead doctor`, and run again."
            )
            return Comparison(changes, problems, "time", inconclusive, "differ")
        if shift.is_inconclusive:
            inconclusive.append(f"{differ} between the sides, which may be noise. {_MORE_PAIRS}")
            return Comparison(changes, problems, "time", inconclusive, "inconclusive")
    return Comparison(changes, problems, "time", inconclusive)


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
    names: Sequence[str],
    caveats: list[str],
) -> ComparisonReport:
    """Return the report, from the two records and the sides' names as the user gave them."""
    base, head = records
    skips = {name: end.skipped or base.ends[name].skipped for name, end in head.ends.items()}
    skips |= {series.name(): reason for series, reason in surveyed.skipped.items()}
    judged, caveats = rows(comparisons, records, surveyed), caveats + lost_calls(base, head)
    return ComparisonReport(
        **vars(Outcome(overall(comparisons), reasons(comparisons), caveats, judged)),
        **vars(report.origin(head)),
        base=Measured(base.commit, names[0], base.packages),
        head=Measured(head.commit, names[1], head.packages),
        skipped={name: reason for name, reason in skips.items() if reason},
        untouched=surveyed.untouched_names,
        uncounted=uncounted(comparisons[0], surveyed),
        is_selection=surveyed.is_selection,
        running=surveyed.reach.running if surveyed.reach else None,
        uncovered=surveyed.reach.uncovered if surveyed.reach else [],
    )


def rows(
    comparisons: Sequence[Comparison], records: Sequence[Record], surveyed: Surveyed
) -> list[Row]:
    """Return a row for each time and count, by their verdicts and then largest first."""
    base, head = records
    changed = report.call_changes(base.operations, head.operations)
    calls = {Series(c.operation, c.layer): c.alone for c in changed}
    found = [
        replace(
            _row(series, change, each.kind, base),
            driver_call_changes=calls.get(series),
            work_changes=surveyed.changes.get(series),
        )
        for each in comparisons
        if each.kind != "value"
        for series, change in each.changes.items()
    ]
    order = get_args(Verdict)
    return sorted(found, key=lambda row: (row.control, order.index(row.verdict), -abs(row.change)))


def lost_calls(base: Record, head: Record) -> list[str]:
    """Return a caveat if generated series ran only on the base, as when a function is removed."""
    lost = [
        name
        for name, counts in head.counts.items()
        if head.is_generated(name)
        for layer, count in counts.layers.items()
        if count.skipped and base.counts[name].layers[layer].least is not None
    ]
    return [f"These ran on BASE, and are skipped on HEAD: {some_of(lost)}."] if lost else []


def uncounted(comparison: Comparison, surveyed: Surveyed) -> dict[str, str]:
    """Return the series that were judged by their time alone, each with the reason."""
    return {s.name(): why for s, why in surveyed.uncounted.items() if s in comparison.changes}


def _row(series: Series, change: Change, kind: Kind, base: Record) -> Row:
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
    )
    if kind != "time" or not (cost := overhead.over(base.operations[row.operation], row.layer)):
        return row
    before_ns, after_ns = cost.value, cost.value + change.head - change.base
    return replace(row, base_overhead_ns=round(before_ns, 2), head_overhead_ns=round(after_ns, 2))


def _gaps(
    base: Ended, head: Ended, selected: Collection[Series], kind: Kind, record: Record
) -> list[str]:
    """Return the selected series that should have run on both sides, by why they did not.

    A generated series may be skipped on the head, because a release may drop a function.
    """
    found: dict[tuple[str, str], list[str]] = {}

    def note(series: Series, what: str, reason: str | None) -> None:
        if reason is not None:
            found.setdefault((what, reason), []).append(series.name(kind))

    for series in selected:
        before, after = base.get(series), head.get(series)
        note(series, "failed on BASE", before.failed if before else None)
        note(series, "failed on HEAD", after.failed if after else None)
        ran_on_base = not before or (before.skipped, before.failed) == (None, None)
        if after and ran_on_base and not record.is_generated(series.operation):
            note(series, "ran on BASE, skipped on HEAD", after.skipped)
    return [f"{some_of(names)} {what}: {reason}" for (what, reason), names in found.items()]
