"""Compare the driver calls that the layers of one operation make."""

from collections import Counter
from collections.abc import Mapping

from cuda_overhead.analysis.work import gil
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.timing.report import Figures
from cuda_overhead.model.work.driver_calls import CallChange, TwinDifference

MUST_MATCH_C = ("bindings", "bindings_v2")
_NOT_REPEATED = TwinDifference(
    "other calls", "the twin does not loop. Pass it `calls`, and use REPEAT or EACH_CALL"
)


def judge(audits: Mapping[str, Audit]) -> dict[str, Figures]:
    """How each layer stands beside C."""
    judged = {}
    for layer, audit in audits.items():
        exact = layer in MUST_MATCH_C
        found = difference(audits["c"], audit, exact=exact) if "c" in audits else None
        unfair, leaks = exact and found is not None, audit.leaks or None
        if layer != "c" and "c" in audits and audits["c"].ignores_calls:
            found, unfair = _NOT_REPEATED, True
        judged[layer] = Figures(
            driver_calls=audit.names,
            differs=found,
            unfair=unfair,
            leaks=leaks,
            gil_releases=audit.gil_releases,
            blocks_with_gil=gil.blocking(audit) or None,
            cycles=list(audit.cycles) or None,
            rare_calls=audit.rare_calls or None,
        )
    return judged


def exemption(judged: Figures) -> str | None:
    """A layer that answers from what it remembers does not do the job of its twin."""
    skips_driver = judged.differs and judged.differs.kind == "no driver call" and not judged.unfair
    return "it makes no driver call" if skips_driver else None


def difference(expected: Audit, found: Audit, *, exact: bool = True) -> TwinDifference | None:
    """How the calls differ. Unless `exact`, a layer may bring its own streams and memory."""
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
