"""The user's statement as a suite of one series, and the ways to measure it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.timing import report
from cuda_overhead.app.user_code.timeit import snippets
from cuda_overhead.app.user_code.timeit.snippets import SERIES, Code
from cuda_overhead.app.user_code.workspace import Anywhere
from cuda_overhead.measure.compare import paired_run
from cuda_overhead.measure.compare.paired_run import Paired, Question, Side
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.user_code import trial_run
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.record import Layer, Record
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.system import scratch_folder
from cuda_overhead.system.text import in_bytes
from cuda_overhead.worker.packages import CORE

_QUEUED_FACTOR, _QUEUED_NS = 3, 20_000
"""By how much the GPU's work must outlast a call to be worth a note."""


@contextlib.contextmanager
def opened(config_path: Path | None, python: Path, code: Code) -> Iterator["Bench"]:
    code.check()
    code.export()
    workspace = Anywhere(config_path, python)
    with scratch_folder(workspace.folders.cache) as scratch, workspace.measuring():
        workspace.use_suite(scratch / snippets.PACKAGE)
        yield Bench(workspace, code)


class Bench:
    def __init__(self, workspace: Anywhere, code: Code) -> None:
        self.workspace, self.code = workspace, code
        self.options = Options(timeout_s=workspace.timeout_s)
        self.surroundings = snippets.surroundings(workspace.typed_in)
        self.trials: list[Trial] = []
        """They decide how the statement is timed."""
        self.is_fresh = False
        """Each time is that of the first call in a new process."""

    def take_trials(self, trials: list[Trial]) -> None:
        self.trials, self.is_fresh = trials, snippets.works_only_once(self.code, trials)

    def write(self, **attributes: object) -> None:
        """Write the suite anew, as the trials so far suggest and with these attributes."""
        workspace, given = self.workspace, self.surroundings | self._batching() | attributes
        snippets.write_suite(workspace.folders.benchmarks, given, is_fresh=self.is_fresh)
        self.selection = Selection(workspace.discover_again().operations, [SERIES])

    def as_family(self) -> str:
        """Return the statement as a file for a workspace."""
        layer = "core" if any(CORE in trial.imported for trial in self.trials) else "bindings"
        return snippets.family(self.code, layer, self._batching(), is_fresh=self.is_fresh)

    def try_out(self, side: Side) -> Trial:
        return trial_run.try_out(side.command, self.selection.suite, SERIES, self.options.timeout_s)

    def sample(self, recorder: Recorder, side: Side) -> Record:
        clock, operations = Clock(), self.selection.operations
        sampler = recorder.sampler([side.command], operations, self.options)
        sampler.sample_until(ENOUGH_PROCESSES, operations)
        (samples,) = sampler.sides
        if SERIES in samples.ended:
            raise trial_run.refusal(samples, SERIES)
        return recorder.record(None, clock, samples, {}, self.selection, self.options)

    def pair(
        self, recorder: Recorder, both: Sequence[Side], options: Options, *, counts: bool
    ) -> Paired:
        """Compare two sides. Without `counts`, their times and their audits decide alone."""
        if counts:
            self.write()
        else:
            self.write(uncounted="its time may decide alone")
        return paired_run.measure(recorder, both, Question(self.selection, options))

    def timed(self, name: str, trial: Trial, record: Record) -> TimedSide:
        layer = record.ends[SERIES.name()]
        assert isinstance(layer, Layer)
        if not layer.samples_ns:
            raise Refused(f"On {name}: The statement has no time: {layer.failed or layer.skipped}")
        time = intervals.median(layer.samples_ns, layer.uncertainty_ns)
        # An empty call is taken off, so the noise around a statement that does nothing has a sign.
        ns, low, high = (round(max(0.0, each), 2) for each in (time.value, time.low, time.high))
        found, audit = TimedSide(name, trial.packages, trial.folders, ns, low, high), trial.audit
        if self.is_fresh:
            return found
        return replace(
            found,
            driver_calls=audit.names,
            gil_releases=audit.gil_releases,
            rare_cost=layer.rare_cost,
            cycles=list(audit.cycles) or None,
        )

    def timing(self, record: Record, sides: list[TimedSide], notes: Sequence[str] = ()) -> Timing:
        said = list(dict.fromkeys([*notes, *self._notes()]))
        return Timing(record.machine.driver, sides, said, [], report.origin(record), self.is_fresh)

    def _batching(self) -> dict[str, object]:
        return snippets.batching(self.trials) if self.trials and not self.is_fresh else {}

    def _notes(self) -> Iterator[str]:
        if self.is_fresh:
            yield (
                "The statement does its work only once, so each time is that of the first call in "
                "a new process. To time the later calls, move that work into the set-up."
            )
            return
        for trial in self.trials[-1:]:
            if trial.done_ns > max(_QUEUED_FACTOR * trial.issued_ns, _QUEUED_NS):
                yield (
                    f"Each call queues about {trial.done_ns / 1000:,.0f} µs of work for the GPU, "
                    "and does not wait for it. The time is that of queuing alone. The queue was "
                    "emptied after each short batch."
                )
            if trial.kept_bytes:
                yield f"Each call keeps about {in_bytes(trial.kept_bytes)} of memory."
            elif trial.audit.leaks:
                yield f"Each call keeps a {' and a '.join(trial.audit.leaks)}."
            if trial.first_call_imports:
                yield "The first call imports cuda-python, and that is not in the time."


def row_of(paired: Paired) -> Row | None:
    return next((row for row in paired.rows if row.series == SERIES), None)


def is_decided_by_time(row: Row) -> bool:
    """Return whether a change is too large, or of the wrong kind, for counts to excuse it."""
    is_changed = row.verdict in ("slower", "faster")
    return is_changed and bool(row.fault or not verdict.can_be_a_move(row.change, row.base))
