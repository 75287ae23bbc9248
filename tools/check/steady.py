"""Whether runs of one commit agree, by our estimate and by the fastest of the same batches."""

import json
import statistics
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from cuda_overhead.analysis.timing import overhead
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import PROCESSES, Options
from cuda_overhead.model.record import Layer, Result
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure, Json, read_text
from cuda_overhead.system.files import HOST_ID
from tools.check import common

RUNS, SHARE, TOLERANCE, TOLERANCE_NS = 12, 0.9, 0.1, 15
OURS, FASTEST = "quiet core", "fastest batch"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the runs so far, of any host; new ones are added")
    parser.add_argument("--runs", type=int, default=RUNS, help="how many to add")


def main(args: Namespace) -> int:
    for _ in range(args.runs):
        run = _run()
        print(f"  {run['loudness']}", flush=True)
        with args.file.open("a") as file:
            print(json.dumps(run), file=file)
    runs = list(map(json.loads, read_text(args.file).splitlines()))
    if len(machines := {run["machine"] for run in runs}) != 1:
        raise CannotMeasure(f"The runs must be of one machine, and are of {sorted(machines)}.")
    targets, hosts = common.Targets(), dict.fromkeys(run["host"] for run in runs)
    quiet = sorted(run["loudness"]["quiet"] for run in runs)
    print(f"{len(runs)} runs on {len(hosts)} hosts, quiet {quiet[0]:.0%} to {quiet[-1]:.0%}")
    for host in hosts if len(hosts) > 1 else ():
        own = [run for run in runs if run["host"] == host]
        probe_ns = statistics.median(run["loudness"]["probe_ns"] for run in own)
        print(f"       {len(own)} on {host}, probe {probe_ns:.0f} ns: {_judge(own, OURS)[1]}")
    print(f"       {FASTEST}: {_judge(runs, FASTEST)[1]}")
    met, text = _judge(runs, OURS)
    targets.report(len(runs) >= RUNS, f"{len(runs)} runs, of the {RUNS} that it takes")
    targets.report(met, f"{OURS}: {text}")
    return targets.status


def _run() -> Json:
    with common.head() as (workspace, recorder, target):
        suite = workspace.catalogue
        operations = suite.select_times(None).operations
        sampler = recorder.sampler([target], operations, Options())
        sampler.sample_until(PROCESSES, operations)
    (side,) = sampler.sides
    assert side.estimates.loudness
    timed = [series for series in side.batch_ns if side.measured(series)]
    return {
        "machine": recorder.machine.name,
        "host": HOST_ID,
        "loudness": asdict(side.estimates.loudness),
        "conditions": [series.name() for series in timed if operations[series.operation].wraps],
        "exempt": [series.name() for series in suite.exemptions],
        OURS: _overheads({series: side.layer(series) for series in timed}),
        FASTEST: _overheads(_fastest(side, timed)),
    }


def _fastest(side: Samples, timed: list[Series]) -> dict[Series, Layer]:
    """Return each worker's fastest batch, less the first decile of its empty calls."""
    empties = ([b.empty_ns for each in p.values() for b in each] for p in side.processes)
    empty_ns = [statistics.quantiles(filter(None, each), n=10)[0] for each in empties]
    return {
        series: Layer(
            tuple(
                min(statistics.fmean(batch.slices_ns) for batch in process[series])
                - empty * bool(process[series][0].empty_ns)
                for process, empty in zip(side.processes, empty_ns, strict=True)
            )
        )
        for series in timed
    }


def _overheads(layers: dict[Series, Layer]) -> Json:
    """Return each overhead with its standing, judged as on a GPU so that "under" can occur."""
    found = {}
    for series, layer in layers.items():
        twin = layers.get(Series(series.operation, "c"))
        if twin and not series.is_control:
            cost = overhead.over(Result(1, 1, {"c": twin, series.layer: layer}), series.layer)
            assert cost
            found[series.name()] = round(cost.value, 1), overhead.standing(cost, PROCESSES, "gpu")
    return found


def _judge(runs: list[Json], method: str) -> tuple[bool, str]:
    """A series is steady if every run has it, near the median run."""
    near, flipped = {}, []
    for name in sorted({name for run in runs for name in run[method]}):
        found = [run[method][name] for run in runs if name in run[method]]
        values, standings = zip(*found, strict=True)
        middle = statistics.median(values)
        near[name] = [abs(x - middle) <= max(TOLERANCE * abs(middle), TOLERANCE_NS) for x in values]
        near[name] += [False] * (len(runs) - len(found))
        flipped += [name] * ({"under", "over"} <= set(standings))
    steady = {name for name, each in near.items() if all(each)}
    hot, judged = (
        near.keys() - {name for run in runs for name in run[key]}
        for key in ("conditions", "exempt")
    )
    figures = statistics.fmean(x for each in near.values() for x in each)
    return len(steady) >= SHARE * len(near) and not flipped, (
        f"{len(steady)} of {len(near)} series are steady, {len(steady & hot)} of {len(hot)} in a "
        f"hot loop, {len(steady & judged)} of {len(judged)} that the suite does not exempt, and "
        f"{figures:.0%} of single figures; {len(flipped)} go between under and over {flipped}"
    )
