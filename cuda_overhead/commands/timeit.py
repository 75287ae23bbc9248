"""`cuda-overhead timeit`: what the user's own statement costs."""

import sys
from argparse import Namespace
from pathlib import Path

from cuda_overhead.analysis.compare.comparison import STATUS
from cuda_overhead.app import config
from cuda_overhead.app.user_code.timeit.ranges import OnRange
from cuda_overhead.app.user_code.timeit.sides import JOIN_PINS, OnSides
from cuda_overhead.app.user_code.timeit.snippets import Code
from cuda_overhead.app.user_code.timeit.timer import StatementTimer
from cuda_overhead.app.user_code.workspace import UserCodeWorkspace, find_python
from cuda_overhead.measure.user_code.trial_run import Leaks
from cuda_overhead.model.user_code.timeit import Timing
from cuda_overhead.render import formats
from cuda_overhead.render.user_code import timeit
from cuda_overhead.subject.base import WORKTREE
from cuda_overhead.subject.revisions import is_range
from cuda_overhead.system import FINE, UNMEASURED, WORSE, CannotMeasure, say


def main(args: Namespace, _open_workspace: object) -> int:
    _check(args)
    code = Code("\n".join(args.setup), "\n".join(args.statement))
    is_in_two_parts = args.format != "json" and len(args.on) < 2 and not any(map(is_range, args.on))

    def show_times(found: Timing) -> None:
        """One side's time opens the answer. With two, the verdict must come first."""
        if is_in_two_parts:
            formats.emit(args.format, found, timeit.print_times)
            sys.stdout.flush()
        elif not (args.no_counts or found.first_call):
            say(f"{timeit.in_one_line(found)} The rest follows.")

    code.check()
    config.choose_repo(args.repo)
    workspace = UserCodeWorkspace(args.config, find_python(args.python, args.on))
    sides = args.on or [workspace.subject.default_side()]
    if WORKTREE in sides:
        workspace.subject.worktree()  # or there would be a warning that its changes are left out
    with workspace.measuring():
        timer, with_counts = StatementTimer(workspace, code), not args.no_counts
        try:
            if any(map(is_range, args.on)):
                on_range = OnRange(timer, args.on[0])
                found, timer = on_range.measure(with_counts=with_counts), on_range.timer
            else:
                on_sides = OnSides(timer, args.on)
                found = on_sides.measure(show_times, with_counts=with_counts, with_causes=args.why)
                timer = on_sides.timer
        except Leaks as error:
            say(f"error: {error}")
            return WORSE
        formats.emit(
            args.format, found, timeit.print_the_rest if is_in_two_parts else timeit.print_timing
        )
        if args.save:
            with args.save.open("x", encoding="utf-8") as file:
                file.write(timer.as_family())
            operation = f"{args.save.stem}.Statement"
            say(f"Wrote {args.save}. In a workspace's benchmarks/, it is {operation}.")
    for problem in found.problems:
        say(f"error: {problem}")
    return max(STATUS[found.verdict or "pass"], UNMEASURED if found.problems else FINE)


def _check(args: Namespace) -> None:
    has_range = any(map(is_range, args.on))
    if len(args.on) > (1 if has_range else 2):
        raise CannotMeasure(f"--on takes one side, two sides, or one range. {JOIN_PINS}")
    if args.why and has_range:
        raise CannotMeasure("--why takes no range. Give it the two sides of a step.")
    if args.save:
        _check_new_family(args.save)


def _check_new_family(file: Path) -> None:
    if file.suffix != ".py" or not file.stem.isidentifier():
        raise CannotMeasure(
            f"--save writes a module, so name it like my_launch.py, not {file.name}."
        )
    if file.exists() or not file.parent.is_dir():
        raise CannotMeasure(f"--save needs a new file, in a folder that exists: {file}")
