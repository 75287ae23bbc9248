"""When one commit's result stands for another's."""

import pytest

from cuda_overhead.analysis.history.gaps import Stretch
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.model.record import Layer
from tests import made
from tests.analysis.history.test_findings import HASHES, NAME, SUITE, read, run, wheels


def lender(records, name="a.Call"):
    """Return the number of the commit whose result the last record's commit gets."""
    line, _ = read(records)
    history = line.history
    row = SharedResults(history, line.log, SUITE).row_for(name, history.rows[records[-1].commit])
    return HASHES.index(history.points[row].commit)


@pytest.mark.parametrize(
    ("name", "versions", "expected"),
    [
        ("a.Call", wheels(0, loader=1), 0),
        ("a.Call", wheels(0, core=1), 1),  # it has a layer of core, even if that was not timed
        ("a.Call", wheels(1), 1),
        ("a.Start", wheels(0, core=1), 0),
        ("a.Start", wheels(0, loader=1), 1),
    ],
)
def test_an_operation_is_shared_only_if_no_layer_runs_a_new_wheel(name, versions, expected):
    assert lender([run(0, name=name, bindings=400), run(1, versions)], name) == expected


def test_the_fullest_result_is_lent_and_no_failure_or_other_version():
    same = wheels(0)
    old = made.record({"a.Call": made.result(7, c=[9] * 5)}, HASHES[0], made.GPU, wheels=same)
    failed = run(1, same, c=9, core=9, bindings=Layer(failed="Oh"))
    assert lender([old, failed, run(4, same)]) == 4
    assert lender([run(2, same, c=9), run(3, same, c=9, core=9), run(4, same)]) == 3


def test_a_gate_still_judges_a_series_whose_two_ends_are_both_shared():
    records = [run(0, bindings=400), run(1, wheels(0, loader=1))]
    records += [run(2, bindings=410), run(3, wheels(2, loader=1))]
    line, stored_evidence = read(records)
    (found,) = Stretch(line, HASHES[:2], stored_evidence).coverage([NAME])
    assert (found.needs_verdict, found.is_compared) == (True, True)
