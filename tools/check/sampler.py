"""What the sampler of stacks does to a program: its slowdown, its results, and crashes or hangs."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from cuda_overhead.measure.causes import stack_sampler
from cuda_overhead.model.causes.stacks import DRIVER, WAITING
from cuda_overhead.system import interpreter, processes
from tools.check import common

PROGRAMS = common.ROOT / "tests/data/programs"
MOST_SLOWDOWN = 0.03
_HANG_S = 60
_LIBRARIES = {"torch": 300_000, "triton": 150_000, "cupy": 300_000, "jax": 100_000}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", choices=["slowdown", "libraries", "hostile"])
    parser.add_argument("--python", action="append", help="may be repeated for hostile")
    parser.add_argument("--library", default="core", help="whose launches to slow down")
    parser.add_argument("--launches", type=int, default=400_000)
    parser.add_argument("--runs", type=int, help="default: 9 for slowdown, and 200 for hostile")


def main(args: Namespace) -> int:
    targets, pythons = common.Targets(), args.python or [sys.executable]
    with tempfile.TemporaryDirectory() as folder:
        if args.what == "slowdown":
            program = [str(PROGRAMS / "launches.py"), args.library, str(args.launches)]
            _slowdown(targets, pythons[0], program, args.runs or 9, Path(folder))
        for library, launches in _LIBRARIES.items() if args.what == "libraries" else ():
            _library(targets, pythons[0], library, launches, Path(folder))
        for python in pythons if args.what == "hostile" else ():
            runs = args.runs or 200
            whole = hostile_runs(Path(python), range(runs), Path(folder))
            targets.report(whole == runs, f"{python}: {whole} of {runs} runs are whole")
    return targets.status


def hostile_runs(python: Path, seeds: range, cache: Path) -> int:
    """Return how many runs end well and were sampled, at the highest rate that is in use."""
    whole = 0
    with stack_sampler.sampling(
        interpreter.inspect(python), cache, stack_sampler.FOR_A_LOOP
    ) as sampler:
        env = sampler.variables(os.environ)
        for seed in seeds:
            command = [str(python), str(PROGRAMS / "hostile.py"), str(seed)]
            try:
                done = subprocess.run(
                    command, env=env, capture_output=True, text=True, timeout=_HANG_S, check=False
                )
                outcome = done.returncode, done.stdout, done.stderr
            except subprocess.TimeoutExpired:
                outcome = 0, "", "it hangs"
            was_sampled = any(f.function == "repeat" for s in sampler.take().counted for f in s)
            if outcome == (0, "whole\n", "") and was_sampled:
                whole += 1
            else:
                print(f"Seed {seed}: {outcome}", flush=True)
    return whole


def _run(*words: str) -> list[str]:
    """Return the program's last line: the seconds of its loop, and its result."""
    said = processes.output([common.program("cuda-overhead"), *words], f"{words[0]} failed")
    return [line for line in said.splitlines() if line[:1].isdigit()][-1].split()


def _slowdown(
    targets: common.Targets, python: str, program: list[str], runs: int, folder: Path
) -> None:
    """Each profiler runs between two plain runs, and is compared with their mean."""
    ways = {
        "profile": ["profile", "--", python],
        "cProfile": ["exec", "--", python, "-m", "cProfile", "-o", str(folder / "calls")],
    }
    if spy := shutil.which("py-spy"):
        recording = ["exec", "--", spy, "record", "-f", "raw", "-o", str(folder / "stacks")]
        ways |= {
            "py-spy": [*recording, "--", python],
            "py-spy --native": [*recording, "-n", "--", python],
        }
    ratios, before_s = defaultdict(list), float(_run("exec", "--", python, *program)[0])
    for _ in range(runs):
        taken_s = {name: float(_run(*words, *program)[0]) for name, words in ways.items()}
        after_s = float(_run("exec", "--", python, *program)[0])
        for name, seconds in taken_s.items():
            ratios[name].append(2 * seconds / (before_s + after_s) - 1)
        before_s = after_s
    inside = float(_run("profile", "--", python, *program[:-1], "alternating")[0]) - 1
    targets.report(inside <= MOST_SLOWDOWN, f"Switched on and off in one process: {inside:+.1%}")
    for name, own in ratios.items():
        text = (
            f"{name} slows it by {statistics.median(own):+.1%} ({min(own):+.1%} to {max(own):+.1%})"
        )
        if name == "profile":
            targets.report(statistics.median(own) <= MOST_SLOWDOWN, text)
        else:
            print(f"       {text}")


def _library(
    targets: common.Targets, python: str, library: str, launches: int, folder: Path
) -> None:
    command = ["--", python, str(PROGRAMS / "launches.py"), library, str(launches)]
    plain_s, plain = _run("exec", *command)
    sampled_s, sampled = _run("profile", "-o", str(file := folder / "profile.json"), *command)
    found = json.loads(file.read_bytes())
    slowdown = float(_run("profile", *command[:-1], "alternating")[0]) - 1
    targets.report(slowdown <= MOST_SLOWDOWN, f"{library} is slowed by {slowdown:+.1%}")
    loop = found["sites"][0]["packages"]
    scale = 1e6 * float(sampled_s) / launches / sum(loop.values())
    over_us = scale * sum(
        seconds for name, seconds in loop.items() if name not in (DRIVER, WAITING)
    )
    split = ", ".join(f"{name} {scale * seconds:.2f}" for name, seconds in loop.items())
    targets.report(
        plain == sampled,
        f"{library} gives {sampled}, and {plain} unsampled. A launch takes "
        f"{1e6 * float(sampled_s) / launches:.2f} µs, and {1e6 * float(plain_s) / launches:.2f} "
        f"unsampled. {over_us:.2f} are over the driver: {split}. {found['samples']} samples.",
    )
