"""Which project of a library's repo is built, and what counts as a change to it."""

import pytest

from cuda_overhead.app import init_library
from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.checkout import library, user_repo
from cuda_overhead.subject.checkout.projects import Tree
from cuda_overhead.subject.checkout.subject import is_library
from cuda_overhead.subject.checkout.worktree import Snapshot
from cuda_overhead.system import CannotMeasure, git
from tools.check import toy, toy_library


def project(name, *needs):
    return f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(needs)}\n'


def write(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def parts(repo, files, subfolder=""):
    write(repo, files)
    git.run(repo, "init", "--quiet", "--initial-branch=main")
    return library.plan(Tree(repo, toy.commit(repo, "Next")), subfolder, None).parts


@pytest.mark.parametrize(
    ("files", "subfolder", "expected"),
    [
        ({"pyproject.toml": project("My_Lib")}, "", [("", "my-lib")]),
        ({"setup.py": 'setup(name="old", version="1")'}, "", [("", "old")]),
        ({"setup.py": "setup()", "setup.cfg": "[metadata]\nname = old\n"}, "", [("", "old")]),
        ({"pyproject.toml": "[tool.ruff]", "py/pyproject.toml": project("a")}, "", [("py/", "a")]),
        ({"third_party/setup.py": "", "x/y/pyproject.toml": project("a")}, "", [("x/y/", "a")]),
        ({"a/pyproject.toml": project("a"), "b/pyproject.toml": project("b")}, "b/", [("b/", "b")]),
        ({"pyproject.toml": project("moved")}, "since/", [("", "moved")]),
        (
            {"a/pyproject.toml": project("a", "B>=1"), "b/pyproject.toml": project("b")},
            "",
            [("b/", "b"), ("a/", "a")],
        ),
    ],
)
def test_the_project_is_found_in_any_layout(tmp_path, files, subfolder, expected):
    found = parts(tmp_path, files, subfolder)
    assert [(part.project.folder, part.project.package) for part in found] == expected
    assert is_library(tmp_path)


def test_no_project_or_several_are_named(tmp_path):
    with pytest.raises(BrokenCommit, match=r"no pyproject\.toml or setup\.py"):
        parts(tmp_path, {"README.md": ""})
    with pytest.raises(CannotMeasure, match="several projects: a/, b/"):
        parts(tmp_path, {"a/pyproject.toml": project("a"), "b/pyproject.toml": project("b")})


def test_any_file_that_a_build_could_read_is_a_change_and_a_nights_results_are_not(tmp_path):
    def key(files):
        return parts(tmp_path, files)[0].project.digest

    first = key({"python/pyproject.toml": project("a"), "overhead/asv.conf.json": "{}"})
    beside = ("overhead/results/a.json", ".github/workflows/a.yml", "python/tests/a.py", "a.md")
    assert key(dict.fromkeys(beside, "new")) == first
    assert key({"csrc/kernel.cpp": "new"}) != first


def test_cuda_python_is_no_library_even_at_a_commit_that_cannot_be_built(tmp_path):
    parts(tmp_path, {"setup.py": 'setup(\n    name="cuda-python",\n)'})
    assert not is_library(tmp_path)


def test_the_working_tree_has_new_modules_but_no_environment_or_workspace(tmp_path):
    toy_library.start(repo := tmp_path / "repo")
    write(repo, {"env/pyvenv.cfg": "", "env/lib/a.py": "", "overhead/asv.conf.json": "{}"})
    assert not user_repo.has_uncommitted_changes(repo)
    write(repo, {"src/mylib/new.py": ""})
    snapshot = Snapshot(repo, tmp_path / "cache", whole=True)
    changed = git.run(snapshot.repo, "diff", "--name-only", f"{snapshot.commit}^", snapshot.commit)
    assert changed.split() == ["src/mylib/new.py"]


def test_a_commit_is_copied_with_its_submodules(tmp_path):
    toy_library.start(inner := tmp_path / "inner")
    toy_library.start(repo := tmp_path / "repo")
    git.run(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(inner), "third_party")
    commit = toy.commit(repo, "Add a submodule")
    inner.rename(tmp_path / "gone")
    user_repo.copy_commit(repo, commit, tmp_path / "copy")
    assert (tmp_path / "copy/third_party" / toy_library.C).is_file()


@pytest.mark.parametrize(
    "remote",
    [
        "https://me:s3cret@github.com/acme/lib.git",
        "git@github.com:acme/lib.git",
        "ssh://git@github.com:22/acme/lib/",
    ],
)
def test_a_workspace_links_to_the_library_without_a_token_and_overwrites_nothing(tmp_path, remote):
    toy_library.start(repo := tmp_path / "repo")
    git.run(repo, "remote", "add", "origin", remote)
    init_library.create(repo / "overhead", repo)
    config = (repo / "overhead/asv.conf.json").read_text()
    assert '"https://github.com/acme/lib/commit/"' in config
    assert "s3cret" not in config
    assert "import mylib\n" in (repo / "overhead" / init_library.EXAMPLE).read_text()
    with pytest.raises(CannotMeasure, match=r"overhead\.yml exists already"):
        init_library.create(repo / "other", repo)
    assert not (repo / "other").exists()
