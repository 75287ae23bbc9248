"""One host's share of a backfill. It can be stopped at any moment, and run again."""

import dataclasses
import functools
from dataclasses import dataclass

from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.backfill import plan
from cuda_overhead.backfill.plan import Shard
from cuda_overhead.bench import Bench
from cuda_overhead.errors import FINE, UNMEASURED
from cuda_overhead.files import HOST_ID
from cuda_overhead.render.terminal import printable
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.store.record import Record
from cuda_overhead.subject.base import BrokenCommit, identity_of


@dataclass(frozen=True)
class Task:
    commits: list[str]
    """Oldest first."""
    patterns: list[str] | None
    repeat: int | None
    machine: str | None
    shard: Shard = dataclasses.field(default_factory=Shard)


def build(session: Session, task: Task) -> int:
    """It needs no GPU. A commit that does not build is left for the measuring to record."""
    session.gpu = None
    with session.building():
        python = session.python(session.environments()[0])

        def identity(commit: str) -> str | None:
            return identity_of(session.subject, commit, python)

        for commit in task.shard.share(list(plan.by_build(task.commits, identity))):
            try:
                session.subject.build(commit, python)
            except BrokenCommit as error:
                _say(f"{commit[:8]}: {error}")
    return FINE


def measure(session: Session, task: Task) -> int:
    selection = session.measurable(session.catalogue.select(task.patterns))
    with session.measuring(task.machine):
        filler = _Filler(session, session.bench(session.environments()[0]), selection, task.repeat)
        groups = plan.by_build(task.commits, filler.bench.identity)
        if task.shard.count > 1:
            filler.measure_anchor(list(groups))
        ours = plan.coarse_to_fine(task.shard.share(list(groups)))
        for done, first in enumerate(ours, 1):
            filler.fill(groups[first], f"[{done}/{len(ours)}] ")
        session.view.refresh()
    tally = filler.tally
    _say(", ".join(f"{count} {what}" for what, count in tally.items()) + ".")
    return UNMEASURED if tally["failed"] else FINE


class _Filler:
    def __init__(
        self, session: Session, bench: Bench, selection: Selection, repeat: int | None
    ) -> None:
        self._session, self.bench, self._selection = session, bench, selection
        self._options = Options(repeat, timeout_s=session.conf.default_benchmark_timeout)
        self.tally = dict.fromkeys(
            ("measured", "inherited", "already there", "failed", "known not to build"), 0
        )

    def measure_anchor(self, commits: list[str]) -> None:
        """Every host measures the newest commit that builds, which shows how the hosts differ."""
        for commit in reversed(commits):
            if not self._builds(commit):
                continue
            if missing := self._missing(
                [r for r in self._stored(commit) if r.host.get("id") == HOST_ID]
            ):
                self._measure(commit, missing, "[common] ")
            return

    def fill(self, group: list[str], label: str) -> None:
        """The commits of a group have identical wheels, so one is measured for them all."""
        elsewhere = self._measured_builds.get(self.bench.identity(group[0]))
        stored = {commit: self._stored(commit) for commit in [*group, elsewhere] if commit}
        source = min(stored, key=lambda commit: len(self._missing(stored[commit])))
        if not (missing := self._missing(stored[source])):
            self.tally["already there"] += 1
        elif stored[source] and not self._builds(source):
            self.tally["known not to build"] += 1
        else:
            stored[source].append(self._measure(source, missing, label))
        newest = max(
            stored[source], key=lambda r: (not r.inherited_from, bool(r.packages), r.started_at)
        )
        for commit in group:
            if not stored[commit]:
                self._session.store.add(self.bench.inherited(commit, newest))
                self.tally["inherited"] += 1

    @functools.cached_property
    def _measured_builds(self) -> dict[str | None, str | None]:
        """A commit for each build that has results, in this range or not."""
        return {r.build: r.commit for r in self._stored("") if r.build and r.has_values}

    def _builds(self, commit: str) -> bool:
        try:
            self.bench.target(commit)
        except BrokenCommit:
            return False
        return True

    def _stored(self, commit: str) -> list[Record]:
        records = self._session.store.load(self.bench.machine.name, commit)
        return [
            record for record in records if record.environment.name == self.bench.environment.name
        ]

    def _missing(self, records: list[Record]) -> list[str]:
        versions = self._session.catalogue.versions
        done = set[str]()
        for record in records if any(record.has_values for record in records) else ():
            stale = {
                name
                for parts in (record.operations, record.counts)
                for name, part in parts.items()
                if part.version != versions.get(name)
            }
            done |= {
                name
                for name, end in record.ends.items()
                if end.failed is None and name.rpartition(".")[0] not in stale
            }
        return [name for name in self._selection.names if name not in done]

    def _measure(self, commit: str, names: list[str], label: str) -> Record:
        record, _ = self.bench.run(commit, self._session.catalogue.named(names), self._options)
        self._session.store.add(record)
        problems = [f"{name} failed: {reason}" for reason, name in record.failures.items()]
        if not problems and not record.has_values and names == self._selection.names:
            problems = ["every selected series was skipped"]
        self.tally["failed" if problems else "measured"] += 1
        outcome = "; ".join(problems) or f"{len(names)} series in {record.duration_s:g} s"
        _say(f"{label}{record.revision or commit[:8]}: {outcome}")
        return record


def _say(text: str) -> None:
    print(printable(text), flush=True)
