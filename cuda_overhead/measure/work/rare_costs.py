"""Have a worker run the long loops that find and measure a series' rare costs.

Each loop is added to the session's samples. A series that fails in one ends there.
"""

import contextlib
from dataclasses import replace
from typing import Any

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Restart, Session
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.work import LongLoop


def seek(session: Session, series: Series) -> dict[str, Any] | None:
    """Run the series' first loop, and return the worker's reply with what its audit has seen.

    An operation need not bear more calls on one set-up than a batch has. If it fails there, it
    may have left anything behind, so a new worker gives it a new set-up for every batch.
    """
    samples = session.samples
    if series in samples.need_renewal:
        reply = session.ask("seek_rare_cost", series, renews=True)
    else:
        reply = None
        with contextlib.suppress(Restart):
            forgiving = replace(session, samples=Samples(samples.command))
            reply = forgiving.ask("seek_rare_cost", series)
        if not reply:
            samples.need_renewal.add(series)
            raise Restart
    if not reply:
        return None
    samples.loops[series] = [LongLoop(**reply["loop"])]
    return reply


def repeat(session: Session, series: Series) -> None:
    """Measure again what the first loop has met."""
    loops = session.samples.loops[series]
    how = {"calls": loops[0].enough_calls, "renews": loops[0].is_renewed}
    if reply := session.ask("time_rare_cost", series, **how):
        loops.append(LongLoop(**reply))
