import re
import sys

import pytest

from cuda_overhead.analysis.timing import launch_prices
from tests import made
from tests.helpers import Space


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


DRIVER_NS = 3000
FIXED_NS = {"bindings": 600, "core": 400, "bindings_v2": 300}
EACH_NS = {
    "launch.Args": {"bindings": 70, "core": 20, "bindings_v2": 10},
    "launch_values.Ints": {"bindings": 10, "core": 400, "bindings_v2": 5},
    "launch_values.Floats": {"bindings": 10, "core": 195, "bindings_v2": 5},
    "launch.Ints": {"bindings": 10, "core": 5},
    "launch.Packed": {"bindings": 0},
}
"""What each argument costs. Core is quick with 512 ints, since they were converted beforehand."""


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    space = Space.create(tmp_path_factory.mktemp("priced") / "workspace")
    space.add_families("launch", "launch_values", "tensormap")

    def result(version, count, each):
        layers = {name: [DRIVER_NS + FIXED_NS[name] + count * ns] * 5 for name, ns in each.items()}
        return made.result(version, c=[DRIVER_NS] * 5, **layers)

    with space.workspace() as (workspace, _):
        versions = workspace.catalogue.versions
        operations = {
            name: result(versions[name], count, each)
            for stem, each in EACH_NS.items()
            for count, name in launch_prices.by_stem(versions)[stem].items()
        }
        operations["launch.Empty"] = result(1, 0, EACH_NS["launch.Args"])
        workspace.store.add(made.record(operations, workspace.revisions.commit("HEAD"), made.GPU))
    space.asv("publish")
    return space


def ways(tab, table="#plain"):
    return list(
        zip(tab.texts(f"{table} th b"), tab.texts(f"{table} td:nth-of-type(1)"), strict=True)
    )


def test_plain_ints_pay_for_their_conversion_and_a_private_api_never_comes_first(tab, priced):
    assert ways(tab.open(priced, "launch?kind=ints&arguments=8")) == [
        ("bindings, with a tuple of types", "≈ 3.68 µs"),
        ("core, with plain values", "≈ 6.60 µs"),
        ("bindings v2, with a tuple of types", "≈ 3.34 µs"),
    ]
    assert ways(tab, "#prepared")[0] == ("core, with NumPy scalars that you keep", "≈ 3.44 µs")
    assert tab.texts("#answer li")[0] == (
        "With plain values, the fastest is bindings, with a tuple of types, at about 3.68 µs."
    )


def test_any_mix_can_be_entered_and_a_tie_is_called_one(tab, priced):
    tab.open(priced, "launch").page.fill("#arguments", "3")
    tab.click("#add").page.fill("#arguments1", "2")
    assert (tab.query["kind"], tab.query["arguments"]) == ("pointers,floats", "3,2")
    assert [time for _, time in ways(tab)[:2]] == ["≈ 3.83 µs", "≈ 3.85 µs"]
    assert "it is a tie between bindings, with a tuple of types and core," in tab.text("#answer")
    rows = [(row["estimated_ns"], row["tie"], row["code"]) for row in tab.csv() if row["way"]]
    line = "launch(stream, config, kernel, p1, p2, p3, numpy.float32(x4), numpy.float32(x5))"
    assert rows[1] == ("3850", "true", line)
    assert len(rows) == len(tab.texts(".ways code"))
    assert tab.survives_a_reload()
    assert "the fastest is core" in tab.click("#remove1").text("#answer")


def test_a_number_is_estimated_between_those_that_were_timed_and_never_beyond(tab, priced):
    assert ways(tab.open(priced, "launch?arguments=160"))[0][1] == "≈ 6.60 µs"
    tab.open(priced, "launch?kind=ints&arguments=65")
    assert ("core, with plain values", "not timed") in ways(tab)
    assert "Not timed with such arguments: core, with plain values" in tab.text("#answer")
    assert "No launch with such arguments" in tab.choose("kind", "bool").text("#ranking")
    tab.page.fill("#arguments", "0")
    assert "launch(stream, config, kernel)" in tab.texts(".ways code")
    tab.page.fill("#arguments", "2.5")
    assert "whole number" in tab.text("#ranking")


RECEIVED = """
import ctypes, struct, sys, numpy
from ctypes import c_float, c_int, c_void_p
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, launch

(device := Device()).set_current()
source = 'extern "C" __global__ void k(void *, float, int, int, int, int, int) {}'
core_kernel = Program(source, "c++").compile("cubin").get_kernel("k")
p1, x2, is3, config = 4096, 1.5, [1, 2, 3, 4, -5], LaunchConfig(grid=1, block=1)
for code in sys.argv[1:]:
    stream, kernel = (own := device.create_stream()), core_kernel
    if "driver." in code:
        stream, kernel = own.handle, driver.cuKernelGetFunction(kernel.handle)[1]
    driver.cuStreamBeginCapture(own.handle, 0)
    exec(code)
    (node,) = driver.cuGraphGetNodes(driver.cuStreamEndCapture(own.handle)[1], 1)[1]
    places = (c_void_p * 7).from_address(driver.cuGraphKernelNodeGetParams(node)[1].kernelParams)
    print([struct.unpack_from(k, ctypes.string_at(at, 8))[0] for k, at in zip("Pfiiiii", places)])
"""


@pytest.mark.slow
def test_the_lines_of_code_give_a_kernel_its_c_floats_and_ints(tab, priced):
    rows = tab.open(priced, "launch?kind=pointers,floats,ints&arguments=1,1,5").csv()
    titles = "bindings, with a tuple of types", "core, with plain values"
    lines = [row["code"] for row in rows if row["way"] in titles]
    printed = priced.cli("exec", "--on=HEAD", "--", sys.executable, "-c", RECEIVED, *lines).out
    assert printed.splitlines() == ["[4096, 1.5, 1, 2, 3, 4, -5]"] * 2


def test_every_launch_and_layer_is_described(tab, recorded):
    tab.open(recorded, "launch")
    assert len(about := tab.texts(".launches tbody th small")) == len(tab.names()) > 20
    assert all(about)
    assert "bindings v2 is cuda.bindings._v2" in tab.text("#layers")
