"""What a reader does on any view: search, move about, and look for a figure."""

import re

import pytest

from cuda_overhead.render import terminal
from cuda_overhead.render.units import fitting
from tests.render.history.site.tab import H100, H200, VIEWS
from tests.render.history.site.test_agreement import entries


def test_the_first_tap_after_touching_a_chart_opens_its_link(tab, recorded):
    tab.page.set_viewport_size({"width": 360, "height": 1600})
    tab.open(recorded, "operation/event.Query").page.tap("#chart")
    assert tab.text(".tip")
    tab.page.tap("#steps a >> nth=0")
    assert tab.settle().text("h1") == "Changes"


@pytest.mark.parametrize("content", [None, "// cut short"])
def test_a_machine_whose_data_does_not_load_gives_an_error(tab, told, tmp_path, content):
    space = told.copy_to(tmp_path / "workspace")
    (folder,) = (each["folder"] for each in entries(space) if each["name"] == "other-gpu")
    for file in (space.root / ".asv/html/data" / folder).rglob("*.js"):
        file.unlink() if content is None else file.write_text(content)
    assert tab.open(space).names()
    assert tab.choose("machine", "other-gpu").text("h1") == "Some data did not load"
    assert (tab.query["machine"], tab.names()) == ("other-gpu", [])
    tab.faults[:] = [fault for fault in tab.faults if "ERR_FILE_NOT_FOUND" not in fault]


def test_changes_are_found_by_their_commit_and_their_cause(tab, recorded):
    whole = tab.open(recorded, "changes").text(".tally")
    for typed in ("FastEnum.__new__", "03b613b3e", "81dbb588"):
        assert "event.Query" in tab.search(f"{typed} event").names(), typed
        assert "cuda-bindings 13.2.0" in tab.texts("#code h3")
        assert "cuda-bindings 12.9.1" not in tab.texts("#code h3")
        assert tab.text(".tally") != whole


@pytest.mark.parametrize("view", ["overview", "changes", "compare", "operation"])
def test_a_series_or_a_condition_is_found_in_every_view(tab, recorded, view):
    def found(typed):
        return set(tab.search(typed).texts("main :is(tbody, #matches, .empty) a.name"))

    tab.open(recorded, f"{view}?head=cuda-pathfinder-v1.10.2")
    assert found("event.Query.time_bindings") == {"event.Query"}
    if view in ("changes", "compare"):
        assert {row["layer"] for row in tab.csv()} == {"bindings"}
    assert found("threads.EventQuery.time_core(4)") == {"threads.EventQuery(4)"}
    assert "cold.EventQuery" in found("cold")
    assert "threads.EventQuery(8)" in found("threads")


def test_launches_under_a_condition_are_found_among_the_launches(tab, recorded):
    assert tab.open(recorded, "launch?q=cold").names() == ["cold.LaunchEmpty", "cold.LaunchArgs16"]


@pytest.mark.parametrize(
    ("view", "control"), [("Compare", "base"), ("Compare", "head"), ("Launch", "at")]
)
def test_a_filter_and_a_revision_are_kept_through_another_view(tab, recorded, view, control):
    tab.open(recorded).click(f"#views >> text={view}").search("launch").choose(control, "v13.2.0")
    chosen = tab.query
    for other in ("Overview", "Operation", "Changes"):
        assert tab.click(f"#views >> text={other}").click(f"#views >> text={view}").query == chosen


def test_a_chosen_base_and_a_search_outlast_a_new_revision_or_operation(tab, recorded):
    tab.open(recorded, "compare").choose("base", "v13.0.3").search("event")
    tab.click("#views >> text=Changes").click("tbody a.name >> nth=0")
    at = tab.search("record").choose("operation", "event.Record").query["at"]
    assert tab.query["q"] == "record"
    kept = tab.click("#views >> text=Compare").query
    assert (kept["base"], kept["head"], kept["q"]) == ("v13.0.3", at, "event")


def test_conditions_have_plain_labels_and_threads_have_a_throughput(tab, recorded):
    tab.open(recorded, "operation/event.Query")
    assert tab.texts("#conditions tbody a") == [
        "In a tight loop",
        "In a loop, after a kernel has run",
        "One cold call, between other Python work",
    ]
    assert "Time per call" not in tab.text("#throughput")
    rate = tab.texts("#throughput tr:has-text('at once: 8') .value")[0]
    assert "wall time divided" in tab.click("#throughput >> text=at once: 8").text(".heading")
    ns = float(next(row["ns"] for row in tab.csv() if row["layer"] == "c"))
    assert float(rate.removesuffix(" calls/s").replace(",", "")) == pytest.approx(1e9 / ns, 0.005)


def test_cupy_is_beside_the_other_layers(tab, recorded):
    tab.open(recorded, f"overview?machine={H200}&environment=virtualenv-py3.12&q=event.Query")
    assert re.search(r"CuPy \d+ ns", tab.text(".bars"))
    assert "CuPy ran apart" in tab.text("#borrowed")
    assert re.search(
        r"CuPy from a run of its own, of [\d-]+ \d+ ns", tab.click("tbody a").text("#details")
    )
    assert "CuPy, with pointers as ints" in tab.click("#views >> text=Launch").text(".ways")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_machine_menu_says_where_cupy_is_and_is_not_cut_off(tab, recorded, width):
    tab.page.set_viewport_size({"width": width, "height": 800})
    tab.open(recorded, f"overview?machine={H100}")
    assert "H200, with CuPy" in tab.texts("#machine option")
    widths = """(menu) => {
      const free = document.body.appendChild(menu.cloneNode(true));
      Object.assign(free, { id: "", style: "position: absolute; width: auto; max-width: none" });
      return [menu.offsetWidth, free.offsetWidth];
    }"""
    shown, needed = tab.page.eval_on_selector("#machine", widths)
    assert shown >= needed


def test_figures_are_rounded_as_the_terminal_rounds_them(tab, told):
    ties = [0.25, 0.35, 192.5, 193.5, -12.5, 4125, 4375, 4385, 4395, 10_250, 144_500, 2.5e6]
    shown = tab.open(told).page.evaluate("(all) => all.map((ns) => Format.time(ns))", ties)
    assert [" ".join(text.split()) for text in shown] == [fitting(ns, "ns") for ns in ties]
    assert [text.split()[0] for text in shown[:4]] == list(map(terminal.duration, ties[:4]))
    assert tab.page.evaluate("Format.count(2952.5)") == f"{2952.5:,.0f}"


def test_the_focus_goes_to_the_heading_of_a_new_view(tab, told):
    def focused():
        return tab.page.evaluate(
            "document.activeElement.matches('h1') && document.activeElement.innerText"
        )

    tab.open(told).page.focus("#views a >> text=Changes")
    tab.press("Enter")
    assert focused() == "Changes"
    tab.page.focus("#q")
    tab.page.go_back()
    tab.settle()
    assert focused() == "What each call costs over C"


def test_the_link_to_the_calls_over_the_budget_takes_the_focus_to_their_list(tab, recorded):
    tab.open(recorded).page.focus("#budget .more a")
    assert tab.press("Enter").page.evaluate("document.activeElement.id") == "every"
    assert -1 < tab.top("#every") < 200


def test_every_view_can_be_reached_on_a_phone(tab, recorded):
    tab.page.set_viewport_size({"width": 320, "height": 700})
    boxes = [link.bounding_box() for link in tab.open(recorded).page.locator("#views a").all()]
    assert len(boxes) == len(VIEWS)
    assert max(box["x"] + box["width"] for box in boxes) <= 320


def test_cupy_is_among_the_conditions_and_its_rows_have_the_date_of_its_own_run(tab, recorded):
    (run,) = (r for r in recorded.records() if "cupy" in r.libraries and r.machine.name == H200)
    assert "CuPy" in tab.open(recorded, "operation/event.Query").text("#conditions thead")
    assert "CuPy" in tab.text("#throughput thead")
    for view in ("operation/event.Query", "overview", "launch"):
        rows = [row for row in tab.open(recorded, view).csv() if row["ns"]]
        dates = {(row["layer"] == "cupy", row["measured_at"] == run.started_at) for row in rows}
        assert dates == {(True, True), (False, False)}


def test_each_figure_of_one_release_says_what_it_is(tab, recorded):
    tab.open(recorded, "operation/event.Query?at=v13.2.0").page.focus("#chart")
    assert "340 ns → 489 ns, by its paired verdict" in tab.text("#steps")
    assert "Corrected for the host" in tab.press("ArrowLeft", "ArrowRight").text(".tip")
    assert "of that one run, as measured" in tab.text("#details")
