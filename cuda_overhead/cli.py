"""Argument parsing for `cuda-overhead`. Each command is a module of cuda_overhead.commands."""

import argparse
import importlib
import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.errors import exit_status
from cuda_overhead.render.terminal import tolerate_any_encoding

TEXT = ("table", "markdown", "json")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "cuda-overhead",
        description="What each cuda-python call costs over C. Measure with `asv run 'HEAD^!'`.",
        epilog="Exit status: 0 fine; 1 slower, over budget or unfair; 2 could not measure.",
    )
    top.add_argument(
        "--version", action="version", version=importlib.metadata.version("cuda-overhead")
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *formats: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        if name != "init":
            command.add_argument("--config", type=_path, help="default: the nearest asv.conf.json")
        if formats:
            command.add_argument("--format", choices=formats, default=formats[0], type=str.lower)
            command.add_argument(
                "-b", "--bench", action="append", metavar="REGEX", help="only the series that match"
            )
        return command

    report = add(
        "report", "Show stored results: C, bindings and core side by side.", *TEXT, "pyperf"
    )
    report.add_argument("revision", nargs="?", default="HEAD", metavar="REV")
    report.add_argument("-m", "--machine", metavar="NAME", help="default: this machine")
    report.add_argument("--python", metavar="X.Y", help="default: the one measured last")
    report.add_argument(
        "--since",
        metavar="REV",
        help="list driver calls changed since REV; default: the nearest measured ancestor",
    )

    report.add_argument("--budget", metavar="TIME", help="such as 1us; exit 1 if a series is over")
    report.add_argument("--accept", type=_path, metavar="FILE", help="exceptions to the budget")
    report.add_argument("--layer", default="bindings", help="for pyperf; default: bindings")

    compare = add("compare", "Say whether HEAD is slower than BASE, by a paired test.", *TEXT)
    for side in ("base", "head"):
        compare.add_argument(
            side,
            metavar=side.upper(),
            help="a revision, WORKTREE, PACKAGE==VERSION, a Python environment, or wheels",
        )
    compare.add_argument(
        "--instructions", action="store_true", help="count them with Valgrind, on the null driver"
    )
    compare.add_argument("--self-check", action="store_true", help="allow one commit on both sides")
    compare.add_argument("--pairs", type=int, metavar="N", help="default: as many as it takes")
    compare.add_argument(
        "-m", "--machine", metavar="NAME", help="store the results under this name"
    )

    audit = add("audit", "Trace the driver calls that each layer makes, and check them.", *TEXT)
    audit.add_argument("revision", nargs="?", metavar="REV", help="default: HEAD")
    audit.add_argument(
        "-E",
        "--environment",
        metavar="SPEC",
        help="as in asv; existing:same audits what is installed",
    )

    backfill = add("backfill", "Measure what a range of commits lacks, coarse to fine.")
    backfill.add_argument("range", metavar="RANGE", help="OLD..NEW, a branch, or ALL")
    backfill.add_argument(
        "-b", "--bench", action="append", metavar="REGEX", help="only these series"
    )
    backfill.add_argument(
        "--repeat", type=int, metavar="N", help="processes per commit; default: 8"
    )
    backfill.add_argument(
        "-m", "--machine", metavar="NAME", help="store the results under this name"
    )
    backfill.add_argument("--shard", metavar="I/N", help="do share I of N, counted from 1")
    backfill.add_argument("--slurm", action="store_true", help="submit it as Slurm jobs, and wait")
    backfill.add_argument("--jobs", type=int, metavar="N", help="Slurm jobs per stage; default: 4")
    for stage in ("build", "measure"):
        backfill.add_argument(
            f"--{stage}-option",
            action="append",
            metavar="NAME=VALUE",
            help=f"for sbatch, when it submits a {stage} job",
        )

    pack = add("pack", "Gather the wheels that a host with no network needs.")
    pack.add_argument(
        "revisions",
        nargs="*",
        default=["HEAD"],
        metavar="REV",
        help="or a range, WORKTREE or PACKAGE==VERSION; default: HEAD",
    )
    pack.add_argument("--python", metavar="X.Y", help="the host's Python; default: this one")
    pack.add_argument("-o", "--output", type=_path, metavar="DIR", help="default: wheelhouse/")
    pack.add_argument(
        "--without-libraries", action="store_true", help="use the host's NVRTC, nvJitLink and CUPTI"
    )
    pack.add_argument("--tests", action="store_true", help="add what `scripts/test -m gpu` needs")

    update = add("update-releases", "Append new releases to the ledger.")
    update.add_argument("--index-url", metavar="URL", help="default: $PIP_INDEX_URL, or PyPI")

    add("doctor", "Check this machine, and list its sources of noise. It changes no setting.")
    add("init", "Make a workspace.").add_argument("folder", type=_path, metavar="DIR")
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    tolerate_any_encoding()
    command = importlib.import_module(f"cuda_overhead.commands.{args.command.replace('-', '_')}")
    return exit_status(lambda: command.main(args))
