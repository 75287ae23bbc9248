"""What is built for a commit, in every layout and age. Nothing is built here."""

import json
import os
import shutil
from datetime import UTC, datetime

import pytest

from cuda_overhead.subject import ledger
from cuda_overhead.subject.base import BrokenCommit, UnmeasurableCommit
from cuda_overhead.subject.checkout import compiling, cuda_python, progress
from cuda_overhead.subject.checkout.progress import Module
from cuda_overhead.subject.checkout.projects import Tree
from cuda_overhead.subject.checkout.worktree import Snapshot
from cuda_overhead.system import git
from cuda_overhead.system.errors import CannotMeasure
from cuda_overhead.worker.packages import BINDINGS, CORE, LOADER
from tests.helpers import ROOT, files_in
from tools.check import toy

RELEASES = ledger.read(ROOT / "releases.jsonl")
DECLARATIONS = "cuda_bindings/cuda/bindings/cydriver.pxd"


@pytest.fixture
def repo(tmp_path):
    toy.start(path := tmp_path / "repo")
    toy.commit(path, "First")
    return path


def parts(repo, major=None, date=toy.DATE):
    """Of the working tree, once it is committed."""
    made = cuda_python.plan(Tree(repo, toy.commit(repo, "Next", date)), major, RELEASES)
    return {part.project.package: part for part in made.parts}


def test_projects_are_found_by_what_they_declare(repo):
    (repo / "src").mkdir()
    (repo / "cuda_bindings").rename(repo / "src/low level")
    shutil.copytree(repo / "cuda_core", repo / "cuda_core/tests/fixture")
    toy.edit(repo, "cuda_core/pyproject.toml", '"cuda-core"', "'Cuda_Core'")
    assert [(package, part.project.folder) for package, part in parts(repo).items()] == [
        (LOADER, "cuda_pathfinder/"),
        (BINDINGS, "src/low level/"),
        (CORE, "cuda_core/"),
    ]
    shutil.copytree(repo / "cuda_core", repo / "copy")
    with pytest.raises(BrokenCommit, match="copy/ and cuda_core/ declare the same package"):
        parts(repo)


def test_each_of_two_majors_has_its_own_folder_tags_and_minimum(repo):
    toy.split_bindings(repo)
    toy.commit(repo, "Two lines")
    for tag in ("v12.9.20", "v13.0.1"):
        git.run(repo, "tag", tag)
    chosen = [parts(repo, major)[BINDINGS] for major in (None, 13, 12)]
    assert [(part.project.folder, part.version) for part in chosen] == [
        ("cuda_bindings_13/", "13.0.7"),  # core's minimum
        ("cuda_bindings_13/", "13.0.7"),
        ("cuda_bindings_12/", "12.9.21.dev0"),
    ]


def test_a_major_that_the_commit_lacks_is_named(repo):
    with pytest.raises(UnmeasurableCommit, match=r"only for CUDA 13, but .* asks for 12") as caught:
        parts(repo, 12)
    assert not isinstance(caught.value, BrokenCommit)  # which would be stored


@pytest.mark.parametrize(
    ("tags", "cuda", "version"),
    [
        (["v13.0.0"], 13000, "13.0.1.dev0"),
        (["v13.0.0", "v13.1.1"], 13090, "13.9.0"),  # stale
        (["v12.0.0", "v13.9.0rc1"], 13090, "13.9.0"),
        ([], 13090, "13.9.0"),
        ([], 13010, "13.1.2.dev0"),  # after the ledger's 13.1.1
    ],
)
def test_the_version_fits_the_headers_whatever_the_tags(repo, tags, cuda, version):
    for tag in tags:
        git.run(repo, "tag", tag)
    toy.edit(repo, DECLARATIONS, "13000", str(cuda))
    assert parts(repo)[BINDINGS].version == version


def test_tools_are_of_the_day_that_the_requirements_or_the_headers_changed(repo):
    def days(date):
        found = parts(repo, date=date).values()
        return [f"{datetime.fromtimestamp(part.tools_date_s, UTC):%m-%d}" for part in found]

    toy.edit(repo, "cuda_core/pyproject.toml", "dependencies = []", 'dependencies = ["numpy"]')
    assert days("2025-09-01") == ["08-15", "08-15", "08-15"]
    toy.edit(repo, "cuda_core/pyproject.toml", "setuptools>=80", "setuptools>=80.1")
    assert days("2025-10-01") == ["08-15", "08-15", "10-01"]
    toy.edit(repo, DECLARATIONS, "13000", "13010")
    assert days("2025-12-01") == ["12-01", "12-01", "12-01"]


@pytest.mark.parametrize(("date", "from_source"), [("2025-07-01", True), ("2026-06-01", False)])
def test_a_backport_takes_a_released_loader_in_place_of_its_frozen_one(repo, date, from_source):
    git.run(repo, "checkout", "--quiet", "--orphan", "12.9.x")
    toy.edit(repo, DECLARATIONS, "13000", "12090")
    assert (LOADER in parts(repo, date=date)) == from_source


def test_a_file_that_a_link_leads_to_is_an_input(repo):
    (repo / "shared.py").write_text("1")
    (repo / "cuda_core/_shared.py").symlink_to("../shared.py")
    before = parts(repo)
    (repo / "shared.py").write_text("2")
    assert [p for p, part in parts(repo).items() if part.project != before[p].project] == [CORE]


def test_the_working_tree_is_read_with_untracked_files_and_left_alone(repo, tmp_path):
    assert Snapshot(repo, tmp_path).commit == git.ask(repo, "rev-parse", "HEAD")
    (repo / ".gitignore").write_text("*.so\n")
    for name in ("cuda_core/new µ.py", "cuda_core/built.so", "notes.txt", "cuda_core/setup.py"):
        (repo / name).write_text("new")
    (repo / DECLARATIONS).unlink()
    before = files_in(repo)
    snapshot = Snapshot(repo, tmp_path)
    changed = git.run(snapshot.repo, "diff", "-z", "--name-status", "HEAD", snapshot.commit)
    assert changed.split("\0")[:-1] == [
        *("D", DECLARATIONS),
        *("A", "cuda_core/new µ.py"),
        *("M", "cuda_core/setup.py"),
    ]
    assert files_in(repo) == before


def test_the_users_limit_on_jobs_is_kept(monkeypatch):
    for name in ("CUDA_PYTHON_PARALLEL_LEVEL", "PARALLEL_LEVEL"):
        monkeypatch.delenv(name, raising=False)
    assert 1 <= compiling.jobs() <= len(os.sched_getaffinity(0))
    monkeypatch.setenv("CUDA_PYTHON_PARALLEL_LEVEL", " 37 ")
    assert compiling.jobs() == 37
    monkeypatch.setenv("CUDA_PYTHON_PARALLEL_LEVEL", "all")
    with pytest.raises(CannotMeasure, match="number of parallel jobs, not 'all'"):
        compiling.jobs()


def translated(name, source_mb, generated_mb, took_s, **later):
    times_s = {"planned": 0, "translating": 0, "translated": took_s, "queued": 100} | later
    return Module(f"cuda.bindings.{name}", source_mb * 1e6, generated_mb * 1e6, times_s)


def test_progress_names_the_modules_in_work_and_takes_the_time_left_from_their_sizes():
    """The sizes and times are those of a real first build, whose compiling took 430 s."""
    modules = [
        translated("driver", 2.2, 37.1, 22, compiling=100),
        translated("nvml", 1.1, 27.7, 18, compiling=100),
        translated("runtime", 1.5, 27.4, 18),
        *(translated(f"small{n}", 0.1, 1.5, 2.5) for n in range(27)),
    ]
    assert progress.describe([], 1, 0) == "preparing"
    said = progress.describe(modules, 2, 110)
    assert said == "0 of 30 modules compiled, about 7 min left, now driver, nvml"
    early_s, late_s = (progress.seconds_left(modules, 2, now_s) for now_s in (110, 230))
    assert early_s - late_s == pytest.approx(120, abs=10)
    assert progress.seconds_left(modules, 1, 110) > 1.8 * early_s
    # On a machine four times as slow, the module that has not started takes longer too.
    assert progress.seconds_left(modules, 2, 100 + 4 * 200) > 1.25 * early_s


def test_progress_leaves_out_what_the_caches_have():
    times_s = {"translating": 0, "reused": 0, "queued": 10, "compiling": 10}
    cached = Module("cuda.core.big", 10**7, 10**8, times_s)
    edited = translated("edited", 0.1, 1.5, 2.5, compiling=10)
    assert progress.seconds_left([cached, edited], 2, 11) < 10


def test_progress_keeps_a_modules_size_when_it_is_listed_again(tmp_path):
    events = [["planned", 2_000], ["queued", 37_000], ["compiling", 0], ["planned", 37_000]]
    lines = (json.dumps([event, "cuda.bindings.driver", size, 1.0]) for event, size in events)
    (tmp_path / "events").write_text("\n".join(lines) + "\n")
    (module,) = progress.read(tmp_path / "events")
    assert (module.source_bytes, module.generated_bytes, module.is_in_work) == (2_000, 37_000, True)


@pytest.mark.parametrize(("newest", "version"), [("13.3.0", 13030), ("14.1.0", 13000)])
def test_headers_are_as_new_as_the_declarations_say_within_their_major(repo, newest, version):
    path = repo / DECLARATIONS
    path.write_text(f"# generated across versions from 12.9.0 to {newest}\n{path.read_text()}")
    made = cuda_python.plan(Tree(repo, toy.commit(repo, "Next")), None, RELEASES)
    assert made.cuda_version == version
