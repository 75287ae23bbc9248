"""The verdicts of all series, and the verdict of the run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from cuda_overhead.analysis import report, verdict
from cuda_overhead.analysis.verdict import Change
from cuda_overhead.model.comparison import ComparisonReport, Outcome, Row, RunVerdict, Verdict
from cuda_overhead.model.record import Count, Layer, Record
from cuda_overhead.model.report import CallChange, Measured
from cuda_overhead.model.series import UNITS, Kind, Series
from cuda_overhead.system import FINE, UNMEASURED, WORSE

MOST_UNCERTAIN = 0.25
STATUS = {"pass": FINE, "slower": WORSE, "unmeasured": UNMEASURED}

Ended = Mapping[Series, Layer] | Mapping[Series, Count]


@dataclass(frozen=True)
class Comparison:
    changes: dict[Series, Change]
    """Every selected series that ran on both sides."""
    problems: list[str]
    """Why the run cannot pass, whatever its values."""
    kind: Kind = "time"

    def having(self, wanted: Verdict) -> list[Series]:
        return [s for s, c in self.changes.items() if c.verdict == wanted and not s.is_control]

    @property
    def verdict(self) -> RunVerdict:
        return "unmeasured" if self.problems else "slower" if self.having("slower") else "pass"

    def by_size(self, factor: float) -> "Comparison":
        """The same, judged by the size of each change and not by its significance."""
        changes = {
            series: replace(change, verdict=verdict.by_size(change.change, factor))
            for series, change in self.changes.items()
        }
        return replace(self, changes=changes)

    @property
    def judged(self) -> int:
        return sum(not series.is_control for series in self.changes)

    @property
    def too_uncertain(self) -> bool:
        return len(self.having("uncertain")) > MOST_UNCERTAIN * self.judged

    def demanding_certainty(self) -> "Comparison":
        if not self.too_uncertain:
            return self
        problem = (
            f"{len(self.having('uncertain'))} of {self.judged} series stay uncertain: this machine "
            "is too noisy. Ask for more pairs with --pairs, use --instructions, or see "
            "`cuda-overhead doctor`."
        )
        return self.with_problem(problem)

    def with_problem(self, problem: str) -> "Comparison":
        return replace(self, problems=[*self.problems, problem])


def reported(
    comparison: Comparison, records: Sequence[Record], names: Sequence[str], caveats: list[str]
) -> ComparisonReport:
    """The report, from the base's and the head's records, and their names as the user gave them."""
    base, head = records
    changed = report.call_changes(base.operations, head.operations)
    calls = {Series(c.operation, c.layer): CallChange(c.added, c.removed) for c in changed}
    rows = [
        Row(
            series.name(comparison.kind),
            series.operation,
            (head.operations | head.counts)[series.operation].upstream_id,
            series.layer,
            round(change.base, 2),
            round(change.head, 2),
            UNITS[comparison.kind],
            round(change.change, 5),
            round(change.low, 5),
            round(change.high, 5),
            change.verdict,
            change.pairs,
            series.is_control,
            calls.get(series),
        )
        for series, change in comparison.changes.items()
    ]
    rows.sort(key=lambda row: (row.control, get_args(Verdict).index(row.verdict), -abs(row.change)))
    reasons = {name: end.skipped or base.ends[name].skipped for name, end in head.ends.items()}
    return ComparisonReport(
        **vars(Outcome(comparison.verdict, comparison.problems, caveats, rows)),
        **vars(report.origin(head)),
        base=Measured(base.commit, names[0], base.packages),
        head=Measured(head.commit, names[1], head.packages),
        skipped={name: reason for name, reason in reasons.items() if reason},
    )


def gaps(base: Ended, head: Ended, selected: Collection[Series], kind: Kind) -> list[str]:
    """The selected series that should have run on both sides, by the reason that they did not."""
    found: dict[tuple[str, str], list[str]] = {}

    def note(series: Series, what: str, reason: str | None) -> None:
        if reason is not None:
            found.setdefault((what, reason), []).append(series.name(kind))

    for series in selected:
        before, after = base.get(series), head.get(series)
        note(series, "failed on BASE", before.failed if before else None)
        note(series, "failed on HEAD", after.failed if after else None)
        if after and not (before and (before.skipped, before.failed) != (None, None)):
            note(series, "ran on BASE, skipped on HEAD", after.skipped)
    return [
        f"{', '.join(names[:4])}{f' and {len(names) - 4} more' * (len(names) > 4)} {what}: {reason}"
        for (what, reason), names in found.items()
    ]
