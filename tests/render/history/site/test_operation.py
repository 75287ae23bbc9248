import re

import pytest

from tests.render.history.site import story
from tests.render.history.site.tab import COUNTED

QUERY = "operation/event.Query"


def corners(tab, layer):
    path = tab.page.locator(f".chart [data-layer={layer}] .line").get_attribute("d")
    return [tuple(map(float, pair)) for pair in re.findall(r"([\d.]+) ([\d.]+)", path)]


def layers(tab):
    return [g.get_attribute("data-layer") for g in tab.page.locator(".chart [data-layer]").all()]


def spot(tab, layer, index):
    box, (x, y) = tab.page.locator("#chart").bounding_box(), corners(tab, layer)[index]
    return box["x"] + x, box["y"] + y


def test_the_chart_has_every_layer_with_a_look_of_its_own_and_the_tags(tab, recorded):
    tab.open(recorded, QUERY)
    assert layers(tab) == ["c", "bindings", "core", "bindings_v2", "cupy"]
    dashes = tab.page.locator(".chart .line").evaluate_all(
        "(lines) => lines.map((line) => getComputedStyle(line).strokeDasharray)"
    )
    assert len(set(dashes)) == 5
    assert all(band.get_attribute("d") for band in tab.page.locator(".chart .band").all())
    assert "v13.2.0" in tab.page.locator(".chart .tag.strong").all_text_contents()
    assert "cuEventQuery" in tab.text("#details")
    assert "REPEAT(cuEventQuery(event))" in tab.text("#sources")
    assert "self.event.is_done" in tab.text("#sources")
    assert "cuda.core is not installed" in tab.text("#skips")
    assert "def setup" in tab.click("#sources summary").text("#sources")


def test_each_switch_redraws_the_chart_and_is_kept_in_the_url(tab, recorded):
    seen = [corners(tab.open(recorded, QUERY), "bindings")]
    for control in ("scale-log", "order-date", "metric-overhead", "layer-core"):
        seen.append(corners(tab.click(f"#{control}"), "bindings"))
        assert tab.survives_a_reload()
    assert all(seen.count(shape) == 1 for shape in seen[:3])
    assert layers(tab) == ["bindings", "bindings_v2", "cupy"]
    assert tab.choose("operation", "event.Record").text("h1") == "event.Record"
    assert tab.query["order"] == "date"
    assert COUNTED in tab.click("#metric-instructions").text("#counted")
    assert len(corners(tab, "bindings")) > 60


def test_hover_names_the_commit_and_a_click_keeps_it(tab, told):
    tab.open(told, QUERY).page.mouse.move(*spot(tab, "bindings", 8))
    said = tab.text(".tip")
    assert f"Commit 8 {told.commits[8][:8]}" in said
    assert "cuda-bindings 13.1" in said
    assert re.search(r"bindings (59|60)\d ns", said)
    tab.page.mouse.click(*spot(tab, "bindings", story.INHERITED))
    assert f"inherited from {told.commits[story.INHERITED - 1][:8]}" in tab.text("#details")
    assert tab.survives_a_reload()


def test_zoom_by_drag_and_by_buttons(tab, told):
    whole = len(corners(tab.open(told, QUERY), "c"))
    start, end = spot(tab, "c", 4), spot(tab, "c", 10)
    tab.page.mouse.move(*start)
    tab.page.mouse.down()
    tab.page.mouse.move(*end)
    tab.page.mouse.up()

    def ends():
        return [[c[:12] for c in told.commits].index(tab.query[key]) for key in ("from", "to")]

    assert (ends(), len(corners(tab, "c"))) == ([4, 10], 7)
    assert tab.survives_a_reload()
    for button, expected in (("later", [7, 13]), ("earlier", [4, 10]), ("zoom-out", [1, 13])):
        tab.click(f"#{button}")
        assert ends() == expected
    assert len(corners(tab.click("#zoom-in"), "c")) == 7
    assert len(corners(tab.click("#zoom-all"), "c")) == whole


def test_a_finger_zooms_too(tab, told):
    tab.open(told, QUERY)
    touch = tab.page.context.new_cdp_session(tab.page)
    for kind, indexes in (("Start", [4]), ("Move", [7]), ("Move", [10]), ("End", [])):
        points = [dict(zip("xy", spot(tab, "c", index), strict=True)) for index in indexes]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert len(corners(tab.settle(), "c")) == 7


def test_steps_are_beside_the_chart_and_conditions_and_pythons_below(tab, added):
    tab.open(added, f"{QUERY}?machine={COUNTED}&metric=instructions")
    assert tab.top("#steps") == tab.top(".plot")
    assert "cuda-bindings 13.2.0 +1,515" in tab.text("#steps")
    assert [text.split(" at ")[0] for text in tab.texts("#conditions tbody th")] == [
        "In a tight loop",
        "One cold call, between other Python work",
    ]
    assert tab.texts("#conditions .value") == ["10 ns", "200 ns", "90 ns", "3.00 µs"]
    assert "CuPy" in tab.text("#conditions thead")
    assert [text[:11] for text in tab.texts("#pythons tbody th")] == ["Python 3.11", "Python 3.99"]


def test_the_keyboard_reads_picks_and_zooms(tab, told):
    whole = len(corners(tab.open(told, QUERY), "c"))
    tab.page.focus("#chart")
    assert "Commit 1 " in tab.press("Home", "ArrowRight").text(".tip")
    assert tab.press("Enter", "Escape").query["at"] == told.commits[1][:12]
    assert tab.text(".tip") == ""
    assert len(corners(tab.press("+"), "c")) < whole == len(corners(tab.press("-"), "c"))


def test_a_slower_host_is_corrected_for_unless_that_is_switched_off(tab, told):
    def at_the_new_host():
        tab.page.focus("#chart")
        return float(re.search(r"bindings (\d+) ns", tab.press("ArrowRight").text(".tip"))[1])

    commit = told.commits[story.NEW_HOST + 1]
    tab.open(told, f"{QUERY}?at={commit}")
    assert at_the_new_host() == pytest.approx(600, rel=0.01)
    tab.click("#hosts")
    assert at_the_new_host() == pytest.approx(720, rel=0.01)
    (row,) = (r for r in tab.csv() if (r["commit"], r["layer"]) == (commit, "bindings"))
    assert (float(row["ns"]), float(row["host_factor"])) == pytest.approx((720, 1.2), rel=0.01)
