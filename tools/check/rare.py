"""Whether a call with a rare cost, or with a reference cycle, reads as a plain long loop does."""

import contextlib
import json
import os
import statistics
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.system import processes
from tools.check import common

TOLERANCE = 0.1
PERIODS = (100, 1000, 10_000)
_STEPS_A_CALL = 60
"""The mean of each rare cost is about half of the usual call, which takes about 1 µs."""
_SETUP = """\
import itertools
from cuda.core import Device
device = Device()
device.set_current()
stream, counter = device.create_stream(), itertools.count(1)
class Holder:
    def __init__(self, is_cycle):
        self.event, self.owner = device.create_event(), self if is_cycle else None
"""
_USUAL = "stream.sync(); sum(range(220))"
STATEMENTS = {
    "no rare cost": _USUAL,
    **{
        f"once in {calls:,} calls": (
            f"{_USUAL}\nif next(counter) % {calls} == 0: sum(range({_STEPS_A_CALL * calls}))"
        )
        for calls in PERIODS
    },
    "a cycle": "Holder(True)",
}
_PLAIN_LOOP = """\
import gc, sys, timeit
setup, statement = sys.argv[1:]
exec(setup)
loops_s = timeit.repeat(statement, "gc.enable()", number=50_000, repeat=10, globals=globals())
print(min(loops_s) / 50_000 * 1e9)
"""
"""Each loop holds every period several times, so the quickest has lost only the host's noise."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=3, help="of each way, in turn")


def main(args: Namespace) -> int:
    targets = common.Targets()
    with tempfile.TemporaryDirectory() as folder:
        root = common.scratch_workspace(Path(folder, "workspace"))
        with contextlib.chdir(root):
            for number, (name, statement) in enumerate(STATEMENTS.items()):
                runs = [_each_way(statement, f"rare_{number}") for _ in range(args.runs)]
                plain_ns, *ours = map(statistics.median, zip(*runs, strict=True))
                for way, ns in zip(("timeit", "asv run"), ours, strict=True):
                    gap = ns / plain_ns - 1
                    targets.report(
                        abs(gap) <= TOLERANCE,
                        f"{name}: {ns:,.0f} ns by {way} and {plain_ns:,.0f} ns by a plain loop, "
                        f"{gap:+.1%}",
                    )
    return targets.status


def _each_way(statement: str, family: str) -> tuple[float, float, float]:
    """Return the ns of a call by a plain loop, by `timeit`, and as the operation that it saves."""
    (saved := Path(f"benchmarks/{family}.py")).unlink(missing_ok=True)
    cli = common.program("cuda-overhead")
    typed = ["timeit", "--on=HEAD", "--format=json", "-s", _SETUP, statement, f"--save={saved}"]
    (side,) = json.loads(processes.output([cli, *typed], "timeit failed"))["sides"]
    plain = [cli, "exec", "--on=HEAD", "--", sys.executable, "-c", _PLAIN_LOOP, _SETUP, statement]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as in a worker: threads make malloc dearer
    plain_ns = float(processes.output(plain, "The plain loop failed", env=env))
    with common.head() as (workspace, recorder, _):
        selection = workspace.catalogue.select_times([f"^{family}.*time_"])
        record, _ = recorder.run(workspace.revisions.commit("HEAD"), selection, Options())
    (layer,) = record.operations[f"{family}.Statement"].layers.values()
    return plain_ns, side["ns"], statistics.median(layer.samples_ns)
