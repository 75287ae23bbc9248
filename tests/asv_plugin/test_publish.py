"""`asv publish` replaces only its own site, and only with a whole one."""

import html
import json
import re
import shutil
import urllib.request
from dataclasses import replace

import pytest

from cuda_overhead.app.history import history_cache
from cuda_overhead.model.record import Layer, Rule
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.store.records import Store
from cuda_overhead.suite import Operation
from tests import made
from tests.helpers import DATA, Space, files_in
from tools.check import generated


def index_of(space):
    return json.loads((space.root / ".asv/html/index.json").read_text())


def test_a_site_holds_the_results_and_can_be_replaced(measured):
    for _ in range(2):
        measured.asv("publish")
    (graph,) = measured.root.glob(".asv/html/graphs/arch*/**/event.Query.time_bindings.json")
    expected = sorted(
        found["event.Query.time_bindings"] for found in measured.asv_results().values()
    )
    values = sorted(value for _, value in json.loads(graph.read_text()))
    assert values == pytest.approx(expected, abs=1e-11)
    assert index_of(measured)["params"]["gpu"] == ["none (null driver)"]


def test_no_results_publish_an_empty_site(space):
    space.asv("publish")
    assert index_of(space)["graph_param_list"] == []


@pytest.mark.parametrize(
    "folder", [".", "..", "html", "benchmarks", "results/site", "notes", "asv.conf.json"]
)
def test_a_folder_that_is_not_our_site_is_refused(measured, folder):
    (measured.root / "notes").mkdir()
    (measured.root / "notes/index.html").write_text("mine")
    before = files_in(measured.root)
    assert "Refusing" in measured.asv("publish", "-o", folder, status=2).err
    assert before.items() <= files_in(measured.root).items()


def test_html_is_refused_in_the_config_too(space):
    space.configure(html_dir="html")
    assert "Refusing" in space.asv("publish", status=2).err
    assert not (space.root / "html").exists()


def test_a_file_added_to_the_site_is_not_lost(measured):
    measured.asv("publish")
    (measured.root / ".asv/html/CNAME").write_text("mine")
    assert "CNAME" in measured.asv("publish", status=2).err


def test_a_failed_publish_leaves_the_old_site(measured):
    measured.asv("publish")
    before = files_in(measured.root / ".asv/html")
    measured.asv("publish", "v99..HEAD", status=2)
    assert files_in(measured.root / ".asv/html") == before


def test_a_backports_tag_is_drawn_only_with_its_branch(measured):
    measured.asv("publish")
    assert "v13.2.0" in index_of(measured)["tags"]
    assert "v12.9.11" not in index_of(measured)["tags"]
    with measured.workspace() as (workspace, _):
        workspace.store.add(
            replace(measured.records()[0], commit=workspace.revisions.commit("v12.9.11"))
        )
    measured.asv("publish")
    assert sorted(index_of(measured)["params"]["branch"]) == ["12.9.x", "main"]


def test_hostile_text_stays_text(measured):
    tag = "<img src=x onerror=alert(1)>"
    measured.configure(project=tag)
    measured.edit(
        "benchmarks/event.py",
        "driver.cuEventQuery(self.event)",
        f"driver.cuEventQuery(self.event)  # {tag}",
    )
    for path in measured.root.glob("results/*/*/*.json"):
        path.write_text(re.sub(r'"cpu":"[^"]*"', f'"cpu":"{tag}"', path.read_text()))
    measured.asv("publish")
    index = index_of(measured)
    assert "onerror" in index["benchmarks"]["event.Query.time_bindings"]["code"]
    assert "<img" not in json.dumps(index)


def test_preview_serves_the_site_through_a_publish(measured):
    assert "asv publish" in measured.asv("preview", status=2).err
    measured.asv("publish")
    with measured.preview() as url:
        measured.configure(project="renamed")
        measured.asv("publish")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert json.load(opener.open(url + "index.json"))["project"] == "renamed"


def test_only_new_records_are_read_again_and_the_history_is_the_same(tmp_path, monkeypatch):
    store, suite, read = Store(tmp_path / "releases"), Catalogue({}), []

    def add(digit, **layers):
        return store.add(made.record({"a.Call": made.result(**layers)}, digit * 40))

    def figures(cache):
        (found,) = history_cache.read(store, suite, tmp_path / cache)
        return {commit[0]: found.figures("a.Call", row) for commit, row in found.rows.items()}

    first, _, _ = add("1", c=[1], core=[5]), add("2", c=[2]), add("3", c=[3])
    assert figures("kept").keys() == set("123")
    first.unlink()
    add("2", c=[20], bindings=[30])
    add("4", c=[4])
    real = store.read_all
    monkeypatch.setattr(store, "read_all", lambda paths: read.extend(paths) or real(paths))
    kept = figures("kept")
    assert [path.name[0] for path in read] == ["2", "2", "4"]
    assert kept == figures("fresh")
    (file,) = (tmp_path / "kept").glob("*/*")
    file.write_bytes(file.read_bytes()[:200])
    assert figures("kept") == kept


def test_a_verdict_is_read_again_when_its_bases_record_comes_or_goes(tmp_path):
    store, suite = Store(tmp_path / "releases"), Catalogue({"a.Call": Operation})
    layer = Layer((400.0,) * 8)
    base = made.record({"a.Call": made.result(core=layer)}, "1" * 40, empty_ns=(1.0,) * 8)
    slower = {"a.Call": made.result(core=replace(layer, ratios=(5000,) * 8))}
    store.add(made.record(slower, "2" * 40, paired_with=base.commit, base_id=base.id, rule=Rule()))

    def verdicts():
        (found,) = history_cache.read(store, suite, tmp_path / "kept")
        return [c.verdict for each in found.comparisons["2" * 40] for c in each.changes.values()]

    assert verdicts() == []
    path = store.add(base)
    assert verdicts() == ["slower"]
    path.unlink()
    assert verdicts() == []


def test_a_clone_gives_the_subjects_and_the_releases_stay_beside_it(tmp_path):
    root, commits = generated.workspace(tmp_path, ["First words", "Second words"])
    query = {"event.Query": made.result(bindings=[400] * 5)}
    for position, commit in enumerate(commits):
        record = made.record(query, commit, subject="checkout", position=position)
        Store(root / "results/checkout").add(record)
    shutil.copytree(DATA / "format-1/results/releases", root / "results/releases")
    for repo, first in ((None, "checkout"), ("releases", "releases")):
        Space(root).asv("publish", env={"CUDA_OVERHEAD_REPO": repo})
        text = b"".join(files_in(root / ".asv/html/data").values()).decode()
        subjects = re.findall(r'{"subject":"(\w+)"', text)
        assert (subjects[0], set(subjects)) == (first, {"checkout", "releases"})
        assert (commits[1] in text, "Second words" in text) == (True, repo is None)


def test_asvs_data_files_are_what_stock_asv_writes(tmp_path):
    root, commits = generated.workspace(tmp_path, [f"Commit {n}" for n in range(12)])
    (root / "benchmarks/threads.py").unlink()  # ours has a benchmark for each of its parameters
    store = Store(root / "results/checkout")
    for index, commit in enumerate(commits):
        samples = [(400 if index < 6 else 600) + offset for offset in range(5)]
        layers = {"bindings": samples, "core": "old" if index in (0, 4) else [300] * 5}
        place = {"subject": "checkout", "commit_date_ms": generated.date_ms(index)}
        store.add(made.record({"event.Query": made.result(**layers)}, commit, **place))
    stock = generated.stock_config(root)
    for config in (root / "asv.conf.json", stock):
        Space(root).asv("publish", "--config", config)
    ours, theirs = (
        {
            str(name): json.loads(content, parse_float=lambda text: f"{float(text):.9g}")
            for name, content in files_in(site).items()
            if name.suffix == ".json" and name.name != "info.json"
        }
        for site in (root / ".asv/html", stock.with_name("html"))
    )
    assert len(ours["regressions.json"]["regressions"]) == 1
    for benchmark in ours["index.json"]["benchmarks"].values():
        benchmark["code"] = html.unescape(benchmark["code"])
    assert ours == theirs
