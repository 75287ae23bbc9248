"""Measure commits of a subject on this machine, and make the records."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cuda_overhead import git, machine
from cuda_overhead.errors import CannotMeasure, warn
from cuda_overhead.sampling import auditing
from cuda_overhead.sampling.sampler import PROCESSES, Options, Sampler
from cuda_overhead.sampling.tally import Suite, Tally, all_failed, rounded
from cuda_overhead.sampling.target import Host
from cuda_overhead.sampling.worker import Target
from cuda_overhead.store.record import FORMAT, Environment, Machine, Record, Result
from cuda_overhead.subject.base import BrokenCommit, Build, Subject
from cuda_overhead.worker.loading import PACKAGES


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

    def run(
        self, commit: str | None, operations: Suite, options: Options
    ) -> tuple[Record, dict[str, str]]:
        """The record, and the details of its failures."""
        clock = Clock()
        try:
            sampler = self.sampler([self.target(commit)], operations, options)
            sampler.sample_until(
                options.processes or (1 if options.quick else PROCESSES), operations
            )
        except BrokenCommit as error:
            return self._record(commit, clock, all_failed(operations, str(error))), {}
        (tally,) = sampler.tallies
        return self.record(commit, clock, tally, operations, options), tally.details

    def record(
        self, commit: str | None, clock: Clock, tally: Tally, operations: Suite, options: Options
    ) -> Record:
        """Audit what was measured, and put the two together."""
        measured = list(filter(tally.measured, auditing.all_series(operations)))
        try:
            audit = auditing.audit(tally.target, operations, measured, options.timeout_s)
        except BrokenCommit as error:
            warn(f"The times stand, but the driver calls were not audited. {error}")
        else:
            tally.audits = audit.audits
            for (name, layer), ended in audit.ended.items():
                if ended.failed is not None:
                    warn(f"{name}.time_{layer} was not audited: {ended.failed}")
        return self._record(commit, clock, tally.results(operations), tally)

    def _record(
        self,
        commit: str | None,
        clock: Clock,
        results: dict[str, Result],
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
            packages=tally.packages if tally else {},
            libraries=tally.libraries if tally else {},
            started_at=clock.started_at,
            duration_s=clock.elapsed_s,
            empty_ns=tuple(map(rounded, tally.empty_ns)) if tally else (),
            operations=results,
        )

    def _installed_build(self, commit: str | None) -> Build:
        python = self.host.python
        packages = {name: python.installed[name] for name in PACKAGES if name in python.installed}
        if "cuda-bindings" not in packages:
            raise CannotMeasure(
                f"{python.executable} has no cuda-bindings. Install it there, or leave "
                "out --python "
                "and -E to measure a commit."
            )
        if commit and (problem := self.subject.mismatch(commit, packages)):
            raise CannotMeasure(f"These results cannot be stored under {commit[:8]}: {problem}.")
        return Build(None, packages, int(packages["cuda-bindings"].split(".")[0]))


def describe(subject: Subject, commit: str) -> tuple[str | None, int]:
    """A commit's tag, if it has one, and its date in seconds."""
    tags = git.run(subject.repo, "tag", "--points-at", commit).split()
    date_s = git.run(subject.repo, "rev-list", "-1", "--format=%at", commit).split()[-1]
    return (tags[0] if tags else None), int(date_s)
