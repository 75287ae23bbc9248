"""Whether a series does the same work on two builds. Every command, and the history, asks here."""

import math
from collections.abc import Iterator
from typing import Literal

from cuda_overhead.analysis.work import driver_calls
from cuda_overhead.model.record import Audit
from cuda_overhead.model.work.driver_calls import CallChange
from cuda_overhead.model.work.work import CountChanges, Work, WorkDifference

MARGIN_SHARE, MARGIN_INSTRUCTIONS = 0.005, 30
"""Two counts are the same within either. Where objects lie moves a count by a few instructions."""
ATOMIC_INSTRUCTIONS = 50
"""About as many plain instructions take as long as one that is atomic."""
GROWTH_BYTES = 1024
"""Allocating counts as more work once its bytes double and grow by this much. Up to this size,
glibc serves all blocks equally fast."""
DEAREST_ATOMIC, DEAREST_BYTE = 500, 1
"""In plain instructions: an atomic one that cores contend for, and a byte of a page that is new to
the process. Fewer instructions make up for those only at these prices."""
RARE_SHARE = 0.1
"""A rare cost is timed and not counted, so it must grow by this part of the call to be more work.
The instructions tell a smaller one."""

_Pair = tuple[float, float]


def difference(base: Work, head: Work) -> WorkDifference:
    """Compare all that is known of both. Only two counted sides can do the same work."""
    counts, old, new = _count_changes(base, head), base.audit, head.audit
    calls = driver_calls.change(old, new) if old and new else None
    cycles = tuple(name for name in new.cycles if name not in old.cycles) if old and new else ()
    faults = list(_faults(counts, calls, old, new))
    hidden = list(_hidden_from_instructions(counts))
    rare = _rare_change(base, head)
    direction: Literal["same", "more", "less", "other", "unknown"]
    if faults or hidden or cycles or rare > 0 or _rose(counts.instructions):
        direction = "more"
    elif counts.instructions or rare < 0:
        direction = "less"
    elif calls or counts != CountChanges():
        direction = "other"
    else:
        direction = "unknown" if None in (base.instructions, head.instructions) else "same"
    by_counts = faults if _is_made_up_for(counts) else faults + hidden
    return WorkDifference(
        direction,
        counts,
        calls,
        cycles,
        "; ".join(faults) or None,
        "; ".join(by_counts) or None,
        is_partly_unseen=bool(new and new.leaves_work),
    )


def is_untouched(base: Work, head: Work) -> bool:
    """Return whether the series does the same work in the very same code."""
    return base.files == head.files and difference(base, head).direction == "same"


def _count_changes(base: Work, head: Work) -> CountChanges:
    if base.instructions is None or head.instructions is None:
        return CountChanges()
    margin = max(MARGIN_SHARE * base.instructions, MARGIN_INSTRUCTIONS)
    instructions = base.instructions, head.instructions
    system_calls, atomics = (base.system_calls, head.system_calls), (base.atomics, head.atomics)
    fewer_bytes, more_bytes = sorted(sizes := (base.allocated_bytes, head.allocated_bytes))
    return CountChanges(
        instructions if abs(head.instructions - base.instructions) > margin else None,
        system_calls if driver_calls.rates_differ(*system_calls) else None,
        None if math.isclose(*atomics, abs_tol=margin / ATOMIC_INSTRUCTIONS) else atomics,
        sizes if more_bytes > max(2 * fewer_bytes, fewer_bytes + GROWTH_BYTES) else None,
    )


def _faults(
    counts: CountChanges, calls: CallChange | None, old: Audit | None, new: Audit | None
) -> Iterator[str]:
    """Yield what costs a real program more than any loop here can show, in words."""
    if old and new:
        if waits := driver_calls.new_waits(old, new):
            yield f"a new call that can block: {', '.join(waits)}"
        if (
            held := [name for name in calls.now_with_gil if driver_calls.can_block(name)]
            if calls
            else []
        ):
            yield f"the GIL newly held in a call that can block: {', '.join(held)}"
        if leaks := [kind for kind in new.leaks if kind not in old.leaks]:
            yield f"a new leak: {', '.join(leaks)}"
        if new.threads > old.threads:
            yield "a new thread, which competes for the GIL"
    if _rose(counts.system_calls):
        yield "a new system call"


def _hidden_from_instructions(counts: CountChanges) -> Iterator[str]:
    if _rose(counts.atomics):
        yield "more atomic instructions"
    if _rose(counts.allocated_bytes):
        yield "larger allocations"


def _is_made_up_for(counts: CountChanges) -> bool:
    """Return whether the instructions fell by more than new atomics and bytes could ever cost."""
    before, after = counts.instructions or (0, 0)
    priced = (counts.atomics, DEAREST_ATOMIC), (counts.allocated_bytes, DEAREST_BYTE)
    return before - after > sum(max(pair[1] - pair[0], 0) * price for pair, price in priced if pair)


def _rare_change(base: Work, head: Work) -> int:
    """Return 1 if the costs that come only now and then have grown, -1 if shrunk, or else 0."""
    if not (base.loop and head.loop):
        return 0
    old, new = base.loop.share, head.loop.share
    is_large = abs(new - old) > RARE_SHARE + min(old, new) / 2
    return 0 if not is_large else 1 if new > old else -1


def _rose(pair: _Pair | None) -> bool:
    return pair is not None and pair[1] > pair[0]
