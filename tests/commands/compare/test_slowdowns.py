"""Slowdowns that a typical call hides fail every gate. `check gates` has more kinds of them."""

import re

import pytest

from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work import count_plan
from cuda_overhead.model.work.work import LongLoop
from tests.helpers import needs
from tools.check import toy
from tools.check.slowdowns import SLOWDOWNS

pytestmark = [needs("valgrind"), pytest.mark.slow]

SIDES = "v13.3.0", "v13.3.1"
FAULTS = {
    "NewWait": "a new call that can block: cuStreamSynchronize",
    "RareWait": "a new call that can block: cuStreamSynchronize",
    "SystemCall": "a new system call",
}
HOUSEKEEPING = "worse.Housekeeping.time_bindings"
HOLDER = """
import cuda.bindings, cuda.core
device = cuda.core.Device(); device.set_current()
IS_CYCLE = cuda.bindings.__version__ != "13.3.0"
class Holder:
    def __init__(self):
        self.event, self.owner = device.create_event(), self if IS_CYCLE else None
"""


@pytest.fixture
def worse(space):
    space.add_sample("worse")
    return space


def rows_of(found):
    rows = (row for row in found.json["series"] if not row["control"])
    return {row["operation"].removeprefix("worse."): row for row in rows}


def test_compare_fails_for_each_by_time_and_by_counts_and_passes_their_repair(worse):
    asked = ("-b", "^worse", "--format=json")
    timed = rows_of(worse.cli("compare", *SIDES, *asked, status=1))
    counted = rows_of(worse.cli("compare", *SIDES, *asked, "--instructions", status=1))
    for rows in (timed, counted):
        assert [row["verdict"] for row in rows.values()] == ["slower"] * 7
        assert {name: rows[name]["fault"] for name in FAULTS} == FAULTS
        assert rows["Housekeeping"]["change"] > 1
        assert rows["FullCollection"]["change"] > 1
        assert rows["Cycle"]["new_cycles"] == ["_Owner"]
    assert counted["SystemCall"]["change"] < 0.005
    assert timed["Housekeeping"]["head_rare_cost"]["every"] == pytest.approx(3000, rel=0.2)
    of_the_host = timed["Housekeeping"].get("base_rare_cost") or {"ns": 0, "every": 1}
    assert of_the_host["ns"] / of_the_host["every"] < 0.1 * timed["Housekeeping"]["base"]
    worse.cli("compare", *reversed(SIDES), *asked, "--instructions")

    asked = ("-b", "worse.NewWait", "--instructions", "--format=markdown")
    first, _, second, *_ = worse.cli("compare", *SIDES, *asked, status=1).out.splitlines()
    assert first == f"**SLOWER: worse.NewWait.track_bindings has {FAULTS['NewWait']}.**"
    assert "1 slower" in second


def test_asvs_commands_read_the_time_of_a_long_loop(worse):
    worse.forgo_counts()
    asked = ("-b", f"{HOUSEKEEPING}$")
    said = worse.asv("run", "v13.3.1^!", *asked, "-a", "repeat=3").said
    assert "Rare costs, whose mean the times include: worse.Housekeeping" in said
    layer = worse.layers("report", "v13.3.1")["worse.Housekeeping"]["bindings"]
    assert layer["ns"] > layer["rare_cost"]["ns"] / layer["rare_cost"]["every"] > layer["ns"] / 2
    assert "about once in" in worse.asv("continuous", *SIDES, *asked, status=1).said
    said = worse.asv("find", "v13.2.0..v13.3.1", HOUSEKEEPING).said
    assert re.search(r"Greatest regression found: \w+ <v13.3.1>.* about once in", said)


def test_an_object_that_only_the_collector_frees_is_slower_and_the_audit_says_so(worse):
    sides = (word for side in SIDES for word in ("--on", side))
    words = ("timeit", "-s", HOLDER, "Holder()", *sides, "--no-counts", "--format=json")
    found = worse.cli(*words, status=1).json
    assert [side.get("cycles") for side in found["sides"]] == [None, ["Event", "Holder"]]
    assert "only the garbage collector frees" in worse.cli("audit", "-b", "worse.Cycle").said


def test_rare_work_in_a_compiled_function_is_neither_untouched_nor_the_same(space, tmp_path):
    edit = SLOWDOWNS["housekeeping once in 1,000 calls"]
    toy.start(repo := tmp_path / "repo")
    toy.narrow_suite(space.root)
    sides, env = (edit.commit_base(repo), edit.commit_head(repo)), {"CUDA_OVERHEAD_REPO": repo}
    for flags in ([], ["--instructions"]):
        found = space.cli("compare", *sides, *flags, "--format=json", env=env, status=1).json
        assert [row["verdict"] for row in found["series"] if not row["control"]] == ["slower"] * 2


def test_housekeeping_by_the_clock_is_timed_and_its_count_is_given_up(space):
    """Under Valgrind it outlasts its own period, and so comes in every call."""
    space.add_family("""
        class Tidy(Operation):
            last = 0

            def time_bindings(self):
                sum(range(100))  # so that a long loop lasts for several periods
                if (now := time.monotonic_ns() // 10**7) != Tidy.last:
                    Tidy.last = now
                    sum(range(200_000))
    """)
    space.asv("run", "HEAD^!", "-b", "extra.Tidy", "-a", "repeat=1")
    ends = space.records()[-1].ends
    assert ends["extra.Tidy.time_bindings"].rare_cost.ns > 5e5
    assert "goes by the clock" in ends["extra.Tidy.track_bindings"].skipped


def test_why_names_the_line_that_runs_only_now_and_then(worse):
    (told,) = worse.cli("why", SIDES[1], "-b", HOUSEKEEPING, "--format=json").json["series"]
    source = (worse.root / "benchmarks/worse.py").read_text().splitlines()
    assert "200_000" in source[told["lines"][0]["line"] - 1]


def test_a_count_is_given_up_even_if_the_long_loop_was_too_short_to_meet_the_housekeeping():
    samples = Samples(None, loops={"name": [LongLoop(0.0, 20_000, 20_000, 20_000, call_ns=100)]})
    assert 0 < count_plan.limit_s(samples, "name", 1000, timeout_s=60) < 10
