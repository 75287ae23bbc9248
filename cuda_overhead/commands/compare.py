"""`cuda-overhead compare`: the paired verdict on two revisions, or on local wheels."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from cuda_overhead.asv_plugin.repository import UnknownRevision
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.comparing import pairing
from cuda_overhead.comparing.outcome import STATUS, is_control
from cuda_overhead.comparing.pairing import Side
from cuda_overhead.errors import CannotMeasure, explain
from cuda_overhead.render import comparison as render
from cuda_overhead.render import formats
from cuda_overhead.render.report_data import Data
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.subject import local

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
    given = [_resolve(session, name, started_in) for name in names]
    if given[0] == given[1] and not args.self_check:
        raise CannotMeasure(
            f"{args.base} and {args.head} are the same, so nothing could be found. To measure "
            "this machine's noise, add --self-check."
        )
    commits = [side for side in given if isinstance(side, str)]
    around = commits[0] if commits else session.repo.get_hash_from_name("HEAD")
    options = Options(args.pairs, timeout_s=session.conf.default_benchmark_timeout)
    with session.measuring(args.machine):
        bench = session.bench(session.environments()[0])
        base, head = (
            Side.at(bench, side)
            if isinstance(side, str)
            else Side(
                None,
                bench.host.target(
                    local.build(side, session.subject, around, session.wheels, bench.host.python)
                ),
            )
            for side in given
        )
        if not (len(commits) == 2 or args.self_check) and base.target.spec == head.target.spec:
            raise CannotMeasure(
                "Both sides have the same wheels. Add --self-check if that is meant."
            )
        paired = pairing.measure(bench, base, head, selection, options)
        paired.store_in(session.store)
    return render.build(paired, paired.comparisons[0].demanding_certainty(), selection.suite, names)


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


def _resolve(session: Session, name: str, folder: Path) -> str | Path:
    """A commit, or a path. A name that is both is the revision: ./NAME is the folder."""
    path = (folder / Path(name).expanduser()).resolve()
    try:
        return session.repo.get_hash_from_name(name)
    except UnknownRevision:
        if path.exists():
            return path
        if name.endswith(".whl") or name.startswith(("/", ".", "~")):
            raise CannotMeasure(f"{path} does not exist.") from None
        raise
