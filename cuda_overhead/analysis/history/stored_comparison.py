"""What one stored record says of its commit against another, in the form that a history keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cuda_overhead.analysis.causes import function_costs
from cuda_overhead.analysis.compare import comparison
from cuda_overhead.analysis.compare.verdict import Change
from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.record import Counts, Record, Result, Value
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Catalogue

CAUSES, LEAST_SHOWN_SHARE = 3, 0.1
"""How many of an explanation's causes are shown, and how large each must be beside the largest."""


@dataclass(frozen=True)
class StoredComparison:
    base: str
    head: str
    started_at: str
    changes: dict[tuple[Series, Kind], Change]
    """The verdicts that a gate could go by, on the suite's version of each operation."""
    knows_work: bool
    """Otherwise a time that only moved was called slower or faster."""
    untouched: frozenset[tuple[Series, Kind]]
    explanations: dict[Series, Explained]
    """With only the largest causes that go the way of the whole change."""


def of_head(head: Record, base: Record | None, suite: Catalogue) -> StoredComparison:
    """Return what a stored comparison found. `base` is the other record of a paired run, if any."""
    changes = comparison.conclusive(base, head) if base else {}
    parts: dict[Kind, Mapping[str, Result | Counts | Value]] = {
        "time": head.operations,
        "track": head.counts,
        "value": head.values,
    }
    named = ((suite.names[n], version) for n, version in head.untouched.items() if n in suite.names)
    return StoredComparison(
        head.paired_with or "",
        head.commit or "",
        head.started_at,
        {
            (series, kind): change
            for (series, kind), change in changes.items()
            if parts[kind][series.operation].version == suite.versions.get(series.operation)
        },
        bool(head.rule and head.rule.knows_work),
        frozenset(each for each, version in named if version == suite.versions[each[0].operation]),
        {each.series: short for each in head.explanations if (short := _shortened(each))},
    )


def _shortened(found: Explained) -> Explained | None:
    top = function_costs.leading(found)[:CAUSES]
    large = [cause for cause in top if abs(cause.change) > LEAST_SHOWN_SHARE * abs(top[0].change)]
    lines = (found.top_line,) if found.top_line else ()
    return replace(found, causes=tuple(large), lines=lines) if large else None
