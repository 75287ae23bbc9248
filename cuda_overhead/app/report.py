"""Report on a commit's stored results."""

from dataclasses import dataclass, replace

from cuda_overhead.analysis import report
from cuda_overhead.app.workspace import MAJOR_VARIABLE, Workspace
from cuda_overhead.measure import machine
from cuda_overhead.model.record import Record
from cuda_overhead.model.report import Report
from cuda_overhead.system import FINE, WORSE, CannotMeasure


@dataclass(frozen=True)
class Stored:
    """The results of one machine."""

    workspace: Workspace
    machine: str

    @classmethod
    def of(cls, workspace: Workspace, name: str | None) -> "Stored":
        """Those of the named machine, or of this one."""
        if name is None:
            return cls(workspace, machine.identify(workspace.gpu).name)
        stored = workspace.store.machines()
        is_null = name not in stored and f"{name}-null" in stored
        return cls(workspace, f"{name}-null" if is_null else name)

    def report(
        self, revision: str, patterns: list[str] | None, python: str | None, since: str | None
    ) -> Report:
        catalogue, records = self.workspace.catalogue, self._required(revision, python)
        earlier = self._required(since) if since else self._of_nearest_ancestor(records[0])
        found = report.build(records, catalogue.versions, earlier)
        if (commit := self.workspace.revisions.commit(revision)) != found.commit:
            found = replace(found, commit=commit, revision=None, inherited_from=found.commit)
        if not patterns:
            return found
        wanted = catalogue.select_times(patterns).operations
        if not (operations := [each for each in found.operations if each.name in wanted]):
            raise CannotMeasure(f"No stored result of {revision} matches -b.")
        return replace(found, operations=operations)

    def _of_nearest_ancestor(self, record: Record) -> list[Record]:
        ancestors = self.workspace.revisions.in_range(record.commit or "")[-2::-1]
        nearest = self.workspace.store.nearest(self.machine, ancestors)
        return self._load(nearest) if nearest else []

    def _load(self, commit: str, python: str | None = None, *, follow: bool = True) -> list[Record]:
        """A commit's records in the environment measured last. Two Pythons do not compare."""
        stored = self.workspace.store.load(self.machine, commit)
        if not (records := [r for r in stored if python in (None, r.environment.python)]):
            return []
        if len({r.environment.variables.get(MAJOR_VARIABLE) for r in records}) > 1:
            wanted = self.workspace.major_variables().get(MAJOR_VARIABLE)
            records = [r for r in records if r.environment.variables.get(MAJOR_VARIABLE) == wanted]
        newest = max(records, key=lambda r: (bool(r.packages), not r.inherited_from, r.started_at))
        if newest.inherited_from and follow:
            return self._load(newest.inherited_from, newest.environment.python, follow=False)
        name = newest.environment.name
        return [r for r in records if r.environment.name == name and not r.inherited_from]

    def _required(self, revision: str, python: str | None = None) -> list[Record]:
        commit = self.workspace.revisions.commit(revision)
        if records := self._load(commit, python):
            return records
        others = {path.parent.name for path in self.workspace.store.paths(None, commit)}
        names = " or ".join(sorted(others - {self.machine}))
        place = self.machine + f" with Python {python}" * bool(python)
        raise CannotMeasure(
            f"No results for {revision} on {place}. "
            f"Measure it: `asv run '{revision}^!'`.{f' Or pass --machine {names}.' * bool(names)}"
        )


def status(found: Report) -> int:
    if not found.budget:
        return FINE
    if found.count("failed"):
        raise CannotMeasure("Some series failed, so the budget is not checked in full.")
    if not found.budget.series:
        raise CannotMeasure("No series has a time beside C's, so the budget is not checked.")
    return WORSE if found.budget.violations else FINE
