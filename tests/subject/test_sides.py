"""A side of `compare` that is no commit: the working tree, a release, or an environment."""

import json
import re
import sys
import venv
from pathlib import Path

import pytest

from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.side_kinds import Installed, Revision, WheelFiles
from cuda_overhead.subject.sides import Sides
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import interpreter
from cuda_overhead.system.errors import CannotMeasure
from tests.helpers import ROOT, files_in, library_builds
from tools.check import toy


@pytest.fixture(scope="module")
def sides():
    store, ledger = WheelStore(ROOT / ".asv/cache", ROOT / "wheelhouse"), ROOT / "releases.jsonl"
    return Sides(Releases(ledger, store), ledger, library_builds(store))


def test_a_name_is_a_revision_first_and_then_a_path(sides, tmp_path):
    (tmp_path / "main").mkdir()
    venv.create(tmp_path / "my env", symlinks=True)
    assert isinstance(sides.resolve("main", tmp_path), Revision)
    assert sides.resolve("./main", tmp_path) == WheelFiles(tmp_path / "main")
    for name in ("my env", "my env/", "./my env/bin/python", str(tmp_path / "my env")):
        assert sides.resolve(name, tmp_path) == Installed(tmp_path / "my env/bin/python")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("WORKTREE", "needs a checkout"),
        ("./gone", "gone does not exist"),
        ("requirements.txt", "requirements.txt does not exist"),
        ("", "Unknown revision ''"),
    ],
)
def test_what_is_no_side_is_named(sides, tmp_path, name, message):
    with pytest.raises(CannotMeasure, match=message):
        sides.resolve(name, tmp_path)


def test_latest_is_the_newest_release_in_a_checkout_too(space, sides, repo, tmp_path):
    newest = sides.resolve("HEAD", tmp_path)
    assert sides.resolve("Latest", tmp_path) == newest
    with space.workspace() as (workspace, recorder):
        side = workspace.sides.resolve("latest", tmp_path)
        build = workspace.sides.build(side, [side], recorder.platform.python)
    assert build.packages == sides.releases.pins(newest.commit)


def test_two_pins_differ_in_their_package_alone(sides, tmp_path):
    python = interpreter.inspect(Path(sys.executable))
    asked = (sides.resolve(f"cuda-bindings=={v}", tmp_path) for v in ("13.2.0", "13.1.1"))
    both = [sides.settle(side, python) for side in asked]
    newer, older = (sides.build(side, both, python).packages for side in both)
    assert (newer.pop("cuda-bindings"), older.pop("cuda-bindings")) == ("13.2.0", "13.1.1")
    assert newer == older
    assert older["cuda-core"] == sides.releases.pins(both[1].commits[0])["cuda-core"]


def test_an_editable_environment_is_compared_with_a_release_and_named(space, sides, tmp_path):
    space.forgo_counts()
    venv.create(tmp_path / "env", symlinks=True)
    python = interpreter.inspect(tmp_path / "env/bin/python")
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    folder = sides.build(sides.resolve("v13.2.0", tmp_path), [], python).folder
    (site / "source.pth").write_text(f"{folder}\n")
    (info := site / "cuda_bindings-13.2.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: cuda-bindings\nVersion: 13.2.0\n")
    (info / "direct_url.json").write_text(json.dumps({"dir_info": {"editable": True}}))
    arguments = ("cuda-bindings==13.1.1", tmp_path / "env", "-b", toy.SERIES, "--pairs=8")
    said = space.cli("compare", *arguments, status=1).said
    assert "editable install of cuda-bindings. Those are compiled without optimisation" in said
    assert re.search(r"BASE: cuda-bindings 13\.1\.1.* HEAD: cuda-bindings 13\.2\.0", said)
    assert "two Pythons" not in said
    assert space.records() == []


def test_an_edit_is_judged_before_it_is_committed(space, repo):
    space.forgo_counts()
    assert "the same wheels" in space.cli("compare", "HEAD", "WORKTREE", status=2).err
    source = "cuda_bindings/cuda/bindings"
    toy.edit(repo.path, f"{source}/fast.c", "enum { WORK = 280, };", '#include "untracked.h"')
    (repo.path / source / "untracked.h").write_text("enum { WORK = 900 };\n")
    before = files_in(repo.path)
    arguments = ("HEAD", "WORKTREE", "-b", toy.SERIES, "--pairs=8", "--format=json")
    done = space.cli("compare", *arguments, status=1)
    assert (done.json["head"]["commit"], done.json["series"][0]["verdict"]) == (None, "slower")
    assert "not measured" not in done.err
    assert space.records("checkout") == []
    assert files_in(repo.path) == before
