"""How the generated families are selected, judged, and kept from drowning the rest."""

import functools
from dataclasses import replace

import pytest

from cuda_overhead.analysis.compare import accounting, comparison
from cuda_overhead.asv_plugin import discovery
from cuda_overhead.model.commits import Label
from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.history.finding import Finding, Place, merged
from cuda_overhead.model.record import Count, Counts, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, Selection
from cuda_overhead.model.suite.twins import TwinSources
from cuda_overhead.render import formats
from cuda_overhead.render.compare.comparison import print_comparison
from tests import made
from tests.helpers import ROOT


@functools.cache
def suite():
    return Catalogue(
        discovery.discover(ROOT / "benchmarks").operations, TwinSources(ROOT / "cbaseline")
    )


@pytest.mark.parametrize(
    ("patterns", "is_timed"),
    [
        (None, False),
        (["."], False),
        (["bindings"], False),
        (["cuInit"], False),
        (["api"], True),
        (["^api.cuIn"], True),
    ],
)
def test_a_generated_series_is_counted_and_is_timed_only_by_its_familys_name(patterns, is_timed):
    for selection in (suite().select(patterns), suite().select_times(patterns)):
        assert Series("api.cuInit", "bindings") in selection.counted
        assert (Series("api.cuInit", "bindings") in selection.timed) == is_timed


@pytest.mark.parametrize(
    ("patterns", "is_in"), [(None, False), (["bindings"], False), (["cuInit"], True)]
)
def test_it_is_audited_or_explained_only_if_it_is_singled_out(patterns, is_in):
    assert (Series("api.cuInit", "bindings") in suite().select_calls(patterns).timed) == is_in


def test_a_functions_whole_name_selects_the_operations_whose_twin_calls_it():
    def selected(pattern):
        found = suite().select([pattern], each=True)
        return {series.operation for series in found.timed + found.counted}

    assert {"event.Query", "cold.EventQuery", "api.cuEventQuery"} <= selected("cuEventQuery")
    assert "event.Record" not in selected("cuEventQuery")
    assert selected("cuEventQuer") == {"api.cuEventQuery"}
    assert selected("cudaEventQuery") == {"runtime.EventQuery"}
    assert "memory.AllocFreeAsync" not in selected("cuMemAlloc")


def judged(pairs):
    """`pairs` has each function's count on the base and on the head, beside a GPU."""
    base, head = (
        made.record(
            {},
            machine=made.GPU,
            generated=("api",),
            counts={
                f"api.{name}": Counts(1, {"bindings": both[side]}) for name, both in pairs.items()
            },
            rule=Rule(),
        )
        for side in (0, 1)
    )
    counted = [Series(f"api.{n}", "bindings") for n in pairs]
    found, surveyed = comparison.of_records(base, head, [], counted), Surveyed({}, {})
    judged = [(series, each.kind) for each in found for series in each.changes]
    asked = Selection({s.operation: suite().operations["api.cuInit"] for s in counted}, [], counted)
    account = accounting.settle(asked, judged, surveyed, base, head)
    return comparison.reported(found, (base, head), surveyed, account, ("old", "new"), [])


@pytest.mark.parametrize(
    ("head", "expected"),
    [(Count(1025), "pass"), (Count(1035), "slower"), (Count(1005, system_calls=1), "slower")],
)
def test_it_is_slower_by_three_percent_of_its_instructions_or_by_a_system_call(head, expected):
    assert judged({"cuInit": (Count(1000), head)}).verdict == expected


def test_a_function_that_the_head_has_dropped_is_told_and_fails_nothing():
    found = judged({"cuInit": (Count(9), Count(9)), "cuOld": (Count(9), Count(skipped="gone"))})
    assert (found.verdict, found.caveats) == (
        "pass",
        ["These ran on BASE, and are skipped on HEAD: api.cuOld.track_bindings."],
    )


def test_only_generated_series_may_be_counted_beside_a_gpu():
    with pytest.raises(ValueError, match="only on the null driver"):
        made.record({}, machine=made.GPU, counts={"api.A": Counts(1, {"bindings": Count(1)})})


def test_four_hundred_slower_functions_are_one_line_with_a_short_table(capsys):
    found = judged({f"cuF{n}": (Count(2000 + n), Count(2600 + n)) for n in range(400)})
    formats.emit("markdown", found, print_comparison)
    out = capsys.readouterr().out
    assert "on the null driver: 400 slower by instructions, the median by 600 instructions" in out
    assert (out.count("<summary>"), out.count("| api.cuF")) == (2, 10)


def finding(name, size, **changes):
    label = Label("a" * 40, "a", "a", (), "", 0, None)
    place = Place(label, label, 1, 1, "", None, (), ())
    series = Series(name, "bindings")
    found = Finding(
        place,
        "main",
        "env",
        series,
        "track",
        "instructions",
        2000,
        2000 + size,
        size > 0,
        ("", ""),
        (0, 1),
        True,
    )
    return replace(found, **{"null_driver": True} | changes)


def test_one_cause_in_many_functions_is_one_finding_and_hides_no_larger_one():
    alike = [finding(f"api.cuF{n}", 600 + n % 50) for n in range(400)]
    apart = [
        finding("api.cuBig", 5000),
        finding("api.cuFast", -700),
        finding("event.Query", 610, null_driver=False),
    ]
    found = {each.series.operation: each for each in merged(alike + apart)}
    assert [found.pop(each.series.operation) for each in apart] == apart
    (one,) = found.values()
    assert (one.series_count, one.size) == (400, 625)


def test_a_few_functions_stay_findings_of_their_own():
    few = [finding(f"api.cuF{n}", 600) for n in range(10, 29)]
    assert merged(few) == few
