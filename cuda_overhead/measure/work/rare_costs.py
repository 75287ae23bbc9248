"""Have a worker run the long loops that find and measure a series' rare costs."""

import contextlib
from dataclasses import dataclass
from typing import Any

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Restart, request
from cuda_overhead.measure.worker import Worker
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.work.work import LongLoop


@dataclass(frozen=True)
class Looper:
    """Adds each loop to `samples`. A series that fails in one ends there."""

    worker: Worker
    samples: Samples
    suite: Suite
    timeout_s: float

    def seek(self, series: Series) -> dict[str, float] | None:
        """Run the series' first loop, and return how often a call calls each driver function.

        An operation need not bear more calls on one set-up than a batch has. If it fails there, it
        may have left anything behind, so a new worker gives it a new set-up for every batch.
        """
        if series in self.samples.need_renewal:
            reply = self._ask(self.samples, "seek_rare_cost", series, renews=True)
        else:
            reply = None
            with contextlib.suppress(Restart):
                reply = self._ask(Samples(self.samples.command), "seek_rare_cost", series)
            if not reply:
                self.samples.need_renewal.add(series)
                raise Restart
        if not reply:
            return None
        self.samples.loops[series] = [LongLoop(**reply["loop"])]
        return dict(reply["calls_per_call"])

    def repeat(self, series: Series) -> None:
        """Measure again what the first loop has met."""
        first = self.samples.loops[series][0]
        how = {"calls": first.enough_calls, "renews": first.is_renewed}
        if reply := self._ask(self.samples, "time_rare_cost", series, **how):
            self.samples.loops[series].append(LongLoop(**reply))

    def _ask(
        self, samples: Samples, action: str, series: Series, **arguments: Any
    ) -> dict[str, Any] | None:
        return request(
            self.worker, samples, action, series, self.suite, self.timeout_s, **arguments
        )
