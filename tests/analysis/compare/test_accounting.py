"""Each selected series ends as judged, untouched, skipped or a gap."""

import pytest

from cuda_overhead.analysis.compare import accounting
from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.suite import Operation
from tests import made

SERIES = Series("a.Call", "core")
TIME, SKIP, FAILURE = Layer((1.0,)), Layer(skipped="no such API"), Layer(failed="it crashed")


def settled(before, after, *, is_judged=False, **surveyed):
    records = (
        made.record({"a.Call": made.result(core=end)} if end else {}) for end in (before, after)
    )
    asked = Selection({"a.Call": Operation}, [SERIES])
    facts = Surveyed(**{"differences": {}, "uncounted": {}} | surveyed)
    return accounting.settle(asked, [(SERIES, "time")] * is_judged, facts, *records)


@pytest.mark.parametrize(
    ("before", "after", "facts", "end"),
    [
        (TIME, TIME, {"is_judged": True}, "judged"),
        (None, None, {"untouched": [(SERIES, "time")]}, "untouched"),
        (SKIP, SKIP, {}, "skipped"),
        (SKIP, TIME, {}, "skipped"),
        (None, None, {"skipped": {SERIES: "no such API"}}, "skipped"),
        (TIME, SKIP, {}, "gaps"),
        (TIME, FAILURE, {}, "gaps"),
        (FAILURE, TIME, {}, "gaps"),
        (None, None, {"uncounted": {SERIES: "no Valgrind"}}, "gaps"),
        (None, None, {}, "gaps"),
    ],
)
def test_a_series_has_exactly_one_end(before, after, facts, end):
    found = settled(before, after, **facts)
    ends = ("judged", "untouched", "skipped", "gaps")
    assert [each for each in ends if SERIES.name() in getattr(found, each)] == [end]
    assert bool(found.problems) == (end not in ("judged", "untouched"))


def test_a_gap_is_named_with_its_cause():
    first, _ = settled(None, None, uncounted={SERIES: "no Valgrind"}).problems
    assert first == "a.Call.time_core could not be judged: no Valgrind"
