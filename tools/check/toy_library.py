"""A git repo of a library that launches a kernel, with Python, C and a known history."""

from pathlib import Path

from tools.check import toy

COUNT, SLOWER_IN_PYTHON, SLOWER_IN_C = 20, 6, 14
SERIES = "example.Launch.time_python"
PYTHON, C = "src/mylib/launching.py", "csrc/grid.c"
CHECK = '    assert len(str(sorted([items, 256, 1]))) > 1, "no items"\n'
PYTHON_SLOWDOWN = PYTHON, "    blocks = blocks_for", f"{CHECK}    blocks = blocks_for"
C_SLOWDOWN = C, "STEPS = 40", "STEPS = 900"
_EDITS = {
    2: (PYTHON, '} blocks"', '} blocks of 256"'),
    4: (C, "enum {", "/* Stands for real work. */\nenum {"),
    SLOWER_IN_PYTHON: PYTHON_SLOWDOWN,
    8: (PYTHON, "(status,) = ", "[status] = "),
    10: (PYTHON, "\ndef describe", "\ndef unused():\n    return 1\n\n\ndef describe"),
    12: (C, "static PyMethodDef", "int unused(int n) { return n * n; }\n\nstatic PyMethodDef"),
    SLOWER_IN_C: C_SLOWDOWN,
    16: ("pyproject.toml", '"1.0"', '"1.1"'),
    18: (PYTHON, "RuntimeError(status)", 'RuntimeError(f"no launch: {status}")'),
}


def start(repo: Path) -> str:
    """Make the repo with its first commit, and return that."""
    toy.start(repo, "library")
    return toy.commit(repo, "Start")


def create(repo: Path) -> list[str]:
    """Return the commits, oldest first. Those without an edit change only the README."""
    commits = [start(repo)]
    for number in range(1, COUNT):
        if number in _EDITS:
            toy.edit(repo, *_EDITS[number])
        else:
            (repo / "README.md").write_text(f"# {number}\n")
        commits.append(toy.commit(repo, f"Commit {number}"))
    return commits
