"""Try, time and count the user's statement on one build, or in pairs on two."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.timing import report
from cuda_overhead.app.user_code.timeit import snippets
from cuda_overhead.app.user_code.timeit.snippets import SERIES, Code
from cuda_overhead.app.user_code.workspace import UserCodeWorkspace
from cuda_overhead.measure.compare.paired_run import Paired, PairedRun, Question, Side
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.user_code import trial_run
from cuda_overhead.measure.user_code.trial_run import Refused, Trial
from cuda_overhead.measure.work.valgrind import NotCounted
from cuda_overhead.model.compare.comparison import Row
from cuda_overhead.model.record import Layer, Record
from cuda_overhead.model.series import REFERENCE
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.timing.report import ENOUGH_PROCESSES
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.model.work.work import Work
from cuda_overhead.system import CannotMeasure
from cuda_overhead.system.text import in_bytes

_QUEUED_FACTOR, _QUEUED_NS = 3, 20_000
"""By how much the GPU's work must outlast a call to be worth a note."""


@dataclass(frozen=True)
class StatementTimer:
    """The user's code, with all that decides how it is run. Use it inside `measuring`."""

    workspace: UserCodeWorkspace
    code: Code
    attributes: dict[str, object] = field(default_factory=dict)
    """The operation's attributes. They override those that the trials suggest."""
    trials: Sequence[Trial] = ()
    """One for each side. They decide the size of a batch."""
    is_fresh: bool = False
    """Each time is that of the first call in a new process."""

    def after(self, trials: list[Trial]) -> "StatementTimer":
        """Return the timer that suits what these trials have found."""
        return replace(self, trials=trials, is_fresh=snippets.works_only_once(self.code, trials))

    def with_attributes(self, **attributes: object) -> "StatementTimer":
        return replace(self, attributes=self.attributes | attributes)

    @property
    def options(self) -> Options:
        return Options(timeout_s=self.workspace.timeout_s)

    @functools.cached_property
    def selection(self) -> Selection:
        """The statement, in a suite that has only the reference workload beside it."""
        workspace = self.workspace
        given = snippets.surroundings(workspace.typed_in) | self._batching() | self.attributes
        suite = {
            REFERENCE: workspace.reference,
            SERIES.operation: snippets.operation(self.code, given, is_fresh=self.is_fresh),
        }
        return Selection(suite, [SERIES])

    def as_family(self) -> str:
        """Return the statement as a file for a workspace."""
        return snippets.family(self.code, self._batching(), is_fresh=self.is_fresh)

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

    def count(self, recorder: Recorder, side: Side) -> Work:
        counted = replace(self.selection, counted=[SERIES])
        try:
            return recorder.count(Samples(side.command), counted, self.options)[SERIES]
        except NotCounted as error:
            return Work(skipped=error.reason)
        except CannotMeasure as error:
            return Work(skipped=str(error))

    def time_in_pairs(
        self, recorder: Recorder, both: Sequence[Side], pairs: int | None = None
    ) -> PairedRun:
        """Return a run that has timed the two sides, and has not counted them yet."""
        asked = Question(self.selection, replace(self.options, processes=pairs))
        (run := PairedRun(recorder, both, asked)).time()
        return run

    def timed(self, name: str, trial: Trial, record: Record) -> TimedSide:
        layer = record.ends[SERIES.name()]
        assert isinstance(layer, Layer)
        if not layer.samples_ns:
            raise Refused(f"On {name}: The statement has no time: {layer.failed or layer.skipped}")
        time = intervals.median(layer.samples_ns, layer.uncertainty_ns)
        # An empty call is taken off, so the noise around a statement that does nothing has a sign.
        ns, low, high = (round(max(0.0, each), 2) for each in (time.value, time.low, time.high))
        found, audit = TimedSide(name, trial.packages, trial.folders, ns, low, high), trial.audit
        found = replace(found, dependencies=record.dependencies or None)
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
        # With several sides, the note gives the figure of the side that queues the most work.
        queuing = [each for each in self.trials if _only_queues(each)]
        if queued_ns := max((trial.done_ns for trial in queuing), default=0):
            yield (
                f"Each call queues about {queued_ns / 1000:,.0f} µs of work for the GPU, and does "
                "not wait for it. The time is that of queuing alone. The queue was emptied after "
                "each short batch."
            )
        if any(trial.audit.leaves_work for trial in self.trials):
            yield "Each call leaves work to another thread, and that work is not in the time."
        leaks = dict.fromkeys(kind for trial in self.trials for kind in trial.audit.leaks)
        if kept_bytes := max(trial.kept_bytes for trial in self.trials):
            yield f"Each call keeps about {in_bytes(kept_bytes)} of memory."
        elif leaks:
            yield f"Each call keeps a {' and a '.join(leaks)}."
        if any(trial.first_call_imports for trial in self.trials):
            yield "The first call imports one of the side's packages, and that is not in the time."


def _only_queues(trial: Trial) -> bool:
    return trial.done_ns > max(_QUEUED_FACTOR * trial.issued_ns, _QUEUED_NS)


def row_of(paired: Paired) -> Row | None:
    return next((row for row in paired.rows if row.series == SERIES), None)
