"""Replay a stored history night by night: are its confirmed slowdowns nominated on their night?"""

from argparse import ArgumentParser, Namespace
from collections import defaultdict

from cuda_overhead import cli
from cuda_overhead.analysis.history import findings, machine_history
from cuda_overhead.analysis.history.evidence import StoredEvidence
from cuda_overhead.analysis.history.findings import ChangeFinder, Limits
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.app.history import histories
from cuda_overhead.app.timing.report import Stored
from cuda_overhead.model.history.finding import Finding
from tools.check import common

NOMINATED = 0.95


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--machine", help="default: this one")
    parser.add_argument("--subject", choices=("releases", "checkout"))


def main(args: Namespace) -> int:
    stored = Stored.of(cli.open_workspace(), args.machine, args.subject)
    found = histories.read(stored.workspace, stored.results, stored.machine)
    confirmed = defaultdict(list)
    for timeline, step in findings.of_code(found.findings):
        if step.kind == "time" and step.is_slower and step.evidence == "confirmed":
            confirmed[timeline].append(step)
    steps = [step for each in confirmed.values() for step in each]
    missed = [
        step for timeline, each in confirmed.items() for step in _missed(stored, timeline, each)
    ]
    for step in missed:
        print(f"  {step.place.end.name:24} {step.name:48} {step.size / step.before:+6.1%}")
    targets, count = common.Targets(), len(steps) - len(missed)
    text = f"{count} of {len(steps)} confirmed slowdowns are nominated on their own night"
    targets.report(bool(steps) and count >= NOMINATED * len(steps), text)
    return targets.status


def _missed(stored: Stored, timeline: Timeline, steps: list[Finding]) -> list[Finding]:
    """Return the steps that were not nominated on their own night.

    Each night has only the plain records up to its commit, and no other machine's.
    """
    plain = defaultdict(list)
    records = machine_history.by_environment(stored.results.store.load(stored.machine))
    for record in records[timeline.history.environment.name]:
        if not record.paired_with:
            plain[record.commit].append(record)
    so_far, missed = History(timeline.history.machine, timeline.history.environment), []
    for position, commit in enumerate(timeline.commits):
        if commit not in plain:
            continue
        so_far.add(plain[commit], timeline.suite, lambda _: None)
        if tonight := [step for step in steps if step.place.position <= position]:
            so_far.settle()
            leads = _slowdowns(Timeline(so_far, timeline.log, timeline.branch, timeline.suite))
            missed += [s for s in tonight if not any(_holds(lead, s) for lead in leads)]
            steps = [step for step in steps if step not in tonight]
    return missed + steps


def _slowdowns(timeline: Timeline) -> list[Finding]:
    stored_evidence = StoredEvidence(
        timeline.log, timeline.suite, lambda: [timeline.history], lambda _: None
    )
    return [
        f
        for f in ChangeFinder(timeline, lambda _: Limits(), stored_evidence).findings
        if f.is_slowdown
    ]


def _holds(lead: Finding, step: Finding) -> bool:
    start, stop = lead.place.span
    return lead.name == step.name and start < step.place.position <= stop
