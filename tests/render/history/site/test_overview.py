import re

from tests.render.history.site.tab import COUNTED, H100, H200


def test_its_numbers_are_the_reports(tab, recorded):
    report = recorded.cli("report", "--machine", H200, "--format=json").json["operations"]
    report = {each["name"]: each["layers"] for each in report if "wraps" not in each}
    rows = tab.open(recorded, f"overview?machine={H200}").csv()
    rows = [row for row in rows if row["environment"] == tab.query["environment"]]
    assert {(r["operation"], r["layer"]): float(r["ns"]) for r in rows if r["ns"]} == {
        (name, key): layer["ns"]
        for name, layers in report.items()
        for key, layer in layers.items()
        if "ns" in layer
    }
    assert tab.names() == list(report)
    assert re.search(r"measured 20\d\d-\d\d-\d\d", tab.text(".heading"))


def test_it_opens_with_the_terminals_answer_and_has_its_counts(tab, recorded):
    done = recorded.start("cuda-overhead", "report", "-m", H200, "--budget=1us").communicate()[0]
    sentences = tab.open(recorded, f"overview?machine={H200}").texts("#answer li")
    assert len(sentences) == 4
    assert " ".join(sentences) in " ".join(done.split())
    counts = re.search(r"Budget 1,000 ns: (\d+) over, (\d+) uncertain, (\d+) under", done).groups()
    assert re.fullmatch(r"{} of .*, {} may be, and {} are within it.".format(*counts), sentences[1])
    for count, mark in zip(counts, ("▲", "◆", "✓"), strict=True):
        assert sum(map(int, re.findall(rf"(\d+) {mark}", tab.text("#budget")))) == int(count)
    assert not re.search("startup|512", sentences[2])
    assert tab.top("#operations") < 720


def test_each_count_against_the_budget_opens_as_that_many_rows(tab, recorded):
    sentence = tab.open(recorded).texts("#answer li")[1]
    over, _, _, uncertain, under = map(int, re.findall(r"\d+", sentence))
    assert len(tab.click("#budget .more a").names()) == over
    assert "bindings v2" in tab.texts("#operations tbody .layer")
    counts = {"Over": ("over", over), "May": ("uncertain", uncertain), "Within": ("under", under)}
    for label, (standing, count) in counts.items():
        assert len(tab.choose("standing", label).names()) == count
        assert [(row["budget"], row["exempt"]) for row in tab.csv()] == [(standing, "")] * count


def test_a_narrow_run_leaves_every_operation(tab, recorded, added):
    names = tab.open(recorded, f"overview?machine={COUNTED}").names()
    assert tab.open(added, f"overview?machine={COUNTED}").names() == names
    assert len(names) >= 82
    assert "+190 ns" in tab.text("tr:has-text('event.Query')")
    assert "instructions" in tab.text("tr:has-text('event.Record')")
    assert "0 of 2 calls" in tab.text("#answer")  # with CuPy's, and without the cold one
    tab.choose("machine", f"{COUNTED}, virtualenv-py3.99")
    assert tab.click("text=has more operations").names() == names


def test_a_row_shows_each_layer_against_the_budget(tab, told):
    tab.open(told, "overview?branch=old&q=event.Query")
    row = tab.page.locator("tbody tr")
    _, bindings, core, over_bindings, _, mark = tab.texts("tbody td")
    assert re.fullmatch(r"\+(39|40)\d ns \d+ to \d+ ns", bindings)
    assert re.fullmatch(r"\+2.(79|8\d) µs ▲ over [\d.]+ to [\d.]+ µs", core)
    assert re.fullmatch(r"\+2.(39|4\d) µs", over_bindings)
    assert mark == "unfair pair"
    track = row.locator(".track").first.bounding_box()["width"]
    shares = [bar.bounding_box()["width"] / track for bar in row.locator(".fill").all()]
    assert [round(share, 1) for share in shares] == [0.1, 0.3, 1.0]
    assert row.locator(".spark").get_attribute("aria-label").startswith("bindings from 40")


def test_search_filters_and_sorts(tab, recorded):
    assert "No row matches" in tab.open(recorded).search("[").text()
    assert {n.split(".")[0] for n in tab.search("").choose("family", "launch").names()} == {
        "launch"
    }
    over = tab.choose("standing", "Over").names()
    assert "launch.Args512" in over
    assert "launch.Empty" not in over
    assert tab.choose("sort", "Name").names() == sorted(over, key=str.lower)
    over = tab.choose("standing", "Any").names()
    assert tab.click("#by-bindings").names()[0] == "launch.Args512"
    for layer in ("bindings", "core"):
        rows = tab.click(f"#by-{layer}").csv()
        sizes = [float(r["overhead_ns"]) for r in rows if r["layer"] == layer and r["overhead_ns"]]
        assert sizes == sorted(sizes, reverse=True)
    assert {row["operation"] for row in rows} == set(over)
    assert tab.survives_a_reload()


def test_the_first_screen_holds_steps_and_only_counts_the_leads(tab, recorded, told):
    (entry,) = tab.open(told).texts("#recent li")
    assert "2 slower: event.Query" in entry
    said = tab.open(recorded, f"overview?machine={H100}").text("#recent")
    assert re.search(r"No step was found in \d+ commits. \d+ leads with no verdict", said)


def test_the_cards_lead_to_their_details(tab, recorded):
    worst = tab.open(recorded).texts("#worst a")[0]
    assert tab.click("#worst a").text("h1") == worst
    assert tab.query["metric"] == "overhead"
    assert tab.click("#views a").click("#budget .more a").names()[0] == "launch.Args512"
    latest = tab.open(recorded).texts("#recent li a")[0]
    assert tab.click("#answer li:last-child a").texts("#code h3")[0] == latest
    assert len(tab.click("text=Show every commit").texts("#code h3")) > 10
