"""Try the user's statement on one build, and refuse it if its time would mislead or do harm."""

import contextlib
import re
from dataclasses import dataclass

from cuda_overhead.measure import auditing
from cuda_overhead.measure.requests import Restart, request
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import Suite
from cuda_overhead.model.record import Audit
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.snippet import SET_UP_FILE, STATEMENT_FILE

_USERS_FRAME = re.compile(rf'^  File "({SET_UP_FILE}|{STATEMENT_FILE})"', re.MULTILINE)
_OUR_FRAME = re.compile(r'^  File "[^"]*/cuda_overhead/worker/.*\n(    .*\n)*', re.MULTILINE)
_NOT_INSTALLED = " If it needs packages of yours, name their environment with --python."


class Refused(CannotMeasure):
    """The statement cannot be timed on this build."""


class Leaks(Refused):
    """Timing the statement would fill the machine."""


@dataclass(frozen=True)
class Trial:
    issued_ns: float
    """Roughly, what one call takes."""
    done_ns: float
    """The same, until the GPU has done what the call has queued."""
    uses_core: bool
    audit: Audit
    packages: dict[str, str]


def try_out(command: WorkerCommand, suite: Suite, series: Series, timeout_s: float) -> Trial:
    samples = Samples(command)
    while series not in samples.ended:
        with contextlib.suppress(Restart), Worker(command.traced()) as worker:
            packages, _ = worker.hello()
            worker.open(None)
            if not (tried := request(worker, samples, "try_out", series, suite, timeout_s)):
                continue
            if kept_bytes := tried.pop("kept_bytes"):
                raise _leaking(f"{kept_bytes / 1e6:,.1f} MB of memory")
            if reply := request(worker, samples, "audit", series, suite, timeout_s):
                if (audit := auditing.audit_of(reply)).leaks:
                    raise _leaking(" and ".join(f"one {kind}" for kind in audit.leaks))
                return Trial(**tried, audit=audit, packages=packages)
    raise refusal(samples, series)


def refusal(samples: Samples, series: Series) -> Refused:
    """Return the error for a statement that has ended without a time, with the user's traceback."""
    ended, said = samples.ended[series], samples.details.get(series.operation, "")
    if ended.skipped:
        return Refused(f"The statement cannot run here: {ended.skipped}.")
    reason = (ended.failed or "").removeprefix(f"time_{series.layer}: ")
    if not (first := _USERS_FRAME.search(said)) or "cuda_overhead.worker.errors.CudaError" in said:
        return Refused(f"The statement fails, so it has no time: {reason}")
    frames = _OUR_FRAME.sub("", said[first.start() :]).rstrip()
    hint = _NOT_INSTALLED if "ModuleNotFoundError" in reason else ""
    return Refused(
        f"The code raises, so it has no time.{hint}\nTraceback (most recent call last):\n{frames}"
    )


def _leaking(what: str) -> Leaks:
    return Leaks(
        f"The statement leaks: call after call leaves behind {what}. It is not timed, since that "
        "takes thousands of calls. Free it within the statement."
    )
