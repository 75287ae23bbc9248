"""`cuda-overhead`: parse the arguments, and give a module of `commands` a workspace with asv."""

import argparse
import importlib
import os
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_overhead.system import startup
from cuda_overhead.system.errors import exit_status

if TYPE_CHECKING:
    from cuda_overhead.app.workspace import Workspace

TEXT = ("table", "markdown", "json")
SUBJECTS = ("releases", "checkout")
_WITH_PATTERNS = ("report", "compare", "why", "changes", "audit", "backfill")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "cuda-overhead",
        description="What each cuda-python call costs over C. Measure with `asv run 'HEAD^!'`.",
        epilog="Exit status: 0 fine; 1 slower, over budget or unfair; 2 could not measure.",
    )
    top.add_argument("--version", action="version", version=metadata.version("cuda-overhead"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *formats: str) -> Callable[..., object]:
        """Gives the function that adds an argument to it."""
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        if name != "init":
            add("--config", type=_path, help="default: the nearest asv.conf.json")
        if formats:
            add("--format", choices=formats, default=formats[0], type=str.lower)
        if name in _WITH_PATTERNS:
            add("-b", "--bench", action="append", metavar="REGEX", help="only matching series")
        if name in ("report", "changes"):
            add("--subject", choices=SUBJECTS, type=str.lower, help="default: that of the repo")
        return add

    add = command("timeit", "Time a statement of your own. It needs no workspace.", *TEXT)
    add("statement", nargs="+", metavar="STATEMENT", help="one argument for each line")
    add("-s", "--setup", action="append", default=[], help="a line to run once, before it")
    add(
        "--on", action="append", default=[], metavar="SIDE", help="once, twice, or a range OLD..NEW"
    )
    add(
        "--python", metavar="PATH", help="the interpreter that has your packages; default: this one"
    )
    add("--why", action="store_true", help="also say where its cost goes, or why that changed")
    add("--save", type=_path, metavar="FILE", help="write it as an operation for a workspace")

    add = command("exec", "Run a command on the chosen driver and a side's cuda-python.")
    add("--on", metavar="SIDE", help="default: what is installed, or else the newest release")
    add("--calls", action="store_true", help="print how often it called each driver function")
    add("words", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as python script.py")

    add = command("report", "Show stored results: each layer beside C.", *TEXT, "pyperf")
    add("revision", nargs="?", default="HEAD", metavar="REV")
    add("-m", "--machine", metavar="NAME", help="default: this machine")
    add("--python", metavar="X.Y", help="only environments with this Python")
    add("-E", "--environment", metavar="NAME", help="default: the fullest, and then the newest")
    add("--since", metavar="REV", help="for changed driver calls; default: last measured ancestor")
    add("--budget", metavar="TIME", help="such as 1us; exit 1 if a series is over")
    add("--accept", type=_path, metavar="FILE", help="exceptions to the budget")
    add("--layer", default="bindings", help="for pyperf; default: bindings")

    add = command("compare", "Say whether HEAD is slower than BASE, by a paired test.", *TEXT)
    add("base", metavar="BASE", help="a revision, WORKTREE, PACKAGE==VERSION, a Python, or wheels")
    add("head", metavar="HEAD", help="the same")
    add("--instructions", action="store_true", help="count them with Valgrind, on the null driver")
    add("--self-check", action="store_true", help="time everything, also on identical sides")
    add("--pairs", type=int, metavar="N", help="default: as many as it takes")
    add("-m", "--machine", metavar="NAME", help="store the results under this name")

    add = command("why", "Say why calls changed, or where one side's overhead goes.", *TEXT)
    add("base", metavar="BASE", help="a side, as for compare")
    add("head", nargs="?", metavar="HEAD", help="the same; without it, BASE is shown alone")
    add("-o", "--output", type=_path, metavar="FILE.html", help="write a flame graph")
    add("-m", "--machine", metavar="NAME", help="store the causes under this name")

    add = command("changes", "List the steps in the stored history.", *TEXT)
    add("--since", metavar="REV", help="only later ones; exit 1 if one is a slowdown still present")
    add("--confirm", action="store_true", help="give those slowdowns a paired verdict first")
    add("-m", "--machine", metavar="NAME", help="default: this machine")

    add = command("audit", "Trace the driver calls that each layer makes, and check them.", *TEXT)
    add("revision", nargs="?", metavar="REV", help="default: HEAD")
    add("-E", "--environment", metavar="SPEC", help="as in asv; existing:same is what is installed")

    add = command("coverage", "Say how much of the API is measured, and what is left out.", *TEXT)
    add("revision", nargs="?", default="HEAD", metavar="REV")
    add("--update", action="store_true", help="add that build's new names to the suite")

    add = command("backfill", "Measure what a range of commits lacks, coarse to fine.")
    add("range", metavar="RANGE", help="OLD..NEW, a branch, or ALL")
    add("--repeat", type=int, metavar="N", help="processes per commit; default: 8")
    add("-m", "--machine", metavar="NAME", help="store the results under this name")
    add("--shard", metavar="I/N", help="do share I of N, counted from 1")
    add("--slurm", action="store_true", help="submit it as Slurm jobs, and wait")
    add("--jobs", type=int, metavar="N", help="Slurm jobs per stage; default: 4")
    add("--build-option", action="append", metavar="NAME=VALUE", help="for a build job's sbatch")
    add("--measure-option", action="append", metavar="NAME=VALUE", help="for a measuring job's")

    add = command("pack", "Gather the wheels that a host with no network needs.")
    kinds = "or a range, WORKTREE or PACKAGE==VERSION; default: HEAD"
    add("revisions", nargs="*", default=["HEAD"], metavar="REV", help=kinds)
    add("--python", metavar="X.Y", help="the host's Python; default: this one")
    add("-o", "--output", type=_path, metavar="DIR", help="default: wheelhouse/")
    add("--without-libraries", action="store_true", help="use the host's NVRTC, nvJitLink, CUPTI")
    add("--tests", action="store_true", help="add what `scripts/test -m gpu` needs")

    add = command("update-releases", "Append new releases to the ledger.")
    add("--index-url", metavar="URL", help="default: the indexes in pip's settings")

    command("doctor", "Check this machine, and list its sources of noise. It changes no setting.")
    add = command("init", "Make a workspace.")
    add("folder", type=_path, metavar="DIR")
    add("--bare", action="store_true", help="with one example operation, and not the whole suite")
    return top


def open_workspace(config_path: Path | None = None) -> "Workspace":
    """Open a workspace with asv behind it. The imports wait until here, for a quick --help."""
    from cuda_overhead.app import config
    from cuda_overhead.app.workspace import Workspace
    from cuda_overhead.asv_plugin.adapter import Adapter

    file = config.find(config_path)
    settings = config.load(file)
    config.anchor_repo_variable(Path.cwd())
    os.chdir(file.parent)
    return Workspace(settings, Adapter)


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    startup.prepare()
    command = importlib.import_module(f"cuda_overhead.commands.{args.command.replace('-', '_')}")
    return exit_status(lambda: command.main(args, open_workspace))
