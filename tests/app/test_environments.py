"""Several Pythons, a matrix, and a library's own layer."""

import re
import shutil

import pytest

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.model.record import Rule
from cuda_overhead.system import interpreter
from tests.helpers import QUERY, ROOT, Space, write_mylib
from tools.check import common


def test_a_matrix_names_each_table_and_a_missing_python_is_only_left_out(space):
    space.configure(pythons=[interpreter.OWN_VERSION, "3.99t"], matrix={"env": {"WAY": ["a", "b"]}})
    said = space.asv("run", "HEAD^!", *QUERY).said
    assert "`uv python install 3.99t`, or as python-freethreading=3.99" in said
    first, second = sorted(re.findall(r"; environment (\S+)", said))
    assert (first[-4:], second[-4:]) == ("WAYa", "WAYb")
    assert space.cli("report", "--environment", first, "--format=json").json["environment"] == first
    assert f"It has: {first}" in space.cli("report", "-E", "other", status=2).err.replace(
        f"{second}, ", ""
    )


@pytest.mark.skipif(not shutil.which("python3.14t"), reason="python3.14t is not installed")
def test_free_threaded_python_is_measured_with_the_gil_off_and_kept_apart(space):
    space.configure(pythons=["3.14t"])
    assert "t with the GIL off" in space.asv("run", "HEAD^!", "-b", "event.Query", *QUERY).said
    (record,) = space.records()
    assert (record.environment.python, record.python[-1], record.gil) == ("3.14t", "t", False)
    asked = ("compare", "HEAD^", "HEAD", "--instructions", "-b", "event.Query.time_core")
    assert "could not be judged: free-threaded" in space.cli(*asked, status=2).said


def test_between_two_pythons_the_empty_calls_own_change_is_taken_out():
    ratios = [round(1e4 * -0.0800)] * 8  # 130 ns became 120
    change = verdict.judge(verdict.Pairs(ratios, 100, empty_ns=30, empty_gain_ns=10), Rule())
    assert (change.verdict, change.head) == ("same", pytest.approx(100, abs=0.1))


def test_between_two_pythons_a_very_short_twin_is_no_control():
    controls = [verdict.Pairs([0] * 8, 300), *[verdict.Pairs([500] * 8, 3)] * 2]
    found = [verdict.judge_controls(controls, Rule(two_pythons=two)) for two in (True, False)]
    assert [shift.is_proved for shift in found] == [False, True]


@pytest.mark.slow
def test_the_documented_layer_of_a_library_runs_in_a_bare_workspace(tmp_path):
    Space(tmp_path).cli("init", "bare", "--bare")
    space = Space(common.share_cache(tmp_path / "bare"))
    page = (
        (ROOT / "docs/reference/operations.md").read_text().partition("## A library's own layer")[2]
    )
    blocks = dict(re.findall(r"```(python|json)\n(.*?)```", page, re.DOTALL))
    with (space.root / "benchmarks/example.py").open("a") as file:
        file.write("\n" + blocks["python"])
    said = space.asv("run", "HEAD^!", "-b", "time_", "-a", "repeat=1", status=2).said
    assert "No module named 'mylib'. Workers look in" in said
    write_mylib(tmp_path)
    space.edit("asv.conf.json", '"version": 1,', f'"version": 1, {blocks["json"]}')
    env = {"PIP_FIND_LINKS": tmp_path, "PIP_NO_INDEX": "1"}
    space.asv("run", "HEAD^!", "-b", "time_", "-a", "repeat=1", env=env)
    assert {name: list(layers) for name, layers in space.layers().items()} == {
        "example.StreamQuery": ["c", "bindings"],
        "example.Idle": ["c", "mylib"],
    }
    assert space.layers()["example.Idle"]["mylib"]["overhead_ns"] > 0
