"""What happens if I upgrade? Compare takes the reader's pins, and answers with everyday calls."""

import pytest

OLD, NEW = "cuda-bindings==13.1.1,cuda-core==0.5.0", "cuda-bindings==13.2.0,cuda-core==0.6.0"


def type_sides(tab, **sides):
    for side, text in sides.items():
        tab.page.fill(f"#{side}-typed", text)
        tab.press("Enter")
    return tab


def test_pins_get_the_everyday_calls_first_with_the_release_and_cause_of_each(tab, recorded):
    type_sides(
        tab.open(recorded, "compare"), base="Cuda_Core == 0.5, cuda-bindings==13.1.1", head=NEW
    )
    assert (tab.query["base"], tab.query["head"]) == (OLD, NEW)
    rows = tab.csv()
    changed = [row for row in rows if row["cause"] == "code"]
    everyday = [row for row in changed if row["everyday"] == "true"]
    assert rows[: len(everyday)] == everyday != changed
    first, second = tab.texts("#answer li")
    for reading, word in (("higher", "slower"), ("lower", "faster")):
        assert f" {sum(row['reading'] == reading for row in everyday)} got {word}" in first
    assert first.startswith("Everyday calls")
    assert second.startswith("Other calls")
    query = "tr:has(th:has-text('event.Query bindings')) .origin"
    assert tab.text(query).startswith("cuda-bindings 13.2.0 +148 ns: FastEnum.__new__")
    assert tab.survives_a_reload()
    assert tab.click(f"{query} a").names() == ["event.Query"]


def test_pins_that_were_never_measured_together_take_each_layer_from_its_release(tab, recorded):
    mixed = "cuda-bindings==13.2.0,cuda-core==0.5.0"
    rows = tab.open(recorded, f"compare?base={OLD}&head={mixed}&q=event.Query").csv()
    found = {row["layer"]: (row["head_revision"], row["reading"]) for row in rows}
    assert found["bindings"] == ("v13.2.0", "higher")
    assert found["core"] == ("cuda-core-v0.5.0", "same wheels")
    assert "never measured together" in tab.text(".apart")
    assert tab.text(".command code") == f"cuda-overhead compare cuda-core-v0.5.0 {mixed}"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("cuda-core==9", "cuda-core==9 has no results"),
        ("cuda-core==0.5.0,cuda-bindings>=13", "“cuda-bindings>=13” is no pin"),
        ("cuda-core==0.5.0 cuda-core==0.6.0", "one version of cuda-core"),
    ],
)
def test_a_bad_pin_is_named_in_the_box_and_in_a_link(tab, recorded, typed, message):
    before = tab.open(recorded, "compare").query
    assert type_sides(tab, base=typed).query == before
    assert message in tab.page.eval_on_selector("#base-typed", "(box) => box.validationMessage")
    assert message in tab.open(recorded, f"compare?base={typed}").text()


def test_a_release_picked_on_a_chart_is_compared_with_its_predecessor(tab, recorded):
    tab.open(recorded, "compare").click("#views >> text=Operation").choose(
        "operation", "event.Query"
    )
    label = tab.page.locator(".chart .tag", has_text="v13.2.0").bounding_box()
    tab.page.mouse.click(label["x"] + 8, label["y"] + 200)
    tab.click("#views >> text=Compare")
    assert (tab.query["base"], tab.query["head"]) == ("v13.1.1", "v13.2.0")
    readings = {row["layer"]: row["reading"] for row in tab.search("event.Query").csv()}
    assert readings["bindings"] == "higher"
    assert "not judged" not in readings.values()


def test_the_csv_has_the_rows_and_figures_on_screen_and_the_environment(tab, recorded):
    rows = tab.open(recorded, f"compare?base={OLD}&head={NEW}&family=event").csv()
    assert [row["operation"] for row in rows] == tab.names() != []
    figures = [float(row[side]) for row in rows for side in ("base", "head") if row[side]]
    texts = tab.page.evaluate("(all) => all.map((ns) => Format.time(ns))", figures)
    assert [" ".join(text.split()) for text in texts] == tab.texts("tbody .value")
    assert any(row["base"] != row["base_measured"] for row in rows)
    assert {(row["base_environment"], row["head_environment"]) for row in rows} == {
        ("virtualenv-py3.12",) * 2
    }
    assert "cuda-core==0.5.0" in rows[0]["base_packages"]
