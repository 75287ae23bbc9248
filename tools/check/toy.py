"""A git repo with cuda-python's shape: three projects, an extension, tags, and a known history."""

import shutil
from pathlib import Path

from cuda_overhead.system import git
from tools.check import common

COUNT, BROKEN, SLOWER = 30, 13, 18
SERIES = "event.Query.time_bindings"
DATE = "2025-08-15"

C = "cuda_bindings/cuda/bindings/fast.c"
CORE = "cuda_core/cuda/core/__init__.py"
_EDITS = {
    4: (CORE, "StreamOptions = dict", "StreamOptions = dict  # a"),
    9: (CORE, "# a", "# b"),
    BROKEN: (C, "WORK = 200 };", "WORK = 200 "),
    BROKEN + 1: (C, "WORK = 200 ", "WORK = 200, };"),
    SLOWER: (C, "WORK = 200", "WORK = 280"),
    22: (CORE, "# b", "# c"),
    25: (CORE, "# c", "# b"),  # as it was in SLOWER
    27: ("cuda_pathfinder/cuda/pathfinder/__init__.py", '.1"', '.1"  # a'),
}
_DRIVER = "cuda_bindings/cuda/bindings/driver.py"
_RETURN = "    return Py_BuildValue"
_TWICE = "({ CUevent handle = PyLong_AsVoidPtr(event); query(handle); query(handle); })"
_HELPER = """
def _validate(event):
    if not isinstance(event, int) or event.bit_length() > 64:
        raise TypeError(event)
    return min(max(event, 0), 2**64 - 1)


def cuEventQuery(event, _query=cuEventQuery):
    return _query(_validate(event))


def __getattr__"""
FAULTS = {
    "helper": (_DRIVER, "\ndef __getattr__", _HELPER),
    "loop": (C, "step < WORK", "step < WORK + 100"),
    "allocation": (
        C,
        _RETURN,
        "    for (int n = 0; n < 8; n++) { void *volatile kept = malloc(512); free(kept); }\n"
        + _RETURN,
    ),
    "driver call": (C, "query(PyLong_AsVoidPtr(event))", _TWICE),
    "converted call": (C, _RETURN, f"    query(PyLong_AsVoidPtr(event));\n{_RETURN}"),
    "import": (_DRIVER, "import ctypes\n", "import ctypes\nimport fractions\n"),
}
"""Edits that each make SERIES slower, or else the import of the driver module."""
_NOT_BUILT = ("README.md", "cuda_bindings/docs/page.txt", "cuda_core/tests/test_it.py")
_TAGS = ("v13.0.0", "cuda-core-v1.0.0", "cuda-pathfinder-v1.0.0")


def create(repo: Path) -> list[str]:
    """The commits of main, oldest first. The branch `slow` adds one that is slower still."""
    start(repo)
    commits = []
    for number in range(COUNT):
        if number in _EDITS:
            edit(repo, *_EDITS[number])
        else:
            path = repo / _NOT_BUILT[number % len(_NOT_BUILT)]
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"# {number}\n")
        commits.append(commit(repo, f"Commit {number}"))
    for tag in _TAGS:
        git.run(repo, "tag", tag, commits[0])
    git.run(repo, "checkout", "--quiet", "-b", "slow")
    edit(repo, C, "WORK = 280", "WORK = 600")
    commit(repo, "Slower still")
    git.run(repo, "checkout", "--quiet", "main")
    return commits


def start(repo: Path, files: str = "toy") -> None:
    """A repo with a folder of tests/data as its working tree, and no commit."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(common.ROOT / "tests/data" / files, repo, ignore=ignore)
    git.run(repo, "init", "--quiet", "--initial-branch=main")


def narrow_suite(workspace: Path) -> None:
    """Leave event.Query alone in a workspace's suite, since the toy can run nothing else."""
    suite = workspace / "benchmarks"
    head, *classes = (suite / "event.py").read_text().split("\nclass ")
    kept = [each for each in classes if each.startswith(("_", "Query("))]
    (suite / "event.py").write_text("\nclass ".join([head, *kept]))
    for file in suite.glob("*.*"):
        if file.stem not in ("__init__", "event", "reference"):
            file.unlink()


def split_bindings(repo: Path) -> None:
    """Into a folder for each CUDA major, as upstream's are from 13.5.0 on."""
    newer, older = repo / "cuda_bindings_13", repo / "cuda_bindings_12"
    shutil.copytree((repo / "cuda_bindings").rename(newer), older)
    edit(older, "cuda/bindings/cydriver.pxd", "13000", "12090")
    edit(older, "cuda/bindings/fast.c", "== 1300", "== 1209")
    edit(newer, "pyproject.toml", "v[0-9]*", "v13.*")
    edit(older, "pyproject.toml", "v[0-9]*", "v12.9.[1-9]*")
    extras = 'cu12 = ["cuda-bindings>=12.9.8,<13"]\ncu13 = ["cuda-bindings>=13.0.7,<14"]\n'
    with (repo / "cuda_core/pyproject.toml").open("a") as file:
        file.write(f"\n[project.optional-dependencies]\n{extras}")


def commit(repo: Path, message: str, date: str = DATE) -> str:
    """The date is fixed, because it chooses the build tools."""
    about = {"NAME": "toy", "EMAIL": "toy@invalid", "DATE": f"{date}T12:00:00Z"}
    variables = {f"GIT_{who}_{key}": about[key] for who in ("AUTHOR", "COMMITTER") for key in about}
    git.run(repo, "add", "--all")
    git.run(repo, "commit", "--allow-empty", "-qm", message, variables=variables)
    return git.run(repo, "rev-parse", "HEAD").strip()


def edit(repo: Path, name: str, old: str, new: str) -> None:
    text = (repo / name).read_text()
    assert old in text
    (repo / name).write_text(text.replace(old, new))
