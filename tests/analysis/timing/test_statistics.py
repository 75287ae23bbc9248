"""The intervals, on seeded simulated samples and against SciPy."""

import random

import pytest

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.history import search
from cuda_overhead.analysis.timing import overhead
from cuda_overhead.model.record import Layer, Result


@pytest.fixture
def stats():
    return pytest.importorskip("scipy.stats")


def noise(rng, spread):
    """One process in ten is disturbed."""
    return rng.gauss(0, spread * (6 if rng.random() < 0.1 else 1))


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


def test_overhead_comes_from_differences_within_a_process():
    found = overhead.over(
        Result(1, 1, {"c": Layer((10, 500, 90)), "core": Layer((5, 495, 85))}), "core"
    )
    assert (found.low, found.value, found.high) == (-5, -5, -5)


def test_uncertainty_widens_an_overhead_and_keeps_it_from_being_proved():
    layers = {
        "c": Layer((100,) * 8, uncertainty_ns=20),
        "core": Layer((1130,) * 8, uncertainty_ns=15),
    }
    found = overhead.over(Result(1, 1, layers), "core")
    assert (found.low, found.value, found.high) == (995, 1030, 1065)
    assert overhead.standing(found, 8, "gpu") == "uncertain"


@pytest.mark.parametrize("step", range(1, 12))
def test_bisection_finds_any_step_and_goes_round_a_broken_commit(step):
    low, high = search.largest_step(12, lambda index: None if index == 6 else 0.2 * (index >= step))
    assert (low, high) == ((5, 7) if step in (6, 7) else (step - 1, step))
