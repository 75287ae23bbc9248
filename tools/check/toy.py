"""A git repo with cuda-python's shape: three projects, an extension, tags, and a known history."""

import shutil
from pathlib import Path

from cuda_overhead import git
from tools.check import common

COUNT, BROKEN, SLOWER = 30, 13, 18
SERIES = "event.Query.time_bindings"

_C = "cuda_bindings/cuda/bindings/fast.c"
_CORE = "cuda_core/cuda/core/__init__.py"
_EDITS = {
    4: (_CORE, "StreamOptions = dict", "StreamOptions = dict  # a"),
    9: (_CORE, "# a", "# b"),
    BROKEN: (_C, "WORK = 200 };", "WORK = 200 "),
    BROKEN + 1: (_C, "WORK = 200 ", "WORK = 200, };"),
    SLOWER: (_C, "WORK = 200", "WORK = 280"),
    22: (_CORE, "# b", "# c"),
    25: (_CORE, "# c", "# b"),  # as it was in SLOWER
    27: ("cuda_pathfinder/cuda/pathfinder/__init__.py", '.1"', '.1"  # a'),
}
_NOT_BUILT = ("README.md", "cuda_bindings/docs/page.txt", "cuda_core/tests/test_it.py")
_TAGS = {0: ("v13.0.0", "cuda-core-v1.0.0", "cuda-pathfinder-v1.0.0"), 20: ("v13.0.1",)}


def create(repo: Path) -> list[str]:
    """The commits of main, oldest first. The branch `slow` adds one that is slower still."""
    shutil.copytree(
        common.ROOT / "tests/data/toy", repo, ignore=shutil.ignore_patterns("__pycache__")
    )
    git.run(repo, "init", "--quiet", "--initial-branch=main")
    commits = []
    for number in range(COUNT):
        if number in _EDITS:
            _edit(repo, *_EDITS[number])
        else:
            path = repo / _NOT_BUILT[number % len(_NOT_BUILT)]
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"# {number}\n")
        commits.append(commit(repo, f"Commit {number}"))
        for tag in _TAGS.get(number, ()):
            git.run(repo, "tag", tag)
    git.run(repo, "checkout", "--quiet", "-b", "slow")
    _edit(repo, _C, "WORK = 280", "WORK = 600")
    commit(repo, "Slower still")
    git.run(repo, "checkout", "--quiet", "main")
    return commits


def commit(repo: Path, message: str) -> str:
    git.run(repo, "add", "--all")
    git.run(repo, "-c", "user.name=toy", "-c", "user.email=toy@invalid", "commit", "-qm", message)
    return git.run(repo, "rev-parse", "HEAD").strip()


def _edit(repo: Path, name: str, old: str, new: str) -> None:
    text = (repo / name).read_text()
    assert old in text
    (repo / name).write_text(text.replace(old, new))
