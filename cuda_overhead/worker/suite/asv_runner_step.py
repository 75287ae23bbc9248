"""One step of asv's runner: `python -P THIS STEP BENCHMARKS IDENTIFIER NAME ATTRIBUTES PROFILE`.

It leaves result.json or error.txt in the working directory. It imports next to nothing of ours,
since that would enter a `peakmem_` result. An empty NAME is not checked.
"""

import ctypes
import importlib
import itertools
import os
import sys
import traceback
from functools import partial

_PR_SET_PDEATHSIG, _SIGKILL = 1, 9


def main(step: str, folder: str, identifier: str, name: str, attributes: str, profile: str) -> None:
    runner = importlib.import_module(f"asv_runner.{step}")
    # It finds a renamed benchmark by importing every file, and a broken one would end the search.
    finder = vars(importlib.import_module("asv_runner.discovery"))
    finder["disc_benchmarks"] = partial(finder["disc_benchmarks"], ignore_import_errors=True)
    find = runner.get_benchmark_from_name
    labels = importlib.import_module("cuda_overhead.worker.suite.parameters").labels

    def checked(*arguments: object, **options: object) -> object:
        """Find the benchmark, and check that its parameters are those that discovery saw."""
        benchmark = find(*arguments, **options)
        plain, _, index = identifier.partition("-")
        chosen = list(itertools.product(*map(labels, benchmark._params)))[int(index or 0)]
        if name and name != (f"{plain}({', '.join(chosen)})" if chosen else plain):
            raise LookupError(
                "it has other params here. They must not depend on what is installed."
            )
        return benchmark

    vars(runner)["get_benchmark_from_name"] = checked
    if step == "run":
        runner._run([folder, identifier, attributes, profile, "result.json"])
    else:
        runner._setup_cache([folder, identifier, attributes])


def _forget_the_parents_memory() -> None:
    """Go on in a child. Linux counts the memory of the process that started us in our peak."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            os.kill(os.getpid(), -status)
        os._exit(status)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, _SIGKILL)


if __name__ == "__main__":
    _forget_the_parents_memory()
    try:
        main(*sys.argv[1:])
    except Exception as error:
        suite = sys.argv[2]
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(suite)
        ]
        above = os.path.dirname(suite)  # noqa: PTH120
        places = [f"{os.path.relpath(f.filename, above)}, line {f.lineno}: " for f in frames]
        cause = str(error).strip().rpartition("\n")[2][:300]
        with open("error.txt", "w", encoding="utf-8", errors="replace") as file:  # noqa: PTH123
            file.write(f"{''.join(places[-1:])}{type(error).__name__}: {cause}")
        raise
