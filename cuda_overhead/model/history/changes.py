"""The result of `cuda-overhead changes`. Its fields are the keys of the JSON."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainSerializer

from cuda_overhead.model.history.finding import Finding
from cuda_overhead.system import Json, plain


def _as_documented(finding: Finding) -> Json:
    """Return the finding under the keys that docs/reference/json.md promises."""
    place = finding.place
    optional = {
        "verdict": finding.verdict,
        "fault": finding.fault,
        "explained": finding.explained and plain(finding.explained),
        "dependencies": {name: [old, new] for name, old, new in place.dependencies},
        "null_driver": finding.null_driver,
        "alike": [{"name": f.name, "before": f.before, "after": f.after} for f in finding.alike],
    }
    return {
        "commit": place.end.hash,
        "revision": next(iter(place.end.tags), None),
        "parent": place.start.hash,
        "commits": place.commits,
        "branch": finding.branch,
        "environment": finding.environment,
        "name": finding.name,
        **finding.series._asdict(),
        "before": finding.before,
        "after": finding.after,
        "unit": finding.unit,
        "slowdown": finding.is_slowdown,
        "standing": finding.standing,
        "remaining": finding.remaining,
        "as_of": finding.as_of and finding.as_of.hash,
        "command": finding.command,
        "evidence": finding.evidence,
        **{key: value for key, value in optional.items() if value},
    }


@dataclass(frozen=True)
class Changes:
    machine: str
    driver: Literal["gpu", "null"]
    newest: str
    """The newest commit that was measured."""
    since: str | None
    changes: list[Annotated[Finding, PlainSerializer(_as_documented)]]
    """Newest first, and within a commit as on the dashboard."""
    dropped: int
    """The leads that a paired verdict has cleared."""
    problems: list[str]
