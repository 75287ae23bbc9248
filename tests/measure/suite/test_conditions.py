"""Cold calls, calls after a kernel, and calls from threads."""

import collections
import itertools
import json
import os
import statistics

import pytest

from benchmarks import cold, event, startup
from cbaseline import build as native
from cuda_overhead.analysis.compare import verdict
from cuda_overhead.analysis.timing import budget, quiet_core, report
from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.measure.timing import cores
from cuda_overhead.measure.timing.sampler import Options, Sampler
from cuda_overhead.measure.work import auditor
from cuda_overhead.model.record import Layer, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, layers_of
from cuda_overhead.model.timing.budget import Budget
from cuda_overhead.render import terminal
from cuda_overhead.render.timing.budget import print_budget
from cuda_overhead.render.timing.report_table import print_report
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.suite import Cold
from cuda_overhead.system import processes
from cuda_overhead.worker.suite import discovery
from cuda_overhead.worker.suite import thread_conditions as worker_threads
from tests import made
from tests.helpers import DATA, ROOT

SUITE = Catalogue(discovery.discover(ROOT / "benchmarks"))
two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")

WATCHED = """
import json, sys, threading
from cuda_overhead.suite import AfterKernel, BesideBusyThread, Cold, Threads
from cuda_overhead.worker.suite import conditions

class Logging:
    def __init__(self, cu, log):
        self.cu, self.log = cu, log
    def __getattr__(self, name):
        self.log.append(name)
        return getattr(self.cu, name)

class Plain(Operation):
    batches = 1
    def setup(self):
        super().setup()
        self.log, self.ran = [], 0
        self.cleanup.callback(setattr, gpu, "cu", gpu.cu)
        self.cleanup.callback(setattr, conditions, "disturb", conditions.disturb)
        gpu.cu, conditions.disturb = Logging(gpu.cu, self.log), self.disturb
    def disturb(self):
        self.log.append("disturb")
        time.sleep(0.005)
    def teardown(self):
        about = [threading.get_native_id(), *os.sched_getaffinity(0), int(self.stream)]
        with open("log", "a") as file:
            print(json.dumps([self.condition, *about, self.ran, self.log]), file=file)
        super().teardown()
    def time_c(self, calls=1):
        twins.stream_query(calls, self.stream)
    def time_bindings(self):
        self.ran += 1
        if self.log[-1:] != ["call"]:
            self.log.append("call")

class Chilled(Cold, Plain):
    batches = 1
class Launched(AfterKernel, Plain):
    batches = 1
class Many(Threads, Plain):
    params = (2, 4096)
class _Looks(Operation):
    def time_bindings(self):
        time.sleep(0.0001)
        if "spin" in {frame.f_code.co_name for frame in sys._current_frames().values()}:
            open("met a busy thread", "w").close()
class Beside(BesideBusyThread, _Looks):
    params = (50,)
"""


@two_cores
def test_each_condition_surrounds_the_call_as_it_says(space):
    space.add_family(WATCHED)
    with space.workspace() as (workspace, recorder):
        target, suite = recorder.command(workspace.revisions.commit("HEAD")), workspace.catalogue
        sampler = Sampler([target], suite.operations, Options(), exclusive=False)
        sampler.sample_until(1, [name for name in suite.operations if name.startswith("extra.")])
    (side,) = sampler.sides
    lines = list(map(json.loads, (space.root / "log").read_text().splitlines()))
    python = {line[0]: line[-1] for line in lines if "call" in line[-1]}

    def ns(name, layer="bindings"):
        return side.layer(Series(f"extra.{name}", layer)).samples_ns[0]

    alone = Cold.SETTLING_CALLS + Cold.calls
    assert python["cold"].count("disturb") == alone + Cold.EMPTY_CALLS
    assert python["cold"].count("call") == 2 + alone + 1  # checked, warmed, timed, checked
    assert max(ns("Chilled"), ns("Chilled", "c")) < 1e6  # the disturbance is not timed
    assert side.layer(Series("extra.Chilled", "c")).timer_ns > 0

    assert python[None][-2:] == ["cuCtxSynchronize", "call"]
    assert python["kernel"][-3:] == ["cuLaunchKernel", "cuStreamSynchronize", "call"]

    assert [line[0] for line in lines[-4:]] == ["2 thr."] * 4  # threads come last
    callers = [line[1:5] for line in lines[-4:] if line[4]]
    threads, used, streams, _ = zip(*callers, strict=True)
    assert list(map(len, map(set, (threads, used, streams)))) == [2, 2, 2]
    assert ns("Many(2)", "c") > 0
    assert "needs 4096 cores" in side.ended["extra.Many(4096)", "c"].skipped
    assert ns("Beside(50)") > 100_000
    assert (space.root / "met a busy thread").exists()


def test_the_families_cover_the_same_calls_in_every_layer():
    plain = collections.defaultdict(dict)
    for name, kind in SUITE.operations.items():
        if kind.wraps and not kind.on_request:
            family, member = name.partition("(")[0].split(".")
            plain[family][member] = kind.wraps
            assert layers_of(kind) == layers_of(SUITE.operations[kind.wraps])
            assert kind.upstream_id is None
    assert plain["cold"] == plain["after_kernel"] == plain["threads"]
    assert (len(plain["cold"]), plain["cold"]["EventQuery"]) == (10, "event.Query")
    assert "threads.EventQuery.time_cupy(8)" in SUITE.names
    assert "cold.EventQuery.track_bindings" not in SUITE.names


def test_a_version_follows_the_operation_and_the_method():
    class Newer(event.Query):
        version = 3

    class Revised(Cold):
        revision = 1

    class Both(Revised, Newer): ...

    assert (cold.EventQuery.version, Both.version) == (1, 4)


def test_what_cannot_go_under_a_condition_says_so():
    with pytest.raises(TypeError, match="ImportDriver has params or a fresh process"):

        class Never(Cold, startup.ImportDriver): ...


@pytest.mark.parametrize(
    ("patterns", "selected"),
    [
        (None, False),
        (["time_"], False),
        (["."], False),
        (["time_bindings"], False),
        (["threads"], True),
        (["Busy"], True),
        (["EventQuery.time_bindings"], True),
    ],
)
def test_a_slow_operation_runs_only_when_it_is_asked_for(patterns, selected):
    names = SUITE.select(patterns).names
    assert ("threads.BusyEventQuery.time_bindings(99)" in names) == selected


def test_one_call_is_audited_once():
    suite = SUITE.select(["event.Query", "cold.Event"]).operations
    assert list(auditor.distinct(suite)) == [
        "cold.EventRecord",
        "event.Query",
        "reference.Workload",
    ]


def test_a_thread_that_loses_its_core_for_a_whole_slice_still_gets_a_time(monkeypatch):
    clock = itertools.count(step=2 * worker_threads.SLICE_NS)
    monkeypatch.setattr(worker_threads, "perf_counter_ns", clock.__next__)
    slices_ns = worker_threads._bodies_together(lambda calls: calls, [], 100)
    assert len(slices_ns) == worker_threads.SLICES
    assert min(slices_ns) > 0


def test_threads_take_whole_cores_before_second_hardware_threads(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3, 4, 5})
    monkeypatch.setattr(cores, "_busy_ticks", dict)
    monkeypatch.setattr(cores, "_setting", lambda core, name: f"{core // 2}" * ("sibling" in name))
    assert cores.ranked() == [5, 3, 1, 4, 2, 0]
    assert cores.ranked([0, 1, 2]) == [2, 1, 0]


def test_the_timers_cost_is_that_of_a_quiet_core_too_and_a_wait_is_left_as_it_is():
    alone, waits = Series("cold", "bindings"), Series("busy", "bindings")
    probes_ns = [10_000, 10_000, 20_000, 20_000, 20_000]
    timer = Batch([300, 900, 900, 900], probes_ns)
    process = {
        alone: [Batch([1300, 2900, 2900, 2900], probes_ns, timer=timer)],
        waits: [Batch([5_100_000], timer=Batch([100]))],
    }
    found = quiet_core.estimate([process] * 3)
    assert statistics.median(found.samples_ns[alone]) == pytest.approx(1000)
    assert statistics.median(found.samples_ns[waits]) == 5_099_900


def test_the_interval_of_a_cold_call_that_met_no_quiet_core_reaches_the_truth():
    alone, loud_ns = Series("cold", "bindings"), [20_000] * 3
    process = {
        Series("hot", "c"): [Batch([1] * 9, [10_000] * 10)],
        alone: [Batch([5 * 1200] * 2, loud_ns, timer=Batch([5 * 200] * 2, loud_ns))],
    }
    found = quiet_core.estimate([process] * 3)
    assert found.samples_ns[alone][0] - found.uncertainty_ns[alone] < 1000


def test_a_change_is_of_the_call_without_the_timer():
    ratios = [verdict.ratio([1000 + 500], [1300 + 500])] * 8
    base = Layer((1000.0,) * 8, timer_ns=500)
    head = Layer((1300.0,) * 8, ratios=tuple(ratios))
    pairs = verdict.Pairs.of(Series("cold", "bindings"), base, head, ([30.0], [30.0]))
    assert verdict.judge(pairs, Rule()).change == pytest.approx(0.3, abs=0.001)


def test_a_noisy_condition_is_judged_by_its_own_margin_and_is_no_control():
    def pairs(operation, *percent):
        ratios = [verdict.ratio([100], [100 + each]) for each in percent]
        return verdict.Pairs(ratios, 1000, operation=operation)

    rule, noise = Rule(margins={"cold": 0.1}), (-3, 1, 3, 4, 5, 7, 9, 13)
    assert verdict.judge(pairs("hot", *noise), rule).is_inconclusive
    assert verdict.judge(pairs("cold", *noise), rule).verdict == "same"
    assert verdict.judge(pairs("cold", *(x + 40 for x in noise)), rule).verdict == "slower"
    controls = [pairs("hot", *[0] * 8), pairs("cold", *noise), pairs("cold", *noise)]
    assert verdict.judge_controls(controls, rule).verdict == "same"


def test_the_report_has_calls_down_and_conditions_across_and_the_budget_judges_none(capsys):
    def result(c, bindings):
        return made.result(c=[c] * 8, bindings=[bindings] * 8)

    found = {
        "event.Query": result(200, 600),
        "cold.EventQuery": result(1000, 5500),
        "threads.EventQuery(4)": result(90, 7000),
        "threads.EventQuery(8)": made.result(c="too few cores", bindings="too few cores"),
        "threads.BusyEventQuery(99)": result(300, 5.1e6),
    }
    built = report.build([made.record(found, machine=made.GPU)], SUITE)
    print_report(built, terminal)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    start = lines.index("ns per call, by condition hot cold 4 thr. busy p99")
    assert lines[start + 1 : start + 3] == [
        "event.Query c 200 1,000 90 300",
        "bindings 600 5,500 7,000 5.1ms",
    ]
    assert not any(line.startswith("cold.") for line in lines)
    asked = [Series(name, "bindings") for name in found]
    print_budget(checked := budget.checked(built, Budget(1000, ()), SUITE, asked), terminal)
    assert "3 series under other conditions" in capsys.readouterr().out
    check = checked.budget
    assert (check.violations, check.problems) == (0, [])
    assert sum(bool(row.exempt) for row in check.series) == 3


def test_threads_get_objects_of_their_own_from_the_null_driver(space, tmp_path):
    with space.workspace() as (workspace, recorder):
        headers, _ = Libraries(workspace.wheels, recorder.platform.python).runtime()
        null = native.null_driver(workspace.folders.cache, headers)
    options = [*native.FLAGS, "-pthread", "-isystem", headers[0], f"-Wl,-rpath,{null.parent}"]
    program = tmp_path / "threads"
    processes.output([*native.compiler(), *options, DATA / "threads.c", null, "-o", program], "")
    assert processes.output([program], "It failed", env={}) == "0 faults\n"
