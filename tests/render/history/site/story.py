"""A history of 40 commits in which every number is known."""

import dataclasses
import math
import random

from cuda_overhead.model.record import Audit, Call, Layer, Rule
from cuda_overhead.store.records import Store
from cuda_overhead.system import git
from tests import made
from tests.helpers import Space
from tools.check import generated

HOSTILE = """=cmd|'/c calc'!A1 </script><img src=x onerror=alert(1)> "a, b" \\ ]]> &amp; é\u2028"""
HOSTILE_TAG = "<b>$(x)'\""
COUNT = 40
SLOWER, FIXED = 6, 12
"""event.Query and event.Record get slower in the bindings, and event.Record recovers. Verdicts
prove the slowdowns, and find that launch.Empty has only moved."""
GAP = range(15, 18)
"""Not measured. After it, core's event.Query is faster, which no verdict has tried."""
NEW_HOST = 22
"""From here on, a host that is 20% slower. Both hosts measured this commit."""
THROTTLED = 28
"""From here on, everything is 50% slower again."""
NEW_DRIVER = 34
"""From here on, the driver call under event.Record takes 300 ns more."""
INHERITED, BROKEN = 2, COUNT - 1


def publish(folder):
    subjects = [HOSTILE if n == SLOWER else f"Commit {n}" for n in range(COUNT)]
    root, commits = generated.workspace(folder, subjects)
    git.run(folder / "repo", "tag", HOSTILE_TAG, commits[SLOWER])
    git.run(folder / "repo", "branch", "old", commits[FIXED - 1])
    space, store = Space(root), Store(root / "results/checkout")
    space.configure(project=HOSTILE, branches=["main", "old"])
    line = "driver.cuEventQuery(self.event)"
    space.edit("benchmarks/event.py", line, f"{line}  # {HOSTILE[:-1]}")
    for index, commit in enumerate(commits):
        for record in _records(index, commits):
            place = {"commit": commit, "commit_date_ms": generated.date_ms(index)}
            store.add(dataclasses.replace(record, subject="checkout", **place))
    space.asv("publish")
    space.commits = commits
    return space


def _records(index, commits):
    if index == INHERITED:
        yield made.record({}, machine=made.GPU, inherited_from=commits[index - 1])
    elif index == BROKEN:
        failed = made.result(bindings=Layer(failed=HOSTILE))
        yield made.record({"event.Query": failed}, machine=made.GPU)
    elif index not in GAP:
        if index == NEW_HOST:
            yield _run(index, "first")
        yield _run(index, "second" if index >= NEW_HOST else "first")
    if index == SLOWER - 1:
        yield _half(commits[SLOWER], id="ba5eba5e", empty_ns=(0.0,) * 8, wheels=_wheels(index))
    if index == SLOWER:
        yield _half(commits[index - 1], base_id="ba5eba5e", rule=Rule(), wheels=_wheels(index))
    if index == 0:
        yield dataclasses.replace(_run(index, "third"), machine=made.NULL)
        other = dataclasses.replace(made.GPU, name="other-gpu")
        yield dataclasses.replace(_run(index, "second"), machine=other)


def _wheels(index):
    bindings = (index >= SLOWER) + (index >= FIXED)
    return {"cuda-bindings": str(bindings), "cuda-core": str(index >= GAP[0])}


def _half(other, **more):
    """One side's record of the verdict on SLOWER. The head has the ratios."""
    times = {"event.Query": (400, 600), "event.Record": (300, 400), "launch.Empty": (4000, 4080)}

    def layer(before, after):
        if "base_id" not in more:
            return Layer((float(before),) * 8)
        ratios = (round(math.log(after / before) * 10_000),) * 8
        return Layer((float(after),) * 8, ratios=ratios, same_work=after < before * 1.1)

    operations = {name: made.result(bindings=layer(*ends)) for name, ends in times.items()}
    return made.record(operations, machine=made.GPU, paired_with=other, **more)


def _run(index, host):
    rng = random.Random(index)
    speed = (1.2 if host == "second" else 1) * (1.5 if index >= THROTTLED else 1)
    driver_ns = 300 * (index >= NEW_DRIVER)

    def layer(ns, *calls):
        samples = tuple(round(ns * speed * rng.gauss(1, 0.004), 2) for _ in range(8))
        return Layer(samples, audit=Audit(tuple(map(Call, calls))))

    added = ["cuCtxGetCurrent"] * (index >= SLOWER)
    operations = {
        "reference.Workload": made.result(c=layer(300), python=layer(300)),
        "event.Query": made.result(
            c=layer(200, "cuEventQuery"),
            bindings=layer(400 + 200 * (index >= SLOWER), "cuEventQuery", *added),
            core=layer(3000 if index < GAP[0] else 2000, "cuEventQuery"),
            cupy=HOSTILE,
        ),
        "event.Record": made.result(
            c=layer(100 + driver_ns),
            bindings=layer(300 + driver_ns + 100 * (SLOWER <= index < FIXED)),
        ),
        "launch.Empty": made.result(c=layer(3000), bindings=layer(4000)),
        "launch.Args16": made.result(c=layer(3000), bindings=layer(5600)),
        f"gone.{HOSTILE}": made.result(c=layer(50), bindings=layer(90)),
    }
    packages = {"cuda-bindings": "13.1" if index >= SLOWER else "13.0"}
    setting = {"id": host, "driver_version": "new" if driver_ns else "old"}
    about = {"host": setting, "packages": packages, "wheels": _wheels(index)}
    return made.record(operations, machine=made.GPU, **about)
