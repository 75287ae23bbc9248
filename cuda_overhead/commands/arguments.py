"""The arguments of every command. tools/command_reference.py copies them into the manual."""

import argparse
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

TEXT = ("table", "markdown", "json")
SUBJECTS = ("releases", "checkout")
_WITH_PATTERNS = ("report", "compare", "why", "changes", "audit", "backfill")
_SIDE = "latest, a revision, WORKTREE, requirements or their file, an environment, or wheels"
_STORES_AS = "store the results under this machine's name"
_READS = "show this machine's results; default: the one you are on"

AddArgument = Callable[..., object]
AddCommand = Callable[..., AddArgument]
"""Takes a command's name, its summary and its formats."""


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "cuda-overhead",
        description="What each cuda-python call costs over C. Measure with `asv run 'HEAD^!'`.",
        epilog="Exit status: 0 fine; 1 slower, over budget or unfair; 2 could not measure.",
    )
    top.add_argument("--version", action="version", version=metadata.version("cuda-overhead"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *formats: str) -> AddArgument:
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        if name != "init":
            add("--config", type=_path, metavar="FILE", help="default: the nearest asv.conf.json")
        if formats:
            about = f"{', '.join(formats[:-1])} or {formats[-1]}; default: {formats[0]}"
            add("--format", choices=formats, default=formats[0], type=str.lower, help=about)
        if name in _WITH_PATTERNS:
            about = "only the series that match; may be repeated"
            add("-b", "--bench", action="append", metavar="REGEX", help=about)
        if name in ("report", "changes"):
            about = "read the results of the releases or of a checkout; default: the workspace's"
            add("--subject", choices=SUBJECTS, type=str.lower, help=about)
        if name in ("timeit", "exec", "profile"):
            about = "a git repo, such as your library's, whose commits and WORKTREE --on names"
            add("--repo", type=_path, metavar="PATH", help=about)
        return add

    for group in (_for_own_code, _for_changes, _for_the_suite, _for_many_commits, _for_set_up):
        group(command)
    return top


def _for_own_code(command: AddCommand) -> None:
    add = command("timeit", "Time a statement of your own. It needs no workspace.", *TEXT)
    add("statement", nargs="+", metavar="STATEMENT", help="the code to time; each is one line")
    about = "a line to run once beforehand; may be repeated"
    add("-s", "--setup", action="append", default=[], metavar="LINE", help=about)
    about = f"{_SIDE}; give it twice for a verdict, or give a range OLD..NEW or NAME==OLD..NEW"
    add("--on", action="append", default=[], metavar="SIDE", help=about)
    about = "the interpreter or environment that has your packages; default: this one"
    add("--python", metavar="PATH", help=about)
    add("--why", action="store_true", help="also say where its cost goes, or why that changed")
    add("--no-counts", action="store_true", help="count no instructions, and so need no Valgrind")
    add("--save", type=_path, metavar="FILE", help="write it as an operation for a workspace")

    running = command("exec", "Run a command on the chosen driver and a side's packages.")
    profiling = command("profile", "Run a command as exec does, and say where its host time goes.")
    for add in (running, profiling):
        about = f"{_SIDE}; default: what is installed, or the newest release"
        add("--on", metavar="SIDE", help=about)
    running("--calls", action="store_true", help="print how often it called each driver function")
    about = "also write a file that ends in .json, .speedscope.json or .html; may be repeated"
    profiling("-o", "--output", action="append", default=[], type=_path, metavar="FILE", help=about)
    for add in (running, profiling):
        add(
            "words", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as python script.py"
        )


def _for_changes(command: AddCommand) -> None:
    add = command("compare", "Say whether HEAD is slower than BASE, by a paired test.", *TEXT)
    add("base", metavar="BASE", help=f"the side before the change: {_SIDE}")
    add("head", metavar="HEAD", help="the side after the change")
    about = "judge counts of instructions on the null driver, in place of times"
    add("--instructions", action="store_true", help=about)
    about = "time everything, even if both sides are the same, to see a machine's noise"
    add("--self-check", action="store_true", help=about)
    add("--pairs", type=int, metavar="N", help="time exactly N pairs; default: as many as it takes")
    add("-m", "--machine", metavar="NAME", help=_STORES_AS)

    add = command("why", "Say why calls changed, or rank where one side's overhead goes.", *TEXT)
    add("base", metavar="BASE", help="a side, as for compare")
    add("head", nargs="?", metavar="HEAD", help="a second side; without it, BASE is shown alone")
    add("-o", "--output", type=_path, metavar="FILE.html", help="write a flame graph")
    add("-m", "--machine", metavar="NAME", help=_STORES_AS)

    add = command("changes", "List the steps in the stored history.", *TEXT)
    about = "only those after REV; exit 1 if one is a slowdown that is still present"
    add("--since", metavar="REV", help=about)
    about = "first give each lead a paired verdict, and narrow each step to its commit"
    add("--confirm", action="store_true", help=about)
    about = "list every finding; default: the slowdowns, and the rest only if it is short"
    add("--all", action="store_true", help=about)
    add("-m", "--machine", metavar="NAME", help=_READS)


def _for_the_suite(command: AddCommand) -> None:
    add = command("report", "Show stored results: each layer beside C.", *TEXT, "pyperf")
    add("revision", nargs="?", default="HEAD", metavar="REV", help="the commit; default: HEAD")
    add("-m", "--machine", metavar="NAME", help=_READS)
    add("--python", metavar="X.Y", help="only environments with this Python")
    about = "show this environment; default: the fullest, and then the newest"
    add("-E", "--environment", metavar="NAME", help=about)
    about = "list the driver calls that changed since REV; default: the last measured ancestor"
    add("--since", metavar="REV", help=about)
    add("--budget", metavar="TIME", help="exit 1 if a series costs more over C, such as 1us")
    add("--accept", type=_path, metavar="FILE", help="a list of exceptions to the budget")
    add("--layer", default="bindings", help="the layer for --format pyperf; default: bindings")

    add = command("audit", "Trace the driver calls that each layer makes, and check them.", *TEXT)
    add("revision", nargs="?", metavar="REV", help="the commit; default: HEAD")
    about = "an environment as in asv; existing:same is what is installed"
    add("-E", "--environment", metavar="SPEC", help=about)

    add = command("coverage", "Say how much of the API is measured, and what is left out.", *TEXT)
    add("revision", nargs="?", default="HEAD", metavar="REV", help="the commit; default: HEAD")
    add("--update", action="store_true", help="add that build's new names to the suite")


def _for_many_commits(command: AddCommand) -> None:
    add = command("backfill", "Measure what a range of commits lacks, coarse to fine.")
    add("range", metavar="RANGE", help="OLD..NEW, a branch, or ALL")
    add("--repeat", type=int, metavar="N", help="processes for each commit; default: 8")
    add("-m", "--machine", metavar="NAME", help=_STORES_AS)
    add("--shard", metavar="I/N", help="do share I of N, counted from 1")
    add("--slurm", action="store_true", help="submit it as Slurm jobs, and wait")
    add("--jobs", type=int, metavar="N", help="Slurm jobs for each stage; default: 4")
    for stage, jobs in (("build", "building"), ("measure", "measuring")):
        about = f"an option of sbatch for the {jobs} jobs; may be repeated"
        add(f"--{stage}-option", action="append", metavar="NAME=VALUE", help=about)


def _for_set_up(command: AddCommand) -> None:
    add = command("init", "Make a workspace. Nothing is overwritten.")
    about = "where to make it; with --repo, by default in that repo's folder `overhead`"
    add("folder", nargs="?", type=_path, metavar="DIR", help=about)
    about = "a git repo to measure, such as your library's; default: cuda-python's releases"
    add("--repo", type=_path, metavar="PATH", help=about)
    add("--bare", action="store_true", help="with one example operation, and not the whole suite")

    command("doctor", "Check this machine, and list its sources of noise. It changes no setting.")

    add = command("update-releases", "Append new releases to the ledger.")
    about = "ask only this index; default: the indexes in pip's settings"
    add("--index-url", metavar="URL", help=about)

    add = command("pack", "Gather the wheels that a host with no network needs.")
    about = "revisions, ranges, WORKTREE or requirements; default: HEAD"
    add("revisions", nargs="*", default=["HEAD"], metavar="REV", help=about)
    add("--python", metavar="X.Y", help="the host's Python; default: this one")
    add("-o", "--output", type=_path, metavar="DIR", help="where to put them; default: wheelhouse/")
    about = "leave out NVRTC, nvJitLink and CUPTI, and use the host's"
    add("--without-libraries", action="store_true", help=about)
    add("--tests", action="store_true", help="add what `scripts/test -m gpu` needs")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()
