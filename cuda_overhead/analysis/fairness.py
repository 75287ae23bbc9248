"""Compare the driver calls that the layers of one operation make."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.store.record import Audit, Call

MUST_MATCH_C = ("bindings", "bindings_v2")

Kind = Literal["no driver call", "extra calls", "other calls", "other arguments"]


@dataclass(frozen=True)
class Difference:
    kind: Kind
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True)
class Finding:
    """How one layer stands beside C."""

    difference: Difference | None
    unfair: bool
    leaks: Mapping[str, int]

    @property
    def passes(self) -> bool:
        return not self.unfair and not self.leaks


def judge(audits: Mapping[str, Audit]) -> dict[str, Finding]:
    findings = {}
    for layer, audit in audits.items():
        exact = layer in MUST_MATCH_C
        found = difference(audits["c"], audit, exact=exact) if "c" in audits else None
        findings[layer] = Finding(found, exact and found is not None, audit.leaks)
    return findings


def difference(expected: Audit, found: Audit, *, exact: bool = True) -> Difference | None:
    """Unless `exact`, names decide: a higher layer brings streams and memory of its own."""
    if found.names == expected.names:
        pairs = zip(expected.calls, found.calls, strict=True)
        changes = [change for pair in pairs for change in _argument_changes(*pair, exact=exact)]
        return Difference("other arguments", "; ".join(changes)) if changes else None
    if not found.calls:
        return Difference("no driver call", f"C calls {_listed(expected.names)}")
    added, removed = name_changes(expected, found)
    if added and not removed:
        return Difference("extra calls", _listed(added))
    return Difference("other calls", f"{_listed(found.names)}, not {_listed(expected.names)}")


def name_changes(before: Audit, after: Audit) -> tuple[list[str], list[str]]:
    """The calls that were added, and those that were removed."""
    old, new = Counter(before.names), Counter(after.names)
    return list((new - old).elements()), list((old - new).elements())


def _argument_changes(expected: Call, found: Call, *, exact: bool) -> list[str]:
    old = {**expected.arguments, "status": expected.status}
    new = {**found.arguments, "status": found.status}
    return [
        f"{found.name} has {key}={new.get(key)!r}, not {old.get(key)!r}"
        for key in dict.fromkeys([*old, *new])
        if old.get(key) != new.get(key) and (exact or isinstance(old.get(key), int | list))
    ]


def _listed(names: list[str]) -> str:
    return ", ".join(names) or "none"
