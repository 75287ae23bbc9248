"""The one rule for counting again, with a counter whose answers are known."""

import pytest

from cuda_overhead.measure.work import recounts
from cuda_overhead.model.work.work import Work


class KnownCounter:
    """A side is its counts by layout. The last stands for all further layouts."""

    def __init__(self):
        self.asked = []

    def count(self, tasks):
        self.asked += [(task.side, task.layout) for task in tasks if task.wanted]
        return [{series: self.work(task, series) for series in task.wanted} for task in tasks]

    def work(self, task, _series):
        return Work(task.side[min(task.layout, len(task.side) - 1)], calls=8)


@pytest.mark.parametrize(
    ("base", "head", "lowest", "counts"),
    [
        ([833], [840], [833, 840], 2),
        ([833], [878, 833], [833, 833], 4),
        ([864], [1449, 1449, 864], [864, 864], 4),
        ([833], [878, 878, 878, 878, 833], [833, 833], 6),
        ([878, 833], [833], [833, 833], 4),
        ([900, 800], [1000, 800], [800, 800], 6),
        ([833], [878], [833, 878], 6),
        ([10_000], [20_000], [10_000, 20_000], 4),
    ],
)
def test_a_collision_is_counted_away_and_real_work_is_not(base, head, lowest, counts):
    found = recounts.count(counter := KnownCounter(), [base, head], ["name"])
    assert [side["name"].instructions for side in found] == lowest
    assert [side["name"].count.instructions for side in found] == [base[0], head[0]]
    assert len(counter.asked) == counts


@pytest.mark.parametrize("in_a_short_count", [1000, 1099])
def test_both_sides_are_counted_for_as_long_as_the_one_whose_rare_cost_was_seen(in_a_short_count):
    class BothHaveARareCost(KnownCounter):
        def work(self, task, series):
            calls = task.calls.get(series, task.side[0])
            return Work(1100 if calls == 4096 else in_a_short_count, calls=calls)

    base, head = recounts.count(BothHaveARareCost(), [[128], [4096]], ["name"])
    assert base == head == {"name": Work(1100, calls=4096)}
