"""The order in which real workers meet their batches."""

import itertools
import os
from pathlib import Path

import psutil
import pytest

from cuda_overhead.measure.timing.sampler import Options, Sampler
from cuda_overhead.measure.worker import Worker
from cuda_overhead.model.series import Series
from cuda_overhead.model.work.work import LongLoop
from tests.helpers import Space

LOGGED = """
class Logged(Operation):
    calls, batches = 8, 3
    def setup(self):
        super().setup()
        self.note("setup")
    def teardown(self):
        super().teardown()
        self.note("teardown")
    def note(self, what):
        side = compat.version("cuda-bindings")[1]
        with open("log", "a") as log:
            print(what, side, os.getpid(), len(os.sched_getaffinity(0)), file=log)
    def time_bindings(self):
        pass
"""
CROWDED = """
class Crowded(Operation):
    calls, batches = 1, 3
    def setup(self):
        import subprocess
        busy = subprocess.Popen(["sh", "-c", "while :; do :; done"])  # on the worker's core
        self.cleanup.callback(busy.kill)
    def time_bindings(self):
        until = time.thread_time() + 0.05
        while time.thread_time() < until:
            pass
"""
STALLING = """
class Stalling(Operation):
    calls = 400
    def setup(self):
        self.made = 0
    def time_bindings(self):
        self.made += 1
        time.sleep(0.1) if self.made == 250 else sum(range(500))
"""
SLICED = """
class Sliced(Operation):
    calls, batches = 40, 1
    def time_bindings(self):
        time.sleep(0.0002)
"""


@pytest.mark.parametrize(("exclusive", "order"), [(False, "121212212121"), (True, "111222222111")])
def test_sides_take_turns_and_each_starts_half_the_pairs(space, exclusive, order):
    space.add_family(LOGGED)
    with space.workspace() as (workspace, recorder):
        targets = [recorder.command(workspace.revisions.commit(t)) for t in ("v13.1.1", "v13.2.0")]
        sampler = Sampler(targets, workspace.catalogue.operations, Options(), exclusive=exclusive)
        for side in sampler.sides:  # as an audit leaves them that has found no rare cost
            side.loops[Series("extra.Logged", "bindings")] = [LongLoop(0, 1, 1, 1)]
        sampler.sample_until(2, ["extra.Logged"])
    steps, sides, processes, cores = zip(
        *map(str.split, (space.root / "log").read_text().splitlines()), strict=True
    )
    assert steps == tuple(itertools.islice(itertools.cycle(["setup", "teardown"]), 24))
    assert "".join(sides[::2]) == order
    assert (len(set(processes)), set(cores)) == (4, {"1"})
    assert [
        len(side.layer(Series("extra.Logged", "bindings")).samples_ns) for side in sampler.sides
    ] == [2, 2]


def test_further_pairs_take_fresh_workers_and_more_batches_but_add_no_sample(space):
    space.add_family(LOGGED)
    series = Series("extra.Logged", "bindings")
    with space.workspace() as (workspace, recorder):
        target = recorder.command(workspace.revisions.commit("v13.2.0"))
        sampler = Sampler([target] * 2, workspace.catalogue.operations, Options(), exclusive=False)
        sampler.sample_until(2, ["extra.Logged"])
        before = set(psutil.Process().children())
        sampler.sample_further(4, {series: 2})
        assert set(psutil.Process().children()) <= before  # those started ahead are gone
    assert len({line.split()[2] for line in (space.root / "log").read_text().splitlines()}) == 8
    for side in sampler.sides:
        assert [len(batches) for batches in side.batch_ns[series]] == [3, 3, 6, 6]
        assert len(side.layer(series).samples_ns) == len(side.empty_ns) == 2


@pytest.fixture(scope="module")
def stalling(tmp_path_factory):
    """A worker for an operation that stalls once in the middle of each batch."""
    space = Space.create(tmp_path_factory.mktemp("stalling") / "workspace")
    space.add_family(STALLING)
    with space.workspace() as (workspace, recorder):
        command = recorder.command(workspace.revisions.commit("HEAD"))
    with Worker(command) as worker:
        worker.hello()
        worker.open(None)
        yield worker


def one_process(space, family, name):
    space.add_family(family)
    with space.workspace() as (workspace, recorder):
        target = recorder.command(workspace.revisions.commit("v13.2.0"))
        sampler = Sampler([target], workspace.catalogue.operations, Options(), exclusive=False)
        sampler.sample_until(1, [name])
    return sampler.sides[0]


def test_a_long_batch_is_cut_into_slices_with_a_probe_on_both_sides_of_each(space):
    side = one_process(space, SLICED, "extra.Sliced")
    (batch,) = side.processes[0]["extra.Sliced", "bindings"]
    assert (len(batch.slices_ns), batch.calls, len(batch.probes_ns)) == (10, 4, 11)
    assert min(batch.slices_ns) >= 200_000


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel does not say")
def test_a_long_call_leaves_out_the_time_that_another_process_had_its_core(space):
    side = one_process(space, CROWDED, "extra.Crowded")
    assert 45e6 < min(side.batch_ns["extra.Crowded", "bindings"][0]) < 75e6


@pytest.mark.parametrize(
    ("share", "every", "has_the_stall"),
    [(0, 0, True), (0.02, 1000, True), (0.02, 2, False), (0.5, 1000, False)],
)
@pytest.mark.slow
def test_only_a_large_or_frequent_rare_cost_has_its_batch_timed_in_spans(
    stalling, share, every, has_the_stall
):
    series = {"operation": "extra.Stalling", "layer": "bindings", "generated": False}
    reply = stalling.ask("batch", 60, rare_share=share, rare_every=every, **series)
    assert (max(reply["slices_ns"]) * reply["calls"] > 100e6) == has_the_stall


def test_a_timed_worker_shares_no_page_of_the_builds_code(space):
    def code():
        (process,) = (
            p for p in psutil.Process().children() if command.spec.encode() in p.cmdline()
        )
        mapped = [m for m in process.memory_maps(grouped=False) if "x" in m.perms]
        return {m.path: (m.perms, m.anonymous / m.size) for m in mapped if "/cuda/" in m.path}

    with space.workspace() as (workspace, recorder):
        command = recorder.command(workspace.revisions.commit("HEAD"))
        with Worker(command) as worker:
            worker.hello()
            before = code()
            worker.open(sorted(os.sched_getaffinity(0)))
            series = {"operation": "event.Query", "layer": "core", "generated": False}
            assert worker.ask("batch", 60, **series)["slices_ns"]
            after = code()
    assert {"bindings", "core"} <= {part for path in after for part in Path(path).parts}
    assert (set(before.values()), set(after.values())) == ({("r-xp", 0)}, {("r-xp", 1)})
