import shlex
from xml.etree import ElementTree

import pytest

from tests.render.site import story
from tests.render.site.tab import COUNTED

ATOM = "{http://www.w3.org/2005/Atom}"


def test_both_known_steps_are_found_in_the_h100s_history(tab, recorded):
    rows = tab.open(recorded, "changes").csv()
    found = {(r["operation"], r["layer"], r["to"]): r for r in rows}
    for key, least in {
        ("event.Query", "bindings", "v13.2.0"): 1.3,
        ("startup.ImportDriver", "bindings", "v13.4.1"): 2,
    }.items():
        assert float(found[key]["after"]) / float(found[key]["before"]) > least
        assert (found[key]["cause"], found[key]["fate"]) == ("code", "present")
        assert found[key]["url"] == f"https://github.com/NVIDIA/cuda-python/releases/tag/{key[2]}"
    assert "cuda-bindings 13.3.1 → 13.4.1" in tab.texts("#code article")[0]
    assert "event.Query" not in tab.texts("#code article:has-text('bindings 13.2.0') tbody a")
    tab.click("article:has-text('bindings 13.2.0') .unfold")
    tab.click("article:has-text('bindings 13.2.0') tr:has-text('event.Query bindings') a")
    assert tab.text("#details h2") == "At v13.2.0"


def test_each_step_of_a_known_history_is_told_as_it_was_made(tab, told):
    rows = tab.open(told, "changes").csv()
    numbers = {commit[:8]: n for n, commit in enumerate(told.commits)}
    numbers[story.HOSTILE_TAG] = story.SLOWER
    code = [r for r in rows if r["cause"] == "code"]
    assert [(r["operation"], r["layer"], numbers[r["to"]], r["fate"]) for r in code] == [
        ("event.Query", "core", story.GAP.stop, "present"),
        ("event.Query", "bindings", story.SLOWER, "present"),
        ("event.Record", "bindings", story.SLOWER, "undone"),
        ("event.Record", "bindings", story.FIXED, "present"),
    ]
    assert [float(r["change"]) for r in code] == pytest.approx([-1000, 200, 100, -100], rel=0.03)
    assert {(numbers[r["to"]], r["shared_by"]) for r in rows if r["cause"] == "machine"} == {
        (story.THROTTLED, "reference"),
        (story.NEW_DRIVER, "c"),
    }
    gain, slowdown, _ = tab.texts("#code article")
    assert "In one of the 4 commits" in gain
    first, last = (told.commits[n][:12] for n in (story.GAP.start - 1, story.GAP.stop))
    assert f"asv find --invert {first}..{last} event.Query.time_core" in gain
    for part in ("2 slower", "13.0 → 13.1", "added cuCtxGetCurrent", "still present", "fixed in"):
        assert part in slowdown


def test_filters_order_and_copy(tab, told):
    tab.open(told, "changes")
    assert tab.choose("kind", "Slowdowns still").names() == ["event.Query"]
    assert tab.choose("kind", "Gains").names() == ["event.Query", "event.Record"]
    assert tab.choose("kind", "All").search("cuCtxGetCurrent").names() == ["event.Query"]
    assert tab.search("").choose("family", "launch").texts("h2") == ["Changes of machine or driver"]
    titles = tab.choose("family", "event").choose("sort", "Newest").texts("#code h3")
    assert titles[:2] == [f"Commit {story.GAP.stop}", f"Commit {story.FIXED}"]
    assert tab.survives_a_reload()
    tab.click(".command button")
    assert tab.page.evaluate("String(getSelection())") == tab.texts(".command code")[0]
    assert "only on the null driver" in tab.click("#metric-instructions").text()


def test_the_command_beside_a_step_confirms_it(tab, recorded, space):
    tab.open(recorded, f"changes?machine={COUNTED}&commit=v13.2.0&q=event.Query+bindings")
    driver, program, *arguments = shlex.split(tab.text(".command code"))
    assert (driver, arguments[-1]) == ("CUDA_OVERHEAD_DRIVER=null", "--instructions")
    assert "event.Query.track_bindings" in space.run(program, *arguments, status=1).out


def test_a_long_list_comes_in_parts(tab, recorded):
    assert len(tab.open(recorded, f"changes?machine={COUNTED}").texts("#code article")) == 20
    assert len(tab.click("text=Show more").texts("#code article")) > 20


def test_the_feed_has_lasting_slowdowns_as_text_with_links_that_work(tab, told):
    feed = ElementTree.parse(told.root / ".asv/html/regressions.xml")
    entries = {e.findtext(f"{ATOM}title"): e for e in feed.iter(f"{ATOM}entry")}
    titles = [title for title in entries if "not code" not in title]
    # Only on the branch `old` is event.Record still slower.
    assert sorted(title.split()[1] for title in titles) == [
        "event.Query.time_bindings",
        "event.Record.time_bindings",
    ]
    for title in titles:
        assert "&lt;img src=x" in entries[title].findtext(f"{ATOM}content")
        link = entries[title].find(f"{ATOM}link").get("href")
        tab.open(told, link.removeprefix("index.html#/"))
        assert tab.text("#details h2") == f"At {story.HOSTILE_TAG}"
