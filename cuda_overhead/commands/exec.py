"""`cuda-overhead exec`: run a command on the chosen driver and a side's packages."""

import contextlib
from argparse import Namespace
from collections import Counter

from cuda_overhead.app import config
from cuda_overhead.app.user_code.execution import Execution
from cuda_overhead.measure.user_code import call_counts
from cuda_overhead.system import say


def main(args: Namespace, _open_workspace: object) -> int:
    config.choose_repo(args.repo)
    execution = Execution(args.config, args.words, args.on)
    uncounted = contextlib.nullcontext((dict[str, str](), Counter[str]()))
    counting = call_counts.counting(execution.first.command) if args.calls else uncounted
    with counting as (variables, counts):
        status, witness = execution.run(variables)
    execution.require_in_effect(status, witness)
    if args.calls:
        call_counts.require_whole(counts)
        say(f"{counts.total():,} driver calls:")
        for name, calls in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
            say(f"{calls:12,}  {name}")
    return status
