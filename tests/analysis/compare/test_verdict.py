"""The rule and its sampling, on a simulated machine with a simulated clock."""

import math
import random
import re
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import pytest

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.compare import comparison, verdict
from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.analysis.work import same_work
from cuda_overhead.measure.compare import paired_times
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.record import RATIO_UNIT, Count, Result, Rule
from cuda_overhead.model.series import REFERENCE, Series
from cuda_overhead.model.work.work import WorkDifference
from cuda_overhead.store.records import decode, encode
from cuda_overhead.suite import Operation
from tests import made
from tests.analysis.timing.test_statistics import noise
from tests.helpers import ROOT

FIRST, CONTROL = Series("op0", "bindings"), Series(REFERENCE, "c")


class Simulated:
    """Stands in for the sampler: a machine that drifts, and a first series that may be slower."""

    START_S, BATCHES_S = 0.7, 0.025

    def __init__(self, rng, count, slowdown=0.0, spread=0.015, shift=0.0):
        self.rng, self.spread, self.shift, self.slowdown = rng, spread, shift, slowdown
        self.series = [Series(f"op{index}", "bindings") for index in range(count)]
        self.sides, self.count, self.now_s, self.plans = (
            [Samples(SimpleNamespace(python=ROOT)) for _ in range(2)],
            0,
            0.0,
            [],
        )
        self.cost_s = dict.fromkeys([*self.series, CONTROL], self.BATCHES_S)
        self.operations = {series.operation: Operation for series in self.cost_s}

    def log_ratio(self, repeats):
        return noise(self.rng, self.spread)

    def pair(self, plan, add):
        self.now_s += self.START_S + self.BATCHES_S * sum(plan.values())
        self.count += 1
        found = {}, {}
        for series, repeats in plan.items():
            base = 1000 * self.rng.uniform(1, 1.8)
            ratio = self.rng.gauss(0, 0.005) if series == CONTROL else self.log_ratio(repeats)
            head = base * math.exp(ratio) * (1 + self.slowdown * (series == FIRST) + self.shift)
            for batches, ns in zip(found, (base, head), strict=True):
                batches[series] = [Batch([ns], [100, 100])]
        for side, batches in zip(self.sides, found, strict=True):
            add(side, batches)

    def sample_series_until(self, count, series):
        while self.count < count:
            self.pair(dict.fromkeys(self.cost_s, 1), Samples.add_process)

    def sample_further(self, count, plan):
        self.plans.append(plan)
        while self.count < count:
            self.pair(plan, Samples.add_batches)

    def compare(self, pairs=None, same_work=()):
        selection = SimpleNamespace(timed=self.series, sampled=list(self.cost_s))
        self.sides[1].differences = dict.fromkeys(same_work, WorkDifference("same"))
        unhurried = set(self.series) - set(same_work)
        with mock.patch.object(paired_times, "time", SimpleNamespace(monotonic=lambda: self.now_s)):
            rule = paired_times.sample(self, selection, Options(pairs), 1.0, unhurried)
        self.records = [
            made.record(
                {s.operation: Result(1, 1, {s.layer: side.layer(s)}) for s in self.cost_s},
                empty_ns=side.empty_ns,
                rule=rule,
            )
            for side in self.sides
        ]
        return comparison.of_records(*self.records, self.series)[0]


class TwoModes(Simulated):
    """As `cuPointerGetAttribute` beside an H100: one process in eight is 8.5% slower."""

    def log_ratio(self, repeats):
        base, head = (0.085 * (self.rng.random() < 1 / 8) for _ in range(2))
        return head - base + self.rng.gauss(0, math.hypot(0.006, 0.017 / math.sqrt(repeats)))


def runs(count, *arguments, kind=Simulated, pairs=None, same_work=(), **options):
    rng = random.Random(0)
    return [kind(rng, *arguments, **options).compare(pairs, same_work) for _ in range(count)]


def pairs_at(ratios, base_ns=1000.0, empty_ns=0.0):
    return verdict.Pairs([round(math.log(r) / RATIO_UNIT) for r in ratios], base_ns, empty_ns)


def test_false_alarms_stay_under_one_percent_of_runs_through_all_looks():
    found = runs(300, 8, spread=0.06)
    assert sum(bool(run.having("slower") or run.having("faster")) for run in found) <= 3
    assert sum(run.verdict != "pass" for run in found) <= 15


@pytest.mark.parametrize("change", [0.03, 1 / 1.03 - 1])
def test_a_change_at_the_threshold_is_rarely_called_the_same_through_all_looks(change):
    assert sum(run.changes[FIRST].verdict == "same" for run in runs(200, 1, change, 0.05)) <= 5


@pytest.mark.parametrize(
    ("kind", "slowdown", "least"),
    [(Simulated, 0.03, 39), (Simulated, 0.02, 30), (TwoModes, 0.03, 36)],
)
def test_a_small_slowdown_is_found_and_pairs_go_to_the_undecided(kind, slowdown, least):
    found = runs(40, 30, slowdown, kind=kind)
    assert sum(run.having("slower") == [FIRST] for run in found) >= least
    pairs = {change.pairs for run in found for change in run.changes.values()}
    assert {*verdict.LOOKS[:3]} <= pairs <= {*verdict.LOOKS}


def test_after_the_deadline_only_pressing_series_go_on_and_the_controls_with_them(monkeypatch):
    monkeypatch.setattr(paired_times, "PATIENCE_PER_SERIES_S", 0)
    monkeypatch.setattr(paired_times, "SHORTEST_S", 0)
    sampler = Simulated(random.Random(3), 10, slowdown=0.1, spread=0.06)
    assert sampler.compare().having("slower") == [FIRST]
    assert all(plan[CONTROL] == 1 for plan in sampler.plans)
    assert FIRST in sampler.plans[0]
    assert [max(plan.values()) for plan in sampler.plans[:2]] == [1, 2]
    assert len(sampler.plans[0]) <= 5  # with time left, all ten would go on


def test_uncertain_series_pass_and_keep_to_the_time():
    sampler = Simulated(random.Random(0), 30, spread=0.04)
    found = sampler.compare()
    assert (found.verdict, len(found.having("uncertain")) > 10) == ("pass", True)
    assert paired_times.SHORTEST_S / 2 < sampler.now_s < paired_times.SHORTEST_S + 15


def test_an_estimate_past_the_threshold_does_not_pass_unproved():
    (found,) = runs(1, 1, slowdown=0.5, spread=0.5, pairs=5)
    assert (found.verdict, found.changes[FIRST].verdict) == ("unmeasured", "uncertain")
    assert "not proved slower: op0.time_bindings (+" in found.reasons[0]
    assert found.by_size(1.1).verdict == "slower"


def test_a_proved_slowdown_outweighs_another_series_that_is_inconclusive():
    (found,) = runs(1, 10, slowdown=9, spread=0.2, pairs=8)
    assert (found.verdict, found.reasons, len(found.inconclusive)) == ("slower", [], 1)


def test_three_pairs_are_too_few_to_pass():
    assert [runs(1, 1, pairs=count)[0].verdict for count in (3, 4)] == ["unmeasured", "pass"]


@pytest.mark.parametrize("shift", [0.1, -0.1])
def test_a_shift_of_the_controls_voids_the_run(shift):
    assert all("did not meet the same" in run.problems[0] for run in runs(20, 3, shift=shift))


def test_the_stored_records_give_the_verdict_again_with_its_further_pairs():
    sampler = Simulated(random.Random(1), 10, slowdown=0.03, spread=0.03)
    found = sampler.compare()
    assert found.changes[FIRST].pairs > verdict.LOOKS[0]
    stored = (decode(encode(record)) for record in sampler.records)
    assert comparison.of_records(*stored, sampler.series) == [found]


@pytest.mark.parametrize(
    ("base", "head", "jitter", "factor", "expected"),
    [
        (1000, 1020, 0.001, 1.0, "slower"),
        (1000, 980, 0.001, 1.0, "faster"),
        (1000, 1005, 0.0001, 1.0, "same"),  # significant, but inside the margin
        (50, 51.5, 0.0001, 1.0, "same"),  # 3%, but under 2 ns
        (1000, 1000, 0.1, 1.0, "uncertain"),
        (1000, 800, 0.07, 1.0, "uncertain"),  # no slowdown, but not the same either
        (1000, 1080, 0.001, 1.1, "same"),
        (1000, 1150, 0.001, 1.1, "slower"),
    ],
)
def test_the_rule(base, head, jitter, factor, expected):
    ratios = [head / base * (1 + jitter * (-1) ** index) for index in range(8)]
    assert verdict.judge(pairs_at(ratios, base), Rule(factor, 6, 20)).verdict == expected


@pytest.mark.parametrize(
    ("change", "of_series", "of_run"),
    [
        (0.05, "moved", "pass"),
        (-0.05, "moved", "pass"),
        (0.15, "slower", "slower"),
        (-0.15, "faster", "pass"),
        (0, "same", "pass"),
    ],
)
def test_with_the_same_work_a_time_only_moves_up_to_a_tenth(change, of_series, of_run):
    found = runs(20, 3, change, 0.005, same_work=[FIRST])
    assert {(run.changes[FIRST].verdict, run.verdict) for run in found} == {(of_series, of_run)}


def test_the_same_work_costs_no_further_pairs_unless_it_may_fail():
    for slowdown, goes_on in ((0, False), (0.11, True)):
        sampler = Simulated(random.Random(0), 1, slowdown, spread=0.04)
        found = sampler.compare(same_work=[FIRST])
        assert (found.changes[FIRST].pairs > verdict.LOOKS[0]) == goes_on


def test_a_change_is_a_share_of_the_time_less_the_empty_call():
    change = verdict.judge(pairs_at([140 / 130] * 8, 100, 30), Rule())
    assert (change.base, change.head, change.change) == pytest.approx((100, 110, 0.1), rel=1e-3)


@pytest.mark.parametrize(
    ("head", "expected"),
    [(Count(5050), "slower"), (Count(5050, lowest=5010), "same"), (Count(4950), "faster")],
)
def test_one_percent_of_instructions_is_a_change_in_the_best_layout(head, expected):
    assert verdict.judge_counts(Count(5000), head).verdict == expected


@pytest.mark.parametrize(
    ("base_ns", "head_ns", "expected"),
    [(66, 76, "moved"), (66, 115, "moved"), (66, 120, "slower"), (1000, 1080, "moved")],
)
def test_with_the_same_work_a_failure_takes_a_tenth_and_a_cache_miss(base_ns, head_ns, expected):
    pairs = replace(pairs_at([head_ns / base_ns] * 8, base_ns), same_work=True)
    assert verdict.judge(pairs, Rule()).verdict == expected


@pytest.mark.parametrize(
    ("base_ns", "ratios", "is_suspect"),
    [
        (1000, [1.04, 0.97], False),
        (1000, [1.12, 1.12], True),
        (1000, [1.12, 0.9], True),  # an unlucky base in the second pair
        (1000, [0.9, 0.9], True),
        (100, [1.2, 1.2], False),
        (100, [1.3, 1.0], True),
    ],
)
def test_a_spot_check_clears_a_series_only_if_each_pair_agrees(base_ns, ratios, is_suspect):
    pairs = replace(pairs_at(ratios, base_ns), same_work=True)
    assert verdict.is_worth_timing(pairs) == is_suspect


def test_a_spot_check_expects_other_work_to_be_faster_but_not_slower():
    assert [verdict.is_worth_timing(pairs_at([r, r], 1000)) for r in (0.5, 1.1)] == [False, True]


@pytest.mark.parametrize("ratio", [1.0, 0.5])
def test_a_fault_is_slower_whatever_the_time(ratio):
    pairs = replace(pairs_at([ratio] * 8), fault="a new system call")
    assert verdict.judge(pairs, Rule(factor=2.0)).verdict == "slower"


def test_the_docs_state_the_rules_constants():
    page = re.sub(r"\s+", " ", (ROOT / "docs/method/verdict.md").read_text())
    for phrase in (
        f"{verdict.FALSE_ALARMS:.0%} of runs",
        f"{verdict.MARGIN:.0%} or {verdict.MARGIN_NS:g} ns",
        f"up to {verdict.MOVED:.0%}",
        f"or {verdict.MOVED_NS:g} ns",
        f"half of a move: {verdict.MOVED / 2:.0%} or {verdict.MOVED_NS / 2:g} ns",
        f"threshold is {verdict.THRESHOLD:.0%}",
        f"{1 - verdict.MISSES:.0%} interval",
        f"{intervals.TRIM:.0%} trimmed mean",
        f"{', '.join(map(str, verdict.LOOKS[:-1]))} and {verdict.LOOKS[-1]} pairs",
        f"under {verdict.FEWEST_PAIRS} pairs",
        f"{paired_times.PATIENCE_PER_SERIES_S:g} s for each series",
        f"has lasted {paired_times.SHORTEST_S:g} s",
        f"up to {paired_times.REPEATS} times the batches",
        f"{same_work.MARGIN_SHARE:.1%} or {same_work.MARGIN_INSTRUCTIONS} instructions",
    ):
        assert phrase in page
