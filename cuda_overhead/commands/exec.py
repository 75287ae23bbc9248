"""`cuda-overhead exec`: run a command on the chosen driver and a side's cuda-python."""

import contextlib
from argparse import Namespace
from collections import Counter

from cuda_overhead.app import executing
from cuda_overhead.app.anywhere import Anywhere, python_among
from cuda_overhead.system import CannotMeasure, say

NO_KERNELS = (
    "cuda-overhead: NULL DRIVER. No kernel runs, so any result that the program computes is "
    "meaningless. After a launch, device memory reads as NaN."
)


def main(args: Namespace, _open_workspace: object) -> int:
    if not (command := args.words[1:] if args.words[:1] == ["--"] else args.words):
        raise CannotMeasure("Name a command: `cuda-overhead exec -- python script.py`.")
    workspace = Anywhere(args.config, executing.python_for(command, python_among([args.on])))
    setting = executing.prepare(workspace, args.on)
    packages = (f"{name} {version}" for name, version in sorted(setting.packages.items()))
    say(f"cuda-overhead: running with {', '.join(packages)}")
    if setting.is_null:
        say(NO_KERNELS)
    uncounted = contextlib.nullcontext((dict[str, str](), Counter[str]()))
    with executing.counting_calls(setting) if args.calls else uncounted as (variables, counts):
        status = executing.run(command, workspace.typed_in, setting.env | variables)
    if args.calls:
        say(f"{counts.total():,} driver calls:")
        for name, calls in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
            say(f"{calls:12,}  {name}")
    return status
