"""Which driver is used, and what the machine is called."""

import platform
from pathlib import Path

import pytest

from cbaseline import build as native
from cuda_overhead.app import doctor
from cuda_overhead.measure import machine
from cuda_overhead.system import processes
from cuda_overhead.worker.driver_probe import NULL_MARKER
from tests.helpers import QUERY

H100 = machine.GpuInfo("NVIDIA H100 80GB HBM3", 13000, [9, 0], exclusive=False)
BROKEN = {
    "int cuInit(int flags) { return 999; }": "cuInit returned 999",
    "int cuInit(int f) { return 0; } int cuDeviceGetCount(int *n) { return *n = 0; }": "no device",
    "int cuInit(int flags) { __builtin_trap(); }": "killed by signal",
    "void gone(void); void *needed = gone;": "does not load",
}

# Goes in front of the null driver, and answers as another driver and device would.
OTHER = """
#include <stdlib.h>
#include <string.h>
#include <dlfcn.h>
#define NULL_DRIVER(name) ((typeof(&name))dlsym(dlopen("libnull.so.1", RTLD_NOW), #name))
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int status = NULL_DRIVER(cuDeviceGetAttribute)(value, attribute, device);
    if (attribute == 75) *value = MAJOR;
    if (attribute == 76) *value = MINOR;
    return status;
}
static int out_of_memory(void) { return 2; }
int cuGetProcAddress_v2(const char *name, void **found, int version, long flags, int *result) {
    int status = NULL_DRIVER(cuGetProcAddress_v2)(name, found, version, flags, result);
    if (!strcmp(name, "cuDriverGetVersion")) *found = cuDriverGetVersion;
    if (!strcmp(name, "cuDeviceGetAttribute")) *found = cuDeviceGetAttribute;
    if (!strcmp(name, "cuDevicePrimaryCtxRetain") && getenv("FULL_GPU")) *found = out_of_memory;
    if (!strcmp(name, "cuGetProcAddress") && version >= 12000) *found = cuGetProcAddress_v2;
    return status;
}
"""


def disguised_null_driver(space):
    """Without its marker, it passes for a GPU's driver."""
    null = null_folder(space) / "libcuda.so.1"
    return null.read_bytes().replace(NULL_MARKER.encode(), NULL_MARKER.upper().encode())


def null_folder(space):
    with space.workspace() as (workspace, recorder):
        target = recorder.command(workspace.revisions.commit("HEAD"))
    return Path(target.env["LD_LIBRARY_PATH"].partition(":")[0])


def other_gpu(space, folder, version, major, minor=0):
    behind = folder / "libnull.so.1"
    behind.write_bytes(disguised_null_driver(space).replace(b"libcuda.so.1", b"libnull.so.1"))
    options = [f"-DVERSION={version}", f"-DMAJOR={major}", f"-DMINOR={minor}"]
    options += ["-shared", "-fPIC", "-Wl,-Bsymbolic"]
    options += ["-Wl,-soname,libcuda.so.1", "-Wl,--no-as-needed", behind, "-ldl"]
    command = [*native.compiler(), *options, "-xc", "-", "-o", folder / "libcuda.so.1"]
    processes.output(command, "", stdin=OTHER)
    return using(folder)


def using(folder):
    return {"CUDA_OVERHEAD_DRIVER": None, "LD_LIBRARY_PATH": folder}


@pytest.mark.parametrize(("source", "message"), BROKEN.items())
def test_a_broken_driver_is_an_error_and_never_null(space, tmp_path, source, message):
    command = [*native.compiler(), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    processes.output(command, "", stdin=source)
    said = space.asv("run", "HEAD^!", env=using(tmp_path), status=2).err
    assert message in said
    assert "nvidia-smi" in said
    assert space.records() == []
    assert message in space.cli("doctor", env=using(tmp_path), status=2).said


def test_gpu_never_falls_back(space):
    env = {"CUDA_OVERHEAD_DRIVER": " GPU", "CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA_OVERHEAD_DRIVER=null" in space.asv("run", "HEAD^!", env=env, status=2).err


def test_null_and_gpu_results_cannot_mix(measured, tmp_path):
    null = null_folder(measured)
    assert "is the null driver" in measured.asv("run", env=using(null), status=2).err
    (tmp_path / "libcuda.so.1").write_bytes(disguised_null_driver(measured))
    taken = measured.records()[0].machine.name
    said = measured.asv("run", "--machine", taken, env=using(tmp_path), status=2).err
    assert "'-null' marks the null driver" in said
    done = measured.asv(
        "run", "-b", "event.Query", "-a", "repeat=1", "-m", "lab", env=using(tmp_path)
    )
    assert "Instructions are not counted on a GPU" in done.err
    measured.asv("run", *QUERY, "-m", "lab")
    assert [(r.machine.name, r.machine.driver) for r in measured.records()[2:]] == [
        ("lab", "gpu"),
        ("lab-null", "null"),
    ]


def test_a_cuda_12_driver_gets_a_runtime_that_accepts_it(space, tmp_path):
    space.add_families("runtime")
    space.add_family(
        """
        class Runtime(Operation):
            def time_c(self, calls=1):
                twins.runtime_accepts_driver(calls)
        class Kernel(Operation):
            def time_bindings(self):
                fixtures.function()
        """,
        """
        #include <cuda_runtime_api.h>
        /* It cannot start on the stand-in, but it looks at the driver's version first. */
        TWIN(runtime_accepts_driver) {
            int device;
            CHECK(cudaGetDevice(&device) == cudaErrorInsufficientDriver);
        }
        """,
    )
    env = other_gpu(space, tmp_path, version=12080, major=7)
    space.asv("run", "v12.9.11^!", "-b", "extra.*time_", "--quick", env=env)


@pytest.mark.parametrize(("major", "minor"), [(7, 0), (10, 7)], ids=["too old", "too new"])
def test_a_device_that_nvrtc_does_not_know_runs_its_kernels(space, tmp_path, major, minor):
    space.add_families()
    env = other_gpu(space, tmp_path, 13000, major, minor)
    names = r"(launch.(Empty|Args4|Struct2048)|module.(ProgramCompile|Link|LoadUnload))\.time_"
    space.asv("run", "HEAD^!", "-b", names, "-a", "repeat=1", env=env)
    (record,) = space.records()
    ends = {n: end for n, end in record.ends.items() if n.endswith(("_c", "_bindings", "_core"))}
    assert len(ends) > 16
    assert [name for name, end in ends.items() if not end.samples_ns] == []


def test_a_gpu_that_gives_no_context_is_no_fault_of_the_commit(space, tmp_path):
    env = other_gpu(space, tmp_path, 13000, 9) | {"FULL_GPU": "1"}
    said = space.asv("run", "HEAD^!", *QUERY, env=env, status=2).err
    assert "cuDevicePrimaryCtxRetain returned CUDA_ERROR_OUT_OF_MEMORY" in said
    assert space.records() == []


def test_a_commit_that_needs_a_newer_driver_is_not_stored_as_broken(space, tmp_path):
    env = other_gpu(space, tmp_path, 12080, 9)
    said = space.asv("run", "HEAD~2..HEAD", *QUERY, env=env, status=2).said
    assert said.count("needs a driver for CUDA 13") == 2
    assert "2 failed" in space.cli("backfill", "HEAD~2..HEAD", *QUERY[:2], env=env, status=2).out
    assert space.records() == []


def test_a_new_kernel_or_hostname_keeps_the_history(measured, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.node = lambda: 'other'\nplatform.release = lambda: '99.0'"
    )
    (tmp_path / ".asv-machine.json").touch()
    measured.asv("run", "HEAD~2^!", *QUERY, env={"PYTHONPATH": tmp_path, "HOME": tmp_path})
    first, _, last = measured.runs()
    assert (last.host["kernel"], last.machine) == ("99.0", first.machine)
    measured.asv("publish")
    assert len(list(measured.root.glob(".asv/html/graphs/arch*/**/event.Query.time_c.json"))) == 1


def test_the_gpu_model_names_the_machine():
    found = machine.identify(H100)
    assert found.name.endswith("-h100-80gb-hbm3")
    assert (found.gpu, found.arch) == (H100.name, platform.machine())
    assert machine.identify(None).name.endswith("-null")


def test_doctor_reports_this_machine(space):
    said = space.cli("doctor").out
    for topic in ("driver", "GPU", "compiler", "NVRTC", "CPU governor", "load"):
        assert f"] {topic}: " in said
    assert "apt install gcc" in space.cli("doctor", env={"CC": "missing"}, status=2).said


def test_doctor_names_noise_with_its_remedy(tmp_path):
    settings = {"cpu0/cpufreq/scaling_governor": "powersave", "intel_pstate/no_turbo": "0"}
    for name, value in settings.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(value)
    noise = {f.topic: f.text for f in doctor.cpu_noise(tmp_path, load=1000) if f.level == "noise"}
    assert noise.keys() == {"CPU governor", "turbo", "load"}
    assert "cpupower" in noise["CPU governor"]
    assert {name: (tmp_path / name).read_text() for name in settings} == settings


def test_generated_series_run_on_the_null_driver_beside_a_gpu_and_are_labelled(space, tmp_path):
    space.add_generated("api", "cuCtxResetPersistingL2Cache")
    env = other_gpu(space, tmp_path, 13000, 9)
    space.asv("run", "HEAD^!", *QUERY, "-b", "^api.*time_", env=env)
    found = space.cli("report", "--format=json", env=env).json
    labels = {o["name"]: o["layers"]["bindings"].get("null_driver") for o in found["operations"]}
    assert (found["driver"], labels) == (
        "gpu",
        {"event.Query": None, "api.cuCtxResetPersistingL2Cache": True},
    )
    assert "The whole API, on the NULL DRIVER" in space.cli("report", env=env).out


def test_the_null_driver_has_all_the_memory_that_it_says_and_knows_what_is_managed(space):
    space.add_family("""
        import ctypes

        class Memory(Operation):
            def time_bindings(self):
                cu, attribute = gpu.cu, driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_IS_MANAGED
                total = cu.cuDeviceTotalMem(gpu.device)
                assert cu._module.cuMemAlloc(total + 1)[0].name == "CUDA_ERROR_OUT_OF_MEMORY"
                both = cu.cuMemAlloc(total), cu.cuMemAllocManaged(8, 1)
                assert cu.cuMemGetAddressRange(int(both[0]) + total - 1)[1] == total
                assert [bool(cu.cuPointerGetAttribute(attribute, p)) for p in both] == [False, True]
                ctypes.memset(int(both[1]), 1, 8)
                for pointer in both:
                    cu.cuMemFree(pointer)
    """)
    assert (
        "cuMemAllocManaged"
        in space.layers("audit", "-b", "extra")["extra.Memory"]["bindings"]["driver_calls"]
    )
