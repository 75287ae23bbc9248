"""How many of this machine's listed steps in time a paired verdict confirms. It stores those."""

import random
from argparse import ArgumentParser, Namespace

from cuda_overhead import cli
from cuda_overhead.app import changes
from cuda_overhead.app.report import Stored
from cuda_overhead.system import CannotMeasure
from tools.check import common

DRAWN, CONFIRMED = 20, 18


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the shuffle that draws them")
    parser.add_argument("--machine", help="go by that machine's stored verdicts, and take none")


def main(args: Namespace) -> int:
    stored = Stored.of(cli.open_workspace(), args.machine)
    listed = [
        s for s in changes.find(stored, None, None, confirm=False).changes if s.kind == "time"
    ]
    if len(listed) < DRAWN:
        raise CannotMeasure(f"It takes {DRAWN} steps, and {stored.machine} has {len(listed)}.")
    listed.sort(key=lambda step: (step.commit, step.environment, step.name))
    drawn = random.Random(args.seed).sample(range(len(listed)), DRAWN)
    untried = [listed[i] for i in drawn if listed[i].verdict is None and not args.machine]
    for problem in changes.take_verdicts(stored, untried):
        print(problem)
    listed = list(changes.with_verdicts(stored, listed))
    judged = [listed[i] for i in drawn]
    for s in judged:
        where = s.revision or s.commit[:9]
        print(f"  {where:24} {s.name:44} {s.after / s.before - 1:+5.0%}  {s.verdict}")
    tried = [s.evidence for s in listed if s.verdict]
    print(f"       Of all {len(tried)} with a verdict, {tried.count('confirmed')} are confirmed.")
    targets, confirmed = common.Targets(), sum(s.evidence == "confirmed" for s in judged)
    text = f"{confirmed} of {DRAWN} steps are confirmed, drawn from {len(listed)}"
    targets.report(confirmed >= CONFIRMED, text)
    return targets.status
