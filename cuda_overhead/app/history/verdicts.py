"""Give a history's leads their paired verdicts, and store those."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import comparison
from cuda_overhead.analysis.compare.verdict import VALUE_FACTOR
from cuda_overhead.analysis.history import findings, search
from cuda_overhead.analysis.history.evidence import CommitPair
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.app.compare import compare
from cuda_overhead.app.history import histories, subject_results
from cuda_overhead.app.history.histories import Histories
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.history.finding import Finding
from cuda_overhead.model.record import Record
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import CannotMeasure, say, warn
from cuda_overhead.system.errors import explain


@dataclass(frozen=True)
class StepQuestion:
    """Did this series change between two commits?"""

    environment: str
    sides: CommitPair
    name: str

    @classmethod
    def about(cls, finding: Finding) -> "StepQuestion":
        """Ask about the commits that were measured, since those have been built."""
        return cls(finding.environment, finding.measured, finding.name)


class Judge:
    """Takes verdicts on one machine. It asks no question twice, whatever became of it."""

    def __init__(
        self,
        workspace: Workspace,
        machine: str,
        recorder_for: Callable[[str], Recorder | None],
        *,
        settles_doubts: bool = True,
    ) -> None:
        """`recorder_for` takes the name of an environment, and is called only if there is work."""
        self._settles_doubts = settles_doubts
        self._workspace, self._machine, self._recorder_for = workspace, machine, recorder_for
        self._asked: set[StepQuestion] = set()
        self._broken: set[str] = set()
        self.problems: dict[StepQuestion, list[str]] = {}
        """What went wrong in the comparison that each question was part of."""

    def read(self) -> Histories:
        return histories.read(self._workspace, subject_results.of(self._workspace), self._machine)

    def settle(
        self, found: Histories, *stages: Callable[[Histories], Iterable[StepQuestion]]
    ) -> Histories:
        """Answer the first stage that has a new question, and start over, until none has any."""
        while True:
            each = ([q for q in stage(found) if q not in self._asked] for stage in stages)
            if not (questions := next(filter(None, each), None)):
                return found
            self._asked.update(questions)
            together = defaultdict(list)
            for question in dict.fromkeys(questions):
                together[question.environment, question.sides].append(question)
            for same in together.values():
                self.problems |= dict.fromkeys(same, self._answer(same, found))
            found = self.read()

    def halves(self, found: Histories, timeline: Timeline, step: Finding) -> Iterator[StepQuestion]:
        """Yield the questions that narrow a step by half, if it spans several builds."""
        keys = timeline.builds(wheels.spared_by(step.series, timeline.suite.operations)).keys
        start, stop = step.place.span
        firsts = search.first_of_each_build(range(start, stop), keys.__getitem__)
        between = (timeline.commits[i] for i in firsts if keys[i] not in (keys[start], keys[stop]))
        commits = [step.measured[0], *between, step.measured[1]]

        def can_measure(commit: str) -> bool:
            is_skipped = found.stored_evidence.is_skipped(timeline.history, step.series, commit)
            return not is_skipped and commit not in self._broken

        for half in search.halves(commits, can_measure):
            sides = half[0], half[-1]
            if not found.stored_evidence.verdict(timeline.history, step.series, step.kind, sides):
                yield StepQuestion(step.environment, sides, step.name)

    def _answer(self, questions: list[StepQuestion], found: Histories) -> list[str]:
        """Store a verdict on questions about the same sides, and return what stood in its way."""
        workspace, environment = self._workspace, questions[0].environment
        if not (recorder := self._recorder_for(environment)):
            return [f"The config has no environment {environment} to take a verdict in."]
        base, head = (found.log.label(commit).name for commit in questions[0].sides)
        say(f"Judging {len(questions)} series from {base} to {head}, in {environment}")
        sides = []
        for commit in questions[0].sides:
            try:
                sides.append(Side.at(recorder, commit))
            except UnmeasurableCommit as error:
                self._broken.add(commit)
                return [str(error)]
        selection = workspace.catalogue.named(question.name for question in questions)
        options = Options(
            timeout_s=workspace.timeout_s, known_loops=workspace.known_loops[environment]
        )
        how = compare.Request(
            selection,
            options,
            value_factor=VALUE_FACTOR,
            only_touched=True,
            settles_doubts=self._settles_doubts,
        )
        paired = compare.judge(workspace, recorder, sides, how)
        return comparison.reasons(paired.comparisons)


def unjudged(found: Histories) -> Iterator[tuple[Timeline, Finding]]:
    """Yield each finding of code that has no verdict."""
    return ((timeline, f) for timeline, f in findings.of_code(found.findings) if not f.verdict)


def leads(found: Histories, is_wanted: Callable[[Finding], bool]) -> Iterator[StepQuestion]:
    """Yield a question for each of the unjudged findings that is wanted."""
    return (StepQuestion.about(finding) for _, finding in unjudged(found) if is_wanted(finding))


def judge_own_leads(
    workspace: Workspace,
    recorder: Recorder,
    is_wanted: Callable[[Timeline, Finding], bool],
    *,
    settles_doubts: bool = True,
) -> None:
    """Judge the wanted leads of the recorder's environment, where nothing need be compiled.

    Call it inside `measuring`. The measurements stand whatever happens, so a fault only warns.
    """
    machine, environment = recorder.machine.name, recorder.environment.name
    judge = Judge(workspace, machine, lambda _: recorder, settles_doubts=settles_doubts)

    def own_leads(found: Histories) -> Iterator[StepQuestion]:
        for timeline, lead in unjudged(found):
            is_ours = lead.environment == environment and is_wanted(timeline, lead)
            if is_ours and all(map(is_at_hand, lead.measured)):
                yield StepQuestion.about(lead)

    @functools.cache
    def is_at_hand(commit: str) -> bool:
        with contextlib.suppress(UnmeasurableCommit):
            return workspace.subject.is_at_hand(commit, recorder.platform.python)
        return False

    if recorder.installed:
        return
    try:
        judge.settle(judge.read(), own_leads)
        problems = [why for reasons in judge.problems.values() for why in reasons]
    except (CannotMeasure, OSError) as error:
        problems = [explain(error) if isinstance(error, OSError) else str(error)]
    for problem in dict.fromkeys(problems):
        warn(f"A lead may be left without a verdict. {problem}")


def rests_on(made: Collection[Record], timeline: Timeline, lead: Finding) -> bool:
    """Return whether one of the records has measured the lead's series on either of its sides."""
    spared = wheels.spared_by(lead.series, timeline.suite.operations)

    def key(commit: str) -> wheels.Key:
        return timeline.history.key_at(commit, timeline.log, spared)

    sides = set(map(key, lead.measured))
    return any(lead.name in record.ends and key(record.commit or "") in sides for record in made)
