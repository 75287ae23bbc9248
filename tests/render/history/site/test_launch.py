import re

import pytest


def test_the_cost_of_an_argument_is_the_slope(tab, told):
    tab.open(told, "launch?branch=old")
    each = re.search(r"bindings (\d+) ns each", tab.text(".slopes"))
    assert float(each[1]) == pytest.approx(100, abs=2)


def test_every_control(tab, recorded):
    def line():
        return tab.page.locator(".chart [data-layer=bindings] .line").get_attribute("d")

    rows = tab.open(recorded, "launch").csv()
    counts = {row["arguments"] for row in rows if row["layer"] == "core"}
    assert counts == {"", "0", "1", "4", "16", "64", "256", "512"}
    tab.page.focus("#chart")
    assert tab.press("End").text(".tip").startswith("512 arguments")
    shapes = [line()]
    for control in ("scale-linear", "layer-bindings_v2", "metric-overhead"):
        tab.click(f"#{control}")
        shapes.append(line())
    assert "cuda-bindings 13.2.0" in tab.choose("at", "v13.2.0").text(".heading")
    assert len({*shapes, line()}) == 5
    assert tab.survives_a_reload()


def ranking(tab):
    return tab.texts(".ways tbody th b")


@pytest.mark.parametrize(
    ("kind", "count", "winner"),
    [("Pointers", 16, "core"), ("NumPy scalars", 16, "core"), ("Python floats", 512, "bindings")],
)
def test_the_ways_to_launch_are_ranked_by_their_times(tab, recorded, kind, count, winner):
    tab.open(recorded, "launch").choose("kind", kind).page.fill("#arguments", str(count))
    fastest, packing = tab.texts("#answer li")
    assert "packed once" in ranking(tab)[0] in fastest
    assert f"it is {winner}," in packing
    measured = {(r["operation"], r["layer"].replace("_", " ")): r["ns"] for r in tab.csv()}
    ways = zip(tab.texts(".ways tbody a"), ranking(tab), strict=True)
    times = [float(measured[name, title.lower().partition(",")[0]]) for name, title in ways]
    assert times == sorted(times)
    assert len(times) == len(tab.texts(".ways code")) >= 5
    assert tab.survives_a_reload()


def test_another_number_is_estimated_between_those_that_were_timed_and_never_beyond(tab, recorded):
    def core_us(count):
        tab.page.fill("#arguments", str(count))
        return float(
            re.search(r"([\d.]+) µs", tab.text(".ways tr:has-text('core, as ints') .value"))[1]
        )

    tab.open(recorded, "launch")
    low, high, middle = core_us(64), core_us(256), core_us(160)
    assert middle == pytest.approx((low + high) / 2, abs=0.05)
    assert "estimated" in tab.text(".ways tr:has-text('core, as ints')")
    assert "timed only up to 16" in tab.text(".ways tr:has-text('Buffer objects')")
    tab.page.fill("#arguments", "0")
    assert "launch(stream, config, kernel)" in tab.texts(".ways code")
    tab.page.fill("#arguments", "2.5")
    assert "whole number" in tab.text("#ranking")


def test_every_launch_and_layer_is_described(tab, recorded):
    tab.open(recorded, "launch")
    assert len(about := tab.texts(".launches tbody th small")) == len(tab.names()) > 20
    assert all(about)
    assert "bindings v2 is cuda.bindings._v2" in tab.text("#layers")
