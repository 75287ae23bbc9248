"""Commits of a checkout, built from source."""

import contextlib
import json
import re
import shutil
from types import SimpleNamespace

import pytest

from cuda_overhead import cli
from cuda_overhead.subject.build_cache import LIMIT_VARIABLE, BuildCache
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.system import git
from tests.helpers import QUERY, Space, files_in, own_cache
from tools.check import toy

PATHFINDER, BINDINGS, CORE = "cuda-pathfinder", "cuda-bindings", "cuda-core"


def built(done):
    return re.findall(r"^Building (\S+) at (\w+)", done.err, re.MULTILINE)


def test_each_distinct_input_is_built_once(space, repo):
    space.seek_no_leads()
    space.forgo_counts()
    with space.workspace() as (workspace, recorder):
        headers = Libraries(workspace.wheels, recorder.platform.python).runtime()[0][0]
    (space.root / ".asv/cache").unlink()
    own_cache(space.root / ".asv/cache")
    env, command = (
        {"CUDA_HOME": headers.resolve().parent},
        ("backfill", "main", "-b", toy.SERIES, "--repeat=1"),
    )
    before = files_in(repo.path)
    done = space.cli(*command, env=env, status=2)
    expected = {
        0: [PATHFINDER, BINDINGS, CORE],
        1: [BINDINGS, CORE],  # the version moves on from a tag
        4: [CORE],
        9: [CORE],
        toy.BROKEN: [BINDINGS],
        toy.BROKEN + 1: [BINDINGS, CORE],
        toy.SLOWER: [BINDINGS, CORE],
        22: [CORE],
        27: [PATHFINDER],
    }
    assert sorted(name for name, _ in built(done)) == sorted(
        n for names in expected.values() for n in names
    )
    assert "Downloading CUDA" not in done.err
    assert files_in(repo.path) == before

    records = {record.commit: record for record in space.runs("checkout")}
    assert records.keys() == set(repo.commits)
    assert {c for c, r in records.items() if not r.inherited_from} == {
        repo.commits[n] for n in expected
    }
    assert space.asv_results("results-checkout").keys() == {repo.commits[n] for n in expected}
    assert records[repo.commits[25]].inherited_from == repo.commits[toy.SLOWER]
    assert [records[commit].position for commit in repo.commits] == list(range(toy.COUNT))
    old, new = (records[repo.commits[n]].wheels for n in (toy.SLOWER, 22))
    assert [name for name in (PATHFINDER, BINDINGS, CORE) if old[name] != new[name]] == [CORE]
    assert f"Inherited from {repo.commits[27][:8]}" in space.cli("report").out
    assert "ns" in space.layers()["event.Query"]["core"]  # it checks what it was built against

    (reason,) = records[repo.commits[toy.BROKEN]].failures
    assert re.search(r"cuda-bindings does not build: \S*fast.c:\d+:\d+: error", reason)
    assert "error" in (space.root / re.search(r"The log is (\S+)\.", reason)[1]).read_text()

    again = space.cli(*command, env=env)
    assert "0 measured, 0 inherited, 8 already there, 0 failed, 1 known not to build" in again.out
    assert built(again) == []
    (repo.path / "README.md").write_text("newer")
    toy.commit(repo.path, "Only the docs")
    assert "0 measured, 1 inherited" in space.cli("backfill", "HEAD^!", *command[2:], env=env).out
    assert built(space.asv("run", f"{repo.commits[19]}^!", *QUERY, env=env)) == []


def test_continuous_flags_a_branch_and_warns_of_what_is_not_committed(space, repo):
    space.forgo_counts()
    git.run(repo.path, "checkout", "--quiet", "slow")
    (repo.path / "README.md").write_text("edited")
    done = space.asv("continuous", "main", "HEAD", "-b", toy.SERIES, status=1)
    assert re.search(rf"\| \+ .*{toy.SERIES}", done.out)
    assert "uncommitted changes" in done.err
    assert (repo.path / "README.md").read_text() == "edited"


def test_find_steps_round_the_broken_commit_to_the_slow_one(space, repo):
    said = space.asv("find", f"{repo.commits[toy.BROKEN - 1]}..{repo.commits[21]}", toy.SERIES).said
    assert f"Stepping round {repo.commits[toy.BROKEN][:8]}" in said
    assert f"Greatest regression found: {repo.commits[toy.SLOWER][:8]}" in said
    assert (
        "same wheels"
        in space.asv("find", f"{repo.commits[toy.SLOWER]}..{repo.commits[21]}", toy.SERIES).said
    )


def test_a_range_goes_on_past_a_broken_commit(space, repo):
    space.asv(
        "run", f"{repo.commits[toy.BROKEN - 1]}..{repo.commits[toy.BROKEN + 1]}", *QUERY, status=2
    )
    assert [bool(record.failures) for record in space.records("checkout")] == [False, True]


def test_a_checkout_and_the_releases_stay_apart(measured, repo):
    releases = {"CUDA_OVERHEAD_REPO": None}
    git.run(repo.path, "branch", "--move", "main", "<b>trunk")
    git.run(repo.path, "branch", "--delete", "--force", "slow")
    measured.asv("run", *QUERY)
    for env, commit in ((releases, measured.records()[0].commit), ({}, repo.commits[-1])):
        assert measured.cli("report", "--format=json", env=env).json["commit"] == commit
        measured.asv("publish", env=env)
        index = json.loads((measured.root / ".asv/html/index.json").read_text())
        assert commit in index["revision_to_hash"].values()
        assert list(measured.root.glob(f".asv/html/graphs/arch*/**/{toy.SERIES}.json"))
    assert index["params"]["branch"] == ["‹b›trunk"]


@pytest.mark.parametrize("form", ["tilde", "subfolder", "relative", "worktree", "url"])
def test_the_repo_may_be_given_in_any_form(space, repo, tmp_path, form):
    git.run(repo.path, "worktree", "add", "--quiet", "--detach", str(tmp_path / "tree"), "main^")
    given = {
        "tilde": "~/cuda python",
        "subfolder": repo.path / "cuda_core/cuda",
        "relative": "cuda python",
        "worktree": tmp_path / "tree",
        "url": repo.path.as_uri(),
    }
    env = {"CUDA_OVERHEAD_REPO": given[form]} | ({"HOME": tmp_path} if form == "tilde" else {})
    if form == "tilde":  # with another HOME, pip may not find its index
        space.cli("audit", "-b", toy.SERIES)
    Space(tmp_path).asv("run", "HEAD^!", *QUERY, "--config", "workspace/asv.conf.json", env=env)
    assert [r.commit for r in space.records("checkout")] == [
        repo.commits[-2 if form == "worktree" else -1]
    ]


def test_a_url_in_the_config_is_fetched_and_followed_when_it_changes(space, repo, tmp_path):
    def head():
        done = space.cli(
            "audit", "-b", toy.SERIES, "--format=json", env={"CUDA_OVERHEAD_REPO": None}
        )
        return done.json["commit"]

    shutil.copytree(repo.path, tmp_path / "fork")
    space.configure(repo=repo.path.as_uri())
    assert head() == repo.commits[-1]
    (repo.path / "README.md").write_text("newer")
    assert toy.commit(repo.path, "Newer") == head()
    space.configure(repo=(tmp_path / "fork").as_uri())
    assert head() == repo.commits[-1]


def test_a_shallow_clone_gets_the_command_that_deepens_it(space, repo, tmp_path):
    git.run(tmp_path, "clone", "--quiet", "--depth=1", repo.path.as_uri(), "shallow")
    said = space.asv("publish", env={"CUDA_OVERHEAD_REPO": tmp_path / "shallow"}, status=2).err
    assert f"git -C {tmp_path}/shallow fetch --unshallow --tags" in said
    assert (
        "does not exist" in space.asv("run", env={"CUDA_OVERHEAD_REPO": "/no/repo"}, status=2).err
    )


def test_stale_tags_and_a_missing_project_still_build(space, repo):
    git.run(repo.path, "tag", "--delete", "v13.0.0")
    git.run(repo.path, "tag", "v12.0.0", repo.commits[0])
    git.run(repo.path, "rm", "-rq", "cuda_pathfinder", "cuda_core")
    for name in ("setup.py", "cuda/bindings/driver.py"):
        path = repo.path / "cuda_bindings" / name
        path.write_text(
            path.read_text().replace(
                "from cuda.pathfinder import LIBRARY",
                'import cuda.pathfinder\nLIBRARY = "libcuda.so.1"',
            )
        )
    toy.commit(repo.path, "A backport")
    done = space.asv("run", "HEAD^!", *QUERY)
    (record,) = space.records("checkout")
    assert re.fullmatch(r"13\.0\.\d+\.dev0", record.packages[BINDINGS])
    assert f"The release {record.packages[PATHFINDER]} is used" in done.err
    assert record.ends["event.Query.time_core"].skipped


def test_two_majors_in_one_commit_have_two_histories(space, repo):
    toy.split_bindings(repo.path)
    toy.commit(repo.path, "Two lines")
    space.configure(cuda_major=12)
    space.asv("run", "HEAD^!", *QUERY)
    space.configure(cuda_major=13)
    space.asv("run", "HEAD^!", *QUERY)
    older, newer = space.records("checkout")
    assert (older.packages[BINDINGS][:5], newer.packages[BINDINGS]) == ("12.9.", "13.0.7")
    assert older.environment.name == f"{newer.environment.name}-CUDA_MAJOR12"
    space.configure(cuda_major=12)
    assert space.cli("report", "--format=json").json["packages"] == older.packages


@pytest.mark.parametrize(("driver", "line"), [(12090, {"CUDA_MAJOR": "12"}), (13000, {})])
def test_the_driver_chooses_the_major_if_the_config_does_not(space, repo, driver, line):
    with contextlib.chdir(space.root):
        workspace = cli.open_workspace()
        workspace.gpu = SimpleNamespace(cuda_version=driver)
        assert workspace.asv.environments()[0].variables == line


def test_bindings_that_do_not_import_stop_the_build_before_core(space, repo):
    (repo.path / "cuda_bindings/cuda/bindings/__init__.py").write_text("import not_there\n")
    toy.commit(repo.path, "Does not import")
    done = space.asv("run", "HEAD^!", *QUERY, status=2)
    assert re.search(r"cuda-bindings at \w+ does not import: .*'not_there'", done.said)
    assert CORE not in dict(built(done))


def test_packed_commits_are_measured_with_no_clone_and_no_index(space, repo, tmp_path):
    host = Space.create(tmp_path / "host")
    host.forgo_counts()
    (host.root / ".asv/cache").unlink()
    before, slower = repo.commits[toy.SLOWER - 1 : toy.SLOWER + 1]
    done = space.cli("pack", before, f"{slower}^!", "--without-libraries", "-o", host.root / "pack")
    assert "CUDA_OVERHEAD_REPO=wheelhouse" in done.out
    with space.workspace() as (_, recorder):
        nvrtc = recorder.command(slower).spec.libraries["nvrtc"][-1]
    shutil.rmtree(repo.path)
    env = {"CUDA_OVERHEAD_REPO": "pack", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": None}
    env["CUDA_HOME"] = nvrtc.rpartition("/lib/")[0]
    host.asv("continuous", f"{slower[:8]}^", slower, "-b", toy.SERIES, env=env, status=1)
    assert {record.commit for record in host.records("checkout")} == {before, slower}
    assert "was not packed" in host.asv("run", "main^!", *QUERY, env=env, status=2).said


def test_the_cache_drops_the_least_recently_used_but_nothing_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "0.0000035")

    def use(key):
        cache = BuildCache(tmp_path)
        cache.get(key, lambda folder: (folder / "file").write_bytes(bytes(1000)))
        return cache

    holder = use("a-held")
    for key in ("b-used-again", "c-oldest", "b-used-again", "d-new"):
        use(key).release()
    holder.release()
    assert sorted(path.name for path in tmp_path.glob("*-*")) == ["a-held", "b-used-again", "d-new"]
