"""`cuda-overhead backfill`: many commits, on this machine or on Slurm."""

import functools
import re
from argparse import Namespace

from cuda_overhead.app import config
from cuda_overhead.app.history.backfill import share
from cuda_overhead.app.history.backfill.plan import Shard
from cuda_overhead.app.workspace import Opener
from cuda_overhead.system import CannotMeasure, extras

DEFAULT_JOBS = 4


def main(args: Namespace, open_workspace: Opener) -> int:
    if args.slurm and args.shard:
        raise CannotMeasure("--slurm makes its own shares. Use --jobs N in place of --shard.")
    if args.slurm:
        extras.require("submitit", "--slurm")
    if not args.slurm and (args.jobs or args.build_option or args.measure_option):
        raise CannotMeasure("--jobs, --build-option and --measure-option go with --slurm.")
    if min(n for n in (args.jobs, args.repeat, 1) if n is not None) < 1:
        raise CannotMeasure("--jobs and --repeat must be at least 1.")
    file = config.find(args.config)
    workspace = open_workspace(file)
    spec = " ".join(workspace.branches) if args.range == "ALL" else args.range
    if not (commits := workspace.revisions.in_range(spec)):
        raise CannotMeasure(f"{args.range} holds no commits. Write the range as OLD..NEW.")
    task = share.BackfillTask(
        commits, args.bench, args.repeat, args.machine, _shard(args.shard or "1/1")
    )
    if not args.slurm:
        return share.measure(workspace, task)
    from cuda_overhead.app.history.backfill import slurm

    cluster = slurm.Cluster(
        args.jobs or DEFAULT_JOBS, _options(args.build_option), _options(args.measure_option)
    )
    return slurm.run(workspace, functools.partial(open_workspace, file), task, cluster)


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CannotMeasure(f"--shard is I/N, with I from 1 to N, such as 2/8; not {text!r}.")
    return Shard(int(match[1]), int(match[2]))


def _options(given: list[str] | None) -> dict[str, str]:
    options = {}
    for text in given or ():
        if not (match := re.fullmatch(r"(?:--)?([a-z][a-z-]*)=(.+)", text)):
            raise CannotMeasure(f"{text!r} is no sbatch option. Write it like partition=gpu.")
        options[match[1]] = match[2]
    return options
