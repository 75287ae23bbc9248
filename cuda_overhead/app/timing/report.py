"""Report on a commit's stored results."""

from dataclasses import dataclass, replace

from cuda_overhead.analysis.history import machine_history
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.timing import budget, chosen_results, report
from cuda_overhead.app.history import subject_results
from cuda_overhead.app.history.subject_results import SubjectResults
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure import machine
from cuda_overhead.model import variables
from cuda_overhead.model.record import Environment, Record
from cuda_overhead.model.series import REFERENCE
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.timing.budget import Budget
from cuda_overhead.model.timing.report import Report
from cuda_overhead.system import FINE, WORSE, CannotMeasure


@dataclass(frozen=True)
class Asked:
    patterns: list[str] | None = None
    python: str | None = None
    since: str | None = None
    budget: Budget | None = None
    environment: str | None = None

    def admits(self, environment: Environment) -> bool:
        return self.python in (None, environment.python) and self.environment in (
            None,
            environment.name,
        )


@dataclass(frozen=True)
class Stored:
    """The results of one subject on one machine."""

    workspace: Workspace
    results: SubjectResults
    machine: str

    @classmethod
    def of(cls, workspace: Workspace, name: str | None, subject: str | None = None) -> "Stored":
        """Open the stored results of the named machine and subject.

        The defaults are this machine, and the subject that the workspace measures.
        """
        results = subject_results.of(workspace, subject)
        if name is None:
            return cls(workspace, results, machine.identify(workspace.gpu).name)
        stored = results.store.machines()
        is_null = name not in stored and f"{name}-null" in stored
        return cls(workspace, results, f"{name}-null" if is_null else name)

    def report(self, revision: str, asked: Asked) -> Report:
        catalogue = self.workspace.catalogue
        selection = catalogue.select_times(asked.patterns, each=bool(asked.budget))
        records = self._required(revision, selection, asked)
        earlier = self._required(asked.since, selection, Asked()) if asked.since else None
        found = report.build(
            records, catalogue, earlier or self._of_ancestor(records[0], selection)
        )
        found = self._with_shared(found, selection)
        if (commit := self.results.revisions.commit(revision)) != found.commit:
            found = replace(found, commit=commit, revision=None, inherited_from=found.commit)
        if (
            asked.patterns
            and not (
                found := report.narrowed(
                    found, {*selection.timed, *selection.counted, *selection.tracked}
                )
            ).operations
        ):
            raise CannotMeasure(f"No stored result of {revision} matches -b.")
        if asked.budget:
            return budget.checked(
                found, asked.budget, catalogue, {*selection.timed, *selection.counted}
            )
        return found

    def _with_shared(self, found: Report, selection: Selection) -> Report:
        """Add the operations that were measured only at other commits with the same wheels."""
        catalogue, own = self.workspace.catalogue, {each.name: each for each in found.operations}
        if not (lacking := {s.operation for s, _ in selection.each()} - {REFERENCE, *own}):
            return found
        stored = subject_results.histories(self.workspace, self.results.store, self.machine)
        (history,) = (each for each in stored if each.environment.name == found.environment)
        shared, row = (
            SharedResults(history, self.results.log(stored), catalogue),
            history.rows[found.commit or ""],
        )
        lenders = {name: shared.row_for(name, row) for name in lacking}
        for lender in set(lenders.values()) - {row}:
            commit = history.points[lender].commit
            records = self._load(commit, selection, Asked(environment=found.environment))
            theirs = report.build(records, catalogue).operations
            own |= {
                o.name: replace(o, shared_from=commit)
                for o in theirs
                if lenders.get(o.name) == lender
            }
        return replace(found, operations=report.in_order(own.values(), catalogue))

    def _of_ancestor(self, record: Record, selection: Selection) -> list[Record]:
        ancestors = self.results.revisions.in_range(record.commit or "")[-2::-1]
        nearest = self.results.store.nearest(self.machine, ancestors)
        return self._load(nearest, selection, Asked()) if nearest else []

    def _load(
        self, commit: str, selection: Selection, asked: Asked, *, follow: bool = True
    ) -> list[Record]:
        """A commit's records in one environment, because two do not compare."""
        stored = self.results.store.load(self.machine, commit)
        if not (records := [r for r in stored if asked.admits(r.environment)]):
            return []

        def rank(same: list[Record]) -> tuple[bool, float, bool, bool, str]:
            """The one with this command's variables, then the fullest, then the newest."""
            is_ours = variables.telling(same[0].environment.variables) == self.workspace.variables
            timed = {n for r in same for n, found in r.operations.items() if found.measured}
            ages = ((bool(r.packages), not r.inherited_from, r.started_at) for r in same)
            # The few operations that CuPy adds must not hide the plain environment's history.
            is_named = same[0].environment.requirements.keys() <= self.workspace.config.packages
            weight = 1 if is_named else 0.5
            return is_ours, weight * len(timed & selection.operations.keys()), *max(ages)

        best = chosen_results.standing_for(
            max(machine_history.by_environment(records).values(), key=rank)
        )
        newest = max(best, key=lambda r: (bool(r.packages), r.started_at))
        if not newest.inherited_from:
            return best
        same = Asked(environment=newest.environment.name)
        return self._load(newest.inherited_from, selection, same, follow=False) if follow else []

    def _required(self, revision: str, selection: Selection, asked: Asked) -> list[Record]:
        commit = self.results.revisions.commit(revision)
        if records := self._load(commit, selection, asked):
            return records
        if stored := machine_history.by_environment(self.results.store.load(self.machine, commit)):
            wanted = asked.environment or f"an environment with Python {asked.python}"
            raise CannotMeasure(
                f"No results for {revision} in {wanted}. It has: {', '.join(stored)}."
            )
        others = {path.parent.name for path in self.results.store.paths(None, commit)}
        names = " or ".join(sorted(others - {self.machine}))
        raise CannotMeasure(
            f"No results for {revision} on {self.machine}. "
            f"Measure it: `{self.results.repo_setting}asv run '{revision}^!'`."
            + f" Or pass --machine {names}."
            * bool(names)
        )


def status(found: Report) -> int:
    if not found.budget:
        return FINE
    if found.budget.problems:
        raise CannotMeasure(" ".join(found.budget.problems))
    return WORSE if found.budget.violations else FINE
