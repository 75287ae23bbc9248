"""Compare the driver calls that the layers of one operation make."""

from collections import Counter
from collections.abc import Mapping

from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.work.driver_calls import CallChange, TwinDifference

MUST_MATCH_C = ("bindings", "bindings_v2")
_NOT_REPEATED = TwinDifference(
    "other calls", "the twin does not loop. Pass it `calls`, and use REPEAT or EACH_CALL"
)


def beside_twin(layer: str, audits: Mapping[str, Audit]) -> tuple[TwinDifference | None, bool]:
    """Return how a layer's driver calls differ from C's, and whether that makes the pair unfair."""
    if "c" not in audits:
        return None, False
    if layer != "c" and audits["c"].ignores_calls:
        return _NOT_REPEATED, True
    must_match = layer in MUST_MATCH_C
    found = difference(audits["c"], audits[layer], exact=must_match)
    return found, must_match and found is not None


def difference(expected: Audit, found: Audit, *, exact: bool = True) -> TwinDifference | None:
    """Return how the calls differ. Unless `exact`, a layer may bring its own streams and memory."""
    if found.names == expected.names:
        pairs = zip(expected.calls, found.calls, strict=True)
        changes = [change for pair in pairs for change in argument_changes(*pair, exact=exact)]
        return TwinDifference("other arguments", "; ".join(changes)) if changes else None
    if not found.calls:
        return TwinDifference("no driver call", f"C calls {_listed(expected.names)}")
    if (change := call_change(expected.names, found.names)) and not change.removed:
        return TwinDifference("extra calls", _listed(change.added))
    return TwinDifference("other calls", f"{_listed(found.names)}, not {_listed(expected.names)}")


def call_change(before: list[str], after: list[str]) -> CallChange | None:
    old, new = Counter(before), Counter(after)
    added, removed = list((new - old).elements()), list((old - new).elements())
    return CallChange(added, removed) if added or removed else None


def argument_changes(expected: Call, found: Call, *, exact: bool) -> list[str]:
    old = {**expected.arguments, "status": expected.status}
    new = {**found.arguments, "status": found.status}
    return [
        f"{found.name} has {key}={new.get(key)!r}, not {old.get(key)!r}"
        for key in dict.fromkeys([*old, *new])
        if old.get(key) != new.get(key) and (exact or isinstance(old.get(key), int | list))
    ]


def _listed(names: list[str]) -> str:
    return ", ".join(names) or "none"
