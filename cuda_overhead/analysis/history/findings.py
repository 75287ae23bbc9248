"""Find a timeline's changes. The history nominates leads, and stored verdicts decide them."""

import functools
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.compare.verdict import Change
from cuda_overhead.analysis.history import leads, persistence
from cuda_overhead.analysis.history.evidence import StoredEvidence
from cuda_overhead.analysis.history.overview import everyday
from cuda_overhead.analysis.history.timeline import Curve, Span, Timeline
from cuda_overhead.analysis.work import fairness, same_work
from cuda_overhead.model.history.finding import Evidence, Excuse, Finding, Place
from cuda_overhead.model.series import REFERENCE
from cuda_overhead.model.work.work import Work

FindingsByTimeline = Mapping[Timeline, list[Finding]]


@dataclass(frozen=True)
class Limits:
    """What the config says of one series."""

    threshold: float | None = None
    """No smaller change is listed, even if a verdict proves it."""
    ignored: Collection[str] = ()
    """No change is listed in these commits."""


class ChangeFinder:
    def __init__(
        self, timeline: Timeline, limits: Callable[[str], Limits], stored_evidence: StoredEvidence
    ) -> None:
        """`limits` takes NAME@BRANCH."""
        self._timeline, self._evidence = timeline, stored_evidence
        self._everyday = everyday(timeline.suite.operations)
        self._place = functools.cache(functools.partial(_place, timeline))
        self.findings: list[Finding] = []
        self.cleared: list[tuple[str, str]] = []
        """The name and the commit of each lead that a verdict has cleared."""
        for curve in timeline.curves.values():
            wanted = limits(f"{curve.series.name(curve.kind)}@{timeline.branch}")
            found = [*self._of_machine(curve, wanted), *self._of_code(curve, wanted)]
            self.findings += [_rounded(f) for f in found if f.place.end.hash not in wanted.ignored]

    def _of_machine(self, curve: Curve, limits: Limits) -> Iterator[Finding]:
        for level, why in curve.breaks.items():
            before, after = curve.levels[level - 1], curve.levels[level]
            if why == "method" or not leads.is_beyond(
                curve.kind, before, after, _threshold(limits)
            ):
                continue
            excuse: Excuse = why
            if curve.series.is_control:
                excuse = "reference" if curve.series.operation == REFERENCE else "c"
            span = self._timeline.span_before(curve, level)
            if why == "wheels" or not self._verdict(curve, span):
                yield replace(self._bare(curve, span, before, after), excuse=excuse)

    def _of_code(self, curve: Curve, limits: Limits) -> list[Finding]:
        """Return its steps, its leads, and the times that only moved."""
        if curve.spared == wheels.EVERY_PACKAGE:
            return []
        timeline, threshold = self._timeline, _threshold(limits)
        nominated = leads.nominated(timeline, curve, threshold)
        found: list[Finding] = []
        # The narrowest first, since a range has only what the steps within it leave.
        for span in sorted({*nominated, *self._proved(curve)}, key=lambda s: (s[1] - s[0], s)):
            change = self._verdict(curve, span)
            sized = self._judged(curve, span, change, limits) if change else None
            if not change and span in nominated:
                sized = self._lead(curve, span, is_slower=nominated[span])
            if sized and (rest := _unexplained(sized, found, threshold, change)):
                found.append(self._with_evidence(curve, rest))
            elif change and span in nominated:
                self.cleared.append((curve.series.name(curve.kind), timeline.commits[span[1]]))
        return persistence.with_standing(found, timeline, curve, threshold)

    def _proved(self, curve: Curve) -> Iterator[Span]:
        """Yield where a stored verdict proves a change, whether or not the history shows one."""
        history, log = self._timeline.history, self._timeline.log
        for sides in self._evidence.changed(history, curve.series, curve.kind):
            old, new = (history.key_at(c, log, curve.spared) for c in sides)
            yield from self._timeline.builds(curve.spared).spans(old, new)

    def _verdict(self, curve: Curve, span: Span) -> Change | None:
        sides = self._timeline.commits[span[0]], self._timeline.commits[span[1]]
        return self._evidence.verdict(self._timeline.history, curve.series, curve.kind, sides)

    def _lead(self, curve: Curve, span: Span, *, is_slower: bool) -> Finding | None:
        old, new = self._timeline.levels_around(curve, span)
        if old is None or new is None:
            return None
        found = self._bare(curve, span, curve.levels[old], curve.levels[new])
        return replace(found, is_slower=is_slower)

    def _judged(self, curve: Curve, span: Span, change: Change, limits: Limits) -> Finding | None:
        """Return what the verdict makes of the span. A time has the verdict's ratio."""
        old, new = self._timeline.levels_around(curve, span)
        before, after, least = change.base, change.head, _threshold(limits)
        if curve.kind == "time":
            before = change.base if old is None else curve.levels[old]
            after, least = before + change.change * max(before, 1.0), limits.threshold or 0.0
        if change.fault:
            found = self._bare(curve, span, before, after)
            return replace(found, verdict="slower", is_slower=True, fault=change.fault)
        has_level_between = old is not None and new is not None and new - old > 1
        is_shown = change.is_proved or (change.verdict == "moved" and not has_level_between)
        if not is_shown or verdict.by_size(change.change, 1 + least) == "same":
            return None
        return replace(self._bare(curve, span, before, after), verdict=change.verdict)

    def _bare(self, curve: Curve, span: Span, before: float, after: float) -> Finding:
        timeline = self._timeline
        old, new = timeline.levels_around(curve, span)
        earlier = span[:1] if old is None else curve.positions_of(old)
        later = span[1:] if new is None else curve.positions_of(new)
        return Finding(
            self._place(span),
            timeline.branch,
            timeline.history.environment.name,
            curve.series,
            curve.kind,
            curve.unit,
            before,
            after,
            is_slower=after > before,
            measured=(
                timeline.nearest_measured(curve, earlier[-1], span[0]),
                timeline.nearest_measured(curve, later[0], span[1]),
            ),
            single=any(len(side) == 1 for side in (earlier, later)),
            everyday=curve.series.operation in self._everyday,
            null_driver=bool(timeline.suite.operations[curve.series.operation].generated),
        )

    def _with_evidence(self, curve: Curve, finding: Finding) -> Finding:
        """Add what else is known of a change of code, and the commands that would add to it."""
        timeline, stored_evidence, series = self._timeline, self._evidence, curve.series
        sides = finding.place.start.hash, finding.place.end.hash
        counted = stored_evidence.counts(series, sides) if curve.kind != "value" else None
        direction = counted and same_work.difference(*map(Work, counted)).direction
        is_counted = direction == ("more" if finding.is_slower else "less")
        evidence: Evidence = "counted" if is_counted or curve.kind == "track" else "lead"
        if finding.verdict:
            evidence = "moved" if finding.verdict == "moved" else "confirmed"
        levels = (x for x in timeline.levels_around(curve, finding.place.span) if x is not None)
        notes = (timeline.history.note(series, curve.rows[curve.starts[level]]) for level in levels)
        calls = [note.driver_calls for note in notes if note and note.driver_calls is not None]
        command, why_command = _commands(timeline, finding)
        return replace(
            finding,
            evidence=evidence,
            as_of=timeline.log.label(
                timeline.commits[max(curve.positions[-1], finding.place.position)]
            ),
            command=command,
            why_command="" if stored_evidence.obstacle(series) else why_command,
            needs_gpu=bool(timeline.history.machine.gpu)
            and stored_evidence.needs_gpu(series, sides),
            driver_calls=fairness.call_change(*calls) if len(calls) == 2 else None,
            explained=stored_evidence.explained(series, sides, is_slower=finding.is_slower),
            outside_counts=curve.kind == "time"
            and bool(counted)
            and not (is_counted or finding.fault),
        )


def of_code(found: FindingsByTimeline) -> Iterator[tuple[Timeline, Finding]]:
    """Yield the findings that are no machine's. One that branches share is the first branch's."""
    for timeline, each in found.items():
        names = list(timeline.log.branches)
        earlier = {
            c for name in names[: names.index(timeline.branch)] for c in timeline.log.branches[name]
        }
        yield from ((timeline, f) for f in each if not f.excuse and f.place.end.hash not in earlier)


def _threshold(limits: Limits) -> float:
    return leads.LEAD_THRESHOLD if limits.threshold is None else limits.threshold


def _unexplained(
    finding: Finding, narrower: list[Finding], threshold: float, change: Change | None
) -> Finding | None:
    """Return what the verdicts within its range leave of it, if that is a change by itself."""
    start, stop = finding.place.span
    within = [f for f in narrower if start <= f.place.span[0] and f.place.position <= stop]
    is_new_fault = finding.fault and not any(f.fault for f in within)
    if is_new_fault or not (explained := [f.size for f in within if f.verdict]):
        return finding
    finding = replace(finding, fault=None)
    left = finding.size - sum(explained)
    least = max(threshold, change.least if change else 0.0)
    # The errors of all the sizes are shares of the higher level.
    if abs(left) <= least * max(abs(finding.before), abs(finding.after)):
        return None
    return (
        replace(finding, after=finding.before + left) if (left > 0) == finding.is_slower else None
    )


def _rounded(finding: Finding) -> Finding:
    def shown(value: float) -> float:
        return float(f"{value:.12g}") if finding.kind == "value" else round(value, 2)

    before, after, remaining = map(shown, (finding.before, finding.after, finding.remaining))
    return replace(finding, before=before, after=after, remaining=remaining)


def _commands(timeline: Timeline, finding: Finding) -> tuple[str, str]:
    """Return the command that narrows the finding or judges it, and the one that explains it."""
    first, last = finding.place.start.word, finding.place.end.word
    driver = "" if timeline.history.machine.gpu else "CUDA_OVERHEAD_DRIVER=null "
    # Without its ends, the pattern for time_c would select time_core too.
    pattern = shlex.quote(f"^{re.escape(finding.name).replace(re.escape('.'), '.')}$")
    sides = f"{first} {last} -b {pattern}"
    if finding.place.commits > 1:
        find = "asv find" if finding.is_slower else "asv find --invert"
        command = f"{find} {first}..{last} {shlex.quote(finding.name)}"
    else:
        counting = "" if finding.null_driver else " --instructions"  # a generated one always is
        command = {
            "time": f"cuda-overhead compare {sides}",
            "track": f"cuda-overhead compare {sides}{counting}",
            "value": f"asv continuous {sides}",
        }[finding.kind]
    setting = timeline.log.repo_setting
    return setting + driver + command, f"{setting}cuda-overhead why {sides}"


def _place(timeline: Timeline, span: Span) -> Place:
    log, history, (start, stop) = timeline.log, timeline.history, span
    first, last = log.label(timeline.commits[start]), log.label(timeline.commits[stop])
    rows = timeline.own_rows
    earlier = [row for row in rows if timeline.positions[row] <= start] or rows
    later = [row for row in rows if timeline.positions[row] >= stop] or rows[::-1]
    old, new = history.points[earlier[-1]], history.points[later[0]]
    versions = (
        log.commit(first.hash).pins or old.packages,
        log.commit(last.hash).pins or new.packages,
    )
    # A checkout's bindings keep one version through many commits.
    rebuilt = wheels.differing(*(history.wheels_at(end.hash, log) for end in (first, last)))
    dependencies = wheels.changed_versions(old.dependencies, new.dependencies)
    own = rebuilt and rebuilt.difference(old.dependencies, new.dependencies)
    return Place(
        first,
        last,
        commits=stop - start,
        position=stop,
        measured_at=max(old.measured_at, new.measured_at),
        url=log.link(last.hash, first.hash if stop - start > 1 else None),
        packages=wheels.changed_versions(*versions)
        if own is None
        else tuple((name, versions[0].get(name), versions[1].get(name)) for name in sorted(own)),
        host=tuple(filter(all, wheels.changed_versions(old.setting, new.setting))),
        dependencies=dependencies,
    )
