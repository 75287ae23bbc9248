"""A side of `compare` that is no commit: the working tree, a release, or an environment."""

import json
import re
import sys
import venv
from pathlib import Path

import pytest

from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.sides import Installed, Revision, Sides, Wheels
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import interpreter
from cuda_overhead.system.errors import CannotMeasure
from tests.helpers import ROOT, files_in
from tools.check import toy


@pytest.fixture(scope="module")
def sides():
    store, ledger = WheelStore(ROOT / ".asv/cache", ROOT / "wheelhouse"), ROOT / "releases.jsonl"
    return Sides(Releases(ledger, store), ledger, store)


def test_a_name_is_a_revision_first_and_then_a_path(sides, tmp_path):
    (tmp_path / "main").mkdir()
    venv.create(tmp_path / "my env", symlinks=True)
    assert isinstance(sides.resolve("main", tmp_path), Revision)
    assert sides.resolve("./main", tmp_path) == Wheels(tmp_path / "main")
    for name in ("my env", "my env/", "./my env/bin/python", str(tmp_path / "my env")):
        assert sides.resolve(name, tmp_path) == Installed(tmp_path / "my env/bin/python")


@pytest.mark.parametrize("typed", ["cuda_bindings==13.2", " Cuda.Bindings == v13.2.0 "])
def test_a_pin_may_be_typed_as_pip_takes_it(sides, tmp_path, typed):
    assert sides.resolve(typed, tmp_path).commits == [sides.resolve("v13.2.0", tmp_path).commit]


@pytest.mark.parametrize(
    "typed",
    ["cuda_core == 0.5, cuda_bindings == 13.1.1,", "cuda-bindings==13.1.1\r\ncuda-core==0.5.0\r\n"],
)
def test_several_pins_may_be_typed_in_any_order_or_pasted_as_lines(sides, tmp_path, typed):
    clean = sides.resolve("cuda-bindings==13.1.1,cuda-core==0.5.0", tmp_path)
    assert sides.resolve(typed, tmp_path) == clean
    assert len(clean.commits) == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("WORKTREE", "needs a checkout"),
        ("cuda-bindings==13.0.99", "no cuda-bindings 13.0.99. Its newest is"),
        ("cuda-bindings==latest", "no cuda-bindings latest"),
        ("numpy==2.0", "numpy is not one of cuda-bindings, cuda-core"),
        ("cuda-core==0.5.0,cuda-core==0.6.0", "pins cuda-core twice"),
        ("cuda-core==0.5.0,cuda-bindings>=13", "'cuda-bindings>=13' is no pin"),
        ("./gone", "gone does not exist"),
        ("", "Unknown revision ''"),
    ],
)
def test_what_is_no_side_is_named(sides, tmp_path, name, message):
    with pytest.raises(CannotMeasure, match=message):
        sides.resolve(name, tmp_path)


def test_two_pins_differ_in_their_package_alone(sides, tmp_path):
    python = interpreter.inspect(Path(sys.executable))
    both = [sides.resolve(f"cuda-bindings=={v}", tmp_path) for v in ("13.2.0", "13.1.1")]
    newer, older = (sides.build(side, both, python).packages for side in both)
    assert (newer.pop("cuda-bindings"), older.pop("cuda-bindings")) == ("13.2.0", "13.1.1")
    assert newer == older
    assert older["cuda-core"] == sides.releases.pins(both[1].commits[0])["cuda-core"]


def test_an_editable_environment_is_compared_with_a_release_and_named(space, sides, tmp_path):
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
