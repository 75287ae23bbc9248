"""Measure commits of a subject on this machine, and make the records."""

import contextlib
import secrets
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from cuda_overhead.analysis.timing import report
from cuda_overhead.measure import machine
from cuda_overhead.measure.causes import driver_shares
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.samples import Samples, all_failed
from cuda_overhead.measure.timing.sampler import PROCESSES, Options, Sampler
from cuda_overhead.measure.timing.speeds import Speeds
from cuda_overhead.measure.work import auditor, counter, valgrind
from cuda_overhead.measure.work.counter import WorkBySeries
from cuda_overhead.measure.work.known_loops import KnownLoops
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.commits import Commit
from cuda_overhead.model.record import (
    FORMAT,
    NULL_MODEL,
    Counts,
    Environment,
    Machine,
    Record,
    Result,
    Value,
)
from cuda_overhead.model.suite.catalogue import Selection, Suite, all_series
from cuda_overhead.model.timing.report import Report
from cuda_overhead.model.work.work import Work
from cuda_overhead.subject import local
from cuda_overhead.subject.base import BrokenCommit, Build, BuiltWith, Subject
from cuda_overhead.subject.revisions import Revisions
from cuda_overhead.system import CannotMeasure, warn


@dataclass(frozen=True)
class Clock:
    started_at: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}")
    _start_s: float = field(default_factory=time.monotonic)

    @property
    def elapsed_s(self) -> float:
        return round(time.monotonic() - self._start_s, 1)


@dataclass(frozen=True)
class Recorder:
    """Makes records for one subject, machine and environment."""

    subject: Subject
    platform: Platform
    machine: Machine
    environment: Environment
    installed: bool
    """Measure what the Python has installed, and build nothing."""

    def command(self, commit: str | None) -> WorkerCommand:
        if self.installed:
            return self.platform.command(self._installed_build(commit))
        assert commit is not None
        return self.platform.command(self.subject.build(commit, self.platform.python))

    def sampler(self, commands: list[WorkerCommand], suite: Suite, options: Options) -> Sampler:
        gpu, speeds = self.platform.gpu, Speeds(self.platform.folders.generated / "speeds")
        exclusive = bool(gpu and gpu.exclusive)
        return Sampler(commands, suite, options, exclusive=exclusive, speeds=speeds)

    def counter(self, selection: Selection, options: Options) -> counter.Counter:
        cache, reuses = self.platform.folders.cache, not options.recounts
        return counter.Counter(cache, selection.suite, options.timeout_s, reuses=reuses)

    def run(
        self, commit: str | None, selection: Selection, options: Options
    ) -> tuple[Record, dict[str, str]]:
        """Return the record, and the details of its failures.

        A BrokenCommit gives a record of its failure. Any other error is raised, and gives none.
        """
        clock, operations = Clock(), selection.operations
        try:
            sampler = self.sampler([self.command(commit)], operations, options)
            (samples,) = sampler.sides
            if operations:
                count = options.processes or (1 if options.quick else PROCESSES)
                with self.auditing([samples], selection, options):
                    sampler.sample_until(count, operations)
                driver_shares.add_to(samples, selection.suite, selection.sampled, options.timeout_s)
            found = self._counts_if_possible(samples, selection, options)
        except BrokenCommit as error:
            return self._failure(commit, selection, str(error), clock), {}
        return self.record(commit, clock, samples, found, selection, options), samples.details

    def count(self, samples: Samples, selection: Selection, options: Options) -> WorkBySeries:
        """Return the work of the series that are selected for counting, on one build."""
        task = counter.CountTask(samples.for_counting(), selection.counted)
        (found,) = self.counter(selection, options).count([task])
        return found

    def _counts_if_possible(
        self, samples: Samples, selection: Selection, options: Options
    ) -> WorkBySeries:
        """Count the selected series. If Valgrind fails, warn and let the times stand alone."""
        if not selection.counted:
            return {}
        try:
            return self.count(samples, selection, options)
        except valgrind.NotCounted as error:
            if not (selection.timed or selection.tracked):
                raise
            warn(str(error))
            return {}

    @contextlib.contextmanager
    def auditing(
        self, sides: Sequence[Samples], selection: Selection, options: Options
    ) -> Iterator[None]:
        """Audit the series that are about to be timed, so that their rare costs are known by then.

        What went wrong is said afterwards, and only if it did not stop the timing too.
        """
        distinct = auditor.distinct(selection.operations)
        wanted = [s for s in selection.sampled if s.operation in distinct and not s.is_ordinary]
        audited = [side.with_audits_alone() for side in sides]
        known_loops = options.known_loops or KnownLoops()
        for side in sides:
            known_loops.lend(side, selection.suite, selection.sampled)

        def audit(samples: Samples) -> CannotMeasure | None:
            try:
                auditor.Auditor(samples, selection.suite, options.timeout_s).audit(wanted)
            except CannotMeasure as error:
                return error
            return None

        with ThreadPoolExecutor(1 if self.platform.gpu else len(sides)) as pool:
            errors = list(pool.map(audit, audited))
        yield
        for error in dict.fromkeys(map(str, filter(None, errors))):
            warn(f"The times stand, but the driver calls were not audited. {error}")
        for side, samples in zip(sides, audited, strict=True):
            known_loops.keep(side, selection.suite)
            for series, ended in samples.ended.items():
                if ended.failed is not None and side.measured(series):
                    warn(f"{series.name()} was not audited: {ended.failed}")

    def audit(self, commit: str | None, operations: Suite, timeout_s: float) -> Report:
        """Trace every series of these operations, and time none."""
        operations = auditor.distinct(operations)
        found = auditor.audit(self.command(commit), operations, all_series(operations), timeout_s)
        about = self._record(commit, Clock(), {}, {}, {}, found)
        return report.of_audit(about, operations, found.ended | found.audits)

    def _failure(self, commit: str | None, selection: Selection, why: str, clock: Clock) -> Record:
        failed = dict.fromkeys(selection.counted, Work(failed=why))
        counts = counter.by_operation(failed, selection.suite, {})
        results = all_failed(selection.operations, why)
        record = self._record(commit, clock, selection.suite, results, counts)
        kinds = selection.tracked_kinds.items()
        return replace(
            record, values={n: Value(k.version, k.unit or "", failed=why) for n, k in kinds}
        )

    def record(
        self,
        commit: str | None,
        clock: Clock,
        samples: Samples,
        found: WorkBySeries,
        selection: Selection,
        options: Options,
    ) -> Record:
        """Take the values of ordinary benchmarks, and put them together with the rest."""
        operations, kinds = selection.operations, selection.tracked_kinds.items()
        values = {name: samples.track(name, kind, options.timeout_s) for name, kind in kinds}
        counts = counter.by_operation(found, selection.suite, samples.differences)
        results = samples.results(operations, selection.sampled)
        record = self._record(commit, clock, selection.suite, results, counts, samples)
        return replace(record, values=values)

    def _record(
        self,
        commit: str | None,
        clock: Clock,
        suite: Suite,
        results: dict[str, Result],
        counts: dict[str, Counts],
        samples: Samples | None = None,
    ) -> Record:
        revisions = Revisions(self.subject)
        about = revisions.describe([commit])[commit] if commit else Commit("")
        build = self.identity(commit) if commit and not self.installed else None
        python = self.platform.python
        built_with = self.subject.built_with(about.hash, python) if build else BuiltWith()
        generated = {
            name.rpartition(".")[0] for name in (*results, *counts) if suite[name].generated
        }
        library = samples.command.build.library if samples else None
        return Record(
            format=FORMAT,  # type: ignore[arg-type]
            id=secrets.token_hex(4),
            subject=self.subject.name,
            commit=commit,
            revision=next(iter(about.tags), None),
            commit_date_ms=about.date_ms,
            machine=self.machine,
            host=machine.describe_host(self.platform.gpu),
            environment=self.environment,
            python=python.full_version,
            packages=(samples.packages or samples.command.packages) if samples else {},
            libraries=samples.libraries if samples else {},
            started_at=clock.started_at,
            duration_s=clock.elapsed_s,
            empty_ns=samples.empty_ns if samples else (),
            operations=results,
            counts=counts,
            build=build,
            wheels=self.subject.wheel_keys(about.hash, python) if build else {},
            toolchain=built_with.toolchain,
            build_tools=built_with.build_tools,
            position=revisions.position(commit) if commit else None,
            gil=samples.gil if samples else None,
            loudness=samples.estimates.loudness if samples else None,
            generated=tuple(sorted(generated)),
            dependencies=library.dependencies if library else {},
            requirements=library.requirements if library else None,
            null_model=NULL_MODEL,
        )

    def identity(self, commit: str) -> str | None:
        return self.subject.identity_if_any(commit, self.platform.python)

    def inherited(self, commit: str, measured: Record) -> Record:
        empty = self._record(commit, Clock(), {}, {}, {})
        return replace(
            empty,
            packages=measured.packages,
            dependencies=measured.dependencies,
            requirements=measured.requirements,
            inherited_from=measured.commit,
        )

    def _installed_build(self, commit: str | None) -> Build:
        if self.subject.is_library:
            raise CannotMeasure(
                "A library's commits are built, so an existing environment cannot stand for one. "
                "Leave out --python=same."
            )
        build = local.installed(self.platform.python)
        if commit and (problem := self.subject.mismatch(commit, build.packages)):
            raise CannotMeasure(f"These results cannot be stored under {commit[:8]}: {problem}.")
        if caveat := local.editable_caveat(self.platform.python):
            warn(caveat)
        return build
