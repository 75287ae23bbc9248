"""On NVIDIA's driver: `scripts/test -m gpu`."""

import json
import sys

import pytest

from cuda_overhead.model import variables
from tests.commands.user_code import test_libraries
from tests.helpers import DATA, QUERY

pytestmark = pytest.mark.gpu
GPU = {"CUDA_OVERHEAD_DRIVER": "gpu"}


def test_the_null_driver_records_what_cupti_does(space):
    space.add_families()
    real, null = space.layers("audit", env=GPU), space.layers("audit")
    both = [
        (name, layer)
        for name, layers in real.items()
        for layer in layers
        if "calls" in layers[layer] and "calls" in null[name][layer]
    ]
    assert len(both) > 200
    differing = {name for name, k in both if real[name][k]["calls"] != null[name][k]["calls"]}
    # nvJitLink asks for a private table, which the null driver is meant to refuse.
    refused = {name for name, k in both if "cuGetExportTable" in null[name][k]["driver_calls"]}
    assert refused <= {"module.Link"}
    assert differing - refused == set()


def test_gpu_and_null_results_lie_apart(space):
    space.asv("run", "HEAD^!", *QUERY, env={"CUDA_OVERHEAD_DRIVER": "auto"})
    space.asv("run", "HEAD^!", *QUERY)
    real, null = space.records()
    assert (real.machine.driver, null.machine.driver) == ("gpu", "null")
    assert real.machine.name != null.machine.name
    assert real.host["driver_version"][0].isdigit()
    assert "NULL DRIVER" not in space.cli("report", env=GPU).out


def test_a_hidden_device_is_an_error(space):
    env = {"CUDA_OVERHEAD_DRIVER": "auto", "CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA_VISIBLE_DEVICES" in space.asv("run", "HEAD^!", *QUERY, env=env, status=2).err
    assert space.records() == []


def test_c_follows_the_bindings_to_the_per_thread_stream(space):
    space.add_families("memory")
    env = {"CUDA_OVERHEAD_DRIVER": "gpu", variables.PER_THREAD: "1"}
    space.asv("run", "HEAD^!", "-b", r"memory.Memset\.time_", "-a", "repeat=1", env=env)
    (record,) = space.records()
    assert record.environment.variables == {variables.PER_THREAD: "1"}
    assert not record.failures
    (twins,) = {
        path
        for path in space.root.glob(".asv/cache/twins-*/_twins.so")
        if b"cuMemsetD8_v2_ptds" in path.read_bytes()
    }
    assert b"cuLaunchKernel_ptsz" in twins.read_bytes()


def test_exec_gets_real_results_and_counts_the_calls(space):
    words = ("exec", "--calls", "--", sys.executable, DATA / "programs/doubling.py")
    done = space.cli(*words, env=GPU, status=7)
    assert done.out.splitlines() == ["1.0 2.0", "8.0 16.0"]
    assert " 3 cuLaunchKernelEx " in f"{done.said} "
    assert "NULL DRIVER" not in done.err


def test_timeit_says_when_a_statement_only_queues_work(space):
    setup = (
        "from cuda.core import Device; d = Device(); d.set_current(); s = d.create_stream();"
        "from cuda.bindings import driver as cu; _, memory = cu.cuMemAlloc(2**29); h = s.handle"
    )
    statement = "cu.cuMemsetD8Async(memory, 0, 2**29, h)"
    found = space.cli("timeit", "-s", setup, statement, "--format=json", env=GPU).json
    assert (found["driver"], found["sides"][0]["driver_calls"]) == ("gpu", ["cuMemsetD8Async"])
    assert any("does not wait for it" in note for note in found["notes"])


def test_timeit_refuses_to_leak_registrations_of_host_memory(space):
    setup = (
        "from cuda.core import Device; Device().set_current(); import ctypes, itertools, mmap;"
        "from cuda.bindings import driver as cu; "
        "pages = mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE);"
        "at = itertools.count(ctypes.addressof(ctypes.c_char.from_buffer(pages)), 4096)"
    )
    statement = "cu.cuMemHostRegister(next(at), 4096, 0)"
    said = space.cli("timeit", "-s", setup, statement, env=GPU, status=1).said
    assert "leaves behind one host registration" in said


def test_a_launch_into_a_full_queue_and_a_copy_behind_work_are_waiting(space):
    program = """if True:
        from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
        from cuda.bindings import driver as cu
        from numpy import int32
        (d := Device()).set_current(); s, memory = d.create_stream(), cu.cuMemAlloc(8)[1]
        text = 'extern "C" __global__ void nap(int ns) { __nanosleep(ns); }'
        code = Program(text, "c++", ProgramOptions(arch=f"sm_{d.arch}")).compile("cubin")
        nap, c, h = code.get_kernel("nap"), LaunchConfig(grid=1, block=1), s.handle
        none, long, host = int32(0), int32(200_000), bytearray(8)
        for _ in range(200_000): launch(s, c, nap, none)
        for _ in range(5000): launch(s, c, nap, long)
        s.sync()
        for _ in range(2000): launch(s, c, nap, long); cu.cuMemcpyDtoHAsync(host, memory, 8, h)
    """
    space.cli("profile", "-o", "p.json", "--", sys.executable, "-c", program, env=GPU)
    found = json.loads((space.root / "p.json").read_bytes())
    dearest = {site["line"]: next(iter(site["packages"])) for site in found["sites"]}
    assert (found["driver"], dearest[10], dearest[11], dearest[13]) == (
        "gpu",
        "driver",
        "waiting",
        "waiting",
    )


def test_a_librarys_tests_see_the_calls_that_reach_nvidias_driver(space):
    (space.root / "test_calls.py").write_text(test_libraries.TESTS)
    (space.root / "mylib.py").write_text(
        (DATA / "library/src/mylib/launching.py").read_text().replace("from mylib._grid", "#")
        + "blocks_for = int"
    )
    command = ("--", sys.executable, "-m", "pytest", "-q", "test_calls.py")
    for counting in ((), ("--calls",)):
        assert "2 passed" in space.cli("exec", *counting, *command, env=GPU).out


def test_work_that_is_left_to_a_thread_is_seen_beside_the_drivers_own_threads(space):
    (space.root / "queued.py").write_text(test_libraries.QUEUE.replace("100", "9000"))
    setup = "import queued; from cuda.core import Device; d = Device(); d.set_current()"

    def is_left(statement):
        found = space.cli("timeit", "-s", setup, statement, "--format=json", env=GPU).json
        return any("leaves work to another thread" in note for note in found["notes"])

    assert (is_left("queued.leaving()"), is_left("d.sync()")) == (True, False)
