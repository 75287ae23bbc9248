import pytest

from tests.render.site import story


def test_any_two_revisions(tab, recorded):
    tab.open(recorded, "compare").choose("base", "v13.1.1").choose("head", "v13.2.0")
    assert tab.text(".command code") == "cuda-overhead compare v13.1.1 v13.2.0"
    rows = {r["layer"]: r for r in tab.search("event.Query").csv()}
    assert {layer: row["reading"] for layer, row in rows.items()} == {
        "bindings": "higher",
        "c": "no clear change",
        "core": "no clear change",
    }
    row = rows["bindings"]
    assert float(row["head"]) - float(row["base"]) == pytest.approx(float(row["change"]))
    assert len(tab.click("#metric-overhead").names()) == 2
    tab.search("").choose("family", "tensormap").choose("sort", "Change in percent")
    sizes = [abs(float(r["change"]) / float(r["base"])) for r in tab.csv() if r["change"]]
    assert sizes == sorted(sizes, reverse=True)
    assert tab.survives_a_reload()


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
    assert {row["reading"] for row in tab.csv()} == {"higher"}


def test_it_says_when_the_sides_had_different_hosts(tab, told):
    base, head = (told.commits[story.NEW_HOST + n] for n in (-1, 1))
    assert "on different hosts" in tab.open(told, f"compare?base={base}&head={head}").text()
