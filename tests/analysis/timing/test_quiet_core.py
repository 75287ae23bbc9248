"""The time on a quiet core, from a simulated core with two speeds."""

import random
import statistics

import pytest

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.timing import quiet_core
from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.model.series import Series
from cuda_overhead.model.timing.loudness import Loudness

PYTHON, DRIVER, IMPORT = Series("op", "bindings"), Series("op", "c"), Series("import", "core")
TRUTH = {PYTHON: (500, 1.9), DRIVER: (4000, 1.1)}
"""The time on a quiet core, and what a loud one multiplies it by."""
EMPTY_NS, PROBE_NS = 30, 10_000


def processes(quiet_share, seed=0, count=8):
    """A batch is loud throughout, or has a quiet stretch in its middle, or is quiet."""
    rng = random.Random(seed)

    def time(ns, slowdown, is_quiet):
        return ns * (rng.uniform(1, 1.02) if is_quiet else slowdown * rng.lognormvariate(0, 0.12))

    def batch(series):
        ns, slowdown = TRUTH[series]
        stretch = range(3, 8) if rng.random() < quiet_share * 2 else ()
        states = [index in stretch or quiet_share == 1 for index in range(11)]
        slices = [
            time(ns + EMPTY_NS * (series == PYTHON), slowdown, states[i] and states[i + 1])
            for i in range(10)
        ]
        probes = [round(time(PROBE_NS, 2, state)) for state in states]
        return Batch(slices, probes, 20, time(EMPTY_NS, 1.7, states[-1]) * (series == PYTHON))

    return [{series: [batch(series) for _ in range(7)] for series in TRUTH} for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("quiet_share", [1, 0.3, 0.05])
def test_interpreter_work_and_driver_work_both_read_as_on_a_quiet_core(quiet_share, seed):
    found = quiet_core.estimate(processes(quiet_share, seed))
    assert found.loudness.quiet == pytest.approx(quiet_share, abs=0.08)
    for series, (ns, _) in TRUTH.items():
        assert statistics.median(found.samples_ns[series]) == pytest.approx(ns, rel=0.03)


def test_the_fastest_batch_would_not():
    fastest_ns = [
        min(statistics.fmean(b.slices_ns) for b in process[PYTHON]) for process in processes(0.05)
    ]
    assert statistics.median(fastest_ns) > 1.4 * 500


def test_what_a_call_pays_in_most_slices_stays_in_its_time():
    batch = Batch([3300, 4300, 4300, 4300] * 3, [PROBE_NS] * 13, 20)
    assert quiet_core.estimate([{DRIVER: [batch]}]).samples_ns[DRIVER][0] > 3900


def test_a_quiet_host_leaves_no_uncertainty():
    found = quiet_core.estimate(processes(1))
    assert (found.loudness.slowdown, set(found.uncertainty_ns.values())) == (1, {0})


@pytest.mark.parametrize("seed", range(5))
def test_a_core_that_is_never_quiet_is_told_and_the_interval_reaches_the_truth(seed):
    found = quiet_core.estimate(processes(0, seed))
    assert (found.loudness.never_quiet, found.loudness.quiet) == (True, 0)
    for series, (ns, _) in TRUTH.items():
        interval = intervals.median(found.samples_ns[series], found.uncertainty_ns[series])
        assert interval.low < ns < interval.high


def test_a_core_that_is_slowed_evenly_is_told_by_the_speed_of_other_runs():
    even = [
        {s: [Batch([ns * x] * 10, [2 * PROBE_NS] * 11, 20)] for s, (ns, x) in TRUTH.items()}
    ] * 8
    assert quiet_core.estimate(even).loudness.quiet == 1
    found = quiet_core.estimate(even, PROBE_NS)
    assert found.loudness == Loudness(PROBE_NS, 0, 2, never_quiet=True, usual_ns=PROBE_NS)
    assert found.samples_ns[PYTHON][0] == pytest.approx(500, rel=0.1)
    interval = intervals.median(found.samples_ns[PYTHON], found.uncertainty_ns[PYTHON])
    assert interval.low < 500 < interval.high
    interval = intervals.median(found.samples_ns[DRIVER], found.uncertainty_ns[DRIVER])
    assert interval.low < 4000 < interval.high


def in_turn(runs):
    """The estimates of runs that follow one another on one host."""
    host, found = None, []
    for run in runs:
        host = quiet_core.with_run(host, run)
        found.append(quiet_core.estimate(run, host and host.usual_ns))
    return found


def median_ns(found):
    return statistics.median(found.samples_ns[PYTHON])


def at_clocks(seed, *shares):
    """A run whose batches meet each clock for a share of the time. A call follows the clock."""
    rng, (clocks, weights) = random.Random(seed), zip(*shares, strict=True)

    def batch():
        clock = rng.choices(clocks, weights)[0] * rng.lognormvariate(0, 0.02)
        return Batch([820 * clock] * 10, [round(PROBE_NS * clock)] * 11, 20)

    return [{PYTHON: [batch() for _ in range(50)]} for _ in range(8)]


USUAL = (1, 96), (1.9, 4)


@pytest.mark.parametrize("place", range(6))
def test_a_run_with_a_burst_of_the_clock_is_scaled_to_the_usual_speed_too(place):
    runs = [at_clocks(seed, *USUAL) for seed in range(6)]
    runs[place] = at_clocks(9, (0.83, 30), (1, 66), (1.9, 4))
    found = in_turn(runs)
    assert len({each.loudness.usual_ns for each in found}) == 1
    assert list(map(median_ns, found)) == pytest.approx([815] * 6, rel=0.05)
    assert not any(each.loudness.never_quiet for each in found)


def test_a_short_burst_to_a_far_faster_clock_spoils_neither_its_run_nor_later_ones():
    burst = at_clocks(9, (0.72, 2), (1, 94), (1.9, 4))
    found = in_turn([at_clocks(0, *USUAL), burst, at_clocks(1, *USUAL)])
    assert list(map(median_ns, found)) == pytest.approx([815] * 3, rel=0.02)
    assert min(each.loudness.quiet for each in found) > 0.9


def test_a_host_takes_the_speed_of_most_of_its_runs_if_its_first_was_odd():
    found = in_turn([at_clocks(0, (0.85, 1)), *(at_clocks(seed, *USUAL) for seed in range(4))])
    assert list(map(median_ns, found[2:])) == pytest.approx([815] * 3, rel=0.02)


def test_runs_that_were_loud_throughout_never_outvote_a_quiet_one():
    loud = [at_clocks(seed, (1.85, 1)) for seed in range(5)]
    *_, met_quiet, later = in_turn([*loud[:4], at_clocks(9, (1, 5), (1.85, 95)), loud[4]])
    assert median_ns(met_quiet) == pytest.approx(815, rel=0.03)
    assert (met_quiet.loudness.never_quiet, later.loudness.never_quiet) == (False, True)


def drifting(fastest, usual, seed):
    """A clock that is at `fastest` for a moment, and about `usual` otherwise, as on Xeon hosts."""
    rng = random.Random(seed)

    def batch(clock):
        return Batch([500 * clock] * 10, [round(PROBE_NS * clock)] * 11, 20)

    def process():
        return {PYTHON: [batch(rng.triangular(fastest, 1.6, usual)) for _ in range(7)]}

    spread = [batch(rng.triangular(fastest, 1.6, usual)) for _ in range(400)]
    return [process() | {DRIVER: spread} for _ in range(8)]


@pytest.mark.parametrize("seed", range(5))
def test_a_clock_that_drifts_is_not_loud_and_its_runs_agree(seed):
    quick, slow = in_turn(drifting(1, usual, seed) for usual in (1.15, 1.4))
    assert min(quick.loudness.quiet, slow.loudness.quiet) > 0.95
    assert (quick.uncertainty_ns[PYTHON], slow.uncertainty_ns[PYTHON]) == (0, 0)
    assert median_ns(quick) == pytest.approx(median_ns(slow), rel=0.05)


def test_a_run_that_misses_the_usual_clock_takes_it_from_the_host():
    first, later = drifting(1, 1.15, 0), drifting(1.15, 1.4, 1)
    expected, helped = map(median_ns, in_turn([first, later]))
    assert median_ns(quiet_core.estimate(later)) > 1.06 * expected
    assert helped == pytest.approx(expected, rel=0.045)


def test_quiet_probes_do_not_vouch_for_a_long_call_on_a_loud_host():
    long = {IMPORT: [Batch([150e6], [PROBE_NS] * 2, modules=9)]}
    loud, calm = (quiet_core.estimate([p | long for p in processes(share)]) for share in (0.05, 1))
    assert calm.samples_ns[IMPORT] == pytest.approx([150e6] * 8, rel=0.01)
    assert calm.uncertainty_ns[IMPORT] < 1e6
    assert 100e6 < statistics.median(loud.samples_ns[IMPORT]) < 125e6
    assert loud.uncertainty_ns[IMPORT] > 10e6
