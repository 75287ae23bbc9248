"""What happens if I upgrade? Compare takes the reader's pins, and answers with everyday calls."""

import pytest

from tests.render.history.site.tab import COUNTED, H200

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
        ("cuda-core==0.5.0,cuda-bindings=13", "“cuda-bindings=13” is no pin"),
        ("cuda-core==0.5.0,cuda-bindigs==13.1.1", "cuda-bindigs==13.1.1 has no results"),
        ("cuda-core==0.5.0 cuda-core==0.6.0", "one version of cuda-core"),
    ],
)
def test_a_bad_pin_is_named_in_the_box_and_in_a_link(tab, recorded, typed, message):
    before = tab.open(recorded, "compare").query
    assert type_sides(tab, base=typed).query == before
    assert message in tab.text("#base-refusal")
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
    assert all("cuda-core==0.5.0" in row["base_packages"] for row in rows if row["layer"] == "core")


FREEZE = "numpy==2.3.1\r\ncuda-bindings==13.1.1\r\nCuda_Core==0.5.0\r\nmine @ file:///x\r\n"
COMPILED = """# via pip-compile, for cuda-core==9
--extra-index-url https://example.invalid/simple
cuda-bindings[all]==13.1.1 ; sys_platform == "linux" \\
    --hash=sha256:00
    # via cuda-python
cuda-core >= 0.5, <0.5.1
cuda-python==13.1.1
"""
LOCK = "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n\n'
    for name, version in [("cuda-bindings", "13.1.1"), ("cuda-core", "0.5.0"), ("numpy", "2")]
)


@pytest.mark.parametrize("text", [FREEZE, COMPILED, LOCK, "cuda-python==13.1.0 cuda-core==0.5.0"])
def test_a_pasted_file_gives_its_pins(tab, recorded, text):
    tab.open(recorded, "compare").page.focus("#base-typed")
    tab.page.keyboard.insert_text(text)
    assert tab.press("Enter").query["base"] == OLD


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("numpy==2\nscipy==1\n", "names none of cuda-bindings"),
        ("-r base.txt\ncuda-core==0.5.0", "includes another"),
        ("numpy==2\ncuda-core @ https://s3cret@example.invalid/c.whl", "is no release"),
        ("v99", "“v99” has no results"),
    ],
)
def test_a_refusal_stays_and_no_answer_stands_beneath_it(tab, recorded, text, message):
    tab.open(recorded, f"compare?base={OLD}")
    type_sides(tab, base=text).page.focus("#head")
    assert message in tab.text("#base-refusal")
    assert "s3cret" not in tab.text("#base-refusal") + str(tab.query)
    assert not any(map(tab.page.is_visible, ("#answer", ".tally", "table")))
    assert type_sides(tab, base=OLD).page.is_visible("#answer")


@pytest.mark.parametrize("version", ["1.3.3", "1.10.2", "1.4.3"])
def test_a_pin_of_pathfinder_changes_only_the_rows_that_run_it(tab, recorded, version):
    def rows(base):
        found = tab.open(recorded, f"compare?base={base}&head={NEW}").csv()
        keys = "operation", "layer", "base", "head", "reading"
        return [[row[key] for key in keys] for row in found if "startup" not in row["operation"]]

    plain = rows(OLD)
    assert rows(f"{OLD},cuda-pathfinder=={version}") == plain
    assert sum(row[-1] == "higher" for row in plain) > 3


def test_pins_that_another_machine_lacks_are_dropped_on_the_way_there(tab, recorded):
    tab.open(recorded, f"compare?machine={COUNTED}&base=cuda-bindings==12.9.11")
    assert tab.choose("machine", H200).text("h1") == "Compare"
    assert "==" not in tab.query["base"]
    assert tab.open(recorded, f"compare?base={OLD}").choose("machine", COUNTED).query["base"] == OLD
