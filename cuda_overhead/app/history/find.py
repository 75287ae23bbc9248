"""Find the commit behind a step. Each probe is paired with one fixed build."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.history import search
from cuda_overhead.app.compare import compare
from cuda_overhead.app.sides import on_dependencies
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.compare import probes
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.model.work.work import WorkDifference
from cuda_overhead.render.work import remarks
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import CannotMeasure

PROBE_PAIRS = 6


@dataclass(frozen=True)
class Search:
    workspace: Workspace
    recorder: Recorder
    how: compare.Request
    """It selects one series."""
    invert: bool
    """Look for a gain."""
    name: Callable[[str], str]
    tell: Callable[[str], None]
    warn: Callable[[str], None]

    def run(self, commits: list[str]) -> None:
        """Search these commits, which are oldest first, and tell what is found."""
        if self.recorder.installed:
            raise CannotMeasure("Commits cannot be searched in an existing environment.")
        if parent := self.workspace.revisions.find(f"{commits[0]}^"):  # the first may be the one
            commits = [parent, *commits]
        prober, none = self._prober(commits[-1]), f"No {self._direction} found"
        commits = search.first_of_each_build(commits, lambda each: prober.identity(each) or each)
        if len(commits) == 1:
            return self.tell(f"{none}: every commit of the range has the same wheels.")
        while commits and self._ratio(prober, commits[0], commits[0], pairs=1) is None:
            del commits[0]
        ratio = functools.cache(lambda i: self._ratio(prober, commits[0], commits[i], PROBE_PAIRS))
        if all(ratio(index) is None for index in range(len(commits) - 1, 0, -1)):
            (series,) = self.how.selection.names
            raise CannotMeasure(f"{series} can be measured in under two commits of this range.")
        if step := self._new_fault(prober, commits, ratio) or search.largest_step(
            len(commits), ratio, sign=-1 if self.invert else 1
        ):
            return self._confirm(commits[step[0] : step[1] + 1])
        worse = "better" if self.invert else "worse"
        return self.tell(f"{none}: the range ends no {worse} than it starts.")

    @property
    def _direction(self) -> str:
        return "improvement" if self.invert else "regression"

    def _prober(self, commit: str) -> Recorder:
        """Return the recorder for probes. It builds no package that the series does without."""
        selection = self.how.selection
        lean = self.recorder.subject.without(wheels.spared_by(selection.single, selection.suite))
        prober = replace(self.recorder, subject=lean)
        if lean is self.recorder.subject:
            return self.recorder
        try:
            probes.probe(prober, (commit, commit), selection, self.how.options, 1)
        except UnmeasurableCommit:
            return self.recorder
        return prober

    def _ratio(self, by: Recorder, fixed: str, probe: str, pairs: int) -> float | None:
        how = self.how
        try:
            found = probes.probe(by, (fixed, probe), how.selection, how.options, pairs)
        except UnmeasurableCommit as error:
            self.warn(f"Stepping round {self.name(probe)}: {error}")
            return None
        if probe == fixed:
            return found.log_ratio
        change = math.expm1(found.log_ratio)
        said = f"{self.name(probe)}: {change:+.1%} against {self.name(fixed)}"

        def does_same_work() -> bool:
            return self._difference(by, fixed, probe).direction == "same"

        base_ns = found.base_ns if abs(change) > verdict.MARGIN else None
        if base_ns and verdict.has_only_moved(change, base_ns, does_same_work):
            self.tell(f"{said}, but with the same work, so that counts as no change")
            return 0.0
        self.tell(said)
        return found.log_ratio

    def _new_fault(
        self, by: Recorder, commits: list[str], ratio: search.Ratio
    ) -> tuple[int, int] | None:
        """Return where a fault came in that no time shows, such as a new wait for the GPU."""

        def has_fault(index: int) -> float | None:
            with contextlib.suppress(UnmeasurableCommit):
                return float(bool(self._difference(by, commits[0], commits[index]).fault))
            return None

        last = next(r for i in range(len(commits) - 1, 0, -1) if (r := ratio(i)) is not None)
        if self.invert or last > verdict.THRESHOLD or self.how.selection.tracked:
            return None
        return search.largest_step(len(commits), has_fault)

    def _difference(self, by: Recorder, base: str, head: str) -> WorkDifference:
        return probes.work_difference(by, (base, head), self.how.selection, self.how.options)

    def _confirm(self, span: list[str]) -> None:
        """Judge the last commit of `span` against the first, and tell the result."""
        sides = [Side.at(self.recorder, commit) for commit in (span[0], span[-1])]
        paired = compare.judge(self.workspace, self.recorder, sides, self.how)
        (comparison,) = paired.comparisons
        if comparison.reasons:
            raise CannotMeasure(f"At {self.name(span[-1])}: {' '.join(comparison.reasons)}")
        (change,), (before, *between, found) = comparison.changes.values(), map(self.name, span)
        size = f"{change.change:+.1%} ({change.low:+.1%} to {change.high:+.1%}) against {before}"
        if change.verdict == "moved":
            size += ", but only moved: its work is the same"
        if change.verdict != ("faster" if self.invert else "slower"):
            self.tell(f"No {self._direction} found. The best candidate, {found}, is {size}.")
            return
        self.tell(f"Greatest {self._direction} found: {found}")
        label = "Confirmed" if self.recorder.platform.gpu else "Confirmed (null driver)"
        self.tell(f"{label}: {size}")
        for sentence in on_dependencies(sides):
            self.warn(sentence)
        for remark in (remark for row in paired.rows for remark in remarks.on_work(row)):
            self.tell(f"  {remark}")
        if between:
            self.warn(f"It may also be one that could not be measured: {', '.join(between)}")
