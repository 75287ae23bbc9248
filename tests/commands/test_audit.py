"""The audit, against pairs that are unfair on purpose."""

import pytest

from tests.helpers import QUERY

UNFAIR = """
class OtherFlag(Operation):
    def time_c(self, calls=1):
        twins.event_create_destroy(calls, 2)
    def time_bindings(self):
        driver.cuEventDestroy(driver.cuEventCreate(0)[1])

class OtherSize(Operation):
    def time_c(self, calls=1):
        twins.alloc_free(calls, 1024)
    def time_bindings(self):
        driver.cuMemFree(driver.cuMemAlloc(2048)[1])

class MissingCall(Operation):
    def time_c(self, calls=1):
        twins.ctx_get_current(calls)
        twins.ctx_get_device(calls)
    def time_bindings(self):
        driver.cuCtxGetCurrent()

class OtherStream(Operation):
    def time_c(self, calls=1):
        twins.stream_query(calls, self.stream)
    def time_bindings(self):
        driver.cuStreamQuery(0)

class OtherShape(Operation):
    def setup(self):
        super().setup()
        self.kernel = fixtures.function()
    def time_c(self, calls=1):
        twins.launch_packed(calls, self.kernel, self.stream, 0)
    def time_bindings(self):
        driver.cuLaunchKernel(self.kernel, 2, 1, 1, 1, 1, 1, 0, self.stream, 0, 0)

class OtherBytes(Operation):
    def setup(self):
        super().setup()
        self.kernels = fixtures.function("int"), fixtures.function("double")
        self.value = ctypes.c_double()
    def time_c(self, calls=1):
        values = ctypes.addressof(self.value)
        twins.launch_packing(calls, self.kernels[0], self.stream, values, 1, 4)
    def time_bindings(self):
        arguments = (1.0,), (ctypes.c_double,)
        driver.cuLaunchKernel(self.kernels[1], 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, 0)

import ctypes
"""
LEAKY = """
class Leak(Operation):
    calls = 8
    def time_stream(self):
        driver.cuStreamCreate(0)
    def time_event(self):
        driver.cuEventCreate(0)
    def time_module(self):
        driver.cuModuleLoadData(fixtures.cubin())
    def time_memory(self):
        driver.cuMemAlloc(8)
    def setup_setup(self):
        driver.cuEventCreate(0)
    def time_setup(self):
        pass
"""
DRIVERS = ["null", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("driver", DRIVERS)
def test_unfair_pairs_fail_and_say_how(space, driver):
    space.add_family(UNFAIR)
    layers = space.layers("audit", "-b", "extra", status=1, env={"CUDA_OVERHEAD_DRIVER": driver})
    expected = {
        "OtherFlag": "Flags=0, not 2",
        "OtherSize": "bytesize=2048, not 1024",
        "MissingCall": "cuCtxGetCurrent, not cuCtxGetCurrent, cuCtxGetDevice",
        "OtherStream": "default stream",
        "OtherShape": "gridDimX=2, not 1",
        "OtherBytes": "argument_bytes=8, not 4",
    }
    for name, detail in expected.items():
        assert layers[f"extra.{name}"]["bindings"]["unfair"]
        assert detail in layers[f"extra.{name}"]["bindings"]["differs"]["detail"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_leak_fails(space, driver):
    space.add_family(LEAKY)
    layers = space.layers("audit", "-b", "extra", status=1, env={"CUDA_OVERHEAD_DRIVER": driver})
    assert {name: list(layer["leaks"]) for name, layer in layers["extra.Leak"].items()} == {
        "stream": ["stream"],
        "event": ["event"],
        "module": ["module"],
        "memory": ["device memory"],
        "setup": ["event"],
    }


def test_a_run_stores_the_audit_and_reports_mark_it(space):
    space.add_family(UNFAIR)
    done = space.asv(
        "run", "HEAD^!", "-b", "(OtherFlag|GetCurrent|DeviceAttribute).time_", "-a", "repeat=1"
    )
    for said in (done.out, space.cli("report").out):
        rows = {line.split()[0]: line for line in reversed(said.splitlines()) if line.strip()}
        assert rows["extra.OtherFlag"].endswith("U")
        assert rows["ctx_device.GetCurrent"].endswith(" o")
        assert rows["ctx_device.DeviceAttribute"].endswith(" n")
    assert "UNFAIR" in space.cli("report", "--format", "markdown").out


def test_the_whole_suite_is_fair(space):
    assert " 0 unfair, 0 leaking, 0 failed." in space.cli("audit").out


def test_the_known_calls_of_core_are_found(space):
    layers = space.layers("audit", "cuda-core-v1.2.0")
    calls = {
        name: found["core"].get("driver_calls") for name, found in layers.items() if "core" in found
    }
    assert calls["ctx_device.GetCurrent"] == ["cuCtxGetDevice"]
    assert calls["launch.Empty"] == ["cuLaunchKernelEx"]
    assert calls["stream.CreateDestroy"] == [
        "cuCtxGetStreamPriorityRange",
        "cuStreamCreateWithPriority",
        "cuStreamDestroy",
    ]
    assert calls["memory.AllocFreeAsync"] == [
        "cuStreamIsCapturing",
        "cuMemAllocFromPoolAsync",
        "cuCtxGetCurrent",
        "cuMemFreeAsync",
    ]


def test_a_report_shows_the_call_that_a_commit_added(space):
    space.add_family("""
        class Grows(Operation):
            def setup_bindings(self):
                self.newer = compat.version("cuda-bindings") >= (13, 2)
            def time_bindings(self):
                driver.cuCtxGetCurrent()
                if self.newer:
                    driver.cuCtxGetDevice()
    """)
    for tag in ("v13.1.1", "v13.2.0"):
        space.asv("run", f"{tag}^!", "-b", "extra.*time_", *QUERY)
    said = space.cli("report", "v13.2.0").said
    assert "Driver calls changed since v13.1.1" in said
    assert "extra.Grows.time_bindings: added cuCtxGetDevice" in said


def test_an_audit_that_traced_nothing_is_no_pass(space):
    assert "Nothing was traced" in space.cli("audit", "-b", "runtime.GetDevice", status=2).err
