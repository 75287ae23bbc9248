"""`cuda-overhead timeit`: what the user's own statement costs."""

import sys
from argparse import Namespace
from pathlib import Path

from cuda_overhead.analysis.compare.comparison import STATUS
from cuda_overhead.app.user_code import workspace
from cuda_overhead.app.user_code.timeit import bench, ranges
from cuda_overhead.app.user_code.timeit.sides import JOIN_PINS, OnSides
from cuda_overhead.app.user_code.timeit.snippets import Code
from cuda_overhead.measure.user_code.trial_run import Leaks
from cuda_overhead.model.user_code.timeit import Timing
from cuda_overhead.render import formats
from cuda_overhead.render.user_code import timeit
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
            say(f"{timeit.in_one_line(found)} Counting instructions now.")

    with bench.opened(args.config, workspace.find_python(args.python, args.on), code) as opened:
        try:
            if any(map(is_range, args.on)):
                found = ranges.measure(opened, args.on[0], with_counts=not args.no_counts)
            else:
                asked = {"with_counts": not args.no_counts, "with_causes": args.why}
                found = OnSides(opened, args.on).measure(show_times, **asked)
        except Leaks as error:
            say(f"error: {error}")
            return WORSE
        formats.emit(
            args.format, found, timeit.print_the_rest if is_in_two_parts else timeit.print_timing
        )
        if args.save:
            with args.save.open("x", encoding="utf-8") as file:
                file.write(opened.as_family())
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
    if args.why and args.no_counts:
        raise CannotMeasure("--why explains counts, so it cannot go with --no-counts.")
    if args.save:
        _check_new_family(args.save)


def _check_new_family(file: Path) -> None:
    if file.suffix != ".py" or not file.stem.isidentifier():
        raise CannotMeasure(
            f"--save writes a module, so name it like my_launch.py, not {file.name}."
        )
    if file.exists() or not file.parent.is_dir():
        raise CannotMeasure(f"--save needs a new file, in a folder that exists: {file}")
