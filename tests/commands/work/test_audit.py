"""The audit, against pairs that are unfair on purpose."""

import re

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

class TwinWithoutLoop(Operation):
    def time_c(self, calls=1):
        twins.stream_query(1, self.stream)
    def time_bindings(self):
        driver.cuStreamQuery(self.stream)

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
    def time_object(self):
        KEPT.append(time.time())
    def setup_reference(self):
        self.holder = [object()]
    def time_reference(self):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.holder[0]))

class Sound(Operation):
    def time_cache(self):
        CACHE.append(time.time())
    def time_once(self):
        self.table = getattr(self, "table", None) or [[] for _ in range(100)]
    def time_cycle(self):
        cycle = []
        cycle.append(cycle)
    def setup_owner(self):
        self.held = []
        self.cleanup.callback(self.held.clear)
    def time_owner(self):
        self.held.append([self.stream])
    def setup_pooled(self):
        self.block = POOL.pop() if POOL else driver.cuMemAlloc(8)
        weakref.finalize(self, POOL.append, self.block)
    def time_pooled(self):
        pass

from benchmarks import vmm

class Virtual(vmm.AllocFree):
    time_c = time_core = None
    def time_bindings(self):
        _, handle = driver.cuMemCreate(self.size, self.properties, 0)
        _, address = driver.cuMemAddressReserve(self.size, 0, 0, 0)
        driver.cuMemMap(address, self.size, 0, handle, 0)
        driver.cuMemRelease(driver.cuMemRetainAllocationHandle(int(address))[1])

import collections, ctypes, weakref
KEPT, POOL, CACHE = [], [], collections.deque(maxlen=4096)
"""
GIL = """
import ctypes
HOLDING, RELEASING = (twins and kind("libcuda.so.1") for kind in (ctypes.PyDLL, ctypes.CDLL))

class Gil(Operation):
    def time_c(self, calls=1):
        twins.ctx_get_current(calls)
    def time_holds(self):
        HOLDING.cuCtxSynchronize()
    def time_mixed(self):
        RELEASING.cuCtxSynchronize()
        HOLDING.cuStreamQuery(None)
    def time_interpreter(self):
        for _ in range(3):
            os.stat(".")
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
        "TwinWithoutLoop": "the twin does not loop",
        "OtherStream": "default stream",
        "OtherShape": "gridDimX=2, not 1",
        "OtherBytes": "argument_bytes=8, not 4",
    }
    for name, detail in expected.items():
        assert layers[f"extra.{name}"]["bindings"]["unfair"]
        assert detail in layers[f"extra.{name}"]["bindings"]["differs"]["detail"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_leak_fails(space, driver):
    space.add_families("vmm")
    space.add_family(LEAKY)
    layers = space.layers("audit", "-b", "extra", status=1, env={"CUDA_OVERHEAD_DRIVER": driver})
    assert {name: list(layer["leaks"]) for name, layer in layers["extra.Leak"].items()} == {
        "stream": ["stream"],
        "event": ["event"],
        "module": ["module"],
        "memory": ["device memory"],
        "setup": ["event"],
        "object": ["Python object"],
        "reference": ["Python reference to object"],
    }
    assert layers["extra.Virtual"]["bindings"]["leaks"] == dict.fromkeys(
        ("address reservation", "physical memory handle", "memory mapping"), 4
    )
    assert [layer.get("leaks") for layer in layers["extra.Sound"].values()] == [None] * 5


@pytest.mark.parametrize("driver", DRIVERS)
def test_releases_of_the_gil_are_counted_and_a_blocking_call_that_holds_it_is_warned_of(
    space, driver
):
    space.add_families()
    space.add_family(GIL)
    asked, env = ("-b", "extra|module.Link"), {"CUDA_OVERHEAD_DRIVER": driver}
    layers = space.layers("audit", *asked, env=env)
    found = {
        name: (layer.get("gil_releases"), [call["gil_held"] for call in layer["calls"]])
        for name, layer in layers["extra.Gil"].items()
    }
    assert found == {
        "c": (None, [None]),
        "holds": (0, [True]),
        "mixed": (1, [False, True]),
        "interpreter": (3, []),
    }
    linker = layers["module.Link"]["bindings"]["library_calls"]
    assert {call["name"]: call["gil_held"] for call in linker}["nvJitLinkComplete"] is False
    said = space.cli("audit", "-b", "extra", env=env).said
    assert "releases the GIL ×1, but holds it in cuStreamQuery" in said
    assert "stops every other thread, in extra.Gil.time_holds." in said


def test_the_view_that_kept_its_array_is_found(space):
    space.add_families()
    layers = space.layers("audit", "cuda-core-v0.3.2", "-b", "interop.View", status=1)
    assert layers["interop.ViewFromDLPack"]["core"]["leaks"]["Python reference to ndarray"] == 4
    assert "leaks" not in layers["interop.ViewFromCAI"]["core"]


def test_a_run_stores_the_audit_and_reports_mark_it(space):
    space.add_families("ctx_device")
    space.add_family(UNFAIR)
    done = space.asv(
        "run", "HEAD^!", "-b", "(OtherFlag|GetCurrent|DeviceAttribute).time_", "-a", "repeat=1"
    )
    for said in (done.out, space.cli("report").out):
        rows = {line.split()[0]: line for line in reversed(said.splitlines()) if "  " in line}
        assert rows["extra.OtherFlag"].endswith("U")
        assert rows["ctx_device.GetCurrent"].endswith(" o")
        assert rows["ctx_device.DeviceAttribute"].endswith(" n")
    assert "UNFAIR" in space.cli("report", "--format", "markdown").out


def test_the_known_calls_of_core_are_found(space):
    space.add_families()
    space.forgo_long_loops()
    layers = space.layers("audit", "cuda-core-v1.2.0", status=1)
    leaks = {name: k["leaks"] for name in layers for k in layers[name].values() if "leaks" in k}
    assert leaks == {"vmm.AllocFree": {"physical memory handle": 4}}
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
    space.forgo_counts()
    space.seek_no_leads()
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
    assert "releases of the GIL went from 1 to 2" in said


def test_an_audit_that_traced_nothing_is_no_pass(space):
    space.add_families()
    assert "Nothing was traced" in space.cli("audit", "-b", "runtime.GetDevice", status=2).err


def test_a_twin_that_does_not_compile_is_shown_with_the_compilers_first_error(space):
    twin = "TWIN(flags, CUstream s) {\n unsigned flags\n REPEAT(cuStreamGetFlags(s, &flags));\n}"
    space.add_family("", twin)
    said = space.cli("audit", "-b", "event.Query", status=2).said
    assert re.search(r"does not compile: \S+:\d+:\d+: error: expected", said)
