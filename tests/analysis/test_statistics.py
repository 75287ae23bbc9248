"""The intervals and the verdict, on seeded simulated samples and against SciPy."""

import math
import random
import re
from types import SimpleNamespace
from unittest import mock

import pytest

from cuda_overhead.analysis import bisection, comparison, intervals, overhead, verdict
from cuda_overhead.measure import paired_times
from cuda_overhead.measure.sampler import Options
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.record import Layer, Result
from cuda_overhead.model.series import Series
from tests.helpers import ROOT


@pytest.fixture
def stats():
    return pytest.importorskip("scipy.stats")


def noise(rng, spread):
    """One process in ten is disturbed."""
    return rng.gauss(0, spread * (6 if rng.random() < 0.1 else 1))


class Simulated:
    """Stands in for the sampler and its clock: a machine that drifts, and one slower series."""

    START_S, BATCHES_S = 0.7, 0.025

    def __init__(self, rng, count, slowdown=0.0, spread=0.015):
        self.rng, self.slowdown, self.spread, self.now_s = rng, slowdown, spread, 0.0
        self.series = [Series(f"op{index}", "bindings") for index in range(count)]
        self.sides = [Samples(None), Samples(None)]
        self.cost_s = dict.fromkeys(self.series, self.BATCHES_S)
        self.plans = []

    def log_ratio(self, repeats):
        return noise(self.rng, self.spread)

    def pair(self, plan, add):
        self.now_s += self.START_S + self.BATCHES_S * sum(plan.values())
        for series, repeats in plan.items():
            base = 1000 * self.rng.uniform(1, 1.8)
            slowdown = self.slowdown * (series[0] == "op0")
            head = base * math.exp(self.log_ratio(repeats)) * (1 + slowdown)
            for side, ns in zip(self.sides, (base, head), strict=True):
                add(side, {series: [{"ns": ns}]})

    def sample_until(self, count, names):
        for _ in range(count):
            self.pair(dict.fromkeys(self.series, 1), Samples.add_process)

    def sample_further(self, plans):
        for plan in plans:
            self.plans.append(plan)
            for _ in range(2):
                self.pair(plan, Samples.add_batches)

    def compare(self):
        with mock.patch.object(paired_times, "time", SimpleNamespace(monotonic=lambda: self.now_s)):
            return paired_times.compare(self, self.series, Options())


class TwoModes(Simulated):
    """As `cuPointerGetAttribute` beside an H100: one process in eight is 8.5% slower."""

    def log_ratio(self, repeats):
        base, head = (0.085 * (self.rng.random() < 1 / 8) for _ in range(2))
        return head - base + self.rng.gauss(0, math.hypot(0.006, 0.017 / math.sqrt(repeats)))


@pytest.mark.parametrize("freedom", [1, 2, 5, 24, 39])
@pytest.mark.parametrize("alpha", [0.05, 1e-5])
def test_t_quantiles_match_scipy(stats, alpha, freedom):
    assert intervals.t_quantile(alpha, freedom) == pytest.approx(stats.t.isf(alpha / 2, freedom))


@pytest.mark.parametrize("count", [4, 8, 14, 40])
def test_the_trimmed_interval_matches_scipys_test(stats, count):
    rng = random.Random(count)
    samples = [noise(rng, 1) for _ in range(count)]
    ours = intervals.trimmed_mean(samples, 0.05)
    assert ours.value == pytest.approx(stats.trim_mean(samples, intervals.TRIM))
    # Yuen's test against a constant is the one-sample test.
    for bound in (ours.low, ours.high):
        shifted = [sample - bound for sample in samples]
        test = stats.ttest_ind(shifted, [0.0] * count, equal_var=False, trim=intervals.TRIM)
        assert test.pvalue == pytest.approx(0.05)


@pytest.mark.parametrize("count", [5, 8, 16, 41])
def test_the_medians_interval_matches_scipy(stats, count):
    rng = random.Random(count)
    samples = [noise(rng, 1) for _ in range(count)]
    ours = intervals.median(samples)
    assert (ours.low, ours.high) == tuple(
        stats.quantile_test(samples).confidence_interval(intervals.COVERAGE)
    )


@pytest.mark.parametrize("count", [8, 24])
def test_intervals_cover_as_often_as_they_claim(count):
    rng = random.Random(0)
    draws = [[noise(rng, 1) for _ in range(count)] for _ in range(2000)]

    def coverage(estimate):
        return sum(found.low <= 0 <= found.high for found in map(estimate, draws)) / len(draws)

    assert 0.89 < coverage(intervals.median) < 0.96
    assert 0.93 < coverage(lambda draw: intervals.trimmed_mean(draw, 0.05)) < 0.975


def test_false_alarms_stay_under_one_percent_of_runs_through_all_looks():
    rng = random.Random(0)
    runs = [Simulated(rng, 8, spread=0.1).compare() for _ in range(300)]
    assert sum(bool(run.having("slower") or run.having("faster")) for run in runs) <= 3


@pytest.mark.parametrize(("slowdown", "least"), [(0.03, 39), (0.02, 34)])
def test_a_small_slowdown_is_found_and_pairs_go_to_the_undecided(slowdown, least):
    rng = random.Random(0)
    runs = [Simulated(rng, 30, slowdown).compare() for _ in range(40)]
    assert sum(run.having("slower") == [("op0", "bindings")] for run in runs) >= least
    pairs = sorted(change.pairs for run in runs for change in run.changes.values())
    assert pairs[len(pairs) // 5] == verdict.LOOKS[0] < pairs[-1]


def test_two_percent_is_found_in_a_call_with_a_slow_mode():
    rng = random.Random(0)
    runs = [TwoModes(rng, 10, 0.02).compare() for _ in range(50)]
    assert sum(run.having("slower") == [("op0", "bindings")] for run in runs) >= 45


def test_slow_processes_on_one_side_do_not_hide_what_the_other_pairs_agree_on():
    ratios = [1.012, 1.016, 1.018, 1.02, 1.02, 1.021, 1.023, 1.026, 1.028, 1.11, *[0.935] * 4]
    change = verdict.judge(verdict.Pairs([1000] * 14, [1000 * ratio for ratio in ratios]), 1e-4)
    assert (change.low < 0, change.verdict, change.outlook) == (True, "uncertain", "likely")


def test_a_change_is_declared_only_at_a_look():
    rng = random.Random(0)
    runs = [Simulated(rng, 3, 0.05, spread=0.03).compare() for _ in range(40)]
    pairs = {run.changes[series].pairs for run in runs for series in run.having("slower")}
    assert len(pairs) > 2
    assert pairs <= set(verdict.LOOKS)


def test_after_the_deadline_only_a_likely_change_goes_on_and_gets_more_batches(monkeypatch):
    monkeypatch.setattr(paired_times, "PATIENCE_S", 0)
    monkeypatch.setattr(paired_times, "SHORTEST_S", 0)
    monkeypatch.setattr(paired_times, "GRACE_S", 0)
    sampler = Simulated(random.Random(3), 10, slowdown=0.15, spread=0.06)
    assert sampler.compare().having("slower") == [("op0", "bindings")]
    assert sampler.plans[0]["op0", "bindings"] == paired_times.MOST_REPEATS
    assert len(sampler.plans[0]) <= 3  # with time left, all ten would go on


def test_a_lean_that_fades_after_the_deadline_does_not_keep_the_run_going(monkeypatch):
    monkeypatch.setattr(paired_times, "GRACE_S", 0)
    rng = random.Random(0)
    samplers = [Simulated(rng, 30, spread=0.03) for _ in range(20)]
    for sampler in samplers:
        sampler.compare()
    lasted_s = sorted(sampler.now_s for sampler in samplers)
    assert paired_times.SHORTEST_S < lasted_s[len(lasted_s) // 2] < paired_times.SHORTEST_S + 8


class Crowded(Simulated):
    """The first look alone uses up the time of a small run."""

    START_S, BATCHES_S = 2.0, 0.05


def test_a_run_that_would_say_nothing_goes_on_past_the_deadline(monkeypatch):
    def unmeasured():
        rng = random.Random(0)
        return sum(Crowded(rng, 30, spread=0.035).compare().too_uncertain for _ in range(20))

    assert unmeasured() <= 2
    monkeypatch.setattr(paired_times, "GRACE_S", 0)
    assert unmeasured() >= 10


def test_a_hopeless_run_ends_after_the_grace():
    rng = random.Random(0)
    samplers = [Simulated(rng, 30, spread=0.3) for _ in range(9)]
    assert all(sampler.compare().too_uncertain for sampler in samplers)
    lasted_s = sorted(sampler.now_s for sampler in samplers)
    assert 0 < lasted_s[len(lasted_s) // 2] - paired_times.SHORTEST_S - paired_times.GRACE_S < 15


@pytest.mark.parametrize(
    ("base", "head", "jitter", "factor", "expected"),
    [
        (1000, 1020, 0.001, 1.0, "slower"),
        (1000, 980, 0.001, 1.0, "faster"),
        (1000, 1005, 0.0001, 1.0, "same"),  # significant, but inside the margin
        (50, 51.5, 0.0001, 1.0, "same"),  # 3%, but under 2 ns
        (1000, 1000, 0.1, 1.0, "uncertain"),
        (1000, 1080, 0.001, 1.1, "same"),
        (1000, 1150, 0.001, 1.1, "slower"),
    ],
)
def test_the_rule(base, head, jitter, factor, expected):
    heads = [head * (1 + jitter * (-1) ** index) for index in range(8)]
    assert verdict.judge(verdict.Pairs([base] * 8, heads), 1e-4, factor=factor).verdict == expected


def test_a_change_is_a_share_of_the_time_less_the_empty_call():
    change = verdict.judge(verdict.Pairs([130.0] * 8, [140.0] * 8, empty_ns=30), 1e-4)
    assert (change.base, change.head, change.change) == pytest.approx((100, 110, 0.1))


def test_a_process_gives_its_fastest_batch_less_the_empty_call():
    side = Samples(None)
    python = [{"ns": ns, "empty_ns": empty} for ns, empty in ((230, 51), (130, 30), (135, 31))]
    side.add_process({("op", "bindings"): python, ("op", "c"): [{"ns": 9}, {"ns": 5}]})
    assert side.net_ns == {("op", "bindings"): [100], ("op", "c"): [5]}


def test_overhead_comes_from_differences_within_a_process():
    found = overhead.over(
        Result(1, 1, {"c": Layer((10, 500, 90)), "core": Layer((5, 495, 85))}), "core"
    )
    assert (found.low, found.value, found.high) == (-5, -5, -5)


@pytest.mark.parametrize(("head", "expected"), [(1010, "slower"), (1002, "same"), (990, "faster")])
def test_one_percent_of_instructions_is_a_change(head, expected):
    assert verdict.judge_counts(1000, head).verdict == expected


@pytest.mark.parametrize("step", range(1, 12))
def test_bisection_finds_any_step_and_goes_round_a_broken_commit(step):
    low, high = bisection.bisect(12, lambda index: None if index == 6 else 0.2 * (index >= step))
    assert (low, high) == ((5, 7) if step in (6, 7) else (step - 1, step))


def test_the_docs_state_the_rules_constants():
    page = re.sub(r"\s+", " ", (ROOT / "docs/verdict.md").read_text())
    for phrase in (
        f"{verdict.FALSE_ALARMS:.0%} of runs",
        f"{verdict.MARGIN:.0%} or {verdict.MARGIN_NS:g} ns",
        f"a slowdown of {verdict.TOLERANCE:.0%}",
        f"{1 - verdict.MISSES:.0%} interval",
        f"{1 - verdict.LIKELY:.0%} interval",
        f"{intervals.TRIM:.0%} trimmed mean",
        f"{', '.join(map(str, verdict.LOOKS[:-1]))} and {verdict.LOOKS[-1]} pairs",
        f"{paired_times.PATIENCE_S:g} s for each series that ran",
        f"has lasted {paired_times.SHORTEST_S:g} s",
        f"up to {paired_times.GRACE_S:g} s more",
        f"up to {paired_times.MOST_REPEATS} times the usual batches",
        f"within {intervals.CLUSTER:g} median distances",
        f"over {comparison.MOST_UNCERTAIN:.0%} of the series",
        f"more than {verdict.COUNT_MARGIN:.1%}",
    ):
        assert phrase in page
