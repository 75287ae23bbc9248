"""`cuda-overhead timeit`: the user's own statement, with no benchmark to write."""

import re
import runpy
import sys
import venv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.app import snippets
from cuda_overhead.measure.trying import Trial
from cuda_overhead.model.record import Audit
from cuda_overhead.worker import snippet
from tests.helpers import files_in, needs, write_mylib

EVENT = (
    *("-s", "from cuda.bindings import driver as cu"),
    *("-s", "cu.cuInit(0); cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])"),
    *("-s", "_, event = cu.cuEventCreate(0)"),
)
QUERY = (*EVENT, "cu.cuEventQuery(event)")


@pytest.mark.slow
@needs("valgrind")
def test_a_statement_is_measured_in_any_folder_with_the_users_own_modules(anywhere, tmp_path):
    (anywhere.root / "settings.py").write_text("TIMES = 1")
    (anywhere.root / "cuda").mkdir()  # a folder of the user's must not hide the side's packages
    (anywhere.root / "cuda/bindings.py").write_text("raise SystemExit('hidden')")
    before = files_in(anywhere.root)
    setup = (*EVENT, "-s", "import mylib; from settings import TIMES")
    words = ("timeit", *setup, "for _ in range(TIMES):", "  mylib.is_idle(0)", "--format=json")
    env = {"PYTHONPATH": write_mylib(tmp_path)}
    found = anywhere.cli(*words, env=env).json
    (once,) = found["sides"]
    assert (found["format"], found["driver"], "verdict" in found) == (1, "null", False)
    assert (once["side"], once["driver_calls"]) == ("HEAD", ["cuStreamQuery"])
    assert once["gil_releases"] == 1
    assert 0 < once["low"] <= once["ns"] <= once["high"]
    assert files_in(anywhere.root) == before

    (anywhere.root / "settings.py").write_text("TIMES = 3")  # which the statement does not run
    (thrice,) = anywhere.cli(*words, env=env).json["sides"]
    assert thrice["driver_calls"] == ["cuStreamQuery"] * 3
    assert 2 < thrice["instructions"] / once["instructions"] < 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("cu.cuEventQuery(0)", 2, "cuEventQuery returned CUDA_ERROR_INVALID_HANDLE"),
        ("cu.cuGraphClone(0)", 2, "the null driver does not model cuGraphClone"),
        ("cu.cuEventCreate(0)", 1, "leaves behind one event"),
        (
            "import time; time.sleep(0.03); kept.append(bytearray(10**7))",
            1,
            "leaves behind 10.0 MB of memory",
        ),
        ("import os; os._exit(3)", 2, "exited with status 3"),
    ],
)
def test_an_error_path_or_a_leak_gets_no_time(anywhere, statement, status, message):
    done = anywhere.cli("timeit", *EVENT, "-s", "kept = []", statement, status=status)
    assert message in done.said
    assert done.out == ""


@pytest.mark.slow
def test_a_statement_that_raises_gets_the_users_traceback_alone(anywhere):
    words = ("timeit", "-s", "def halve(n): return n / 0", "n = 1", "halve(n)")
    said = anywhere.cli(*words, status=2, traceback=True).err
    assert 'File "<statement>", line 2, in statement\n    halve(n)\n' in said
    assert said.rstrip().endswith("ZeroDivisionError: division by zero")
    assert "cuda_overhead" not in said


@pytest.mark.slow
@needs("valgrind")
def test_two_sides_get_a_verdict_and_its_cause_and_the_statement_can_be_kept(space):
    sides = ("--on", "cuda-bindings==13.1.1,cuda-core==0.5.0", "--on", "v13.2.0")
    saving = ("--save", "benchmarks/mine.py", "--format=json")
    found = space.cli("timeit", *QUERY, *sides, "--why", *saving, status=1).json
    assert found["verdict"] == "slower"
    assert found["sides"][0]["packages"]["cuda-core"] == "0.5.0"
    assert "FastEnum.__new__" in found["why"]["series"][0]["causes"][0]["name"]
    assert space.records() == []
    space.asv("run", "HEAD^!", "-b", "mine.Statement.time_", "-a", "repeat=1")
    assert space.layers()["mine.Statement"]["bindings"]["driver_calls"] == ["cuEventQuery"]


@pytest.mark.slow
@pytest.mark.parametrize("sides", [("cuda-core==0.6.0", "cuda-bindings==13.2.0"), ("HEAD", "main")])
def test_two_names_that_come_to_one_build_get_no_verdict(anywhere, sides):
    said = anywhere.cli("timeit", "pass", *(f"--on={side}" for side in sides), status=2).said
    assert "are the same build" in said
    assert "join the pins with a comma" in said


@pytest.mark.slow
def test_a_side_that_is_an_environment_gives_both_commands_its_packages(anywhere, space):
    venv.create(env := anywhere.root / ".venv", symlinks=True)
    (site,) = env.glob("lib/*/site-packages")
    with space.workspace() as (workspace, recorder):
        build = recorder.command(workspace.revisions.commit("v13.2.0")).build
    (site / "cuda.pth").write_text(f"{build.folder}\n")
    (site / "mine.py").write_text("def fail(): raise KeyError")
    words = ("timeit", "-s", "import mine", "mine.fail()", "--on", "HEAD")
    assert "with --python" in anywhere.cli(*words, status=2, traceback=True).err
    said = anywhere.cli(*words, "--on", ".venv", status=2, traceback=True).said
    assert re.search("On HEAD: .*KeyError", said)
    done = anywhere.cli("exec", "--on", ".venv", "--", "python", "-c", "import mine, cuda.bindings")
    assert "running with cuda-bindings 13.2.0" in done.err
    said = anywhere.cli("exec", "--on", ".venv", "--", sys.executable, status=2).said
    assert "not the Python of the environment" in said


@pytest.mark.slow
def test_a_range_has_a_row_for_each_build_and_names_the_step(anywhere):
    rows = anywhere.cli("timeit", *QUERY, "--on", "v13.1.1..v13.2.0", "--format=json").json["sides"]
    assert [(row["side"], row.get("step")) for row in rows] == [
        ("v13.1.1", None),
        ("v13.2.0", "slower"),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x = ("], "That is not Python: '(' was never closed"),
        (["pass", "--save", "my-file.py"], "name it like my_launch.py"),
        (["pass", "--save", "gone/mine.py"], "in a folder that exists"),
        (["pass", "--python", "nowhere"], "is no interpreter"),
        (["pass", "--on", "v13.1.1..HEAD", "--why"], "--why takes no range"),
        (["pass", "--on", "cuda-core==0.6.0..cuda-core==1.3.1"], "takes tags and no pins"),
        (["pass", "--on", "latest"], "HEAD is the newest, and a side may also be a pin"),
    ],
)
def test_what_cannot_be_timed_is_refused_with_the_cause(anywhere, words, message):
    assert message in anywhere.cli("timeit", *words, status=2).said


def test_the_statement_may_rebind_the_names_of_the_set_up():
    names = {"total": 1}
    method = type(lambda: 0)(snippet._as_method("total += 1\nf = lambda: total\nn: int = 5"), names)
    method(None)
    method(None)
    assert names["total"] == names["f"]() == 3


@given(st.text(), st.text())
def test_any_text_is_saved_as_it_was_typed(tmp_path, setup, statement):
    file = tmp_path / "mine.py"
    file.write_text(snippets.family(snippets.Code(setup, statement), "core", {}), "utf-8")
    saved = runpy.run_path(file)["Statement"]
    assert (saved.setup_text, saved.text) == (setup, statement)


@pytest.mark.parametrize(
    ("issued_ns", "done_ns", "calls"), [(50, 50, 4096), (4000, 4000, 256), (4000, 1e6, 1)]
)
def test_a_batch_is_about_a_millisecond_with_the_work_that_it_queues(issued_ns, done_ns, calls):
    trial = Trial(issued_ns, done_ns, uses_core=False, audit=Audit(), packages={})
    assert snippets.batching([trial]) == {"calls": calls}
