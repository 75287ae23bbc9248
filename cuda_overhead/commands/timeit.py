"""`cuda-overhead timeit`: what the user's own statement costs."""

from argparse import Namespace
from pathlib import Path

from cuda_overhead.analysis.comparison import STATUS
from cuda_overhead.app import anywhere, timeit
from cuda_overhead.app.snippets import Code
from cuda_overhead.measure.trying import Leaks
from cuda_overhead.render import formats
from cuda_overhead.render.timing import print_timing
from cuda_overhead.system import FINE, UNMEASURED, WORSE, CannotMeasure, say


def main(args: Namespace, _open_workspace: object) -> int:
    if args.save:
        _check_new_family(args.save)
    code = Code("\n".join(args.setup), "\n".join(args.statement))
    with timeit.opened(args.config, anywhere.find_python(args.python, args.on), code) as timer:
        try:
            found = timer.run(args.on, with_causes=args.why)
        except Leaks as error:
            say(f"error: {error}")
            return WORSE
        formats.emit(args.format, found, print_timing)
        if args.save:
            with args.save.open("x", encoding="utf-8") as file:
                file.write(timer.as_family())
            operation = f"{args.save.stem}.Statement"
            say(f"Wrote {args.save}. In a workspace's benchmarks/, it is {operation}.")
    for problem in found.problems:
        say(f"error: {problem}")
    return max(STATUS[found.verdict or "pass"], UNMEASURED if found.problems else FINE)


def _check_new_family(file: Path) -> None:
    if file.suffix != ".py" or not file.stem.isidentifier():
        raise CannotMeasure(
            f"--save writes a module, so name it like my_launch.py, not {file.name}."
        )
    if file.exists() or not file.parent.is_dir():
        raise CannotMeasure(f"--save needs a new file, in a folder that exists: {file}")
