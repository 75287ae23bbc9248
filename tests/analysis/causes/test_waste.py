"""How the places of many series are put in order."""

import pytest

from cuda_overhead.analysis.causes.waste import kinds, ranking
from cuda_overhead.model.causes.waste import Spending, WastePlace
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.model.series import Series
from cuda_overhead.suite import Operation


def place(line, kind="other"):
    return WastePlace(kind, "lib", "f", "lib/a.py", line)


def ranked(calls, texts=None):
    """`calls` has each operation's instructions and places. `a.Launch` is an everyday call."""
    suite = dict.fromkeys(calls, Operation)
    suite["cold.Launch"] = type("Launch", (Operation,), {"wraps": "a.Launch"})
    spendings = [
        Spending(
            Series(name, "core"),
            total,
            total / 10,
            ("cuInit",) * ("Args" in name),
            tuple(places.items()),
        )
        for name, (total, places) in calls.items()
    ]
    return ranking.ranked(spendings, suite, lambda at: (texts or {}).get(at.line, ""))


def test_a_cost_in_an_everyday_call_outranks_a_larger_one_elsewhere_and_is_listed_first():
    first, second = ranked(
        {"a.Launch": (3000, {place(1): 1000}), "b.Name": (12_000, {place(2): 8000, place(1): 1500})}
    )
    assert [(each.line, each.score) for each in (first, second)] == [(1, 11_500), (2, 8000)]
    assert [(each.name, each.everyday, each.ns) for each in first.series] == [
        ("a.Launch.time_core", True, 100),
        ("b.Name.time_core", False, 150),
    ]
    assert [each.comes_within_budget for each in (*first.series, *second.series)] == [
        False,
        False,
        True,
    ]


def test_the_variants_of_one_call_count_once_at_their_median_size():
    sizes = (1000, 2000, 500_000)
    (entry,) = ranked({f"b.Args{size}": (size, {place(1): size / 2}) for size in sizes})
    assert entry.score == 1000
    (apart,) = ranked({f"b.Getter{size}": (size, {place(1): size / 2}) for size in sizes})
    assert apart.score == 251_500
    assert [each.instructions for each in entry.series] == [250_000, 1000, 500]


def test_a_wasteful_statement_that_a_file_repeats_is_one_entry_and_other_work_is_not():
    places = {place(1, "import"): 300, place(9, "import"): 400, place(2): 50, place(8): 60}
    texts = {1: "import os", 9: "import os", 2: "x = 1", 8: "x = 1"}
    entries = ranked({"b.Call": (1000, places)}, texts)
    assert [(e.line, e.other_lines, e.score) for e in entries] == [
        (9, (1,), 700),
        (8, (), 60),
        (2, (), 50),
    ]
    assert [(each.kind, each.places, each.share) for each in ranking.by_kind(entries)] == [
        ("import", 1, 0.864),
        ("other", 2, 0.136),
    ]


@pytest.mark.parametrize(
    ("own", "twin", "needless"),
    [
        ("cuCtxGetCurrent cuLaunchKernel", "cuLaunchKernel", {"cuCtxGetCurrent": 1}),
        ("cuEventRecord cuEventRecord", "cuEventRecord", {"cuEventRecord": 0.5}),
        ("cuLaunchKernelEx", "cuLaunchKernel", {}),
        ("cuCtxGetDevice cuCtxGetDevice", None, {"cuCtxGetDevice": 0.5}),
        ("cuMemcpyAsync cuMemcpyAsync", None, {}),
    ],
)
def test_which_driver_calls_are_needless(own, twin, needless):
    def audit(names):
        return names and Audit(tuple(map(Call, names.split())))

    assert kinds.needless_calls(audit(own), audit(twin)) == needless
