"""The view of the generated families."""

import shlex

from tests.render.history.site.tab import COUNTED, H100


def test_the_calls_are_summed_up_and_can_be_searched(tab, space):
    space.add_generated("api", "cuEventQuery", "cuInit", "CUgraphNodeParams")
    space.asv("run", "HEAD^!", "-b", r"^api\..*time_", "-a", "repeat=2")
    space.asv("publish")
    functions, structs = tab.open(space, "api").texts("#answer li")
    assert functions.startswith("2 driver functions")
    assert "1 are over 1 µs: api.CUgraphNodeParams" in structs
    assert tab.names()[0] == "api.CUgraphNodeParams"
    assert tab.page.is_visible("#null-label")
    for typed in ("cuInit(0)", "api.cuInit.track_bindings"):
        assert tab.search(typed).names() == ["api.cuInit"]
    assert [(row["operation"], row["driver"]) for row in tab.csv()] == [("api.cuInit", "null")]
    assert tab.click("tbody a").text("h1") == "api.cuInit"


def test_a_few_old_times_do_not_hide_the_newest_counts(tab, added):
    report = added.cli("report", "-m", COUNTED, "--format=json").json
    layers = ((o["name"], each) for o in report["operations"] for each in o["layers"].values())
    counts = {
        n: f["instructions"] for n, f in layers if f.get("null_driver") and "instructions" in f
    }
    rows = tab.open(added, f"api?subject=releases&machine={COUNTED}").csv()
    assert {row["operation"]: float(row["instructions"]) for row in rows} == counts != {}
    assert {row["ns"] for row in rows} == {""}
    assert tab.open(added, f"api?machine={H100}").csv() == rows


def test_the_command_for_a_calls_time_selects_it(tab, added):
    tab.open(added, f"operation/api.cuInit?subject=releases&machine={COUNTED}&metric=time")
    words = shlex.split(tab.text(".empty code"))
    with added.workspace() as (workspace, _):
        selected = workspace.catalogue.select([words[words.index("-b") + 1]]).names
    assert selected == ["api.cuInit.time_bindings"]
