"""Measure commits one at a time, and report on the newest."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.analysis.history import machine_history
from cuda_overhead.analysis.timing import report
from cuda_overhead.app.asv import AsvEnvironment
from cuda_overhead.app.history import verdicts
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.record import Record
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.model.timing.report import Report
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import CannotMeasure, some_of
from cuda_overhead.system.errors import explain


class NotStored(CannotMeasure):
    """The last commit was measured, but its record could not be written. The run stops there."""


@dataclass(frozen=True)
class Progress:
    """How the selected series of one commit ended."""

    measured: int
    skipped: int
    failed: int
    record: Record
    details: dict[str, str]


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    options: Options
    stores: bool
    appends: bool
    done: list[Progress] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The commits that could not be measured here, for no fault of their own."""

    def measure(self, env: AsvEnvironment, commit: str | None, selection: Selection) -> Progress:
        try:
            record, details = self.workspace.recorder(env).run(commit, selection, self.options)
        except UnmeasurableCommit:
            self.left_out.append(commit or "")
            raise
        ends = [record.ends[name] for name in selection.names if name in record.ends]
        skipped = sum(end.skipped is not None for end in ends)
        failed = sum(end.failed is not None for end in ends)
        self.done.append(Progress(len(ends) - skipped - failed, skipped, failed, record, details))
        if record.commit and self.stores:
            try:
                self.workspace.keep(replace(record, appended=self.appends))
            except OSError as error:
                raise NotStored(f"The results above were not stored. {explain(error)}") from None
        return self.done[-1]

    def judge_leads(self, envs: Sequence[AsvEnvironment]) -> None:
        """Give a verdict to each lead that the stored measurements have raised."""
        for env in envs if self.stores else ():
            if own := [
                each.record for each in self.done if each.record.environment.name == env.name
            ]:
                is_beside = functools.partial(verdicts.rests_on, own)
                verdicts.judge_own_leads(self.workspace, self.workspace.recorder(env), is_beside)

    def newest(self) -> list[Report]:
        """Return a report on the newest commit that was measured in each environment."""
        records = machine_history.by_environment(each.record for each in self.done).values()
        shown = (max(same, key=lambda record: record.commit_date_ms) for same in records)
        return [report.build([record], self.workspace.catalogue) for record in shown]

    def require_complete(self) -> None:
        if self.left_out:
            commits = some_of([commit[:8] for commit in dict.fromkeys(self.left_out)])
            raise CannotMeasure(f"Could not be measured here, and not stored: {commits}.")
        if failed := [each.record for each in self.done if each.record.failures]:
            names = (r.revision or (r.commit or "the installed packages")[:22] for r in failed)
            raise CannotMeasure(
                f"Some series failed, in {', '.join(names)}. --show-stderr prints their tracebacks."
            )
        if not any(each.measured for each in self.done):
            raise CannotMeasure("Nothing was measured: every selected series was skipped.")
