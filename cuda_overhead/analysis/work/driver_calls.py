"""How the driver calls of a series differ between two builds, and which of them can block."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from cuda_overhead.analysis.work import fairness, gil
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.work.driver_calls import CallChange

_LEAST_RATE = 0.25


def change(before: Audit, after: Audit) -> CallChange | None:
    """Return what changed of the calls, of their arguments and about the GIL, if anything did."""
    nothing = CallChange([], [])
    found = fairness.call_change(*(_names(audit) for audit in (before, after))) or nothing
    old, new = _rates(before), _rates(after)
    rare = {
        name: (round(old[name], 6), round(new[name], 6))
        for name in before.rare_calls | after.rare_calls
        if name not in (*found.added, *found.removed) and rates_differ(old[name], new[name])
    }
    found = replace(found, arguments=list(_argument_changes(before, after)), rare_calls=rare)
    found = gil.with_changes(found, before, after)
    return None if found == nothing else found


def rates_differ(old: float, new: float) -> bool:
    """Return whether two mean numbers of something in each call differ.

    A loop may hold one more or less of something rare, so a low rate has to more than double.
    """
    return abs(new - old) > _LEAST_RATE or max(old, new) > 2.1 * min(old, new)


def can_block(function: str) -> bool:
    return bool(gil.CAN_BLOCK.fullmatch(function))


def new_waits(before: Audit, after: Audit) -> list[str]:
    """Return the functions that can block and are called more often, however rarely.

    One that only takes the place of another of its kind, as a newer way to load code does, is left
    out.
    """
    old, new = _rates(before), _rates(after)

    def grew(names: list[str]) -> bool:
        earlier, later = (sum(rates[name] for name in names) for rates in (old, new))
        return later > earlier and rates_differ(earlier, later)

    kinds = (
        [name for name in old | new if re.fullmatch(kind, name)] for kind in gil.BLOCKING_KINDS
    )
    return sorted({name for names in kinds if grew(names) for name in names if grew([name])})


def _names(audit: Audit) -> list[str]:
    return [call.name for call in (*audit.calls, *audit.library_calls)]


def _rates(audit: Audit) -> dict[str, float]:
    """Return how often each function is called in one call of the series, on average."""
    rates = defaultdict[str, float](float, Counter(_names(audit)))
    for name, rate in audit.rare_calls.items():
        rates[name] += rate
    return rates


def _argument_changes(before: Audit, after: Audit) -> Iterator[str]:
    """Set a function's first calls against each other, then its second, and so on."""
    earlier: dict[str, list[Call]] = defaultdict(list)
    for call in before.calls:
        earlier[call.name].append(call)
    for call in after.calls:
        if earlier[call.name]:
            yield from fairness.argument_changes(earlier[call.name].pop(0), call, exact=True)
    if before.names != after.names and sorted(before.names) == sorted(after.names):
        yield "the calls come in another order"
