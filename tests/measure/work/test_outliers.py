"""A rare cost of the code, told from the host's noise, in loops whose times are known."""

import random

import pytest

from cuda_overhead.worker.work import outliers

SPANS, USUAL_NS = 12_800, 2000


def tallied(spans_ns):
    tally = outliers.Tally(outliers.OutlierFinder())
    for start in range(0, len(spans_ns), 128):
        tally.add(spans_ns[start : start + 128])
    return tally


def usual_spans():
    rng = random.Random(0)
    return [USUAL_NS * rng.uniform(1, 1.05) for _ in range(SPANS)]


@pytest.mark.parametrize("period", [10, 100, 1000, 3200])
def test_a_cost_that_recurs_is_read_with_its_period(period):
    spans_ns = usual_spans()
    for position in range(period // 2, SPANS, period):
        spans_ns[position] += 0.4 * period * USUAL_NS
    tally = tallied(spans_ns)
    assert (tally.share, tally.period) == pytest.approx((0.4, period), rel=0.05)


def test_a_cost_that_comes_at_random_is_read_too():
    spans_ns = usual_spans()
    for position in random.Random(1).sample(range(SPANS), 64):
        spans_ns[position] += 100 * USUAL_NS
    assert tallied(spans_ns).share == pytest.approx(0.5, rel=0.05)


def test_one_stall_is_no_rare_cost():
    spans_ns = usual_spans()
    spans_ns[5000] += 50_000_000
    assert (tallied(spans_ns).share, tallied(spans_ns).whole_share > 1) == (0, True)


def test_a_core_that_changes_its_speed_makes_no_outlier():
    spans_ns = [4 * ns * (2.2 if n // 300 % 2 else 1) for n, ns in enumerate(usual_spans())]
    assert tallied(spans_ns).whole_share == 0


def test_a_rare_cost_on_a_slowed_core_is_the_same_share():
    spans_ns = usual_spans()
    for position in range(50, SPANS, 100):
        spans_ns[position] += 40 * USUAL_NS
    slowed_ns = [ns * (1.8 if n >= SPANS // 2 else 1) for n, ns in enumerate(spans_ns)]
    assert tallied(slowed_ns).share == pytest.approx(tallied(spans_ns).share, rel=0.02)


def test_time_in_the_kernels_queue_is_taken_from_the_longest_spans():
    assert outliers.less_queued([10, 500, 10, 90, 10], 520) == [10, 10, 10, 60, 10]


def test_a_batch_is_smoothed_so_that_no_rare_cost_counts_twice():
    spans_ns = [2000.0] * 20
    assert outliers.OutlierFinder().smoothed([*spans_ns[:7], 90_000, *spans_ns[8:]]) == spans_ns
