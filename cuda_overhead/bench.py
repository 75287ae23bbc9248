"""Measure commits of a subject on this machine, and make the records."""

import dataclasses
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cuda_overhead import git, machine
from cuda_overhead.errors import CannotMeasure, warn
from cuda_overhead.sampling import auditing, counting
from cuda_overhead.sampling.sampler import PROCESSES, Options, Sampler
from cuda_overhead.sampling.tally import Selection, Suite, Tally, all_failed, rounded
from cuda_overhead.sampling.target import Host
from cuda_overhead.sampling.worker import Target
from cuda_overhead.series import series_name
from cuda_overhead.store.record import FORMAT, Count, Counts, Environment, Machine, Record, Result
from cuda_overhead.subject import local
from cuda_overhead.subject.base import BrokenCommit, Build, Subject, identity_of


@dataclass(frozen=True)
class Clock:
    started_at: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}")
    _start_s: float = field(default_factory=time.monotonic)

    @property
    def elapsed_s(self) -> float:
        return round(time.monotonic() - self._start_s, 1)


@dataclass(frozen=True)
class Bench:
    subject: Subject
    host: Host
    machine: Machine
    environment: Environment
    installed: bool
    """Measure what the Python has installed, and build nothing."""

    def target(self, commit: str | None) -> Target:
        if self.installed:
            return self.host.target(self._installed_build(commit))
        assert commit is not None
        return self.host.target(self.subject.build(commit, self.host.python))

    def sampler(self, targets: Sequence[Target], operations: Suite, options: Options) -> Sampler:
        gpu = self.host.gpu
        return Sampler(targets, operations, options, exclusive=bool(gpu and gpu.exclusive))

    def counter(self, selection: Selection, options: Options) -> counting.Counter:
        return counting.Counter(self.host.workspace.cache, selection.suite, options.timeout_s)

    def run(
        self, commit: str | None, selection: Selection, options: Options
    ) -> tuple[Record, dict[str, str]]:
        """The record, and the details of its failures."""
        clock, operations = Clock(), selection.operations
        try:
            sampler = self.sampler([self.target(commit)], operations, options)
            if operations:
                sampler.sample_until(
                    options.processes or (1 if options.quick else PROCESSES), operations
                )
        except BrokenCommit as error:
            return self.failure(commit, selection, str(error), clock), {}
        (tally,), found = sampler.tallies, {}
        if selection.counted:
            try:
                found = self.counter(selection, options).count(tally, selection.counted)
            except BrokenCommit as error:
                found = dict.fromkeys(selection.counted, Count(failed=f"under Valgrind: {error}"))
        return self.record(commit, clock, tally, found, selection, options), tally.details

    def failure(
        self, commit: str | None, selection: Selection, reason: str, clock: Clock
    ) -> Record:
        counts = counting.by_operation(
            dict.fromkeys(selection.counted, Count(failed=reason)), selection.suite
        )
        return self._record(commit, clock, all_failed(selection.operations, reason), counts)

    def record(
        self,
        commit: str | None,
        clock: Clock,
        tally: Tally,
        found: counting.Found,
        selection: Selection,
        options: Options,
    ) -> Record:
        """Audit what was timed, and put it all together."""
        operations = selection.operations
        measured = list(filter(tally.measured, auditing.all_series(operations)))
        try:
            audit = auditing.audit(tally.target, operations, measured, options.timeout_s)
        except BrokenCommit as error:
            warn(f"The times stand, but the driver calls were not audited. {error}")
        else:
            tally.audits = audit.audits
            for series, ended in audit.ended.items():
                if ended.failed is not None:
                    warn(f"{series_name(series)} was not audited: {ended.failed}")
        counts = counting.by_operation(found, selection.suite)
        return self._record(commit, clock, tally.results(operations), counts, tally)

    def _record(
        self,
        commit: str | None,
        clock: Clock,
        results: dict[str, Result],
        counts: dict[str, Counts],
        tally: Tally | None = None,
    ) -> Record:
        revision, date_s = describe(self.subject, commit) if commit else (None, 0)
        return Record(
            format=FORMAT,  # type: ignore[arg-type]
            id=secrets.token_hex(4),
            subject=self.subject.name,
            commit=commit,
            revision=revision,
            commit_date_ms=date_s * 1000,
            machine=self.machine,
            host=machine.describe_host(self.host.gpu),
            environment=self.environment,
            python=self.host.python.full_version,
            packages=(tally.packages or tally.target.packages) if tally else {},
            libraries=tally.libraries if tally else {},
            started_at=clock.started_at,
            duration_s=clock.elapsed_s,
            empty_ns=tuple(map(rounded, tally.empty_ns)) if tally else (),
            operations=results,
            counts=counts,
            build=self.identity(commit) if commit and not self.installed else None,
        )

    def identity(self, commit: str) -> str | None:
        return identity_of(self.subject, commit, self.host.python)

    def inherited(self, commit: str, measured: Record) -> Record:
        empty = self._record(commit, Clock(), {}, {})
        return dataclasses.replace(
            empty, packages=measured.packages, inherited_from=measured.commit
        )

    def _installed_build(self, commit: str | None) -> Build:
        build = local.installed(self.host.python)
        if commit and (problem := self.subject.mismatch(commit, build.packages)):
            raise CannotMeasure(f"These results cannot be stored under {commit[:8]}: {problem}.")
        if caveat := local.editable_caveat(self.host.python):
            warn(caveat)
        return build


def describe(subject: Subject, commit: str) -> tuple[str | None, int]:
    """A commit's tag, if it has one, and its date in seconds."""
    tags = git.run(subject.repo, "tag", "--points-at", commit).split()
    date_s = git.run(subject.repo, "rev-list", "-1", "--format=%at", commit).split()[-1]
    return (tags[0] if tags else None), int(date_s)
