"""The families that are made from the API, on real wheels."""

import pytest

from tests.helpers import needs, without_valgrind
from tests.render.history.site.conftest import chromium, tab  # noqa: F401

STEP = "api.cuCtxGetDevResource.track_bindings"


def test_every_name_of_the_newest_release_is_measured_or_left_out_with_a_reason(space):
    space.add_generated("api")
    space.add_generated("core_api")
    sorts = {each["sort"]: each for each in space.cli("coverage", "--format=json").json["sorts"]}
    assert len(sorts["driver functions"]["measured"]) >= 480
    assert len(sorts["members of core"]["measured"]) >= 200
    assert "CUlaunchAttribute" in sorts["structs"]["measured"]
    assert not any(each["unlisted"] for each in sorts.values())
    for family, sort in (("api", "driver functions"), ("core_api", "members of core")):
        listed = (space.root / f"benchmarks/{family}.txt").read_text().split()
        assert sorts[sort]["left_out"].keys().isdisjoint(listed), "a listed name does not run"


def test_a_name_in_neither_list_fails_until_it_is_added(space):
    space.add_generated("core_api")
    space.edit("benchmarks/core_api.txt", "Stream_sync\n", "")
    space.edit("benchmarks/core_api.py", '"Process_*"', '"Process_[a-t]*"')
    said = space.cli("coverage", status=2).said
    assert "Not measured yet: core_api.Stream_sync. Run `cuda-overhead coverage --update`" in said
    said = space.cli("coverage", "--update", status=2).said
    assert "These do not run: core_api.Process_unlock." in said
    assert "Stream_sync\n" in (space.root / "benchmarks/core_api.txt").read_text()


def test_only_the_api_family_gets_a_driver_that_succeeds_in_silence(space):
    space.add_generated("api", "cuCtxResetPersistingL2Cache", "cuMemAlloc", "cuGraphNodeGetParams")
    space.add_family("""
        class Unmodelled(Operation):
            def time_bindings(self):
                driver.cuCtxResetPersistingL2Cache()

        class Newer(Operation):
            def time_bindings(self):
                driver.cuGraphNodeGetParams(1)
    """)
    layers = space.layers("audit", "-b", "^api|extra")
    for name in ("cuCtxResetPersistingL2Cache", "cuMemAlloc", "cuGraphNodeGetParams"):
        found = layers[f"api.{name}"]["bindings"]
        assert (found["driver_calls"], found["null_driver"]) == ([name], True)
    reasons = [layers[f"extra.{name}"]["bindings"]["skipped"] for name in ("Unmodelled", "Newer")]
    assert reasons == [
        "the null driver does not model cuCtxResetPersistingL2Cache",
        "the null driver does not model cuGraphNodeGetParams",
    ]


def test_it_is_timed_on_request_and_proved_over_the_budget_but_never_under(space):
    space.add_generated("api", "cuEventQuery", "CUgraphNodeParams")
    space.asv("run", "HEAD^!", "-b", r"^api\..*\.time_", "-a", "repeat=5")
    layers = space.layers()
    standings = [
        layers[f"api.{n}"]["bindings"]["budget"] for n in ("cuEventQuery", "CUgraphNodeParams")
    ]
    assert standings == ["uncertain", "over"]
    said = space.cli("report").said
    assert "1 structs: the median takes" in said
    assert "Of 1 timed, 1 are over 1 µs: api.CUgraphNodeParams" in said
    gate = space.cli("report", "-b", "CUgraphNodeParams", "--budget", "1us", status=1)
    assert "api.CUgraphNodeParams.time_bindings" in gate.out


@needs("valgrind")
@pytest.mark.slow
def test_a_slower_function_is_counted_judged_listed_and_explained(space, tab):  # noqa: F811
    space.add_generated("api", "cuCtxGetDevResource", "cuEventQuery", "cuDevSmResourceSplit")
    sides, only = (
        ("v13.0.3", "v13.1.1"),
        ("-b", "cuCtxGetDevRes|cuDevSmResourceSplit.track", "-b", r"^api\.cuEventQuery.track"),
    )
    found = space.cli("compare", *sides, *only, "--format=json", status=1).json
    assert {row["name"]: (row["verdict"], row["null_driver"]) for row in found["series"]} == {
        STEP: ("slower", True),
        "api.cuEventQuery.track_bindings": ("same", True),
    }
    assert (
        "has no cuda.bindings.driver" in found["skipped"]["api.cuDevSmResourceSplit.track_bindings"]
    )
    explained = space.cli("why", *sides, "-b", "cuCtxGetDevResource", "--format=json").json
    (series,) = explained["series"]
    assert (series["base"], series["head"]) == (
        found["series"][0]["base"],
        found["series"][0]["head"],
    )
    (step,) = space.cli("changes", "--format=json").json["changes"]
    assert (step["name"], step["revision"], step["evidence"]) == (STEP, "v13.1.1", "confirmed")
    assert step["explained"]["causes"]

    space.asv("publish")
    assert "3 driver functions" in tab.open(space, "api").text("#answer")
    assert tab.search("getdevres").names() == ["api.cuCtxGetDevResource"]
    assert [row["driver"] for row in tab.csv()] == ["null"]
    assert "confirmed" in tab.click("main tbody a").text("#steps")


@needs("valgrind")
def test_a_verdict_counts_nothing_of_unchanged_bindings(space):
    space.add_generated("api")
    for name in ("event", "stream", "startup"):
        (space.root / f"benchmarks/{name}.py").write_text("")
    space.add_family("""
        class Idle(Operation):
            uncounted = "it is only here to be timed"

            def time_core(self):
                pass
    """)
    found = space.cli("compare", "cuda-core-v1.3.1^", "cuda-core-v1.3.1", "--format=json").json
    assert len(found["untouched"]) > 500
    assert not any(record.counts for record in space.records())


def test_without_valgrind_a_generated_series_is_timed_and_none_is_dropped(space, tmp_path):
    space.add_generated("api", "cuCtxGetDevResource")
    asked = ("v13.0.3", "v13.1.1", "-b", "cuCtxGetDevResource", "-b", "event.Query.time_bindings$")
    env = without_valgrind(tmp_path)
    rows = space.cli("compare", *asked, "--format=json", env=env, status=1).json["series"]
    assert (rows[0]["name"], rows[0]["verdict"]) == (STEP.replace("track", "time"), "slower")
    said = space.cli("compare", *asked[:2], "-b", "reference", env=env, status=2).said
    assert "none of the code under test runs" in said


@needs("valgrind")
def test_a_name_that_no_list_has_is_judged_all_the_same(space):
    space.add_generated("api")
    space.edit("benchmarks/api.txt", "cuCtxGetDevResource\n", "")
    asked = ("v13.0.3", "v13.1.1", "-b", r"^api\.cuCtxGetDev.*track")
    rows = space.cli("compare", *asked, "--format=json", status=1).json["series"]
    assert (rows[0]["name"], rows[0]["verdict"]) == (STEP, "slower")
    assert STEP in space.asv("continuous", *asked[:2], "-b", STEP, status=1).said
    assert "cuCtxGetDevResource" not in (space.root / "benchmarks/api.txt").read_text()
    space.cli("changes")
