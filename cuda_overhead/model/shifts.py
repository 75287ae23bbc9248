"""The steps of a history, grouped by where they fell. The fields are keys of the site's data."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from cuda_overhead.model.commits import Label
from cuda_overhead.model.comparison import Verdict
from cuda_overhead.model.explanation import Explained
from cuda_overhead.model.report import CallChange
from cuda_overhead.model.series import Kind

Fate = Literal["present", "partly undone", "undone"]
Evidence = Literal["lead", "counted", "confirmed", "not confirmed"]
EVIDENCE: dict[Evidence, str] = {
    "lead": "a lead",
    "counted": "seen in the counts",
    "confirmed": "confirmed",
    "not confirmed": "not confirmed",
}
"""In words. The last two come from a paired verdict."""


@dataclass(frozen=True)
class Source:
    """Where a checkout's history has the step of a release."""

    commit: Label
    commits: int
    """How many it may lie in, up to that one."""
    machine: str
    environment: str
    kind: Kind


@dataclass(frozen=True)
class Shift:
    """A step of one series, with what is known of it."""

    operation: str
    layer: str
    series: str
    before: float
    after: float
    single: bool
    """One of its sides rests on a single commit."""
    at: str
    """The first measured commit that surely has it."""
    shared_by: str | None
    """What shows that no commit made it. Then it has none of what follows."""
    command: str = ""
    """It narrows the step to one commit, or confirms it."""
    why_command: str = ""
    needs_gpu: bool = False
    everyday: bool = False
    driver_calls: CallChange | None = None
    evidence: Evidence | None = None
    verdict: Verdict | None = None
    explained: Explained | None = None
    """With only its largest causes."""
    outside_counts: bool = False
    """Both sides were counted, and the call's instructions did not move its way."""
    source: Source | None = None
    fate: Fate | None = None
    undone_in: str | None = None
    remaining: float = 0.0
    """What later steps leave of `after` less `before`."""
    lasting: bool = False
    """It is a slowdown that is still there, and that no paired verdict speaks against."""

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, float]:
        """The lowest is what a reader should see first, and whose command is given."""
        is_plain = not self.explained
        return not self.lasting, is_plain, not self.everyday, self.needs_gpu, -abs(self.change)


@dataclass(frozen=True)
class Group:
    """The shifts that fell in one commit or range, of one unit and one cause."""

    start: Annotated[Label, Field(serialization_alias="from")]
    end: Annotated[Label, Field(serialization_alias="to")]
    commits: int
    position: int
    measured_at: str
    url: str | None
    packages: list[tuple[str, str | None, str | None]]
    host: list[tuple[str, str | None, str | None]]
    """What differs between the two commits, as for the packages: a name, before and after."""
    steps: list[Shift]
    """By rank."""
    unit: str
    kind: Kind
    cause: Literal["code", "machine"]

    @property
    def place(self) -> str:
        name = self.end.name
        return name if self.commits == 1 else f"one of the {self.commits} commits up to {name}"


def evidence_of(change: float, verdict: Verdict | None, otherwise: Evidence) -> Evidence:
    wanted = "slower" if change > 0 else "faster"
    return otherwise if not verdict else "confirmed" if verdict == wanted else "not confirmed"


def is_lasting(change: float, fate: Fate, evidence: Evidence | None) -> bool:
    return change > 0 and fate != "undone" and evidence != "not confirmed"
