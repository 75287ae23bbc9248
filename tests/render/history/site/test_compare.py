import re

import pytest

from tests.render.history.site import story
from tests.render.history.site.tab import COUNTED


def test_any_two_revisions(tab, recorded):
    tab.open(recorded, "compare?base=13.1.1").page.fill("#head-typed", "V13.2.0")
    assert (
        tab.press("Enter").settle().text(".command code") == "cuda-overhead compare v13.1.1 v13.2.0"
    )
    rows = {r["layer"]: r for r in tab.search("event.Query").csv()}
    assert {layer: row["reading"] for layer, row in rows.items()} == {
        "bindings": "higher",
        "c": "no cuda-python code",
        "core": "no clear change",
    }
    ends = [float(rows["bindings"][key]) for key in ("base_pooled", "head_pooled", "change")]
    assert ends[1] - ends[0] == pytest.approx(ends[2])
    assert len(tab.click("#metric-overhead").names()) == 2
    tab.search("").choose("family", "tensormap").choose("sort", "Change in percent")
    sizes = [abs(float(r["change"]) / float(r["base"])) for r in tab.csv() if r["change"]]
    assert sizes == sorted(sizes, reverse=True)
    assert tab.survives_a_reload()


def test_nothing_changes_in_c_or_in_an_unchanged_wheel(tab, recorded):
    rows = tab.open(recorded, "compare?base=v13.4.3&head=cuda-core-v1.2.1").csv()
    rows = [
        row for row in rows if row["layer"] in ("c", "bindings") and row["base"] and row["head"]
    ]
    assert len(rows) > 30
    assert {(row["layer"], row["reading"], row["change"] or "0") for row in rows} == {
        ("c", "no cuda-python code", "0"),
        ("bindings", "same wheels", "0"),
    }


def test_a_backport_is_compared_by_the_steps_since_its_fork(tab, recorded):
    def reading(base, head):
        tab.open(recorded, f"compare?machine={COUNTED}&base={base}&head={head}&q=event.Query")
        return next(row["reading"] for row in tab.csv() if row["layer"] == "bindings")

    assert reading("v12.9.5", "v13.2.0") == "higher"
    assert reading("v12.9.6", "v13.2.0") == "no clear change"  # both have the slower enums


def test_a_difference_of_the_machine_is_called_that(tab, told):
    base, head = told.commits[story.THROTTLED - 1], told.commits[story.NEW_DRIVER]
    rows = tab.open(told, f"compare?base={base}&head={head}").csv()
    assert {(r["operation"], r["reading"], r["cause"]) for r in rows if r["cause"]} == {
        ("event.Record", "higher", "machine")
    }
    assert "0 higher" in tab.text(".tally")


@pytest.mark.parametrize("base", ["cuda-core-v0.5.0", "v13.0.3"])
@pytest.mark.parametrize("metric", ["time", "overhead"])
def test_a_change_is_the_head_less_the_base(tab, recorded, base, metric):
    rows = tab.open(recorded, f"compare?base={base}&metric={metric}").csv()
    rows = [row for row in rows if row["change"]]
    assert len(rows) > 20
    for row in rows:
        change = float(row["head_pooled"]) - float(row["base_pooled"])
        assert float(row["change"]) == pytest.approx(change, rel=1e-6, abs=0.01)
        assert row["reading"] != ("lower" if change > 0 else "higher")


def test_two_machines_and_no_difference_between_null_and_gpu(tab, told):
    tab.open(told, "compare").choose("base_machine", "made-null")
    assert tab.page.is_visible("#null-label")
    assert {(r["change"], r["reading"]) for r in tab.csv()} == {("", "different drivers")}
    assert tab.survives_a_reload()
    tab.choose("base_machine", "made-gpu").choose("head_machine", "made-null")
    assert {(r["base_driver"], r["head_driver"]) for r in tab.csv()} == {("gpu", "null")}


def test_two_gpus_at_one_commit(tab, told):
    tab.open(told, "compare?machine=other-gpu").choose("base_machine", "made-gpu")
    assert tab.query["base"] == tab.query["head"]
    assert not tab.page.is_visible("#null-label")
    assert {(row["reading"], row["cause"]) for row in tab.csv()} == {("higher", "machine")}


def test_it_says_when_the_sides_had_different_hosts(tab, told):
    base, head = (told.commits[story.NEW_HOST + n] for n in (-1, 1))
    assert "on different hosts" in tab.open(told, f"compare?base={base}&head={head}").text()


def test_what_was_not_compared_never_reads_as_no_change(tab, added):
    said = tab.open(added, "compare?base=v13.1.1").text("#generated")
    assert re.search(r"null driver: \d+ not compared\.", said)
    tab.choose("family", "api")
    assert set(tab.texts("tbody td:last-child")) == {"not compared"}
    assert "higher" not in tab.text(".tally")
