"""What is printed and drawn of causes."""

import dataclasses
import json

from cuda_overhead.analysis.causes import function_costs
from cuda_overhead.analysis.timing import report
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.causes.why import Flame, Observed, Seen, Why
from cuda_overhead.model.origin import Measured
from cuda_overhead.model.work.driver_calls import CallChange
from cuda_overhead.render import formats
from cuda_overhead.render.causes.why import print_why
from tests import made

NAME = "<a href='x'>f</a></script> (f.py:1)"
CAUSES = (
    Cause(NAME, "python", 0, 1500, (0, 1)),
    Cause("cuInit in the driver", "driver", 0, 20, (0, 1)),
    Cause("other", "other", 1000, 1000),
)
SERIES = [
    Explained(name, "bindings", "instructions", 1000, 2520, CAUSES) for name in ("a.A", "b.B")
]
SEEN = (
    Seen(["cuInit"], {NAME: 1}, 3, 96, 1),
    Seen([], {}, 1, 32, 0),
    CallChange(["cuInit"], [], (0, 1)),
)
FOUND = Why(
    **vars(report.origin(made.record({}))),
    series=SERIES,
    groups=function_costs.groups(SERIES),
    observed=[Observed(*each.series, *SEEN) for each in SERIES],
    unchanged=[],
    skipped={},
    notes=[],
    problems=[],
    texts={},
    flames=[
        Flame("a.A", "instructions", {("body",): 1000}, {("body",): 1000, ("body", NAME): 1500})
    ],
    base=Measured(None, "<b>old</b>", {}),
    head=Measured(None, "new", {}),
)


def printed(capsys, form, found=FOUND):
    formats.emit(form, found, print_why)
    return " ".join(capsys.readouterr().out.split())


def test_series_with_one_cause_are_told_together(capsys):
    said = printed(capsys, "table")
    assert said.count("0 1,500 +1,500 0 → 1") == 1
    for part in (
        f"2 series: {NAME}",
        "b.B.track_bindings 1,000 2,520 +1,520 +1,500",
        "Allocations: 1 (32 bytes) → 3 (96 bytes) Driver calls: added cuInit",
        "releases of the GIL went from 0 to 1",
        "b.B.time_bindings: added cuInit",
        "NULL DRIVER",
    ):
        assert part in said


def test_without_counts_the_python_functions_are_listed(capsys):
    uncounted = dataclasses.replace(FOUND, series=[], groups=[])
    assert f"Calls of {NAME}: 0 → 1" in printed(capsys, "table", uncounted)


def test_the_json_has_the_fixed_keys_and_no_stacks(capsys):
    data = json.loads(printed(capsys, "json"))
    assert (data["format"], "flames" in data) == (1, False)
    assert data["series"][0].keys() == {"operation", "layer", "unit", "base", "head", "causes"}
    assert data["series"][0]["causes"][2] == dict.fromkeys(("name", "kind"), "other") | {
        "base": 1000,
        "head": 1000,
    }
