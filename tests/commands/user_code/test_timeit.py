"""`cuda-overhead timeit`: the user's own statement, with no benchmark to write."""

import os
import re
import runpy
import signal
import sys
import venv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.app.user_code.timeit import snippets
from cuda_overhead.measure.user_code.trial_run import Trial
from cuda_overhead.model.record import Audit, Call
from cuda_overhead.worker.suite import snippet
from tests.helpers import files_in, needs, wait_for, write_mylib, write_program, write_wheel

EVENT = (
    *("-s", "from cuda.bindings import driver as cu"),
    *("-s", "cu.cuInit(0); cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])"),
    *("-s", "_, event = cu.cuEventCreate(0)"),
)
QUERY = (*EVENT, "cu.cuEventQuery(event)")
ARRAY_RESOURCE = """
shape = cu.CUDA_ARRAY3D_DESCRIPTOR()
shape.Width, shape.Height, shape.NumChannels = 8, 8, 1
shape.Format = cu.CUarray_format.CU_AD_FORMAT_FLOAT
shape.Flags = cu.CUDA_ARRAY3D_SURFACE_LDST
resource = cu.CUDA_RESOURCE_DESC()
resource.resType = cu.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
resource.res.array.hArray = cu.cuArray3DCreate(shape)[1]
"""
TEXTURE = "cu.cuTexObjectCreate(resource, cu.CUDA_TEXTURE_DESC(), None)"
SURFACE = "cu.cuSurfObjectCreate(resource)"
DEFERRED = """
from __future__ import annotations
import dataclasses
from cuda.bindings import driver as cu
@dataclasses.dataclass
class Block:
    address: int
cu.cuInit(0); cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
waiting, log, x = [], [], 0
def make():
    waiting.append(Block(cu.cuMemAlloc(256)[1]))
    for _ in range(len(waiting) if len(waiting) > 10 else 0):
        cu.cuMemFree(waiting.pop().address)
    log.append(str(len(log)))
"""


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
    assert once["folders"]["cuda-bindings"].endswith("/cuda/bindings")
    assert (once["side"], once["driver_calls"]) == ("HEAD", ["cuStreamQuery"])
    assert once["gil_releases"] == 1
    assert 0 < once["low"] <= once["ns"] <= once["high"]
    parts = once["by_package_ns"]
    assert {"driver", "cuda.bindings", "own code"} == set(parts)
    assert sum(parts.values()) == pytest.approx(once["ns"], abs=0.1)
    assert once["overhead_ns"] == pytest.approx(once["ns"] - parts["driver"], abs=0.1)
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
        ("cu.cuIpcCloseMemHandle(0)", 2, "the null driver does not model cuIpcCloseMemHandle"),
        ("cu.cuEventCreate(0)", 1, "leaves behind one event"),
        (
            "import time; time.sleep(0.02); kept.append(bytes(10**7))",
            1,
            "leaves behind 10.0 MB of memory",
        ),
        ("kept.append(bytearray(4000))", 1, "leaves behind 4.1 kB of memory"),
        (TEXTURE, 1, "leaves behind one texture"),
        (SURFACE, 1, "leaves behind one surface"),
        ("input()", 2, "EOFError"),
        ("import os; os._exit(3)", 2, "exited with status 3"),
    ],
)
def test_an_error_path_or_a_leak_gets_no_time(anywhere, statement, status, message):
    done = anywhere.cli(
        "timeit",
        *EVENT,
        "-s",
        "kept = []",
        "-s",
        ARRAY_RESOURCE,
        statement,
        status=status,
        traceback=message == "EOFError",
    )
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
    assert next(iter(found["change_by_package_ns"])) == "cuda.bindings"
    assert space.records() == []
    space.asv("run", "HEAD^!", "-b", "mine.Statement.time_", "-a", "repeat=1")
    assert space.layers()["mine.Statement"]["python"]["driver_calls"] == ["cuEventQuery"]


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


@pytest.mark.slow
def test_statements_as_people_write_them_get_a_time(anywhere, tmp_path):
    lines = ("make()", "x: int = x + 1", "'a'.encode('cp437')", "__import__('os', fromlist=['a'])")
    env = {"PATH": write_program(tmp_path / "bin/valgrind", "sleep 999").parent}
    env["PATH"] = f"{env['PATH']}:{os.environ['PATH']}"
    said = anywhere.cli("timeit", "-s", DEFERRED, *lines, "--no-counts", env=env).said
    assert re.match(r"[\d.,]+ .s per call", said)
    assert "Driver calls: cuMemAlloc" in said
    (side,) = anywhere.cli("timeit", "pass", "--no-counts", "--format=json").json["sides"]
    assert 0 <= side["low"] <= side["ns"] <= side["high"]


@pytest.mark.slow
def test_the_time_comes_before_the_count_and_ctrl_c_ends_a_wait_at_once(anywhere, tmp_path):
    valgrind = write_program(tmp_path / "bin/valgrind", "exec sleep 999")
    (tmp_path / "include/valgrind").mkdir(parents=True)
    (tmp_path / "include/valgrind/callgrind.h").touch()
    env = {"PATH": f"{valgrind.parent}:{os.environ['PATH']}"}
    with anywhere.start("cuda-overhead", "timeit", "1 + 1", env=env) as counting:
        assert "per call" in counting.stdout.readline()
        counting.kill()
    statement = "open('hangs', 'w').close(); import time; time.sleep(999)"
    with anywhere.start("cuda-overhead", "timeit", statement) as hanging:
        wait_for((anywhere.root / "hangs").exists)
        hanging.send_signal(signal.SIGINT)
        assert hanging.wait(20) == 130


@pytest.mark.slow
def test_an_import_is_timed_in_fresh_processes_and_can_be_kept(space):
    sides = ("--on", "v13.3.1", "--on", "v13.4.1", "--save", "benchmarks/mine.py")
    found = space.cli("timeit", "import cuda.bindings.driver", *sides, "--format=json", status=1)
    assert (found.json["verdict"], found.json["first_call"]) == ("slower", True)
    assert all(side["ns"] > 5e6 for side in found.json["sides"])
    space.asv("run", "HEAD^!", "-b", "mine.Statement.time_", "-a", "repeat=1")
    assert space.layers()["mine.Statement"]["python"]["ns"] > 5e6


@pytest.mark.parametrize(
    ("statement", "trial", "is_once"),
    [
        ("import a; from b import c", Trial(90, 90), True),
        ("cached()", Trial(90, 90, first_ns=3e7), True),
        ("import_module('cuda.core')", Trial(900, 900, first_call_imports=True), True),
        ("'a'.encode('cp437')", Trial(300, 300, first_ns=8e5), False),
        ("launch()", Trial(900, 900, 1e9, audit=Audit((Call("cuLaunchKernel"),))), False),
        ("step()", Trial(8e6, 8e6, first_ns=9e6), False),
    ],
)
def test_a_statement_works_once_if_its_later_calls_only_look_up(statement, trial, is_once):
    assert snippets.works_only_once(snippets.Code("", statement), [trial]) == is_once


@pytest.mark.slow
def test_a_range_goes_by_what_was_imported_in_any_way(anywhere):
    setup = "import importlib; core = importlib.import_module('cuda.core')"
    asked = ("core.Device", "--on", "cuda-core-v1.2.1..cuda-core-v1.2.2", "--no-counts")
    rows = anywhere.cli("timeit", "-s", setup, *asked, "--format=json").json["sides"]
    assert [rows[n]["packages"]["cuda-core"] for n in (0, -1)] == ["1.2.1", "1.2.2"]


@pytest.mark.slow
@needs("valgrind")
def test_a_long_step_gets_totals_and_its_causes(anywhere):
    step = "for _ in range(10): cu.cuEventQuery(event); cu.cuStreamQuery(0)", "time.sleep(0.006)"
    said = anywhere.cli("timeit", *EVENT, "-s", "import time", *step, "--why").said
    assert said.count("Driver calls: cuEventQuery ×10, cuStreamQuery ×10") == 2
    assert "FastEnum.__new__" in said
    # The statement's own loop is little of what its line costs.
    counted = re.search(r"instructions, each of the statement's .*? (\d+)% [\d,]+ 1 for _ in", said)
    assert int(counted[1]) > 70
    assert re.search(r"in ns, each with all .*? \d+% [\d,]+ 2 time.sleep", said)


@needs("valgrind")
def test_making_an_object_costs_the_null_driver_no_more_after_many_were_freed(anywhere):
    """A walk over its free slots would take 100,000 instructions."""
    setup = (
        "from cuda.bindings import driver as cu; cu.cuInit(0); cu.cuCtxCreate(None, 0, 0)",
        "for event in [cu.cuEventCreate(0)[1] for _ in range(20_000)]: cu.cuEventDestroy(event)",
        "kept = [cu.cuEventCreate(0) for _ in range(5000)]",
    )
    words = [word for line in setup for word in ("-s", line)]
    statement = "cu.cuEventDestroy(cu.cuEventCreate(0)[1])"
    (side,) = anywhere.cli("timeit", *words, statement, "--format=json").json["sides"]
    assert side["instructions"] < 15_000


LONG_CALL = """import itertools, posixpath
turns = itertools.count()
def numbers(count):
    yield from range(count)
def launch(count):
    total = 0
    for each in numbers(count):
        total += each
    try:
        posixpath.normpath(None)
    except TypeError:
        posixpath.normpath("a/../b")
    if next(turns) % 2:
        return sum(range({}))
"""


@needs("valgrind")
def test_a_slower_line_is_named_though_it_runs_late_and_in_every_other_call(anywhere, tmp_path):
    wheels = (write_wheel(tmp_path, "longlib", size, LONG_CALL.format(size)) for size in (9, 2000))
    words = "-s", "import longlib", "count = 1000", "longlib.launch(count)", "--why"
    sides = (f"--on={wheel}" for wheel in wheels)
    found = anywhere.cli("timeit", *words, *sides, "--format=json", status=1).json
    counted = found["why"]["series"][0]
    change = pytest.approx(counted["head"] - counted["base"], rel=0.02)
    grew = {(x["file"], x["line"]): x["head"] - x["base"] for x in counted["lines"]}
    assert grew == {("<statement>", 2): change, ("longlib.py", 14): change}


@pytest.mark.slow
def test_a_library_that_would_take_minutes_to_count_is_explained_by_samples(anywhere, tmp_path):
    code = (
        "import time\nfrom cuda.bindings.driver import cuStreamQuery\n"
        "while time.process_time() < 1.5: pass\n"
        "def launch():\n    sorted(range(300))\n    cuStreamQuery(0)\n"
    )
    with zipfile.ZipFile(write_wheel(tmp_path, "slowlib", "1", code)) as wheel:
        wheel.extractall(site := tmp_path / "site-packages")
    hanging = write_program(tmp_path / "bin/valgrind", "sleep 999").parent
    env = {"PYTHONPATH": site, "PATH": f"{hanging}:{os.environ['PATH']}"}
    words = ("-s", "import slowlib", "sum((1, 2))", "slowlib.launch()", "--why", "--format=json")
    found = anywhere.cli("timeit", *EVENT, *words, env=env).json
    assert next(iter(found["sides"][0]["by_package_ns"])) == "slowlib"
    assert ["minutes under Valgrind" in note for note in found["notes"]] == [True]
    (told,) = found["why"]["series"]
    assert (told["unit"], told["sampled_on"]) == ("ns", "null")
    lines = [(line["file"], line["line"]) for line in told["lines"]]
    assert lines[:2] == [("<statement>", 2), ("slowlib.py", 5)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x = ("], "That is not Python: '(' was never closed"),
        (["pass", "--save", "my-file.py"], "name it like my_launch.py"),
        (["pass", "--save", "gone/mine.py"], "in a folder that exists"),
        (["pass", "--python", "nowhere"], "is no interpreter"),
        (["pass", "--on", "v13.1.1..HEAD", "--why"], "--why takes no range"),
        (["pass", "--on", "cuda-core==0.6.0..0.6.9"], "cuda-core has no release 0.6.9"),
        (["pass", "--on", "cuda-core==0.6.0..cuda-bindings==13.2.0"], "one package"),
        (["pass", "--on", "newest"], "`latest` is the newest release. A side may also be"),
    ],
)
def test_what_cannot_be_timed_is_refused_with_the_cause(anywhere, words, message):
    assert message in anywhere.cli("timeit", *words, status=2).said


def test_the_statement_may_rebind_the_names_of_the_set_up():
    names = {"total": 1}
    method = type(lambda: 0)(
        snippet.as_method("total: int = total + 1\nf = lambda: total\nn: int"), names
    )
    method(None)
    method(None)
    assert names["total"] == names["f"]() == 3
    type(method)(snippet.as_method("total += 1\nn: int = 5"), names)(None)
    assert names["total"] == 4


@given(st.text(), st.text())
def test_any_text_is_saved_as_it_was_typed(tmp_path, setup, statement):
    file = tmp_path / "mine.py"
    file.write_text(snippets.family(snippets.Code(setup, statement), {}), "utf-8")
    saved = runpy.run_path(file)["Statement"]
    assert (saved.setup_text, saved.text) == (setup, statement)


@pytest.mark.parametrize(
    ("issued_ns", "done_ns", "calls"), [(50, 50, 4096), (4000, 4000, 256), (4000, 1e6, 1)]
)
def test_a_batch_is_about_a_millisecond_with_the_work_that_it_queues(issued_ns, done_ns, calls):
    trial = Trial(issued_ns, done_ns)
    assert snippets.batching([trial]) == {"calls": calls}
