"""The budget as a gate, and what a report says of its series."""

import pytest

from cuda_overhead.analysis.timing import budget, chosen_results, report
from cuda_overhead.model import variables
from cuda_overhead.model.record import Audit, Call, Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, all_series
from cuda_overhead.model.timing.budget import Allowance, Budget
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.render import terminal
from cuda_overhead.render.timing.budget import print_budget
from cuda_overhead.render.timing.report_table import print_report
from cuda_overhead.suite import Operation
from tests import made

UNDER, OVER, PAST = [600] * 5, [2000] * 5, [1050, 1100, 1150, 1200, 1250]
QUIET, NEVER_QUIET = Loudness(9000, 0.4, 1.5), Loudness(15000, 0, 1.2, never_quiet=True)


class Plain(Operation):
    time_c = time_bindings = time_core = print


class Pooled(Plain):
    exempt = {"core": "it uses a pool"}  # noqa: RUF012


SUITE = Catalogue({"a.Plain": Plain, "a.Pooled": Pooled})
PLAIN = [Series("a.Plain", layer) for layer in ("bindings", "core")]


def result(bindings=UNDER, core=UNDER, **more):
    return made.result(**{"c": [100] * len(bindings), "bindings": bindings, "core": core} | more)


def checked(operations, asked=PLAIN, allowances=()):
    found = report.build([made.record(operations, machine=made.GPU)], SUITE)
    return budget.checked(found, Budget(1000, allowances), SUITE, asked)


@pytest.mark.parametrize(
    ("found", "violations", "problem"),
    [
        (result(), 0, None),
        (result(OVER), 1, None),
        (result(PAST), 0, "not proved over it: a.Plain.time_bindings"),
        (result(PAST, OVER), 1, None),
        (result([900, 950, 1000, 1150, 1200]), 0, None),  # uncertain, but not past the budget
        (result([2000], [2000]), 0, "Under 5 processes are too few"),
        (result([600] * 2, [600] * 2), 0, "Under 5 processes are too few"),
        (result(OVER, version=0), 0, "1 operation are outdated"),
        (result(core="this release lacks it"), 0, None),
        (made.result(c=[100] * 5, bindings=OVER), 1, "have no time"),
    ],
)
def test_the_gate(found, violations, problem):
    check = checked({"a.Plain": found}).budget
    assert (check.violations, len(check.problems)) == (violations, bool(problem))
    assert not problem or problem in check.problems[0]


def test_a_series_just_below_the_budget_passes_but_is_not_called_under():
    check = checked({"a.Plain": result([1093] * 5, [1000] * 5)}).budget
    assert [(row.overhead_ns, row.standing) for row in check.series] == [
        (993, "uncertain"),
        (900, "under"),
    ]
    assert (check.violations, check.problems) == (0, [])


def test_only_the_selected_layers_are_judged():
    check = checked({"a.Plain": result(core=OVER)}, PLAIN[:1]).budget
    assert ([row.layer for row in check.series], check.violations) == (["bindings"], 0)


def test_an_exception_covers_an_unproved_overhead_up_to_its_limit():
    def problems(limit_ns):
        found = checked({"a.Plain": result(PAST)}, allowances=(Allowance("a.*", limit_ns),))
        return len(found.budget.problems)

    assert [problems(None), problems(1100), problems(1010)] == [0, 0, 1]


def test_an_exempt_layer_keeps_its_figures_and_says_why(capsys):
    c = Layer((100.0,) * 5, audit=Audit((Call("cuCtxGetCurrent"),)))
    cached = result(core=Layer((2000.0,) * 5, audit=Audit()), c=c)
    operations = {"a.Plain": cached, "a.Pooled": result(core=OVER)}
    found = checked(operations, all_series(SUITE.operations))
    assert (found.budget.violations, found.budget.problems) == (0, [])
    cores = [operation.layers["core"] for operation in found.operations]
    assert [(f.overhead_ns, f.budget, f.exempt) for f in cores] == [
        (1900, "over", "it makes no driver call"),
        (1900, "over", "it uses a pool"),
    ]
    print_budget(found, terminal)
    assert "a.Pooled.time_core  it uses a pool" in capsys.readouterr().out


def test_the_table_and_the_json_agree_on_one_process(capsys):
    found = report.build([made.record({"a.Plain": result([2000], [600])}, machine=made.GPU)], SUITE)
    print_report(found, terminal)
    assert {figures.budget for series, figures in found.figures() if series in PLAIN} == {
        "uncertain"
    }
    assert {"+1,900?", "+500?"} <= set(capsys.readouterr().out.split())


def test_a_selection_limits_the_changed_driver_calls():
    def record(call):
        layer = Layer((1.0,), audit=Audit((Call(call),)))
        return made.record({"a.Plain": made.result(bindings=layer, core=layer)})

    found = report.narrowed(report.build([record("new")], SUITE, [record("old")]), PLAIN[1:])
    assert [change.layer for change in found.driver_call_changes.series] == ["core"]


@pytest.mark.parametrize(("loudness", "said"), [(QUIET, "quiet 40%"), (NEVER_QUIET, "LOUD HOST")])
def test_a_report_says_how_loud_the_host_was(capsys, loudness, said):
    print_report(
        report.build([made.record({"a.Plain": result()}, loudness=loudness)], SUITE), terminal
    )
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(
    ("first", "second", "appended", "expected"),
    [
        (QUIET, NEVER_QUIET, False, UNDER),
        (None, QUIET, True, OVER),
        (QUIET, QUIET, True, UNDER + OVER),
        (NEVER_QUIET, QUIET, True, UNDER + OVER),
    ],
)
def test_a_loud_run_hides_no_quiet_one_and_methods_are_not_joined(
    first, second, appended, expected
):
    old = made.record({"a.Plain": result(UNDER)}, loudness=first)
    new = made.record({"a.Plain": result(OVER)}, loudness=second, appended=appended)
    chosen = chosen_results.choose([old, new], SUITE.versions)["a.Plain"].result
    assert list(chosen.layers["bindings"].samples_ns) == expected


def test_only_variables_that_change_a_cost_make_a_history_of_their_own():
    plain = {"CUDA_HOME": "/x", "CUDA_MODULE_LOADING": "lazy", "CUDA_LAUNCH_BLOCKING": "0"}
    telling = {"CUDA_MODULE_DATA_LOADING": "EAGER", "CUDA_FORCE_PTX_JIT": "1"}
    assert variables.telling(plain | telling | {"CUDA_LOG_FILE": ""}) == telling
