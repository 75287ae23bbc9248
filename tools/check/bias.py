"""Identical code on both sides of many pairs: does any series lean one way?"""

import json
import math
import statistics
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cuda_overhead.analysis import intervals
from cuda_overhead.measure.compare.paired_times import pairs_of
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.record import RATIO_UNIT
from tools.check import common

LIMIT = 0.02
CHANCE = 0.05
"""That noise alone makes any series of the run look steady."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--pairs", type=int, default=32)
    parser.add_argument("-b", "--bench", action="append", metavar="REGEX")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every pair's log ratio")


def main(args: Namespace) -> int:
    with common.head() as (workspace, recorder, target):
        operations = workspace.catalogue.select_times(args.bench).operations
        sampler = recorder.sampler([target, target], operations, Options())
        sampler.sample_until(args.pairs, operations)
    base, head = sampler.sides
    ratios = {
        series.name(): [x * RATIO_UNIT for x in pairs_of(base, head, series).ratios]
        for series in sorted(filter(base.measured, base.batch_ns))
    }
    if args.save:
        args.save.write_text(json.dumps(ratios))
    leans = {
        name: intervals.trimmed_mean(found, CHANCE / len(ratios)) for name, found in ratios.items()
    }
    over = {name: lean for name, lean in leans.items() if abs(math.expm1(lean.value)) > LIMIT}
    steady = [name for name, lean in over.items() if lean.low > 0 or lean.high < 0]
    for name, lean in over.items():
        value, low, high = map(math.expm1, (lean.value, lean.low, lean.high))
        print(f"  {name:50} {value:+.1%} ({low:+.1%} to {high:+.1%})")
    typical = statistics.median(abs(lean.value) for lean in leans.values())
    targets = common.Targets()
    targets.report(
        not steady,
        f"over {args.pairs} pairs, {len(over)} of {len(leans)} series lean by over {LIMIT:.0%}, "
        f"{len(steady)} of them steadily; the median lean is {typical:.2%}",
    )
    return targets.status
