"""Whose fault a failed build is. Only a commit's is stored, and none leaks an index's token."""

import itertools
import os
import shutil
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from cuda_overhead.system import processes
from tests.helpers import QUERY, write_program, write_wheel
from tests.index import NO_OTHER_INDEX, PATH_TOKEN, QUERY_TOKEN, leaked, package_index
from tools.check import toy

LOADER = "cuda_pathfinder/pyproject.toml"
QUICK = ("-b", toy.SERIES, "-a", "repeat=1")


@pytest.fixture(scope="module")
def real_tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    command = [sys.executable, "-m", "pip", "download", "-q", "-d", folder]
    processes.output([*command, "setuptools>=80", "setuptools-scm>=8"], "pip")
    return folder


@pytest.fixture
def needy(space, repo, real_tools, tmp_path):
    """HEAD needs a tool that only the test's index has: 1.0 on the commit's day, and 2.0 today."""
    space.seek_no_leads()
    with space.workspace() as (_, recorder):
        recorder.command(repo.commits[-1])  # all else comes from the usual index
    name = f"tool{uuid.uuid4().hex}"  # the tests share their cache
    toy.edit(repo.path, LOADER, "requires = [", f'requires = ["{name}", ')
    commit = toy.commit(repo.path, "Needs a tool")
    links = shutil.copytree(real_tools, tmp_path / "links")
    with package_index() as index:
        for version, uploaded in (("1.0", "2025-01-01"), ("2.0", "2030-01-01")):
            index.add(write_wheel(tmp_path, name, version), uploaded)
        env = NO_OTHER_INDEX | {"PIP_INDEX_URL": index.private_url, "PIP_FIND_LINKS": links}
        yield SimpleNamespace(name=name, commit=commit, index=index, env=env, links=links)


def tool_version(space, needy):
    (record,) = (r for r in space.records("checkout") if r.commit == needy.commit)
    tools = dict(each.split("-") for each in record.build_tools["cuda-pathfinder"].split())
    return tools[needy.name]


@pytest.mark.parametrize("fault", [429, "login"])
def test_one_bad_answer_does_not_change_the_day_of_the_tools(space, needy, fault):
    if fault == 429:  # pip would take this one, and succeed
        write_wheel(needy.links, needy.name, "0.5")
    needy.index.faults[needy.name] = iter([fault])
    done = space.asv("run", "HEAD^!", *QUICK, env=needy.env)
    assert tool_version(space, needy) == "1.0"
    assert "today's" not in done.err


def test_an_index_with_no_dates_supplies_todays_tools(space, needy):
    for file in needy.index.pages[needy.name]:
        del file["upload-time"]
    assert "today's are used" in space.asv("run", "HEAD^!", *QUICK, env=needy.env).err
    assert tool_version(space, needy) == "2.0"


def test_an_index_that_is_down_is_not_stored_leaks_no_token_and_is_tried_again(space, repo, needy):
    toy.edit(repo.path, LOADER, f'"{needy.name}", ', "")
    later = toy.commit(repo.path, "Needs it no more, so it builds with no index")
    space.asv("run", f"{repo.commits[-1]}^!", *QUICK)
    needy.index.faults["*"] = itertools.repeat("broken")
    url = f"{needy.index.private_url}?token={QUERY_TOKEN}"
    down = needy.env | {"PIP_INDEX_URL": url}
    run = space.asv("run", "NEW", *QUICK, "--show-stderr", env=down, status=2)
    assert "index is unreachable" in run.err
    asked = ("compare", repo.commits[-1], needy.commit, "-b", toy.SERIES, "--format=markdown")
    posted = space.cli(*asked, env=down, status=2)
    assert "index is unreachable" in posted.out
    assert [record.commit for record in space.records("checkout")] == [repo.commits[-1]]
    space.asv("publish")
    assert leaked(run.said, posted.said, space.root / "results", space.root / ".asv/html") == []
    log = space.root / run.err.rpartition("output is in ")[2].strip().removesuffix(".")
    assert (PATH_TOKEN in log.read_text(), log.stat().st_mode & 0o077) == (True, 0)

    needy.index.faults.clear()
    space.asv("run", "NEW", *QUICK, env=needy.env)
    records = space.runs("checkout")
    assert [(r.commit, r.failures) for r in records[1:]] == [(needy.commit, {}), (later, {})]
    assert tool_version(space, needy) == "1.0"


def test_a_commit_that_new_leaves_out_stays_new_after_a_later_one_is_stored(space, repo, needy):
    toy.edit(repo.path, LOADER, f'"{needy.name}", ', "")
    later = toy.commit(repo.path, "Needs it no more")
    space.asv("run", f"{repo.commits[-1]}^!", *QUICK)
    needy.index.faults["*"] = itertools.repeat("login")
    assert "NEW tries it again" in space.asv("run", "NEW", *QUICK, env=needy.env, status=2).said
    needy.index.faults.clear()
    space.asv("run", "NEW", *QUICK, env=needy.env)
    assert [record.commit for record in space.runs("checkout")[1:]] == [later, needy.commit]
    assert list(space.root.glob("results/*/*/left-out.txt")) == []


@pytest.mark.parametrize("fault", ["broken", 403])
def test_another_source_does_not_stand_in_for_the_main_index(space, needy, tmp_path, fault):
    with package_index() as extra:
        extra.add(write_wheel(tmp_path, needy.name, "0.5"), "2024-01-01")
        env = needy.env | {"PIP_EXTRA_INDEX_URL": extra.url}
        needy.index.faults[needy.name] = itertools.repeat(fault)
        space.asv("run", "HEAD^!", *QUICK, env=env, status=2)
        needy.index.faults, extra.faults = {}, {"*": itertools.repeat(403)}
        space.asv("run", "HEAD^!", *QUICK, env=env)
    assert tool_version(space, needy) == "1.0"


@pytest.mark.parametrize("line", ["os.abort()", "from urllib.request import URLErrors"])
def test_a_commits_crash_or_typo_is_not_taken_for_the_machines_fault(space, repo, line):
    toy.edit(repo.path, "cuda_bindings/setup.py", "import os\n", f"import os\n{line}\n")
    toy.commit(repo.path, "Fails")
    space.asv("run", "HEAD^!", *QUICK, status=2)
    assert "does not build" in next(iter(space.records("checkout")[0].failures))


def test_a_tool_that_the_index_lacks_is_not_stored_and_the_range_goes_on(space, repo, needy):
    needy.index.pages.clear()
    said = space.asv("run", "HEAD~2..HEAD", *QUICK, env=needy.env, status=2).said
    assert f"not stored: {needy.commit[:8]}" in said
    assert [record.commit for record in space.records("checkout")] == [repo.commits[-1]]


@pytest.mark.parametrize(
    ("misbehaviour", "cause"),
    [
        ("echo 'gcc: fatal error: Killed signal terminated program cc1' >&2", "perhaps for memory"),
        ("echo 'x.c:1:1: fatal error: error writing: Disk quota exceeded' >&2", "disk is full"),
        ("echo 'gcc: error: cannot execute cc1' >&2", "cannot compile an empty C extension"),
    ],
)
def test_a_compiler_that_fails_is_no_fault_of_the_commit(
    space, repo, tmp_path, misbehaviour, cause
):
    script = f'case "$*" in *-shared* | *" -c "*) {misbehaviour}; exit 1;; esac; exec gcc "$@"'
    env = {"CC": write_program(tmp_path / "cc", script)}
    assert cause in space.asv("run", "HEAD^!", *QUICK, env=env, status=2).err
    assert space.records("checkout") == []


def test_a_backends_own_words_stay_in_the_log(space, repo):
    words = f"raise RuntimeError('no access with {PATH_TOKEN}')\n"
    toy.edit(repo.path, "cuda_bindings/setup.py", "import os\n", words)
    toy.commit(repo.path, "Fails")
    done = space.asv("run", "HEAD^!", *QUICK, status=2)
    (reason,) = space.records("checkout")[0].failures
    assert "its build backend raised RuntimeError" in reason
    assert leaked(done.said, space.root / "results") == []


def test_a_cached_file_that_is_cut_short_is_built_again(space, repo):
    toy.edit(repo.path, "cuda_bindings/cuda/bindings/fast.c", "280", f"281 /* {uuid.uuid4()} */")
    commit = toy.commit(repo.path, "Has wheels of its own")
    with space.workspace() as (_, recorder):
        build = Path(recorder.command(commit).spec.build)
        key = recorder.subject.wheel_keys(commit, recorder.platform.python)["cuda-bindings"]
    for file in (*build.rglob("*.so"), *build.parent.glob(f"cuda-bindings-{key}/*.whl")):
        os.truncate(file, 1000)
    done = space.asv("run", "HEAD^!", *QUERY)
    assert "is damaged, and is made again" in done.err
    assert "Building cuda-bindings" in done.err
    assert not space.records("checkout")[0].failures
