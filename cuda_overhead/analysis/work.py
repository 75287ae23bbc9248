"""Whether a series does the same work on two sides, and whether a change can reach it at all."""

import math

from cuda_overhead.analysis import verdict
from cuda_overhead.model.work import RARE, Work, WorkChange

_TO_MAKE_A_CALL = 2
"""The fewest instructions that it takes to call a function with an argument."""


def is_counted(base: Work, head: Work) -> bool:
    return base.least is not None and head.least is not None


def change(base: Work, head: Work) -> WorkChange:
    """Return the counts that differ. Both sides must be counted."""
    assert base.least is not None
    assert head.least is not None

    def differing(old: float, new: float) -> tuple[float, float] | None:
        is_close = math.isclose(old, new, rel_tol=verdict.COUNT_MARGIN, abs_tol=RARE)
        return None if is_close else (old, new)

    is_longer_or_shorter = verdict.judge_counts(base.least, head.least).is_proved
    return WorkChange(
        (base.least, head.least) if is_longer_or_shorter else None,
        differing(base.system_calls, head.system_calls),
        differing(base.atomics, head.atomics),
    )


def is_same(base: Work, head: Work) -> bool:
    """Return whether both were counted, and agree in their counts, driver calls and the GIL."""
    return is_counted(base, head) and _same_calls(base, head) and change(base, head) == WorkChange()


def is_untouched(base: Work, head: Work) -> bool:
    """Return whether the series does the same work in the very same code."""
    return is_same(base, head) and base.files == head.files


def differs_only_in_allocator(base: Work, head: Work) -> bool:
    """Return whether the counts agree outside malloc and its siblings.

    The state of the heap is then all that sets them apart, as it has by 8% in every layout. If the
    code has changed they must agree closely, since one more allocation adds little outside.
    """
    old, new = base.outside_allocator, head.outside_allocator
    if old is None or new is None:
        return False
    if base.files == head.files:
        return not verdict.judge_counts(old, new).is_proved
    return abs(new - old) < _TO_MAKE_A_CALL


def may_be_layout(base: Work, head: Work) -> bool:
    """Return whether two sides differ only in instructions, which a layout of memory can cause.

    No size rules a layout out: one collision in Python's type cache has added 68% to a cheap call.
    """
    if not (is_counted(base, head) and _same_calls(base, head)):
        return False
    found = change(base, head)
    return bool(found.instructions) and not (found.system_calls or found.atomics)


def needs_recount(base: Work, head: Work, *, factor: float, is_generated: bool) -> bool:
    """Return whether counts that are to be judged should be taken in another layout of memory."""
    if not is_counted(base, head):
        return False
    return verdict.judge_counted_call(
        base, head, factor=factor, is_generated=is_generated
    ).is_proved


def _same_calls(base: Work, head: Work) -> bool:
    old, new = ((w.audit.calls, w.audit.library_calls, w.audit.gil_releases) for w in (base, head))
    return old == new
