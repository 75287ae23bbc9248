"""`cuda-overhead why REV`, on a library in which each function wastes in one known way."""

import os
import re
import shutil

import pytest

from cuda_overhead.store.records import Store
from tests.helpers import ROOT, Space, needs, without_valgrind
from tools.check import toy

IN_PYTHON = "imports makes_a_class makes_a_function catches drops_an_object asks_twice sorts"
CALLS = {name: f"wasteful.{name}()" for name in IN_PYTHON.split()}
CALLS |= {f"c_{name}": f"compiled.{name}()" for name in ("imports", "catches", "looks_up", "waits")}
CALLS["c_calls"] = "compiled.calls(wasteful.called_from_c)"
FAMILY = (
    "import wasteful\nfrom wasteful import compiled\nfrom cuda_overhead.suite import Operation\n"
)
FAMILY += "".join(
    f"class Of_{name}(Operation):\n    def time_python(self):\n        {call}\n"
    for name, call in CALLS.items()
)


def marked_lines(repo):
    """Return the kind that each line's comment asks for."""
    return {
        (file, number, found[1])
        for file in ("wasteful/__init__.py", "compiled.c")
        for number, line in enumerate((repo / file).read_text().splitlines(), 1)
        if (found := re.search(r"(?:  #|; /\*) (\w+)", line))
    }


@needs("valgrind")
@pytest.mark.slow
def test_each_kind_is_ranked_at_its_line_and_is_kept_by_build(tmp_path):
    toy.start(repo := tmp_path / "repo", "wasteful")
    toy.commit(repo, "Start")
    Space(repo).cli("init", "--repo", ".")
    space = Space(repo / "overhead")
    (space.root / ".asv").mkdir(exist_ok=True)
    (space.root / ".asv/cache").symlink_to(ROOT / ".asv/cache")
    (space.root / "benchmarks/example.py").write_text(
        f"{FAMILY}# {tmp_path}: never counted before\n"
    )

    starts, valgrind = tmp_path / "starts", tmp_path / "bin/valgrind"
    valgrind.parent.mkdir()
    valgrind.write_text(f'#!/bin/sh\necho "$1" >>{starts}\nexec {shutil.which("valgrind")} "$@"\n')
    valgrind.chmod(0o755)
    env = {"PATH": f"{valgrind.parent}:{os.environ['PATH']}"}

    found = space.cli("why", "HEAD", "--format=json", env=env).json
    waste = found["waste"]
    assert "--tool=callgrind" in starts.read_text()
    assert (found["ranked_series"], found["series"], found["problems"]) == (len(CALLS), [], [])
    ranked = {(each["file"], each["line"], each["kind"]) for each in waste if "file" in each}
    assert marked_lines(repo) - ranked == set()
    known = {(file, line, kind) for file, line, kind in ranked if kind != "other"}
    # Catching costs something too, and the body of a class is a function.
    unmarked = {(file, kind) for file, _, kind in known - marked_lines(repo)}
    assert unmarked <= {("compiled.c", "exception"), ("wasteful/__init__.py", "function")}
    assert [each["score"] for each in waste] == sorted((e["score"] for e in waste), reverse=True)
    assert (waste[0]["kind"], waste[0]["package"]) == ("class", "wasteful")
    (saving,) = waste[0]["series"]
    assert saving["name"] == "example.Of_makes_a_class.time_python"
    assert saving["share"] > 0.8
    assert saving["ns"] > 0
    assert [each["callee"] for each in waste if each["kind"] == "driver"] == ["cuCtxGetCurrent"]
    assert sum(each["share"] for each in found["waste_by_kind"]) == pytest.approx(1, abs=0.01)

    starts.unlink()
    again = space.cli("why", "HEAD", env=env)
    assert set(starts.read_text().split()) == {"--version"}
    assert "1. A class made on every call (score " in again.out
    assert "class Holder:" in again.out

    (record,) = Store(space.root / "results/checkout").rankings()
    assert record.waste[0].line == waste[0]["line"]
    assert Store(space.root / "results/checkout").load() == []
    (text,) = (path.read_text() for path in space.root.glob("results/*/*/*.json"))
    assert "Holder:" not in text
    assert str(tmp_path) not in text

    narrowed = space.cli("why", "HEAD", "-b", "Of_(c_)?imports", "--format=json").json
    assert len(narrowed["series"]) == 2
    assert [each["kind"] for each in narrowed["waste"][:2]] == ["import", "import"]


def test_a_ranking_needs_valgrind(space, tmp_path):
    said = space.cli("why", "HEAD", env=without_valgrind(tmp_path), status=2).err
    assert "apt install valgrind" in said
