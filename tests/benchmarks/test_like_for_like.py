"""What the budget leaves out, and the arguments that an upstream ID promises."""

import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.model.record import Rule
from cuda_overhead.model.suite.catalogue import layers_of
from cuda_overhead.worker.suite import discovery
from tests.helpers import ROOT

OPERATIONS = {n: k for n, k in discovery.discover(ROOT / "benchmarks").items() if not k.generated}
BY_ID = {kind.upstream_id: kind for kind in OPERATIONS.values() if kind.upstream_id}
GLOBALS = {name: vars(sys.modules[kind.__module__]) for name, kind in OPERATIONS.items()}


class DevicePointer(int):
    pass


class Array(bytes):
    pass


@pytest.fixture
def passed(monkeypatch):
    """The arguments of the last call in a layer's body, with stand-ins for CUDA."""
    api = mock.MagicMock(CUdeviceptr=DevicePointer, cuuint32_t=int, cuuint64_t=int)
    gpu = mock.MagicMock(capability=(10, 0))
    gpu.cu.cuMemAlloc.return_value = DevicePointer(0x1000)
    stand_ins = {
        "driver": api,
        "core": api,
        "gpu": gpu,
        "fixtures": mock.MagicMock(),
        "compat": SimpleNamespace(launch_arguments=lambda _stream, _kernel, *values: values),
        "numpy": SimpleNamespace(zeros=lambda size, _type: Array(size), uint8=None),
    }
    monkeypatch.setattr("cuda_overhead.worker.suite.operation.gpu", gpu)
    for scope in GLOBALS.values():
        for name in stand_ins.keys() & scope.keys():
            monkeypatch.setitem(scope, name, stand_ins[name])

    def run(upstream_id, layer="bindings"):
        instance = BY_ID[upstream_id]()
        instance.setup()
        getattr(instance, f"setup_{layer}")()
        getattr(instance, f"time_{layer}")()
        return api.method_calls[-1].args

    return run


def test_an_exemption_is_short_and_names_a_layer_that_exists():
    for name, kind in OPERATIONS.items():
        reasons = kind.exempt if isinstance(kind.exempt, dict) else {}
        assert reasons.keys() <= set(layers_of(kind)) - {"c"}, name
        assert all(0 < len(why) <= 45 for why in reasons.values()), name
        assert not isinstance(kind.exempt, str) or 0 < len(kind.exempt) <= 45, name


def test_start_up_and_compilers_are_exempt():
    assert all(isinstance(kind.exempt, str) for kind in OPERATIONS.values() if kind.calls == 1)


@pytest.mark.parametrize("name", ["module.Link", "module.ProgramCompile", "nvrtc.CompileProgram"])
def test_a_compilers_noise_leaves_no_gate_inconclusive(name):
    ratios = [verdict.ratio([100], [103.5 + noise]) for noise in (-15, 0, 15) * 30]
    pairs = verdict.Pairs(ratios, 6e6, operation=name)
    rules = (Rule(looks=7, tests=400, margins=m) for m in ({}, {name: OPERATIONS[name].margin}))
    assert [verdict.judge(pairs, rule).is_inconclusive for rule in rules] == [True, False]


@pytest.mark.parametrize(
    "name", ["memory.AllocFree", "pointer_attributes.MemoryType", "launch.Ints512"]
)
def test_core_alone_is_exempt_where_it_does_another_job(name):
    assert OPERATIONS[name].exempt.keys() - {"cupy"} == {"core"}


@pytest.mark.parametrize(
    ("name", "count"), [("small_kernel", 1), ("16_args", 16), ("256_args", 256), ("512_args", 512)]
)
def test_pointers_are_objects_for_the_bindings_and_ints_for_core(passed, name, count):
    values, types = passed(f"launch.launch_{name}")[9]
    assert ([*map(type, values)], types) == ([DevicePointer] * count, (None,) * count)
    assert [*map(type, passed(f"launch.launch_{name}", "core"))] == [int] * count


@pytest.mark.parametrize("count", [16, 512])
def test_a_packed_array_is_passed_as_itself(passed, count):
    assert isinstance(passed(f"launch.launch_{count}_args_pre_packed")[9], ctypes.c_void_p * count)


@pytest.mark.parametrize(
    ("name", "value"), [("bools", True), ("longlongs", 2**63 - 2), ("doubles", 1.2345)]
)
def test_both_layers_get_the_same_scalars(passed, name, value):
    values, _ = passed(f"launch.launch_512_{name}")[9]
    for given in (values, passed(f"launch.launch_512_{name}", "core")):
        assert [(type(each), each) for each in given] == [(type(value), value)] * 512


def test_the_host_copies_take_an_array(passed):
    assert isinstance(passed("memory.memcpy_htod")[1], Array)
    assert isinstance(passed("memory.memcpy_dtoh")[0], Array)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("tiled", (128, 128)), ("im2col", (32, 64, 64)), ("im2col_wide", (32, 64, 64))],
)
def test_a_tensor_map_takes_a_device_pointer_and_tuples(passed, name, shape):
    arguments = passed(f"tensormap.tensor_map_encode_{name}")
    assert (type(arguments[2]), arguments[3]) == (DevicePointer, shape)
    assert list not in map(type, arguments)
