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
