"""A library's commits, releases and wheels as sides, and the fixture for its own tests."""

import sys

import pytest

from tests.helpers import Space, needs, write_wheel
from tools.check import toy, toy_library

pytestmark = pytest.mark.slow

TESTS = """
import threading
import mylib
from cuda.bindings import driver

def test_a_launch_does_not_wait(driver_calls):
    mylib.launch(1)
    with driver_calls() as calls:
        mylib.launch(1)
    assert calls.names == ["cuLaunchKernel"]
    assert not calls.blocking

def test_blocks_nest_and_see_other_threads(driver_calls):
    mylib.launch(1)
    with driver_calls() as outer:
        memory = driver.cuMemAlloc(8)[1]
        with driver_calls() as inner:
            (thread := threading.Thread(target=driver.cuDeviceGetCount)).start()
            thread.join()
        driver.cuMemFree(memory)
    driver.cuCtxSynchronize()
    assert inner.names == ["cuDeviceGetCount"]
    assert outer.names == ["cuMemAlloc", "cuDeviceGetCount", "cuMemFree"]
    assert outer.blocking == ["cuMemAlloc", "cuMemFree"]
"""


def test_a_librarys_tests_see_the_driver_calls_of_its_working_tree_or_of_a_commit(anywhere):
    """The source in the working directory has no compiled module, so only a build can pass."""
    toy_library.start(repo := anywhere.root / "repo")
    (anywhere.root / "mylib").symlink_to(repo / "src/mylib")
    (anywhere.root / "test_calls.py").write_text(TESTS)
    toy.edit(
        repo, toy_library.PYTHON, "    if status", "    driver.cuCtxSynchronize()\n    if status"
    )
    command = ("--", sys.executable, "-m", "pytest", "-q", "test_calls.py")
    said = anywhere.cli("exec", "--repo", repo, *command, status=1).said
    assert "Left contains one more item: 'cuCtxSynchronize'" in said
    assert "uncommitted" not in said
    assert "2 passed" in anywhere.cli("exec", "--repo", repo, "--on=HEAD", "--calls", *command).out


def test_a_range_of_releases_names_the_step_and_the_dependency_that_came_with_it(
    anywhere, tmp_path
):
    (index := tmp_path / "index").mkdir()
    for version, work in (("1", 5), ("2", 400)):
        write_wheel(index, "toy_helper", version, f"def work(): return sum(range({work}))")
    for version, allowed in (("1.0", "<2"), ("1.1", "<2"), ("2.0", ">=2"), ("3.0", ">=2")):
        code = "import toy_helper\ndef launch(): toy_helper.work()"
        write_wheel(index, "toy_launcher", version, code, f"Requires-Dist: toy-helper{allowed}")
    env = {"PIP_FIND_LINKS": index}
    statement = ("timeit", "--no-counts", "-s", "import toy_launcher", "toy_launcher.launch()")
    found = anywhere.cli(*statement, "--on=toy-launcher==1.0..2.0", "--format=json", env=env).json
    assert [(side["side"], side.get("step")) for side in found["sides"]] == [
        ("toy-launcher==1.0", None),
        ("toy-launcher==1.1", None),
        ("toy-launcher==2.0", "slower"),
    ]
    assert [side["dependencies"]["toy-helper"] for side in found["sides"]] == ["1", "1", "2"]
    assert "a change may be theirs: toy-helper 1 → 2." in " ".join(found["notes"])
    wheel = next(index.glob("toy_launcher-3.0-*"))
    said = anywhere.cli("timeit", "pass", "--on", wheel, env=env, status=2).said
    assert "Nothing was seen to import toy-launcher" in said
    said = anywhere.cli(*statement, "--on=toy-launcher==1.0..9", env=env, status=2).said
    assert "has no release 9 with a wheel for this Python. It has 1.0 to 3.0." in said


def test_a_packed_release_finds_its_dependencies_with_no_index(space, tmp_path):
    (index := tmp_path / "index").mkdir()
    write_wheel(index, "toy_packed_helper", "1", "")
    code, needs = "import toy_packed_helper", "Requires-Dist: toy-packed-helper"
    write_wheel(index, "toy_packed", "1.0", code, needs)
    (space.root / "wheelhouse").unlink(missing_ok=True)  # a link to this checkout's
    space.cli("pack", "toy-packed==1.0", "--without-libraries", env={"PIP_FIND_LINKS": index})
    packed = {wheel.name.partition("-")[0] for wheel in (space.root / "wheelhouse").iterdir()}
    assert {"toy_packed", "toy_packed_helper", "cuda_bindings"} <= packed
    no_index = {"PIP_INDEX_URL": "file:///nowhere", "PIP_EXTRA_INDEX_URL": None}
    command = ("--", sys.executable, "-c", "import toy_packed")
    said = space.cli("exec", "--on=toy-packed==1.0", *command, env=no_index).said
    assert "imported toy-packed 1.0" in said


QUEUE = """
import concurrent.futures, queue, threading
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
def work(): return sum(range(100))
def waiting(): pool.submit(work).result()
def plain(): return 1
jobs = queue.SimpleQueue()
threading.Thread(target=lambda: [job() for job in iter(jobs.get, None)], daemon=True).start()
def leaving(): jobs.put(work)
"""
QUEUE_BENCHMARKS = """
from cuda_overhead.suite import Operation

class Waiting(Operation):
    calls = 16
    def setup_python(self):
        from mylib import queued
        self.lib = queued
    def time_python(self):
        self.lib.waiting()

class Plain(Waiting):
    def time_python(self):
        self.lib.plain()
"""
LEAVING = "-s", "from mylib import queued", "queued.leaving()"


@needs("valgrind")
def test_a_call_that_hands_its_work_to_a_thread_is_judged_by_time_and_never_by_counts(anywhere):
    toy_library.start(repo := anywhere.root / "repo")
    (repo / "src/mylib/queued.py").write_text(QUEUE)
    toy.commit(repo, "Add a queue")
    toy.edit(repo, "src/mylib/queued.py", "range(100)", "range(9000)")
    toy.commit(repo, "Slow its thread")
    anywhere.cli("init", "--repo", repo)
    space = Space(repo / "overhead")
    (space.root / "benchmarks/queued.py").write_text(QUEUE_BENCHMARKS)
    asked = "compare", "HEAD^", "HEAD", "--format=json"
    rows = space.cli(*asked, status=1).json["series"]
    assert [row["name"] for row in rows if row["verdict"] == "slower"] == [
        "queued.Waiting.time_python"
    ]
    counted = space.cli(*asked, "--instructions", "-b", "queued", status=2).json
    assert [row["name"] for row in counted["series"]] == ["queued.Plain.track_python"]
    assert "other threads do part of its work" in " ".join(counted["problems"])
    sides = "--repo", repo, "--on=HEAD^", "--on=HEAD", "--no-counts"
    assert "wait for that work" in anywhere.cli("timeit", *LEAVING, *sides, status=2).said


MESON = {
    "pyproject.toml": '[build-system]\nrequires = ["meson-python"]\nbuild-backend = "mesonpy"\n'
    '[project]\nname = "mylib"\nversion = "1"\n',
    "meson.build": "project('mylib')\n"
    "import('python').find_installation().install_sources('src/built.py')\n",
    "src/built.py": "print('built by meson')\n",
}


def test_a_backend_can_run_the_commands_of_its_tools(anywhere):
    toy_library.start(repo := anywhere.root / "repo")
    for name, text in MESON.items():
        (repo / name).write_text(text)
    toy.commit(repo, "Build with meson")
    done = anywhere.cli("exec", "--repo", repo, "--", sys.executable, "-c", "import built")
    assert done.out == "built by meson\n"
