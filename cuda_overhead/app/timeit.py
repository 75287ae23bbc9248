"""Time the user's statement on one side, on two, or on each build of a range."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cuda_overhead.analysis import comparison, intervals, leads, report, verdict, wheels
from cuda_overhead.app import sides, snippets, why
from cuda_overhead.app.anywhere import Anywhere
from cuda_overhead.app.sides import Ready
from cuda_overhead.app.snippets import SERIES, Code
from cuda_overhead.measure import paired_counts, pairing, trying
from cuda_overhead.measure.counting import Task
from cuda_overhead.measure.pairing import Paired, Question, Side
from cuda_overhead.measure.recorder import Clock, Recorder
from cuda_overhead.measure.sampler import Options
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.trying import Refused, Trial
from cuda_overhead.model.catalogue import Selection
from cuda_overhead.model.comparison import Row
from cuda_overhead.model.record import Layer, Record
from cuda_overhead.model.report import ENOUGH_PROCESSES
from cuda_overhead.model.timing import TimedSide, Timing
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.revisions import is_range
from cuda_overhead.subject.sides import Named
from cuda_overhead.system import CannotMeasure, say, scratch_folder

_QUEUED_FACTOR, _QUEUED_NS = 3, 20_000
"""By how much the GPU's work must outlast a call to be worth a note."""
_JOIN_PINS = "To pin several packages on one side, join the pins with a comma."


@contextlib.contextmanager
def opened(config_path: Path | None, python: Path, code: Code) -> Iterator["Timer"]:
    code.check()
    workspace = Anywhere(config_path, python)
    with scratch_folder(workspace.folders.cache) as scratch, workspace.measuring():
        workspace.use_suite(scratch / snippets.PACKAGE)
        yield Timer(workspace, code)


class Timer:
    def __init__(self, workspace: Anywhere, code: Code) -> None:
        self._workspace, self._code = workspace, code
        self._options = Options(timeout_s=workspace.timeout_s)
        self._notes: list[str] = []
        self._trials: list[Trial] = []
        self._write()

    def run(self, names: Sequence[str], *, with_causes: bool) -> Timing:
        if not any(map(is_range, names)) and len(names) <= 2:
            named = list(map(self._workspace.side, names)) or [self._workspace.side(None)]
            return self._on_sides(named, with_causes=with_causes)
        if len(names) > 1:
            raise CannotMeasure(f"--on takes one side, two sides, or one range. {_JOIN_PINS}")
        if with_causes:
            raise CannotMeasure("--why takes no range. Give it the two sides of a step.")
        return self._on_range(names[0])

    def as_family(self) -> str:
        """Return the statement as a file for a workspace. Call it after `run`."""
        layer = "core" if any(trial.uses_core for trial in self._trials) else "bindings"
        return snippets.family(self._code, layer, snippets.batching(self._trials))

    def _on_sides(self, named: list[tuple[str, Named]], *, with_causes: bool) -> Timing:
        workspace, names = self._workspace, [name for name, _ in named]
        ready = sides.prepare(workspace, [side for _, side in named])
        builds = [(side.command.python, side.command.spec) for side in ready.sides]
        if builds[:1] == builds[1:]:
            same = f"{names[0]} and {names[1]} are the same build, so nothing could be found."
            raise CannotMeasure(f"{same} {_JOIN_PINS}")
        self._notes += ready.caveats
        with ThreadPoolExecutor() as pool:
            labels = names if len(names) > 1 else [None]
            self._trials = list(pool.map(self._try, ready.sides, labels))
        self._write(**snippets.batching(self._trials))
        recorder, paired = ready.recorders[-1], None
        if len(named) == 1:
            records = [self._sample(recorder, ready.sides[0])]
        else:
            paired = self._pair(recorder, ready.sides, self._options)
            records = paired.records
        counts = self._count(ready)
        found = self._timing(records[-1], list(map(_timed, names, self._trials, records, counts)))
        if with_causes:
            told = why.explain(workspace, sides.on_null_driver(ready), names, [SERIES])
            found = replace(found, why=told, problems=told.problems)
        if not paired:
            return found
        return replace(
            found,
            verdict=comparison.overall(paired.comparisons),
            comparison=_row(paired),
            problems=comparison.reasons(paired.comparisons) + found.problems,
        )

    def _on_range(self, spec: str) -> Timing:
        revisions, recorder = self._workspace.revisions, self._workspace.recorder()
        if not (commits := revisions.in_range(spec)):
            raise CannotMeasure(f"{spec} holds no commits. Write the range as OLD..NEW.")
        if before := revisions.find(f"{commits[0]}^"):
            commits = [before, *commits]
        newest = self._try(Side.at(recorder, commits[-1]), None)
        self._trials = [newest]
        self._write(**snippets.batching(self._trials))
        platform = replace(recorder.platform, skips_core=not newest.uses_core)
        recorder = replace(recorder, platform=platform)
        commits = self._one_for_each_build(recorder, commits, uses_core=newest.uses_core)
        rows, records = self._time_each(recorder, commits)
        if not records:
            raise CannotMeasure(f"No build of {spec} could be timed.")
        found = self._timing(records[-1], self._with_steps(recorder, rows))
        untimed = len(rows) - len(records)
        problem = f"{untimed} of {len(rows)} builds could not be timed."
        return replace(found, problems=[problem] if untimed else [])

    def _time_each(
        self, recorder: Recorder, commits: list[str]
    ) -> tuple[dict[str, TimedSide], list[Record]]:
        """Return a row for every commit, and the records of those that could be timed."""
        say(f"Timing {len(commits)} builds")
        with ThreadPoolExecutor(2) as pool:
            trials = list(pool.map(lambda commit: self._try_commit(recorder, commit), commits))
        about, rows, records = self._workspace.revisions.describe(commits), {}, []
        for commit, trial in zip(commits, trials, strict=True):
            name = next(iter(about[commit].tags), commit[:8])
            try:
                if isinstance(trial, CannotMeasure):
                    raise trial
                record = self._sample(recorder, Side.at(recorder, commit))
                rows[commit] = _timed(name, trial, record, None)
                records.append(record)
            except (Refused, UnmeasurableCommit) as error:
                rows[commit] = TimedSide(name, {}, failed=str(error).splitlines()[-1])
        return rows, records

    def _with_steps(self, recorder: Recorder, rows: dict[str, TimedSide]) -> list[TimedSide]:
        """Return the rows, each marked if a paired verdict proves a step from the one before."""
        marked = dict(rows)
        timed = (commit for commit, row in rows.items() if row.ns is not None)
        for base, head in itertools.pairwise(timed):
            if _is_lead(rows[base], rows[head]) and (step := self._confirm(recorder, base, head)):
                is_slower = step.verdict == "slower"
                marked[head] = replace(
                    rows[head], step="slower" if is_slower else "faster", change=step.change
                )
        return list(marked.values())

    def _one_for_each_build(
        self, recorder: Recorder, commits: list[str], *, uses_core: bool
    ) -> list[str]:
        """Return the commits that bring new wheels of the packages which the statement runs."""
        packages = (wheels.BINDINGS, wheels.CORE) if uses_core else (wheels.BINDINGS,)

        def key(commit: str) -> object:
            with contextlib.suppress(UnmeasurableCommit):
                return wheels.key(
                    recorder.subject.wheels_of(commit, recorder.platform.python), packages
                )
            return commit

        return [next(same) for _, same in itertools.groupby(commits, key)]

    def _confirm(self, recorder: Recorder, base: str, head: str) -> Row | None:
        """Compare two commits in pairs, and return the result if it proves a step.

        The first try is by time alone. Only a small change could be the same work in moved
        code, so only then is the comparison repeated with the work counted.
        """
        both = [Side.at(recorder, commit) for commit in (base, head)]
        options = replace(self._options, processes=verdict.LOOKS[0])
        usual = snippets.batching(self._trials)
        for attributes in (usual | {"uncounted": "its time may decide alone"}, usual):
            self._write(**attributes)
            found = _row(self._pair(recorder, both, options))
            if not (found and found.verdict in ("slower", "faster")):
                return None
            if found.fault or not verdict.can_be_a_move(found.change, found.base):
                break
        return found

    def _write(self, **attributes: object) -> None:
        folder = self._workspace.folders.benchmarks
        around = snippets.surroundings(self._workspace.typed_in) | snippets.variables()
        snippets.write_suite(folder, self._code, around | attributes)
        self._selection = Selection(self._workspace.discover_again().operations, [SERIES])

    def _try(self, side: Side, name: str | None) -> Trial:
        try:
            return trying.try_out(
                side.command, self._selection.suite, SERIES, self._options.timeout_s
            )
        except Refused as error:
            raise type(error)(f"On {name}: {error}" if name else str(error)) from None

    def _try_commit(self, recorder: Recorder, commit: str) -> Trial | CannotMeasure:
        try:
            return self._try(Side.at(recorder, commit), None)
        except (Refused, UnmeasurableCommit) as error:
            return error

    def _sample(self, recorder: Recorder, side: Side) -> Record:
        clock, operations = Clock(), self._selection.operations
        sampler = recorder.sampler([side.command], operations, self._options)
        sampler.sample_until(ENOUGH_PROCESSES, operations)
        (samples,) = sampler.sides
        if SERIES in samples.ended:
            raise trying.refusal(samples, SERIES)
        return recorder.record(None, clock, samples, {}, self._selection, self._options)

    def _pair(self, recorder: Recorder, both: Sequence[Side], options: Options) -> Paired:
        return pairing.measure(recorder, both, Question(self._selection, options))

    def _count(self, ready: Ready) -> list[float | None]:
        try:
            counter = ready.recorders[-1].counter(self._selection, self._options)
            on_null = [Samples(side.command.on_null_driver()) for side in ready.sides]
            if len(on_null) == 1:
                found = counter.count([Task(on_null[0], [SERIES])])
            else:
                found = paired_counts.count(counter, on_null, [SERIES])
        except CannotMeasure as error:
            self._notes.append(str(error))
            return [None] * len(ready.sides)
        work = [side[SERIES] for side in found]
        reasons = dict.fromkeys(w.skipped or w.failed for w in work if w.instructions is None)
        self._notes += [f"Instructions are not counted: {reason}." for reason in reasons]
        return [each.instructions for each in work]

    def _timing(self, record: Record, timed: list[TimedSide]) -> Timing:
        queued = (
            t for t in self._trials if t.done_ns > max(_QUEUED_FACTOR * t.issued_ns, _QUEUED_NS)
        )
        if trial := next(queued, None):
            self._notes.append(
                f"Each call queues about {trial.done_ns / 1000:,.0f} µs of work for the GPU, and "
                "does not wait for it. The time is that of queuing alone. The queue was emptied "
                "after each short batch."
            )
        return Timing(record.machine.driver, timed, self._notes, [], report.origin(record))


def _timed(name: str, trial: Trial, record: Record, instructions: float | None) -> TimedSide:
    layer = record.ends[SERIES.name()]
    assert isinstance(layer, Layer)
    if not layer.samples_ns:
        raise Refused(f"On {name}: The statement has no time: {layer.failed or layer.skipped}")
    time = intervals.median(layer.samples_ns, layer.uncertainty_ns)
    ns, low, high = (round(each, 2) for each in (time.value, time.low, time.high))
    audit = trial.audit
    found = TimedSide(name, trial.packages, ns, low, high, instructions, audit.names)
    cycles = list(audit.cycles) or None
    return replace(found, gil_releases=audit.gil_releases, rare_cost=layer.rare_cost, cycles=cycles)


def _row(paired: Paired) -> Row | None:
    return next((row for row in paired.rows if row.series == SERIES), None)


def _is_lead(base: TimedSide, head: TimedSide) -> bool:
    """Return whether the time moved by a history's threshold, or the calls or the GIL changed."""
    does_other = (base.driver_calls, base.gil_releases) != (head.driver_calls, head.gil_releases)
    return does_other or leads.is_beyond("time", base.ns or 0, head.ns or 0, leads.THRESHOLD)
