"""`cuda-overhead exec`: run a command on the chosen driver and a side's cuda-python."""

import contextlib
from argparse import Namespace
from collections import Counter

from cuda_overhead.app.user_code.execution import Execution
from cuda_overhead.measure.user_code import call_counts
from cuda_overhead.system import CannotMeasure, say

NO_KERNELS = (
    "cuda-overhead: NULL DRIVER. No kernel runs, so any result that the program computes is "
    "meaningless. After a launch, device memory reads as NaN."
)


def main(args: Namespace, _open_workspace: object) -> int:
    if not (command := args.words[1:] if args.words[:1] == ["--"] else args.words):
        raise CannotMeasure("Name a command: `cuda-overhead exec -- python script.py`.")
    execution = Execution(args.config, command, args.on)
    side = execution.first
    uncounted = contextlib.nullcontext((dict[str, str](), Counter[str]()))
    with call_counts.counting(side.command) if args.calls else uncounted as (variables, counts):
        if execution.is_side_known:
            packages = (f"{name} {version}" for name, version in sorted(side.packages.items()))
            say(f"cuda-overhead: running with {', '.join(packages)}")
        for caveat in side.caveats:
            say(f"cuda-overhead: {caveat}")
        if side.command.spec.null:
            say(NO_KERNELS)
        status, witness = execution.run(variables)
    for origin in sorted(witness.origins):
        say(f"cuda-overhead: the command imported {origin}")
    execution.require_in_effect(status, witness)
    if args.calls:
        call_counts.require_whole(counts)
        say(f"{counts.total():,} driver calls:")
        for name, calls in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
            say(f"{calls:12,}  {name}")
    return status
