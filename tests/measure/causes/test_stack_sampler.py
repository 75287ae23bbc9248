"""The sampler in real processes. No test asserts a share, since other tests load the machine."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from cuda_overhead.measure.causes import stack_sampler
from cuda_overhead.measure.causes.code_owners import CodeOwners
from cuda_overhead.measure.causes.frame_names import FrameNames
from cuda_overhead.system import interpreter
from tests.helpers import ROOT
from tools.check.sampler import hostile_runs

pytestmark = pytest.mark.slow
CACHE = ROOT / ".asv/cache"
PRELUDE = """\
import ctypes, os, signal, subprocess, sys, threading, time
def spin(seconds=0.1):
    until = time.thread_time() + seconds
    while time.thread_time() < until: sum(range(200))
"""


@pytest.fixture(scope="module")
def python():
    CACHE.mkdir(parents=True, exist_ok=True)
    return interpreter.inspect(Path(sys.executable))


@pytest.fixture
def run(python, tmp_path):
    def run_sampled(code, *options):
        (file := tmp_path / "prögram.py").write_text(PRELUDE + textwrap.dedent(code), "utf-8")
        with stack_sampler.sampling(python, CACHE, stack_sampler.FOR_A_LOOP) as sampler:
            done = subprocess.run(
                [sys.executable, *options, file],
                env=sampler.variables(os.environ),
                capture_output=True,
                text=True,
                timeout=120,
                check=False,
            )
            sampled, done.gaps = sampler.take(), list(sampler.gaps())
        done.stacks = FrameNames(CodeOwners(tmp_path, {}), [sampled]).named(sampled).counted
        done.functions = {frame.function for stack in done.stacks for frame in stack}
        return done

    return run_sampled


def test_python_and_native_frames_are_merged_in_order_with_their_lines_and_columns(run):
    padding = "\n" * 300 + "        pad = [" + "0, " * 90 + "]; "
    done = run(
        f"""
        def κλειδί(_):
            spin()
        def outer():
            print(sorted([1], key=κλειδί))
        {padding}outer()
        """,
        "-I",
    )
    stack = next(s for s in done.stacks if any(frame.function == "spin" for frame in s))
    own = [(f.function, f.line, f.column) for f in stack if f.is_users_line][:3]
    assert own == [("<module>", 310, 280), ("outer", 9, 10), ("κλειδί", 7, 4)]
    names = [frame.function for frame in stack]
    assert (
        names.index("outer")
        < names.index("PyList_Sort" if "PyList_Sort" in names else "PyObject_CallOneArg")
        < names.index("κλειδί")
    )
    assert {frame.file for frame in stack if frame.is_users_line} == {"prögram.py"}


def test_threads_forks_and_children_are_covered_and_a_crash_loses_nothing(run):
    done = run(
        """
        def in_thread(): spin()
        def in_fork(): spin(); os._exit(0)
        def in_child(): spin()
        def last(): spin(); ctypes.string_at(0)
        if sys.argv[1:]:
            sys.exit(in_child())
        os.waitpid(os.fork() or in_fork(), 0)
        (thread := threading.Thread(target=in_thread)).start(); thread.join()
        subprocess.run(["sh", "-c", '"$0" "$1" child', sys.executable, __file__])
        last()
        """,
        *("-X", "faulthandler"),
    )
    assert (done.returncode, "Segmentation fault" in done.stderr) == (-signal.SIGSEGV, True)
    assert {"in_thread", "in_fork", "in_child", "last"} <= done.functions


def test_no_wait_is_cut_short_and_each_is_charged_to_its_line(run):
    done = run(
        """
        libc = ctypes.CDLL(None)
        def sleeps(): print(libc.usleep(100_000), libc.poll(None, 0, 50))
        def pauses():
            signal.signal(signal.SIGALRM, lambda *_: print("alarm"))
            signal.setitimer(signal.ITIMER_REAL, 0.2); signal.pause(); print("woken")
        def writes():
            with subprocess.Popen("sleep 0.1; wc -c", shell=True, stdin=subprocess.PIPE) as child:
                sys.stdout.flush(); os.write(child.stdin.fileno(), bytes(10**6))
        sleeps(); pauses(); writes()
        """
    )
    assert done.stdout.split() == ["0", "0", "alarm", "woken", "1000000"]
    asleep = (
        w.asleep_ticks for s, w in done.stacks.items() if any(f.function == "sleeps" for f in s)
    )
    assert sum(asleep) >= 0.9 * 0.15 / 250e-6


def test_a_signal_that_a_restarted_wait_has_hidden_still_reaches_python(run):
    """Here the program's own handler restarts the wait, as the sampler's does in a rare race."""
    done = run(
        """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.siginterrupt(signal.SIGALRM, False)
        (lock := threading.Lock()).acquire()
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        lock.acquire()
        """
    )
    assert done.stderr.endswith("KeyboardInterrupt\n")


def test_time_that_could_not_be_sampled_is_named(run):
    done = run("signal.signal(signal.SIGURG, lambda *_: None); spin(0.5)")
    assert ["blocks or handles SIGURG" in gap for gap in done.gaps] == [True]


def test_names_stay_right_past_the_size_of_their_table(run):
    done = run(
        """
        sys.setrecursionlimit(5000)
        for chain in range(60):
            text = "".join(f"def f{chain}_{n}(): f{chain}_{n + 1}()\\n" for n in range(400))
            exec(f"{text}def f{chain}_400(): spin(0.03)\\nf{chain}_0()", {"spin": spin})
        """
    )
    chains = [[f.function for f in s if f.file == "<string>"][1:] for s in done.stacks]
    chains = [names for names in chains if names]
    assert len({name for names in chains for name in names}) > 2**14
    for names in chains:
        assert names == [f"{names[0].partition('_')[0]}_{n}" for n in range(len(names))]


@pytest.mark.parametrize("name", [sys.executable, "python3.12", "python3.13", "python3.14t"])
def test_a_hostile_program_runs_whole(name):
    program = shutil.which(name)
    if not program or subprocess.run([program, "-V"], capture_output=True, check=False).returncode:
        pytest.skip(f"{name} is not installed")
    assert hostile_runs(Path(program), range(5), CACHE) == 5


@pytest.mark.parametrize(
    ("version", "reason"), [("3.16.0", "Use CPython 3.11 to 3.15"), ("{}.{}.99", "the headers in")]
)
def test_a_python_that_cannot_be_read_safely_is_refused(python, version, reason):
    other = dataclasses.replace(python, full_version=version.format(*sys.version_info))
    with pytest.raises(stack_sampler.Unreadable, match=reason):
        stack_sampler.layout_of(other, CACHE)


@pytest.mark.parametrize(
    ("file", "shown", "owner"),
    [
        ("torch/lib/python3.12/site-packages/numpy/a.py", "numpy/a.py", "numpy"),
        ("torch/lib/python3.12/site-packages/numpy.libs/b.so", "numpy.libs/b.so", "numpy"),
        ("torch/lib/python3.12/site-packages/six.py", "six.py", "six"),
        ("torch/lib/python3.12/json/a.py", "json/a.py", None),
        ("target/cuda/core/cu13/_a.so", "cuda/core/cu13/_a.so", "cuda.core"),
        ("target/script.py", "{}/target/script.py", "own code"),
        ("work/torch/model.py", "torch/model.py", "own code"),
        ("work/.venv/lib/site-packages/numpy/a.py", "numpy/a.py", "numpy"),
        ("lib/src/mylib/inner/a.py", "mylib/inner/a.py", "mylib"),
        (f"cache/c{'a2' * 25}.py", f"c{'a2' * 25}.py", None),
    ],
)
def test_a_files_package_goes_by_the_metadata_and_not_by_the_path(tmp_path, file, shown, owner):
    present = {
        "torch/lib/python3.12/os.py": "",
        "target/cuda_core-1.dist-info/RECORD": "cuda/core/__init__.py,,",
        "target/cuda/core/__init__.py": "",
        "lib/src/mylib/__init__.py": "",
        "work/torch/__init__.py": "",
    }
    for name, text in present.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    editable = {name: (tmp_path / name).as_uri() for name in ("lib", "work")}
    found = CodeOwners(tmp_path / "work", editable).of(tmp_path / file, is_python=".py" in file)
    assert found == (shown.format(tmp_path), owner)
