"""`asv run`, and what it may never do to results."""

import contextlib
import json
import os
import pty
import sys
import venv

import pytest

from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.measure.timing.speeds import Speeds
from cuda_overhead.model.series import Series
from cuda_overhead.subject.releases import history
from tests.helpers import QUERY, files_in

FAULTS = """
class Crash(Operation):
    def time_bindings(self):
        os.abort()

class Hang(Operation):
    timeout = 1
    def time_bindings(self):
        time.sleep(100)

class BadHandle(Operation):
    def time_c(self, calls=1):
        twins.event_query(calls, 0x1234)

class IgnoredStatus(Operation):
    def time_bindings(self):
        driver.cuStreamQuery(0x1234)

class NoContext(Operation):
    def time_bindings(self):
        driver.cuCtxSetCurrent(0)
        driver.cuMemAlloc(8)

class BadLater(Operation):
    def setup_bindings(self):
        self.event, self.left = gpu.cu.cuEventCreate(0), 100
    def time_bindings(self):
        driver.cuEventQuery(self.event)
        self.left -= 1
        if self.left == 0:
            driver.cuEventDestroy(self.event)

class Typo(Operation):
    def time_bindings(self):
        driver.cuNoSuchCall()

class LeavesACapture(Operation):
    def time_bindings(self):
        driver.cuStreamBeginCapture(self.stream, 2)
        raise ValueError("half way")

class Unmodelled(Operation):
    def time_bindings(self):
        driver.cuCtxResetPersistingL2Cache()
"""
MOODY = """
class Moody(Operation):
    def setup_bindings(self):
        if os.environ.get("MOOD") == "skip":
            raise Skip("not today")
        assert not os.environ.get("MOOD")
    def time_bindings(self):
        driver.cuCtxGetCurrent()
"""


def test_a_record_says_what_was_measured_and_where(measured):
    data = measured.cli("report", "--format", "json").json
    repo = history.generate(history.plan(measured.ledger()), measured.root / ".asv/cache")
    assert data["packages"] == history.pins_of(repo, data["commit"])
    assert (data["format"], data["driver"]) == (1, "null")
    assert data["python"] == "{}.{}.{}".format(*sys.version_info)
    query = next(o for o in data["operations"] if o["name"] == "event.Query")
    c, bindings, core = (query["layers"][name] for name in ("c", "bindings", "core"))
    assert query["upstream_id"] == "event.event_query"
    assert 0 < c["low"] <= c["ns"] <= c["high"]
    assert bindings["overhead_ns"] == pytest.approx(bindings["ns"] - c["ns"], abs=0.05)
    assert core["over_bindings_ns"] == pytest.approx(core["ns"] - bindings["ns"], abs=0.05)
    assert bindings["processes"] == 2
    assert "cupy" in query["layers"]["cupy"]["skipped"]
    stored = measured.asv_results()[data["commit"]]
    assert stored["event.Query.time_bindings"] == pytest.approx(bindings["ns"] * 1e-9, rel=1e-3)


def test_a_fault_fails_its_operation_alone(space):
    space.add_family(FAULTS)
    done = space.asv(
        "run", "HEAD^!", "-b", "extra.*time_", "-b", "stream.Query.time_", *QUERY, status=2
    )
    layers = space.layers()
    reasons = {
        "Crash": "signal 6",
        "Hang": "hung",
        "BadHandle": "cuEventQuery returned CUDA_ERROR_INVALID_HANDLE",
        "IgnoredStatus": "cuStreamQuery returned CUDA_ERROR_INVALID_HANDLE",
        "NoContext": "CUDA_ERROR_INVALID_CONTEXT",
        "BadLater": "CUDA_ERROR_INVALID_HANDLE",
        "Typo": "AttributeError",
        "LeavesACapture": "half way",
    }
    for name, reason in reasons.items():
        (layer,) = layers[f"extra.{name}"].values()
        assert reason in layer["failed"]
        assert reason in done.said
    assert "cuCtxResetPersistingL2Cache" in layers["extra.Unmodelled"]["bindings"]["skipped"]
    assert layers["event.Query"]["bindings"]["processes"] == 1
    assert layers["stream.Query"]["bindings"]["processes"] == 1


def test_good_results_outlast_quick_skipped_failed_and_narrow_runs(measured):
    measured.add_family(MOODY)
    moody = ("run", "HEAD^!", "-b", "Moody.time_", "-a", "repeat=1")
    measured.asv(*moody)
    assert measured.layers().keys() == {"event.Query", "event.Record", "extra.Moody"}
    before, files = measured.layers(), files_in(measured.root / "results")
    measured.asv(*moody, "--quick")
    measured.asv(*moody, "--dry-run")
    assert files_in(measured.root / "results") == files
    assert "Nothing was measured" in measured.asv(*moody, env={"MOOD": "skip"}, status=2).err
    measured.asv(*moody, env={"MOOD": "fail"}, status=2)
    assert measured.layers() == before
    assert files.items() <= files_in(measured.root / "results").items()
    assert measured.asv_results()[measured.records()[-1].commit]["extra.Moody.time_bindings"] > 0


@pytest.mark.parametrize(
    ("mood", "flag"), [("skip", "--skip-existing"), ("fail", "--skip-existing-successful")]
)
def test_a_run_with_no_result_does_not_count_as_done(space, mood, flag):
    space.add_family(MOODY)
    moody = ("run", "HEAD^!", "-b", "Moody.time_", "-a", "repeat=1")
    space.asv(*moody, env={"MOOD": mood}, status=2)
    space.asv(*moody, flag)
    assert "ns" in space.layers()["extra.Moody"]["bindings"]


def test_a_resume_measures_exactly_what_is_missing(measured):
    resume = (
        "run",
        "HEAD~3..HEAD",
        *QUERY,
        "-b",
        "stream.Query.time_",
        "--skip-existing-successful",
    )
    measured.asv(*resume)
    added = [sorted(r.operations.keys() - {"reference.Workload"}) for r in measured.records()[2:]]
    assert added == [["stream.Query"], ["stream.Query"], ["event.Query", "stream.Query"]]
    assert "Nothing is missing" in measured.asv(*resume).out
    assert len(measured.records()) == 5


def test_samples_can_be_appended(measured):
    measured.asv("run", "HEAD^!", *QUERY, "--append-samples")
    assert measured.layers()["event.Query"]["c"]["processes"] == 3


def test_a_new_version_starts_anew_and_keeps_the_old(measured):
    measured.edit(
        "benchmarks/event.py", '"event.event_query"', '"event.event_query"\n    version = 2'
    )
    assert "Outdated" in measured.cli("report").out
    measured.asv("run", "HEAD^!", *QUERY, "--skip-existing-successful")
    assert "Outdated" not in measured.cli("report").out
    assert [r.operations["event.Query"].version for r in measured.records()] == [1, 1, 2]


def test_reformatting_keeps_the_history(measured):
    measured.edit(
        "benchmarks/event.py", "cuEventQuery(self.event)", "cuEventQuery(\n  self.event,\n)  # poll"
    )
    assert "Nothing is missing" in measured.asv("run", "HEAD^!", *QUERY, "--skip-existing").out
    measured.asv("publish")
    assert list(measured.root.glob(".asv/html/graphs/**/event.Query.time_bindings.json"))


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["v99^!"], {}, "Unknown revision"),
        (["-b", "nothing"], {}, "No benchmarks selected"),
        (["-b", "("], {}, "not a regular expression"),
        (["HEAD..HEAD"], {}, "No commit"),
        (["-a", "repeat=-1"], {}, "whole number"),
        (["--set-commit-hash", "HEAD^"], {}, "another's hash"),
        (["--machine", "../up"], {}, "cannot name a machine"),
        ([], {"CC": "no-such-cc"}, "No C compiler"),
        ([], {"CUDA_OVERHEAD_DRIVER": "cpu"}, "Use auto, gpu or null"),
    ],
)
def test_a_run_that_cannot_start_says_why(space, arguments, env, message):
    assert message in space.asv("run", *arguments, env=env, status=2).said
    assert space.records() == []


def test_a_stray_package_cannot_shadow_the_commit(space, tmp_path):
    (tmp_path / "cuda/bindings").mkdir(parents=True)
    for name in ("cuda/__init__.py", "cuda/bindings/__init__.py"):
        (tmp_path / name).write_text("raise SystemExit('the stray copy')")
    space.asv("run", "v13.1.1^!", *QUERY, env={"PYTHONPATH": tmp_path})
    assert space.records()[0].packages["cuda-bindings"] == "13.1.1"


def test_the_commit_comes_before_bindings_that_a_requirement_has_brought(space):
    """As PyTorch brings them."""
    space.asv("setup")
    (site,) = space.root.glob(".asv/env/*/lib/*/site-packages")
    (site / "cuda/bindings").mkdir(parents=True)
    (site / "cuda/bindings/__init__.py").write_text("raise SystemExit('the stray copy')")
    space.asv("run", "v13.1.1^!", "-b", "ImportDriver.time_", "-a", "repeat=1")
    assert space.records()[0].packages["cuda-bindings"] == "13.1.1"


def test_a_worker_that_imports_another_version_stores_no_time(space):
    (space.root / "benchmarks/__init__.py").write_text(
        "import sys\nif found := sys.modules.get('cuda.bindings'):\n    found.__version__ = '1.0'"
    )
    assert "imported cuda-bindings 1.0" in space.asv("run", "HEAD^!", *QUERY, status=2).said
    assert all(end.failed for end in space.records()[0].ends.values())


def test_what_is_installed_is_measured_and_never_mislabelled(space, tmp_path):
    with space.workspace() as (workspace, recorder):
        build = recorder.command(workspace.revisions.commit("v13.2.0")).spec.build
    venv.create(tmp_path / "venv")
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "editable.pth").write_text(build)
    for flag, env in (
        ("--python=same", {"PYTHONPATH": build}),
        (f"-Eexisting:{tmp_path}/venv/bin/python", {}),
    ):
        said = space.asv("run", flag, *QUERY, env=env).said
        assert "cuda-bindings 13.2.0" in said
        assert "not stored" in said
    assert (
        "cannot be stored" in space.asv("run", flag, *QUERY, "--set-commit-hash=HEAD", status=2).err
    )
    assert space.records() == []
    space.asv("run", flag, *QUERY, "--set-commit-hash=v13.2.0")
    assert space.records()[0].revision == "v13.2.0"


def test_a_terminal_gets_a_progress_display(space):
    ours, theirs = pty.openpty()
    shown = b""
    with space.start("asv", "run", "HEAD^!", *QUERY, stderr=theirs, env={"TERM": "xterm"}) as run:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert run.returncode == 0
    assert b"Process 1/1" in shown


def test_a_variable_that_changes_costs_gives_a_history_of_its_own(measured):
    blocking = {"CUDA_LAUNCH_BLOCKING": "1"}
    again = ("run", "HEAD^!", *QUERY, "--skip-existing-successful")
    assert "With CUDA_LAUNCH_BLOCKING=1" in measured.asv(*again, env=blocking).out
    *_, plain, marked = (record.environment for record in measured.records())
    assert (plain.variables, marked.variables) == ({}, blocking)
    assert plain.name != marked.name
    assert measured.cli("report", "--format=json").json["variables"] == {}


def test_runs_on_a_host_share_one_speed_and_one_that_is_far_slower_says_so(space):
    space.keeps_speeds = True
    space.asv("run", "HEAD^!", *QUERY)
    first = space.records()[0].loudness
    files = list((space.root / ".asv/speeds").glob("*"))
    assert [json.loads(file.read_text())["usual_ns"] for file in files] == (
        [] if first.never_quiet else [first.usual_ns]
    )
    with space.workspace() as (workspace, recorder):
        command = recorder.command(workspace.revisions.commit("HEAD"))
    usual_ns = first.probe_ns // 3
    earlier_run = {Series("a", "c"): [Batch([1.0], [usual_ns] * 2)]}
    Speeds(space.root / ".asv/speeds").note(command, [earlier_run])
    assert "LOUD HOST" in space.asv("run", "HEAD^!", *QUERY).said
    loudness = space.records()[1].loudness
    assert (loudness.never_quiet, loudness.usual_ns) == (True, usual_ns)


def test_new_goes_back_to_an_environment_that_a_run_did_not_reach(measured):
    measured.configure(matrix={"env": {"WAY": ["late"]}})
    measured.asv("run", "HEAD^^!", *QUERY)
    measured.configure(matrix={"env": {"WAY": [None, "late"]}})
    measured.asv("run", "NEW", *QUERY)
    head = measured.records()[0].commit
    assert {r.environment.variables.get("WAY") for r in measured.records()[3:]} == {None, "late"}
    assert {record.commit for record in measured.records()[3:]} == {head}
    assert "Nothing is new" in measured.asv("run", "NEW", *QUERY).out
