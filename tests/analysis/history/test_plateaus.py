"""What Compare is told of any two levels."""

import pytest

from cuda_overhead.analysis.history import plateaus
from tests import made
from tests.analysis.history.test_findings import analysed, counts, run, runs_of, wheels


def curve_of(records, layer="bindings", kind="time"):
    ((line, found),) = analysed(records).items()
    own = [f for f in found if (f.series.layer, f.kind) == (layer, kind)]
    return line, line.curves[("a.Call", layer), kind], plateaus.in_order(own)


@pytest.mark.parametrize(
    ("values", "sums"),
    [
        ([400, 410, 405], [0, 0, 0]),
        ([400, 600, 800], [0, 200, 400]),
        ([400, 600, 410], [0, 200, 0]),  # undone, but for noise
        ([400, 600, 500], [0, 200, 100]),
        ([400, 600, 800, 610], [0, 200, 400, 200]),
    ],
)
def test_the_sums_differ_only_where_code_has_left_a_change(values, sums):
    assert [each.sums["code"] for each in plateaus.of_levels(*curve_of(runs_of(values)))] == sums


def test_two_ways_of_counting_are_told_apart():
    records = [
        run(n, counts=counts(1000, method=method), machine=made.NULL)
        for n, method in enumerate((2, 2, 4))
    ]
    first, second, third = plateaus.of_levels(*curve_of(records, kind="track"))
    assert first.method == second.method != third.method


def test_a_commit_has_the_level_of_any_run_with_the_wheels_that_the_series_runs():
    own = [wheels(0), wheels(0, core=1), wheels(1), wheels(2), wheels(0, loader=1)]
    records = [
        run(n, each, **{"bindings" if n in (0, 3) else "c": 9}) for n, each in enumerate(own)
    ]
    line, curve, _ = curve_of(records)
    assert plateaus.levels_at(line, curve, range(5)) == [0, 0, None, 1, 0]
