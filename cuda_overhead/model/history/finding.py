"""One change of one series in a history. The terminal, the site and the feed all print this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.commits import Label
from cuda_overhead.model.compare.comparison import Verdict
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.work.driver_calls import CallChange

Persistence = Literal["present", "partly undone", "undone"]
Evidence = Literal["lead", "counted", "confirmed", "moved"]
EVIDENCE: dict[Evidence, str] = {
    "lead": "a lead",
    "counted": "seen in the counts",
    "confirmed": "confirmed",
    "moved": "only moved",
}
"""In words. The last two come from a paired verdict."""
Excuse = Literal["reference", "c", "wheels", "compiler", "dependencies"]
"""What shows that no commit made a change: the series is one of the two kinds of control, or it
ran the same wheels on both sides, or the sides had different compilers, or other dependencies
though they asked for the same."""
Category = Literal["step", "lead", "moved", "machine"]
ChangedValue = tuple[str, str | None, str | None]
"""A name, with its value before and after."""
FEWEST_ALIKE, OUTLIER_FACTOR = 20, 3


@dataclass(frozen=True)
class Place:
    """The commits of a branch in which a change fell."""

    start: Label
    """The last commit that is known to be without the change."""
    end: Label
    commits: int
    """How many commits the change may lie in, up to `end`."""
    position: int
    """How far along the branch `end` is."""
    measured_at: str
    url: str | None
    packages: tuple[ChangedValue, ...]
    host: tuple[ChangedValue, ...]
    dependencies: tuple[ChangedValue, ...] = ()
    """Those of a library that changed with it, and so may be the cause."""

    @property
    def span(self) -> tuple[int, int]:
        """The positions of `start` and `end`."""
        return self.position - self.commits, self.position

    @property
    def words(self) -> str:
        name = self.end.name
        return name if self.commits == 1 else f"one of the {self.commits} commits up to {name}"


@dataclass(frozen=True)
class SourceCommit:
    """Where a checkout's history has the change that a release made."""

    commit: Label
    commits: int
    """How many commits the change may lie in, up to that one."""
    machine: str
    environment: str
    kind: Kind


@dataclass(frozen=True)
class Sequel:
    """What the releases say of a commit's slowdown, where they were measured for longer."""

    as_of: str
    """The newest release that has the series."""
    released_in: str | None = None
    """None if no release shows it."""
    standing: Persistence | None = None
    undone_in: str | None = None

    @property
    def is_gone(self) -> bool:
        return self.standing == "undone"

    def __str__(self) -> str:
        if not self.released_in:
            return f"no release up to {self.as_of} shows it"
        left = "partly fixed" if self.standing == "partly undone" else "still present"
        fate = f"fixed in {self.undone_in}" if self.is_gone else f"{left} as of {self.as_of}"
        return f"released in {self.released_in}, and {fate}"


@dataclass(frozen=True)
class Finding:
    """A step, a lead, a time that only moved, or a change of the machine."""

    place: Place
    branch: str
    environment: str
    series: Series
    kind: Kind
    unit: str
    before: float
    after: float
    is_slower: bool
    """A lead that only the work shows goes the way of the work, so that it gets a verdict. What a
    reader is shown goes by `size`."""
    measured: tuple[str, str]
    """The nearest commits on either side that were measured. They have the wheels of its ends."""
    single: bool
    """One of its sides rests on a single run."""
    excuse: Excuse | None = None
    """A change of the machine has this, and none of the fields below."""
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    fault: str | None = None
    """What in its work makes it slower, whatever its size."""
    standing: Persistence | None = None
    remaining: float = 0.0
    """How much of `size` is left at the commit `as_of`."""
    as_of: Label | None = None
    """The newest commit at which the series was measured."""
    undone_in: str | None = None
    command: str = ""
    """It narrows the change to one commit, or gives it a verdict."""
    why_command: str = ""
    needs_gpu: bool = False
    everyday: bool = False
    driver_calls: CallChange | None = None
    explained: Explained | None = None
    """With only its largest causes."""
    outside_counts: bool = False
    """Both sides were counted, and the call's instructions did not move the way of its time."""
    source: SourceCommit | None = None
    sequel: Sequel | None = None
    null_driver: bool = False
    """Its series is a generated one, which runs on the null driver whatever the machine."""
    alike: tuple["Finding", ...] = ()
    """The findings of other generated series that this one stands for. See `merged`."""

    @property
    def series_count(self) -> int:
        return 1 + len(self.alike)

    @property
    def evidence_words(self) -> str:
        assert self.evidence
        return EVIDENCE[self.evidence] + (", null driver" if self.null_driver else "")

    @property
    def name(self) -> str:
        return self.series.name(self.kind)

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def category(self) -> Category:
        """Counts are exact, so a change of count is shown with the steps before any verdict."""
        if self.excuse:
            return "machine"
        if self.evidence == "moved":
            return "moved"
        return "step" if self.verdict or self.kind == "track" else "lead"

    @property
    def is_slowdown(self) -> bool:
        """Whether this is a step or a lead that is slower, and at least partly still there."""
        return self.is_slower and self.category in ("step", "lead") and self.standing != "undone"

    @property
    def reads_slower(self) -> bool:
        """Whether it is shown with the slowdowns. Its figures decide, unless it has a fault."""
        return self.size > 0 or bool(self.fault)

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, bool, bool, float]:
        """Of the findings at one place, the lowest is what a reader should see first."""
        return (
            not self.is_slowdown,
            bool(self.sequel and self.sequel.is_gone),
            not self.explained,
            not self.everyday,
            not self.alike,
            self.needs_gpu,
            -abs(self.size),
        )


def by_place(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings that share a place, a category and a unit. Each group is in rank."""
    groups = defaultdict(list)
    for f in findings:
        groups[f.environment, f.branch, f.place.span, f.category, f.kind, f.unit].append(f)
    return [sorted(group, key=lambda finding: finding.rank) for group in groups.values()]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, with one for many where a generated family has changed as a whole.

    That is where FEWEST_ALIKE or more of its series change at one place, in one direction. The one
    with the median size stands for them. One that is OUTLIER_FACTOR times as large has a cause of
    its own, and is left out of their number.
    """
    found, groups = [], defaultdict(list)
    for f in findings:
        if f.null_driver:
            where = f.environment, f.branch, f.place.span, f.series.family, f.kind
            groups[*where, f.category, f.is_slower, f.is_slowdown].append(f)
        else:
            found.append(f)
    return found + [f for group in groups.values() for f in _merged_by_size(group)]


def _merged_by_size(group: list[Finding]) -> Iterator[Finding]:
    group = sorted(group, key=lambda finding: (abs(finding.size), finding.name))
    while len(group) >= FEWEST_ALIKE:
        limit = OUTLIER_FACTOR * abs(group[len(group) // 2].size)
        alike = [finding for finding in group if abs(finding.size) <= limit]
        group, middle = group[len(alike) :], alike.pop(len(alike) // 2)
        yield replace(middle, alike=tuple(alike))
    yield from group
