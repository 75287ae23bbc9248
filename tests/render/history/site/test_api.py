"""The view of the generated families."""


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
