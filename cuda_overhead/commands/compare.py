"""`cuda-overhead compare`: the paired verdict on two sides."""

import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from cuda_overhead import interpreter
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.bench import Bench
from cuda_overhead.comparing import pairing
from cuda_overhead.comparing.outcome import STATUS, is_control
from cuda_overhead.comparing.pairing import Side
from cuda_overhead.errors import CannotMeasure, explain
from cuda_overhead.interpreter import Interpreter
from cuda_overhead.render import comparison as render
from cuda_overhead.render import formats
from cuda_overhead.render.report_data import Data
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.subject import local
from cuda_overhead.subject.sides import Environment, Named, Revision

FEWEST_PAIRS = 4


def main(args: Namespace) -> int:
    try:
        data = _compare(args)
    except (CannotMeasure, OSError) as error:
        if args.format != "table":  # whoever posts or parses the output must see it too
            formats.emit(args.format, render.unmeasured(explain(error)), render.print_comparison)
        raise
    formats.emit(args.format, data, render.print_comparison)
    if args.format != "table":
        for problem in data["problems"]:
            print(f"error: {problem}", file=sys.stderr)
    return STATUS[data["verdict"]]


def _compare(args: Namespace) -> Data:
    if args.pairs is not None and args.pairs < FEWEST_PAIRS:
        raise CannotMeasure(f"--pairs must be at least {FEWEST_PAIRS}.")
    if args.instructions:
        os.environ["CUDA_OVERHEAD_DRIVER"] = "null"
    started_in, names = Path.cwd(), [args.base, args.head]
    session = Session.open(args.config)
    selection = _select(session, args)
    named = [session.sides.resolve(name, started_in) for name in names]
    if named[0] == named[1] and not args.self_check:
        raise CannotMeasure(
            f"{args.base} and {args.head} are the same, so nothing could be found. To measure "
            "this machine's noise, add --self-check."
        )
    options = Options(args.pairs, timeout_s=session.conf.default_benchmark_timeout)
    with session.measuring(args.machine):
        configured = session.bench(session.environments()[0])
        benches = [_bench(configured, side, named) for side in named]
        caveats = _caveats(named, [bench.host.python for bench in benches])
        base, head = (_side(session, *pair, named) for pair in zip(benches, named, strict=True))
        is_same = (base.target.python, base.target.spec) == (head.target.python, head.target.spec)
        if is_same and not (args.self_check or (base.commit and head.commit)):
            raise CannotMeasure(
                "Both sides have the same wheels. Add --self-check if that is meant."
            )
        paired = pairing.measure(benches[1], base, head, selection, options)
        paired.store_in(session.store)
    comparison = paired.comparisons[0].demanding_certainty()
    return render.build(paired, comparison, selection.suite, names, caveats)


def _bench(configured: Bench, side: Named, both: list[Named]) -> Bench:
    """A side that is no environment runs in the other side's Python, but without its packages."""
    environments = [named for named in (side, *both) if isinstance(named, Environment)]
    if not environments:
        return configured
    host, executable = configured.host, environments[0].python
    python = interpreter.inspect(executable)
    if side not in environments:
        if executable.samefile(host.python.executable) and not configured.installed:
            return configured
        python = interpreter.bare(python, host.workspace.cache)
    return replace(configured, host=replace(host, python=python), installed=False)


def _side(session: Session, bench: Bench, side: Named, both: list[Named]) -> Side:
    if isinstance(side, Revision):
        return Side.at(bench, side.commit)
    return Side(None, bench.host.target(session.sides.build(side, both, bench.host.python)))


def _caveats(named: list[Named], pythons: list[Interpreter]) -> list[str]:
    pairs = zip(named, pythons, strict=True)
    found = [local.editable_caveat(p) for side, p in pairs if isinstance(side, Environment)]
    if not pythons[0].executable.samefile(pythons[1].executable):
        found.append(
            f"The sides run in two Pythons, {pythons[0].full_version} and "
            f"{pythons[1].full_version}, so a change may be the interpreter's."
        )
    return list(dict.fromkeys(filter(None, found)))


def _select(session: Session, args: Namespace) -> Selection:
    selection = session.catalogue.select_times(args.bench)
    if all(map(is_control, selection.timed)):
        raise CannotMeasure(
            "Only C layers or the reference are selected, and they run no cuda-python code."
        )
    if not args.instructions:
        return selection
    return session.measurable(
        Selection(selection.suite, [], [s for s in selection.timed if s[1] != "c"])
    )
