"""`cuda-overhead compare`."""

import shutil

import pytest

from cuda_overhead.analysis.compare import comparison
from cuda_overhead.app.compare import compare
from cuda_overhead.model.series import Series
from tests.asv_plugin.test_continuous import EVENT, ON_HEAD, STEP
from tests.helpers import needs

SIDES = """
NEWER = twins and compat.version("cuda-bindings") >= (13, 2)

class Grows(Operation):
    def time_bindings(self):
        driver.cuCtxGetCurrent()
        if NEWER:
            driver.cuCtxGetDevice()
"""


def wheel_of(space, tag):
    with space.workspace() as (workspace, recorder):
        wheels = workspace.subject.parts(workspace.revisions.commit(tag), recorder.platform.python)
        bindings = [wheel for wheel in wheels if wheel.package == "cuda-bindings"]
        return workspace.wheels.files(bindings, recorder.platform.python.wheels)[0].resolve()


def test_json_has_the_change_its_interval_and_the_added_call(space):
    space.forgo_counts()
    space.add_family(SIDES)
    data = space.cli("compare", *STEP, *EVENT, "-b", "Grows", "--format=json", status=1).json
    assert (data["format"], data["verdict"], data["driver"]) == (1, "slower", "null")
    rows = {row["operation"]: row for row in data["series"]}
    row = rows["event.Query"]
    assert (row["upstream_id"], row["layer"], row["unit"], row["verdict"]) == (
        "event.event_query",
        "bindings",
        "ns",
        "slower",
    )
    assert 0 < row["low"] <= row["change"] <= row["high"]
    assert row["head"] == pytest.approx(row["base"] * (1 + row["change"]), rel=1e-3)
    assert rows["extra.Grows"]["driver_call_changes"] == {
        "added": ["cuCtxGetDevice"],
        "removed": [],
        "gil_releases": [1, 2],
    }
    stored = {record.id: record for record in space.records()}
    (head,) = (record for record in stored.values() if record.base_id)
    series = Series("event.Query", "bindings")
    again = comparison.of_records(stored[head.base_id], head, [series])[0].changes[series]
    assert (round(again.low, 5), again.pairs) == (row["low"], row["pairs"])
    assert 0 <= data["loudness"]["quiet"] == head.loudness.quiet <= 1


def test_a_side_may_be_a_wheel_or_a_folder(space):
    (space.root / "old wheels").mkdir()
    shutil.copy(wheel_of(space, STEP[0]), space.root / "old wheels")
    said = space.cli("compare", "old wheels", STEP[1], *EVENT, status=1).said
    assert "BASE: cuda-bindings 13.1.1, cuda-core 0.6.0" in said
    assert said.startswith("SLOWER: 1 slower")
    assert f"cuda-overhead why 'old wheels' {STEP[1]} -b '^event.Query.time_bindings$'" in said
    said = space.cli("compare", STEP[1], wheel_of(space, STEP[0]), *EVENT, "--format=markdown").out
    assert said.startswith("**PASS: No slowdown in the 1 selected series that runs this change.")
    assert "0 slower, 1 faster" in said
    assert space.records() == []
    assert (
        "same wheels"
        in space.cli("compare", STEP[1], wheel_of(space, STEP[1]), *EVENT, status=2).err
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["main", "HEAD"], "--self-check"),
        (["HEAD^", "HEAD", "-b", "nothing"], "No benchmarks selected"),
        (["HEAD^", "HEAD", *EVENT, "-b", "evnt.Query"], "no series matches evnt.Query."),
        (["HEAD^", "HEAD", "-b", "time_c$"], "Only C layers"),
        (["HEAD", "v99"], "Unknown revision"),
        (["HEAD", "gone.whl"], "does not exist"),
        (["HEAD", "benchmarks"], "has no wheel"),
        (["HEAD", "cuda_core-9-py3-none-any.whl"], "is damaged"),
    ],
)
def test_what_cannot_be_measured_still_gives_json(space, arguments, message):
    (space.root / "cuda_core-9-py3-none-any.whl").write_text("<html>Not found")
    done = space.cli("compare", *arguments, "--format=json", status=2)
    assert (done.json["verdict"], done.json["series"]) == ("unmeasured", [])
    assert message in done.json["problems"][0]
    assert message in done.err


def test_a_skip_on_head_is_unmeasured_and_the_rest_is_printed(space):
    space.forgo_counts()
    space.add_family(ON_HEAD.format("Skip"))
    said = space.cli("compare", *STEP, *EVENT, "-b", "extra", status=2).said
    assert said.startswith("UNMEASURED: 1 slower")
    assert "extra.Changes.time_bindings ran on BASE, skipped on HEAD: gone" in said


def test_controls_that_differ_void_the_run(space):
    space.forgo_counts()
    space.edit(
        "benchmarks/reference.py", "twins.reference(calls)", "twins.reference(calls * self.factor)"
    )
    space.edit(
        "benchmarks/reference.py",
        "class Workload(Operation):",
        "from cuda_overhead.suite import compat\nclass Workload(Operation):\n    def "
        "setup_c(self):\n"
        "        self.factor = 20 if compat.version('cuda-bindings') >= (13, 2) else 1",
    )
    space.add_family(SIDES)
    assert (
        "did not meet the same machine" in space.cli("compare", *STEP, "-b", "Grows", status=2).said
    )


@needs("valgrind")
def test_instructions_find_the_known_step(space):
    data = space.cli("compare", *STEP, *EVENT, "--instructions", "--format=json", status=1).json
    (row,) = data["series"]
    assert (row["unit"], row["verdict"]) == ("instructions", "slower")
    assert 1000 < row["head"] - row["base"] < 2000


@needs("valgrind")
def test_counts_repeat_exactly_and_enter_the_history(space):
    space.add_families("launch", "tensormap")
    data = space.cli(
        "compare",
        "HEAD",
        "HEAD",
        "--self-check",
        "--instructions",
        "-b",
        "event|launch.Args4",
        "--format=json",
    ).json
    assert len(data["series"]) > 15
    assert {row["change"] for row in data["series"]} == {0}
    space.asv("run", "HEAD^!", "-b", "event.Query", "-b", "ImportCore.track", "-a", "repeat=1")
    counted = space.layers()["event.Query"]["bindings"]["instructions"]
    assert (
        space.asv_results()[data["head"]["commit"]]["event.Query.track_bindings"] == counted > 1000
    )
    assert "fresh interpreter" in space.layers()["startup.ImportCore"]["core"]["skipped"]


def test_without_valgrind_one_line_says_so(space, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("git", "cc", "gcc", "as", "ld", "readelf"):
        if found := shutil.which(name):
            (tmp_path / "bin" / name).symlink_to(found)
    env = {"PATH": tmp_path / "bin"}
    assert (
        space.asv("run", "-b", "event.Query", "-a", "repeat=1", env=env).err.count("no Valgrind")
        == 1
    )
    assert "Valgrind" not in space.asv("run", *EVENT, "-a", "repeat=1", env=env).said
    assert "no Valgrind" in space.cli("compare", *STEP, "--instructions", env=env, status=2).err


@pytest.mark.no_worker
def test_by_instructions_a_condition_stands_for_its_plain_call(space):
    space.add_conditions()
    with space.workspace() as (workspace, _):
        found = compare.select(workspace, [r"Event\.?Query.time_core"], instructions=True)
    assert [series.name("track") for series in found.counted] == ["event.Query.track_core"]
