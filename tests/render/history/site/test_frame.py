"""What holds on every view: where it opens, who can read it, and what a link can do to it."""

import functools
import http.server
import re

import pytest

from cuda_overhead.system import git
from tests.helpers import QUERY, serving
from tests.render.history.site import sequel, story
from tests.render.history.site.tab import COUNTED, H200, VIEWS


def visit_every_view(tab):
    """By the page's own links. Returns their headings."""
    return [tab.click(f"#views a >> nth={n}").text("h1") for n in range(len(VIEWS))]


HEADINGS = [
    "What each call costs over C",
    "ctx_device.GetCurrent",
    "Changes",
    "Compare",
    "How should I launch?",
    "The whole API",
    "What to fix",
]


def test_it_works_from_a_file(tab, recorded):
    assert visit_every_view(tab.open(recorded)) == HEADINGS
    assert tab.text(".brand") == "cuda-python release history"
    tab.page.go_back()
    assert tab.settle().text("h1") == HEADINGS[-2]


def test_what_gh_pages_commits_works_under_a_subpath(tab, told, tmp_path):
    space = told.copy_to(tmp_path / "workspace")
    space.gh_pages()
    git.run(tmp_path, "clone", "--quiet", "--branch=gh-pages", "workspace", "www/project")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with serving(handler) as url:
        assert visit_every_view(tab.open(f"{url}project/"))[2:] == HEADINGS[2:]
    space.asv("publish")


def test_a_request_outside_the_site_would_be_caught(tab, told):
    tab.open(told).page.evaluate(
        "new Promise((done) => (h('img', { src: '../x' }).onerror = done))"
    )
    assert tab.faults[0].endswith("/.asv/x")
    tab.faults.clear()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
@pytest.mark.parametrize("view", VIEWS)
def test_axe_finds_nothing_serious(tab, recorded, view, width, scheme):
    from axe_playwright_python.sync_playwright import Axe

    tab.page.set_viewport_size({"width": width, "height": 800})
    tab.page.emulate_media(color_scheme=scheme)
    # One family has every kind of row, and axe takes seconds for each thousand elements.
    tab.open(recorded, f"{view}?family=memory")
    # From file://, axe may not fetch the style sheets.
    options = {"resultTypes": ["violations"], "preload": {"assets": []}}
    found = Axe().run(tab.page, options=options).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []


def test_nothing_scrolls_sideways(tab, added):
    tab.open(added)
    for width in (1280, 1000, 700, 360):
        tab.page.set_viewport_size({"width": width, "height": 800})
        for view in VIEWS:
            tab.page.evaluate("(view) => { location.hash = `/${view}`; }", view)
            assert tab.settle().page.evaluate("document.documentElement.scrollWidth") <= width, view


def test_dark_follows_the_system(tab, told):
    def brightness(scheme):
        tab.page.emulate_media(color_scheme=scheme)
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[1])

    tab.open(told)
    assert brightness("dark") < 50 < 200 < brightness("light")


def test_null_results_are_labelled_on_every_view_and_in_every_file(tab, recorded):
    assert not tab.open(recorded).page.is_visible("#null-label")
    assert tab.query["machine"] == H200
    tab.choose("machine", COUNTED)
    for number in range(len(VIEWS)):
        tab.click(f"#views a >> nth={number}")
        assert tab.page.is_visible("#null-label")
        assert "(null driver)" in tab.page.title()
        if VIEWS[number] != "api":  # this history has no results for it, and so no file
            assert {row.get("driver") or row["head_driver"] for row in tab.csv()} == {"null"}


def test_the_null_label_stays_in_view_where_a_link_lands(tab, recorded):
    tab.open(recorded, f"overview?machine={COUNTED}&family=launch")
    assert tab.top("h1") < 0 == tab.top("#null-label")


def test_the_machine_that_published_is_marked_where_the_site_is_read_on_it(tab, added):
    assert "This machine" not in tab.open(added).text(".heading")
    assert "This machine" in tab.click("text=Results of your machine").text(".heading")
    assert tab.text("#machine :checked").startswith("This machine: No GPU")
    assert tab.query["machine"] == sequel.OWN.name


def test_a_search_finds_the_call_that_users_type_in_every_view(tab, recorded):
    tab.open(recorded)
    for view in ("Overview", "Changes", "Compare", "Operation"):
        tab.click(f"#views >> text={view}")
        for typed in ("cuEventQuery()", "driver.cuEventQuery(event)", "is_done", "e.is_done"):
            names = tab.search(typed).texts("main :is(tbody, #matches) a.name")
            assert {name for name in names if not re.search("EventQuery|api", name)} == {
                "event.Query"
            }
    found = tab.click("#views >> text=Launch").search("cuLaunchKernelEx(").names()
    assert "launch.ExReusedConfig" in found


def test_the_revision_and_place_survive_a_change_of_view_or_metric_and_back(tab, recorded):
    tab.open(recorded, "operation/event.Record?at=13.2.0&from=13.0.0&to=V13.4.1")
    assert tab.click("#metric-overhead").text("#details h2") == "At v13.2.0"
    assert "bindings 13.2.0" in tab.click("#views >> text=Launch").text(".heading")
    assert tab.click("#views >> text=Compare").query["head"] == "v13.2.0"
    tab.choose("head", "v13.3.0").click("#views >> text=Overview").click("#views >> text=Operation")
    assert (tab.text("h1"), tab.text("#details h2")) == ("event.Record", "At v13.3.0")
    assert (tab.query["metric"], tab.query["from"]) == ("overhead", "13.0.0")
    link = "article:has(h3:text-is('cuda-bindings 13.2.0')) tbody a >> nth=6"
    tab.click("#views >> text=Changes").click(link.replace("tbody a >> nth=6", ".unfold"))
    tab.page.locator(link).scroll_into_view_if_needed()
    top = tab.top(link)
    tab.click(link).page.go_back()
    assert tab.settle().top(link) == pytest.approx(top, abs=2)


def test_a_branch_has_its_own_newest_commit(tab, told):
    tab.open(told).choose("branch", "old")
    assert told.commits[story.FIXED - 1][:8] in tab.text(".heading")
    assert tab.survives_a_reload()
    assert "fixed in" not in tab.click("#views >> text=Changes").text()


def test_the_keyboard_skips_to_the_content_and_keeps_its_place(tab, told):
    def focused():
        return tab.page.evaluate("document.activeElement.id")

    tab.open(told).press("Tab", "Enter")
    assert focused() == "main"
    tab.page.focus("#branch")
    assert tab.press("ArrowDown").query["branch"] == "old"
    assert focused() == "branch"


def test_a_bad_link_names_its_fault(tab, told):
    for link, said in {
        "nowhere": "No such view",
        "__proto__": "No such view",
        "operation/%E0%<img src=x>": "No such operation",
        "overview?machine=other": "No such machine",
        "overview?branch=other": "No results on this branch",
        "compare?base=v99": "No results for that revision",
        "operation/event.Query?at=ffffffff": "No results for that revision",
        "overview?sort=constructor&standing=x": "What each call costs over C",
        "operation/event.Query?metric=x&order=x": "event.Query",
    }.items():
        assert tab.open(told, link).text("h1") == said
    tab.open(told, "operation/event.Query?at=ffffffff").click("#views >> text=Compare")
    assert tab.click("#views >> text=Operation").page.is_visible("#chart")


def test_links_to_asvs_own_pages_still_lead_somewhere(tab, told):
    tab.open(told)
    for link, heading in {"event.Record.time_c": "event.Record", "/regressions": "Changes"}.items():
        tab.page.evaluate("(link) => { location.hash = link; }", link)
        assert tab.settle().text("h1") == heading


def test_missing_data_is_named(tab, told, tmp_path):
    space = told.copy_to(tmp_path / "workspace")
    (space.root / ".asv/html/data/sources.js").unlink()
    assert "publish the site again" in tab.open(space, "operation/event.Query").text()
    assert len(tab.faults) == 1
    tab.faults.clear()


def test_with_no_results_every_view_says_what_to_run(tab, space):
    space.asv("publish")
    for view in VIEWS:
        assert "asv run 'HEAD^!' && asv publish" in tab.open(space, view).text()


def test_one_real_run_makes_sense_and_says_what_to_run_next(tab, space):
    space.asv("run", "HEAD^!", *QUERY)
    space.asv("publish")
    assert "even with no GPU" in tab.open(space).text("#answer")
    assert tab.names() == ["event.Query"]
    assert "asv run" in tab.open(space, "launch").text()
    for view in VIEWS[:4]:
        assert "One commit has no history" in tab.open(space, view).text()
        assert "CUDA_OVERHEAD_DRIVER=null cuda-overhead backfill" in tab.text(".empty code")


def test_hostile_text_stays_text(tab, told):
    text = " ".join(story.HOSTILE.split())
    at = told.commits[story.SLOWER]
    for view in (*VIEWS, f"operation/event.Query?at={at}", f"compare?head={at}"):
        tab.open(told, view)
        assert tab.text("#project") == text
        assert tab.page.locator("main img, main script, #project img").count() == 0
    assert text in tab.open(told).text(".warning")
    assert tab.click("tbody >> text=gone.").text("h1") == f"gone.{text}"
    tab.open(told, f"operation/event.Query?at={at}")
    assert tab.text("#details h2") == f"At {story.HOSTILE_TAG}"
    assert all(text in tab.text(part) for part in ("#details", "#skips", "#sources", "#steps"))
    rows = [row for row in tab.csv() if row["commit"] == at]
    assert {row["subject"] for row in rows} == {rows[-1]["skipped"]} == {f"'{story.HOSTILE}"}
    assert not any("$(" in command for command in tab.open(told, "changes").texts(".command"))
