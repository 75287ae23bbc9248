"""`cuda-overhead compare`: the paired verdict on two sides."""

import contextlib
import os
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from cuda_overhead.analysis.compare.comparison import STATUS
from cuda_overhead.analysis.compare.verdict import FEWEST_PAIRS
from cuda_overhead.app.causes import why
from cuda_overhead.app.compare import compare
from cuda_overhead.app.suite import new_names
from cuda_overhead.app.workspace import Opener, Workspace
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.compare.comparison import Outcome
from cuda_overhead.render import formats
from cuda_overhead.render.compare.comparison import print_comparison
from cuda_overhead.system import say
from cuda_overhead.system.errors import CannotMeasure, explain


def main(args: Namespace, open_workspace: Opener) -> int:
    with contextlib.ExitStack() as afterwards:
        try:
            _check_pairs(args.pairs)
            if args.instructions:
                os.environ["CUDA_OVERHEAD_DRIVER"] = "null"
            typed_in, workspace = Path.cwd(), open_workspace(args.config)
            afterwards.enter_context(workspace.postponing_store_errors())
            outcome = _compare(args, workspace, typed_in)
        except (CannotMeasure, OSError) as error:
            if args.format == "table":
                raise
            outcome = Outcome(
                "unmeasured", [explain(error)], [], []
            )  # for whoever posts or parses it
        formats.emit(args.format, outcome, print_comparison)
        for problem in outcome.problems if args.format != "table" else ():
            say(f"error: {problem}")
    return STATUS[outcome.verdict]


def _check_pairs(pairs: int | None) -> None:
    if pairs is not None and pairs < FEWEST_PAIRS:
        raise CannotMeasure(f"--pairs must be at least {FEWEST_PAIRS}.")


def _compare(args: Namespace, workspace: Workspace, typed_in: Path) -> Outcome:
    names = args.base, args.head
    select = partial(compare.select, workspace, args.bench, instructions=args.instructions)
    select_in = new_names.selector(workspace, args.bench, select)

    def request_for(base: WorkerCommand) -> compare.Request:
        return compare.Request(
            select_in(base),
            Options(args.pairs, timeout_s=workspace.timeout_s, recounts=args.self_check),
            only_touched=not (args.bench or args.self_check),
            with_reach=True,
            may_time=not args.instructions,
        )

    found = compare.of_names(
        workspace,
        names,
        request_for,
        typed_in=typed_in,
        machine=args.machine,
        self_check=args.self_check,
        with_causes=args.format == "markdown",
    )
    return replace(found, why=why.command(workspace, names, found.series, args.config))
