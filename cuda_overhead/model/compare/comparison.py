"""The result of `cuda-overhead compare`. Its fields are the keys of the JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.causes.why import Group
from cuda_overhead.model.compare.reach import Uncovered
from cuda_overhead.model.origin import Measured, Origin
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.driver_calls import CallChange
from cuda_overhead.model.work.rare_cost import RareCost
from cuda_overhead.model.work.work import CountChanges

Verdict = Literal["slower", "faster", "moved", "uncertain", "same"]
"""On one series, in the order in which they are listed."""
RunVerdict = Literal["pass", "slower", "unmeasured"]


@dataclass(frozen=True)
class Row:
    name: str
    operation: str
    upstream_id: str | None
    layer: str
    base: float
    head: float
    unit: str
    change: float
    low: float
    high: float
    verdict: Verdict
    pairs: int
    control: bool
    null_driver: bool = False
    """It is a generated series, which runs on the null driver whatever the machine."""
    driver_call_changes: CallChange | None = None
    work_changes: CountChanges | None = None
    new_cycles: list[str] | None = None
    """The types of the objects that only the collector frees on the head."""
    fault: str | None = None
    """What in its work makes it slower, whatever the size of its change."""
    base_rare_cost: RareCost | None = None
    head_rare_cost: RareCost | None = None
    base_overhead_ns: float | None = None
    head_overhead_ns: float | None = None
    """Both over the same time in C, which is the base's."""
    cause: str | None = None
    """The top cause of its change, where causes were sought."""

    @property
    def series(self) -> Series:
        return Series(self.operation, self.layer)


def with_few_generated(rows: Sequence[Row], most: int) -> list[Row]:
    """Return the rows of written operations, and the first few generated ones of each verdict."""
    seen = Counter[Verdict]()
    kept = []
    for row in rows:
        seen[row.verdict] += row.null_driver
        if not row.null_driver or seen[row.verdict] <= most:
            kept.append(row)
    return kept


@dataclass(frozen=True)
class Outcome:
    """All that there is to tell of a comparison that could not start."""

    verdict: RunVerdict
    problems: list[str]
    caveats: list[str]
    """They do not change the verdict."""
    series: list[Row]


@dataclass(frozen=True)
class ComparisonReport(Origin, Outcome):
    base: Measured
    head: Measured
    skipped: dict[str, str]
    untouched: list[str]
    """The series that were not timed, because the change does not reach them."""
    gaps: dict[str, str]
    """The series that should have been judged, each with what happened instead."""
    uncounted: dict[str, str]
    """Why the work of these timed series is not known."""
    running: list[str] | None
    """The series that run changed code. None if that is unknown, or if no function has changed."""
    uncovered: list[Uncovered]
    why: str | None = None
    """The command that explains the slower series."""
    explanations: Sequence[Explained] = ()
    groups: Sequence[Group] = ()
    is_selection: Annotated[bool, Field(exclude=True)] = False
    """`-b` chose the series, so others may run what these do not."""
