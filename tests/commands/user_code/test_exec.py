"""`cuda-overhead exec`: any command, on the null driver and a side's cuda-python."""

import re
import signal
import sys
from pathlib import Path

import psutil
import pytest

from cuda_overhead.app.user_code import execution
from cuda_overhead.system import processes
from tests.helpers import DATA, wait_for, write_program

PYTHON = ("--", sys.executable)


def test_a_kernels_result_looks_plainly_wrong_and_the_calls_are_counted(space):
    done = space.cli("exec", "--calls", *PYTHON, DATA / "programs/doubling.py", status=7)
    assert done.out.splitlines() == ["1.0 2.0", "nan nan"]
    assert done.err.count("NULL DRIVER. No kernel runs") == 1
    calls = {name: int(n) for n, name in re.findall(r"(?m)^ +(\d+)  (cu\w+)$", done.err)}
    assert (calls["cuLaunchKernelEx"], calls["cuMemcpyDtoH"], calls["cuMemAlloc"]) == (3, 2, 1)


def test_the_side_is_what_is_imported_and_an_unmodelled_function_is_named(space):
    code = """if True:
        import cuda.bindings, cuda.core
        from cuda.bindings import driver as cu
        cu.cuInit(0)
        status, context = cu.cuCtxCreate(None, 0, 0)
        print(cuda.bindings.__version__, cuda.core.__version__, cu.cuCtxGetCurrent()[1] == context)
        print(cu.cuIpcCloseMemHandle(0)[0].name, cu.cuIpcCloseMemHandle(0)[0].name)
    """
    done = space.cli("exec", "--on", "cuda-bindings==13.1.1,cuda-core==0.5.0", *PYTHON, "-c", code)
    assert done.out.split() == ["13.1.1", "0.5.0", "True", *["CUDA_ERROR_NOT_SUPPORTED"] * 2]
    assert done.err.count("does not model cuIpcCloseMemHandle") == 1


def test_a_program_that_needs_the_runtime_is_told_that_it_needs_a_gpu(anywhere):
    code = "from cuda.bindings import runtime; runtime.cudaGetDevice()"
    assert "this program needs a GPU" in anywhere.cli("exec", *PYTHON, "-c", code).err
    assert "it needs a GPU" in anywhere.cli("timeit", *("-s", *code.split("; ")), status=2).err


def test_untouched_memory_costs_nothing_and_the_driver_loads_after_other_libraries(anywhere):
    code = """if True:
        import ctypes, resource
        from cuda.bindings import driver as cu
        cu.cuInit(0), cu.cuCtxCreate(None, 0, 0)
        made = cu.cuMemAlloc(100 << 30), cu.cuMemAllocManaged(2**31, 1), cu.cuMemAllocHost(2**31)
        assert not any(status for status, _ in made)
        ctypes.memset(made[2][1], 1, 8)
        assert not cu.cuMemcpyHtoD(made[0][1], made[2][1], 8)[0]
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
        print(next(line.split()[-1] for line in open("/proc/self/maps") if "libcuda.so" in line))
    """
    megabytes, library = anywhere.cli("exec", *PYTHON, "-c", code).out.splitlines()
    assert int(megabytes) < 500
    headers = processes.output(["readelf", "--wide", "--segments", library], "")
    assert int(re.search(r"TLS .* (0x\w+) R", headers)[1], 16) <= 64


def test_core_can_count_the_devices_and_a_signal_gives_the_shells_status(space):
    code = "import os, cuda.core; print(cuda.core.system.get_num_devices(), flush=True); os.abort()"
    assert space.cli("exec", *PYTHON, "-c", code, status=128 + 6).out == "1\n"


def test_pins_that_cannot_run_together_are_refused_with_the_reason(space):
    words = ("exec", "--on", "cuda-bindings==13.1.1,cuda-core==1.3.1", "--", "touch", "ran")
    said = space.cli(*words, status=2).said
    assert re.search(r"13\.1\.1 and cuda-core 1\.3\.1 cannot run together: .*13\.5", said)
    assert not (space.root / "ran").exists()


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("words", "message"), [([], "Name a command"), (["--", "job.py"], "write `-- python job.py`")]
)
def test_what_is_no_command_is_refused(space, words, message):
    assert message in space.cli("exec", *words, status=2).err


def test_a_script_is_served_with_the_wheels_for_its_own_python(tmp_path):
    python = write_program(tmp_path / "env/python3.12", "")
    (script := tmp_path / "pytest").write_text(f"#!{python}\n")
    script.chmod(0o755)
    assert execution.python_of([str(script), "-q"]) == python
    assert execution.python_of([sys.executable]) == Path(sys.executable)
    assert execution.python_of(["env", "X=1", "python"]) is None


def test_calls_that_cannot_be_counted_are_never_none(space):
    fails = (
        "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection()"
    )
    said = space.cli("exec", "--calls", *PYTHON, "-c", fails, status=2).said
    assert ("CUPTI did not load or refused" in said, "driver calls:" in said) == (True, False)
    env = {"CUDA_INJECTION64_PATH": "/opt/profiler.so"}
    said = space.cli("exec", "--calls", "--", "touch", "ran", env=env, status=2).said
    assert "takes only one such tool" in said
    assert not (space.root / "ran").exists()


def test_a_hang_up_ends_the_command_and_what_it_has_started(space):
    script = "sleep 999 & echo $!; wait"
    with space.start("cuda-overhead", "exec", "--", "sh", "-c", script) as running:
        child = psutil.Process(int(running.stdout.readline()))
        wait_for(lambda: running.send_signal(signal.SIGHUP) or running.poll() is not None)
        assert running.returncode == 128 + signal.SIGHUP
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 10)
