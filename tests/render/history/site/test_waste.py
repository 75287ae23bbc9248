"""The Waste view, and where an operation's cost goes, from the ranking that the repo comes with."""

from tests.render.history.site.tab import COUNTED, newest_ranking


def stored(package):
    return [entry for entry in newest_ranking().waste if entry.package == package]


def test_the_ranking_is_on_every_machine_and_leads_to_its_series(tab, recorded):
    first = stored("cuda-core")[0]
    for machine in ("", f"&machine={COUNTED}"):
        tab.open(recorded, f"waste?package=cuda-core{machine}")
        assert tab.text(".waste h2").startswith(f"1. {first.in_words} 2. ")
        assert tab.page.is_visible("#null-label")
    rows = [row for row in tab.csv() if row["rank"] == "1"]
    assert [(row["name"], float(row["instructions"])) for row in rows] == [
        (each.name, each.instructions) for each in first.series
    ]
    operation = first.series[0].name.rpartition(".")[0]
    assert tab.click(".waste tbody a").text("h1") == operation
    assert first.in_words in tab.text("#places")
    assert f"{first.series[0].instructions:,.0f}" in tab.text("#places")


def test_the_filters_keep_each_entrys_rank(tab, recorded):
    ranks = [n for n, entry in enumerate(stored("cuda-core")[:50], 1) if entry.kind == "import"]
    tab.open(recorded, "waste?package=cuda-core&kind=import")
    shown = tab.page.locator(".waste h2").all_inner_texts()
    assert shown == [f"{rank}. An import on every call" for rank in ranks]
    assert "No place matches" in tab.open(recorded, "waste?q=nothing+of+the+kind").text("#entries")


def test_with_no_ranking_the_view_says_what_to_run(tab, told):
    assert "cuda-overhead why HEAD" in tab.open(told, "waste").text(".empty code")
    assert tab.open(told, "operation/event.Query").page.locator("#places").count() == 0
