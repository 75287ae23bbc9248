"""Try the user's statement on one build, and refuse it if its time would mislead or do harm."""

import contextlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.sessions import Session
from cuda_overhead.measure.user_code.witness import Witness, require_own, witnessing
from cuda_overhead.measure.work import auditor
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.record import Audit
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.system import CannotMeasure
from cuda_overhead.system.text import in_bytes
from cuda_overhead.worker.packages import with_dependencies
from cuda_overhead.worker.suite.snippet import SET_UP_FILE, STATEMENT_FILE
from cuda_overhead.worker.work import long_loop

_USERS_FRAME = re.compile(rf'^  File "({SET_UP_FILE}|{STATEMENT_FILE})"', re.MULTILINE)
_OUR_FRAME = re.compile(r'^  File "[^"]*/cuda_overhead/worker/.*\n(    .*\n)*', re.MULTILINE)
_MOST_KEPT_BYTES = 2**29
"""In one timed process. Up to four are alive at once."""
_FEWEST_CALLS, _MOST_CALLS = 4, 200_000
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
    first_ns: float = 0.0
    first_call_imports: bool = False
    """It is the first call, and not the set-up, that imports one of the side's packages."""
    kept_bytes: int = 0
    """What each call adds to the process's memory."""
    fastest_ns: float = 0.0
    """What one call took in the quickest round. Other work on the host slows the rest."""
    ready_cpu_ns: float = 0.0
    """The processor's time for the set-up and the first call."""
    call_cpu_ns: float = 0.0
    imported: Collection[str] = ()
    """The packages of the library and of cuda-python that the code or its children import. What
    one of cuda-python's imports in turn is left out."""
    audit: Audit = field(default_factory=Audit)
    packages: dict[str, str] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    """Where each package that the code runs came from."""


def try_out(command: WorkerCommand, suite: Suite, series: Series, timeout_s: float) -> Trial:
    samples = Samples(command)

    @contextlib.contextmanager
    def start() -> Iterator[tuple[Session, Witness]]:
        traced = command.traced()
        with witnessing() as witness:
            watched = replace(traced, spec=replace(traced.spec, witness=str(witness.folder)))
            with sessions.opened(watched, samples, suite, timeout_s) as session:
                yield session, witness

    trials = sessions.ask_each(
        [series], start, lambda started, each: _try_once(*started, each), samples.can_run
    )
    if not trials:
        raise refusal(samples, series)
    return trials[series]


def _try_once(session: Session, witness: Witness, series: Series) -> Trial | None:
    worker = session.worker
    with witness.following(worker.pid, with_itself=False):
        tried = session.ask("try_out", series)
    require_own(witness.origins, worker.origins, "The side")
    _require_one_python(witness, session.samples.command)
    if not tried:
        return None
    trial = Trial(**tried, packages=session.samples.packages)
    if trial.kept_bytes * _timed_calls(trial) > _MOST_KEPT_BYTES:
        raise _leaking(f"{in_bytes(trial.kept_bytes)} of memory")
    if not (reply := session.ask("audit", series)):
        return None
    if resources := (audit := auditor.audit_of(reply)).leaked_resources:
        raise _leaking(" and ".join(f"one {kind}" for kind in resources))
    imported = {*trial.imported, *(origin.package for origin in witness.origins)}
    run = with_dependencies(imported)
    folders = {o.package: str(o.folder) for o in sorted(worker.origins) if o.package in run}
    return replace(trial, audit=audit, imported=imported, folders=folders)


def _timed_calls(trial: Trial) -> float:
    """Return about the most calls that one timed process makes."""
    in_a_long_loop = long_loop.LONGEST_NS / max(trial.fastest_ns, 1.0)
    return max(_FEWEST_CALLS, min(_MOST_CALLS, in_a_long_loop))


def _require_one_python(witness: Witness, command: WorkerCommand) -> None:
    """Refuse a child in another version of Python. It cannot load the side, and may hide that."""
    own = command.interpreter.full_version.rpartition(".")[0]
    for identity in witness.importers:
        if not identity.startswith(f"{own}."):
            raise Refused(
                f"The statement starts Python {identity.split()[0]}, and the side's packages are "
                f"for {own}. Start sys.executable, or name that Python with --python."
            )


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
