import re
import shlex
from xml.etree import ElementTree

import pytest

from tests.render.history.site import sequel, story
from tests.render.history.site.tab import COUNTED, H100, H200

ATOM = "{http://www.w3.org/2005/Atom}"
RELEASE = "article:has(h3:text-is('cuda-bindings 13.2.0'))"


def feed(space):
    """The title, content and link of each entry."""
    return [
        (
            e.findtext(f"{ATOM}title"),
            e.findtext(f"{ATOM}content"),
            e.find(f"{ATOM}link").get("href"),
        )
        for e in ElementTree.parse(space.root / ".asv/html/regressions.xml").iter(f"{ATOM}entry")
    ]


@pytest.mark.parametrize(("machine", "section"), [(H100, "#leads"), (H200, "#code")])
def test_both_known_slowdowns_are_found_in_each_gpus_history(tab, recorded, machine, section):
    rows = tab.open(recorded, f"changes?machine={machine}").csv()
    found = {(r["operation"], r["layer"], r["to"]): r for r in rows}
    for key, least in {
        ("event.Query", "bindings", "v13.2.0"): 1.3,
        ("startup.ImportDriver", "bindings", "v13.4.1"): 2,
    }.items():
        assert float(found[key]["after"]) / float(found[key]["before"]) > least
        assert (found[key]["cause"], found[key]["fate"]) == ("code", "present")
        assert found[key]["url"] == f"https://github.com/NVIDIA/cuda-python/releases/tag/{key[2]}"
    assert "cuda-bindings 13.3.1 → 13.4.1" in tab.texts(f"{section} article")[0]
    tab.search("event.Query").click(f"{section} {RELEASE} tr:has-text('event.Query bindings') a")
    assert tab.text("#details h2") == "At v13.2.0"


def test_every_slowdown_on_the_first_screen_is_confirmed_and_says_where_its_time_went(
    tab, recorded
):
    links = tab.open(recorded).page.locator("#recent li a").all()
    rows = []
    for address in [link.get_attribute("href") for link in links]:
        tab.open(recorded, address.removeprefix("#/"))
        rows += tab.texts("#code article:first-child tr:has(b.slower)")
    assert len(rows) > 2
    for row in rows:
        assert re.search(r"still present as of \S+ confirmed$", row)
        assert re.search(r"\+[\d.,]+ (ms|instructions) in |do not account for it", row)


def test_a_slowdown_whose_instructions_fell_is_given_no_cause_in_them(tab, recorded):
    tab.open(recorded, "changes?commit=cuda-core-v1.2.0&q=graph.Launch")
    assert tab.texts(".cause") == ["The call's instructions do not account for it."]


def test_the_commits_open_on_the_long_history_and_a_gpu_confirms_its_step(tab, recorded):
    tab.open(recorded, "changes").choose("history", "Commits")
    assert tab.query["machine"] == COUNTED
    rows = tab.open(recorded, f"changes?subject=checkout&machine={H200}").csv()
    (row,) = (r for r in rows if (r["operation"], r["layer"]) == ("event.Query", "bindings"))
    assert (row["to"], row["evidence"]) == ("03b613b3", "confirmed")
    assert "FastEnum.__new__" in tab.text("#code article")


def test_the_slowdowns_that_are_still_present_add_up(tab, recorded):
    rows = tab.open(recorded, "changes?kind=present&q=graph.Launch+core&sort=newest").csv()
    steps = [row for row in rows if row["evidence"] == "confirmed"]
    assert len(steps) > 1
    tab.open(recorded, f"compare?base={steps[-1]['from']}&q=graph.Launch+core")
    (today,) = (row for row in tab.csv() if row["operation"] == "graph.Launch")
    left = sum(float(row["remaining"]) for row in steps)
    assert 0.95 * float(today["change"]) < left <= float(today["change"])  # the rest is drift


def test_a_gain_is_kept_though_a_slowdown_came_and_went(tab, recorded):
    rows = tab.open(recorded, "changes?q=interop.ViewFromDLPack&sort=newest").csv()
    assert [(r["to"], r["fate"]) for r in rows if r["evidence"] == "confirmed"][:3] == [
        ("cuda-core-v0.5.1", "present"),
        ("cuda-core-v0.5.0", "undone"),
        ("cuda-core-v0.4.0", "present"),
    ]


def test_an_old_verdict_with_equal_counts_has_only_moved_and_the_page_says_as_of_when(
    tab, recorded
):
    tab.open(recorded, "changes?subject=checkout&commit=b8261e5c&q=event.Record+core")
    assert re.search(r"fixed in \w+ only moved$", tab.text("#moved tbody tr"))
    assert "as of 73e2a794 (2026-02-17)" in tab.text(".heading")


def test_a_release_of_core_leads_to_a_commit_of_core(tab, recorded):
    tab.open(recorded, "changes?commit=cuda-core-v0.6.0&q=graph.Launch")
    assert tab.texts("#code .sources-of a:first-child") == ["Commit acc78f7c"]


def test_a_step_has_one_size_everywhere(tab, recorded):
    row = "tr:has-text('event.Query bindings') b.slower"
    size = tab.open(recorded, "changes?commit=13.2.0").text(row)
    assert re.fullmatch(r"\+\d+ ns", size)
    assert tab.open(recorded, "compare?base=v13.1.1&head=v13.2.0").text(row) == size
    assert tab.click("#metric-overhead").text(row) == size
    tab.open(recorded, "operation/event.Query")
    assert tab.text("#steps li:has-text('bindings 13.2.0') b.slower") == size
    (entry,) = (content for title, content, _ in feed(recorded) if ": v13.2.0, on main" in title)
    assert re.search(rf"event.Query.time_bindings: [^<]*, {re.escape(size)}", entry)


def test_each_step_of_a_known_history_is_told_as_it_was_made(tab, told):
    rows = tab.open(told, "changes").csv()
    numbers = {commit[:8]: n for n, commit in enumerate(told.commits)}
    numbers[story.HOSTILE_TAG] = story.SLOWER
    code = [r for r in rows if r["cause"] == "code"]
    keys = ("operation", "layer", "fate", "evidence")
    assert [(numbers[r["to"]], *map(r.get, keys)) for r in code] == [
        (story.GAP.stop, "event.Query", "core", "present", "lead"),
        (story.SLOWER, "event.Query", "bindings", "present", "confirmed"),
        (story.SLOWER, "event.Record", "bindings", "undone", "confirmed"),
        (story.FIXED, "event.Record", "bindings", "present", "lead"),
        (story.SLOWER, "launch.Empty", "bindings", "present", "moved"),
    ]
    sizes = [float(r["change"]) for r in code]
    assert sizes == pytest.approx([-1000, 200, 100, -100, 80], rel=0.03)
    machine = (r for r in rows if r["cause"] == "machine")
    assert {(numbers[r["to"]], r["layer"], r["shared_by"]) for r in machine} == {
        (story.NEW_DRIVER, "c", "c"),
        (story.NEW_DRIVER, "bindings", "wheels"),
    }
    (slowdown,), (gain, _) = tab.texts("#code article"), tab.texts("#leads article")
    assert "One of 4 commits up to" in gain
    first, last = (told.commits[n][:12] for n in (story.GAP.start - 1, story.GAP.stop))
    assert f"asv find --invert {first}..{last} event.Query.time_core" in gain
    for part in (
        "2 slower",
        "13.0 → 13.1",
        "added cuCtxGetCurrent",
        "still present",
        "fixed in",
        "confirmed",
    ):
        assert part in slowdown


def test_filters_order_and_copy(tab, told):
    tab.open(told, "changes")
    assert tab.choose("kind", "Slowdowns still").names() == ["event.Query"]
    assert tab.choose("kind", "Gains").names() == ["event.Query", "event.Record"]
    assert tab.choose("kind", "All").search("cuCtxGetCurrent").names() == ["event.Query"]
    assert tab.search("").choose("family", "launch").texts("h2") == ["Times that only moved"]
    titles = tab.choose("family", "event").choose("sort", "Newest").texts("#leads h3")
    assert titles[1] == f"Commit {story.FIXED}"
    assert tab.survives_a_reload()
    tab.click(".command button")
    assert tab.page.evaluate("String(getSelection())") == tab.texts(".command code")[0]
    assert "No instruction counts are stored" in tab.click("#metric-instructions").text()


def test_the_command_beside_a_gpus_step_confirms_it_with_no_gpu(tab, recorded, space):
    space.forgo_counts()
    program, *arguments = shlex.split(
        tab.open(recorded, "changes").texts(f"{RELEASE} .command code")[0]
    )
    found = space.run(program, *arguments, "--format=json", status=1).json["series"]
    assert [(row["layer"], row["verdict"]) for row in found] == [("bindings", "slower")]
    tab.open(recorded, f"changes?machine={COUNTED}&commit=v13.2.0&q=event.Query+bindings")
    command = tab.texts(".command code")[0]
    assert re.fullmatch(r"CUDA_OVERHEAD_DRIVER=null .*track_bindings\$' --instructions", command)


def test_a_card_leads_from_release_to_commit_to_cause_with_no_clone(tab, added):
    commit, before = (sequel.COMMITS[sequel.SLOWER - n] for n in (0, 1))
    tab.open(added, "changes?commit=v13.2.0&q=cuEventQuery()")
    assert f"+1,570 instructions in {sequel.CAUSE}" in tab.text(f"{RELEASE} .cause")
    assert "confirmed" in tab.text(RELEASE)
    assert tab.click(".sources-of a").texts("article h3") == [f"Commit {commit[:8]}"]
    assert tab.text("#subject") == "commit history"
    assert tab.page.get_attribute("text=upstream", "href").endswith(f"/cuda-python/commit/{commit}")
    assert "2026-02-12" in tab.text("article")
    assert sequel.CAUSE in tab.text("article")
    assert tab.texts(".command code")[1] == (
        "CUDA_OVERHEAD_REPO=https://github.com/NVIDIA/cuda-python cuda-overhead why "
        f"{before[:12]} {commit[:12]} -b '^event.Query.track_bindings$'"
    )
    rows = tab.click("tbody a").csv()
    measured = [each for n, each in enumerate(sequel.COMMITS) if n != sequel.UNMEASURED]
    assert [(r["commit"], r["subject"]) for r in rows if r["layer"] == "c"] == [
        (c, "") for c in measured
    ]
    assert tab.choose("history", "Releases").settle().text("#subject") == "release history"


def test_the_recorded_commits_lead_from_13_2_0_to_its_commit_and_cause(tab, recorded):
    tab.open(recorded, "changes?commit=v13.2.0&q=cuEventQuery()")
    assert tab.click(".sources-of a").texts("#code h3")[0] == "Commit 03b613b3"
    for part in ("2026-02-12", "cuda-bindings changed", "FastEnum.__new__", "confirmed"):
        assert part in tab.text("article")
    rows = [row for row in tab.click("tbody a").csv() if row["layer"] == "bindings"]
    assert (len(rows), {row["subject"] for row in rows}) == (100, {""})


def test_a_long_list_comes_in_parts(tab, recorded):
    assert len(tab.open(recorded, f"changes?machine={COUNTED}").texts("#code article")) == 20
    assert len(tab.click("text=Show more").texts("#code article")) > 20


def test_the_feed_has_one_entry_for_each_release_whose_slowdowns_are_still_present(tab, recorded):
    entries = feed(recorded)
    places = [re.search(r": (.*), on ([^\s,]+)", title).groups() for title, _, _ in entries]
    assert len({place.split()[-1] for place, _ in places}) == len(entries) > 10
    assert all(
        re.match(r"\+[\d.,]{1,9} (ns|µs|ms|instructions) ", title) for title, _, _ in entries
    )
    present = {
        (row["machine"], row["to"], f"{row['operation']}.{kind}_{row['layer']}")
        for query, kind in (
            (f"subject=releases&machine={H100}", "time"),
            (f"subject=releases&machine={H200}", "time"),
            (f"subject=releases&machine={COUNTED}", "track"),
            ("subject=checkout&metric=time", "time"),
            (f"subject=checkout&machine={H200}", "time"),
            ("subject=checkout&metric=instructions", "track"),
        )
        for row in tab.open(recorded, f"changes?{query}&kind=present").csv()
        if kind == "track" or row["evidence"] == "confirmed"
    }
    on_main = [
        (p.split()[-1], e[1])
        for (p, branch), e in zip(places, entries, strict=True)
        if branch == "main"
    ]
    assert {name for name, _ in on_main} >= {name for _, name, _ in present}
    for name, content in on_main:
        for machine, lines in re.findall(r"slower on ([^<]+)</a>(.*?)(?=<a |<code)", content):
            assert {(machine, name, s) for s in re.findall(r"<br>(\S+): ", lines)} <= present


def test_the_feed_leaves_out_leads_the_machine_and_what_main_has_fixed(tab, told, added):
    ((title, content, link),) = feed(told)  # only on the branch `old` is event.Record still slower
    assert re.fullmatch(
        r"\+20\d ns \(\+5\d%\) in event.Query.time_bindings: .*, on main, 2023-11-16", title
    )
    assert "&lt;img src=x" in content
    assert not re.search("event.Record|launch.Empty|time_core", content)
    tab.open(told, link.removeprefix("index.html#/"))
    assert tab.texts("#code h3") == [" ".join(story.HOSTILE.split())]
    links = [x for _, text, link in feed(added) for x in (link, *re.findall('href="(.*?)"', text))]
    assert {"/".join(link.split("/")[:4]) for link in links} == {
        "https://example.invalid/bench",
        "https://github.com/NVIDIA",
    }


def test_the_feed_dates_a_commits_slowdown_and_says_what_the_releases_show_since(tab, recorded):
    ((title, content, link),) = (entry for entry in feed(recorded) if "acc78f7c" in entry[0])
    assert "in graph.Launch.time_core" in title
    assert "2026-01-10; released in cuda-core-v0.6.0, and partly fixed as of" in title
    assert "(2026-02-17)" in content
    assert re.search(r"graph.CaptureInstantiate.time_core: [^<]*, and fixed in cuda-core", content)
    assert "and fixed in cuda-core" in tab.open(recorded, link.partition("#/")[2]).text(".sequel")


def test_a_change_has_one_size_and_one_sign_from_the_figures_that_are_shown(tab, recorded):
    rows = tab.open(recorded, "changes?kind=slower").csv()
    assert min(float(row["change"]) for row in rows if not row["fault"]) > 0
    gains = tab.choose("kind", "Gains").csv()
    assert max(float(row["change"]) for row in gains) <= 0
    assert any(row["work"] == "more" for row in gains)
    narrow = [r for r in rows + gains if r["commits"] == "1" and r["cause"] == "code"]
    checked = 0
    for base, head in {(row["from"], row["to"]) for row in narrow if row["work"]}:
        compared = tab.open(recorded, f"compare?base={base}&head={head}").csv()
        changes = {(row["operation"], row["layer"]): row["change"] for row in compared}
        for row in (each for each in narrow if each["to"] == head and each["evidence"] != "moved"):
            if change := changes.get((row["operation"], row["layer"])):
                assert float(change) == pytest.approx(float(row["change"]), abs=0.02), row
                checked += 1
    assert checked > 20


def test_the_csv_has_the_causes_and_the_commit_that_a_card_shows(tab, recorded):
    (row,) = tab.open(recorded, "changes?commit=v13.2.0&q=event.Query.time_bindings").csv()
    assert row["causes"].startswith("FastEnum.__new__")
    assert row["source_commit"].startswith("03b613b3e")
    assert f"{float(row['ratio']) - 1:+.0%}" == tab.text(".ratio")


def test_a_gpus_pages_have_the_counts_and_say_whose_they_are(tab, recorded):
    for view in ("changes", "compare", "launch", "operation/event.Query"):
        asked = f"{view}?metric=instructions&base=v13.1.1&head=v13.2.0&at=v13.2.0"
        theirs = tab.open(recorded, f"{asked}&machine={COUNTED}").csv()
        ours = tab.open(recorded, f"{asked}&machine={H200}").csv()
        assert (
            [r for r in ours if not r.get("way")] == [r for r in theirs if not r.get("way")] != []
        )
        assert "null driver with Python 3.11" in tab.text("#counted")
