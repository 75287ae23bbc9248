"""From Callgrind's text and from logs of imports to causes. No worker is started."""

import math
import random

import pytest

from cuda_overhead.analysis.causes import boundary, function_costs, import_costs, symbols
from cuda_overhead.analysis.causes.boundary import Frame, Profile
from cuda_overhead.analysis.causes.line_costs import LineCosts
from cuda_overhead.analysis.causes.source_diff import SourceDiff
from cuda_overhead.analysis.compare.disagreements import disagreements
from cuda_overhead.analysis.work import callgrind
from cuda_overhead.analysis.work.callgrind import Node
from cuda_overhead.model.record import RATIO_UNIT, Layer, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.worker.packages import CUDA_MODULES
from tests import made

SERIES, ROOTS = Series("event.Query", "bindings"), ["/b", "/b/deeper", ""]
PYTHON, HOOK, LIBC = "/usr/bin/python3.11", "/c/frames.so", "/lib/libc.so.6"
MODULE = "/b/cuda/bindings/driver.cpython-311-x86_64-linux-gnu.so"
QUERY = "__pyx_pw_4cuda_8bindings_6driver_211cuEventQuery(_object*)"
BODY, NEW = Frame("python", "body", "b.py", 1), Frame("python", "Enum.__new__", "enum.py", 61)
EMPTY = 40

DUMP = """\
events: Ir Ge sysCount sysTime
summary: 150 2

ob=(1) /c/frames.so
fl=(1) ???
fn=(7) python_000'dispatch'main
0 5
cob=(2) /usr/bin/python3.11
cfn=(8) 0x00000000004f1000'python_000'dispatch'main
calls=8 0
0 125

fn=(9) python_000'0x00000000004f1000'python_000'dispatch'main
0 20
cob=(2)
cfn=(8)
calls=3 0
0 60

ob=(2)
fn=(8)
12 100
fi=(2) inlined.h
+3 2
* 3
cob=(1)
cfn=(9)
calls=2 -4
* 20

ob=(1)
fn=(3) main
0 20

totals: 150
"""


def node(function, binary, own, *callees, calls=1):
    return Node(function, binary, own, calls, list(callees))


def python(number, own, *callees, calls=1):
    """What frames.c and the interpreter do for one Python function."""
    inside = node("_PyEval_EvalFrameDefault", PYTHON, own, *callees, calls=calls)
    return node(f"python_{number:03}", HOOK, 9, inside, calls=calls)


def called(function):
    lookup = node("PyUnstable_InterpreterFrame_GetCode", PYTHON, 7)
    return node("dispatch", HOOK, 30, lookup, function, calls=function.calls)


def profile(*callees, functions=(NEW,), excess=0):
    """Of a body that costs 100 more than an empty one, besides what it calls."""
    body = python(0, 100 + EMPTY, *callees)
    harness = (n for n in body.walk() if n.binary == HOOK or "GetCode" in n.function)
    count = sum(n.own for n in body.walk()) - sum(n.own for n in harness) - EMPTY - excess
    return Profile(body, 1, [BODY, *functions], ROOTS, EMPTY, count, under_test=CUDA_MODULES)


def changes(base, head):
    found, _ = function_costs.of_profiles(SERIES, base, head, LineCosts(SourceDiff({}, {})))
    for side in ("base", "head"):
        assert sum(getattr(c, side) for c in found.causes) == pytest.approx(getattr(found, side))
    sizes = [abs(cause.change) for cause in found.causes]
    assert sizes == sorted(sizes, reverse=True)
    return {c.name: (c.kind, c.change) for c in found.causes if c.change}


def test_a_dump_becomes_a_tree_that_counts_each_instruction_once():
    top = callgrind.tree(DUMP, boundary.BODY)
    assert [(n.function[:6], n.binary, n.own, n.calls) for n in top.walk()] == [
        ("python", HOOK, 5, 0),
        ("0x0000", PYTHON, 105, 11),
        ("python", HOOK, 20, 2),
    ]
    assert callgrind.totals(DUMP) == (150, 0, 2)
    assert callgrind.is_whole(DUMP)
    assert not callgrind.is_whole(DUMP[:-20])


def test_a_python_function_pays_for_the_interpreters_way_to_it():
    """In a stripped module, and in an interpreter that names only what it exports."""
    lookup = node("0x51", PYTHON, 114)
    way = node("0x52", PYTHON, 900, node("0x53", PYTHON, 70), called(python(1, 500)))
    call = node("PyObject_VectorcallDict", PYTHON, 100, way)
    base, head = (profile(node("0x10", MODULE, 160, each)) for each in (lookup, call))
    assert changes(base, head) == {
        "Enum.__new__ (enum.py:61)": ("python", 1570),
        "an unnamed function of CPython, called by cuda.bindings.driver": ("cpython", -114),
    }
    assert head.stripped() == {"cuda.bindings.driver"}


def test_a_lookup_that_only_sometimes_runs_python_is_not_charged_to_it():
    getter = node("property_get", PYTHON, 50, called(python(1, 200)))
    lookups = node("PyObject_GetAttr", PYTHON, 600, getter, calls=6)
    found = changes(None, profile(node(QUERY, MODULE, 10, lookups)))
    assert found["Enum.__new__ (enum.py:61)"] == ("python", 250)
    assert found["PyObject_GetAttr, called by cuEventQuery in cuda.bindings.driver"][1] == 600


def test_what_telling_functions_apart_costs_is_taken_off_their_callers():
    call = node("PyObject_Vectorcall", PYTHON, 180, called(python(1, 300)))
    assert changes(profile(), profile(call, excess=150)) == {
        "Enum.__new__ (enum.py:61)": ("python", 300),
        "body (b.py:1)": ("python", 30),
    }


def test_helpers_stubs_libraries_and_the_driver_each_go_to_their_place():
    driver = node("cuMemAlloc_v2", "/n/libcuda.so.1", 20, node("malloc", LIBC, 30))
    stub = node("0x7f00", "???", 2, node("malloc@@GLIBC_2.2.5", LIBC, 150))
    helper = node("__Pyx_GetItem(_object*) [clone .isra.0]", MODULE, 40, stub, driver)
    assert changes(None, profile(node(QUERY, MODULE, 60, helper))) == {
        "malloc, called by cuEventQuery in cuda.bindings.driver": ("native", 150),
        "cuEventQuery in cuda.bindings.driver": ("native", 102),
        "body (b.py:1)": ("python", 100),
        "cuMemAlloc in the driver": ("driver", 50),
    }


def test_a_changed_driver_call_is_named_however_small():
    def side(own, calls):
        driver = node("cuCtxGetCurrent", "/n/libcuda.so.1", 5 * calls, calls=calls)
        return profile(node(QUERY, MODULE, own, driver, node("PyTuple_New", PYTHON, 5 * calls)))

    assert changes(side(100, 1), side(9000, 2)) == {
        "cuEventQuery in cuda.bindings.driver": ("native", 8900),
        "cuCtxGetCurrent in the driver": ("driver", 5),
        "other": ("other", 5),
    }


def test_a_new_function_is_one_cause_with_its_calls():
    new = node("check", MODULE, 50, node("PyImport_Import", PYTHON, 900), node("free", LIBC, 50))
    base, head = profile(node(QUERY, MODULE, 60)), profile(node(QUERY, MODULE, 60, new))
    assert changes(base, head) == {
        "check in cuda.bindings.driver, mostly PyImport_Import": ("native", 1000)
    }


def test_code_that_moved_or_lost_its_symbols_is_no_cause():
    def side(symbol, module, function):
        call = node("PyObject_Call", PYTHON, 80, called(python(1, 500)))
        inside = node(symbol, module, 60, call, node("PyTuple_New", PYTHON, 70))
        return profile(inside, functions=[function])

    base, moved = side(QUERY, MODULE, NEW), NEW._replace(place="cuda/enum.py", line=70)
    assert changes(base, side(QUERY, MODULE.replace("bindings/", "bindings/cu13/"), moved)) == {}
    assert changes(base, side("0x10", MODULE, NEW)) == {}


def test_series_are_grouped_by_the_top_cause_that_goes_their_way():
    def told(layer, own, lookup):
        inside = node(QUERY, MODULE, own, node("PyObject_GetAttr", PYTHON, lookup))
        base = node(QUERY, MODULE, 1000, node("PyObject_GetAttr", PYTHON, 1000))
        return function_costs.of_profiles(
            Series("a.A", layer), profile(base), profile(inside), LineCosts(SourceDiff({}, {}))
        )[0]

    found = function_costs.in_order(
        [told("x", 1200, 1000), told("y", 1000, 700), told("z", 1900, 900)]
    )
    assert [(group.cause[:12], group.series) for group in function_costs.groups(found)] == [
        ("cuEventQuery", ["a.A.track_z", "a.A.track_x"]),
        ("PyObject_Get", ["a.A.track_y"]),
    ]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (
            "__pyx_pw_4cuda_4core_6_event_5Event_7is_done_1__get__(_object*)",
            "Event.is_done.__get__",
        ),
        ("__pyx_pf_4cuda_4core_6_event_5Event_7is_done___get__", "Event.is_done.__get__"),
        ("__pyx_pw_4cuda_4core_6_event_3get_x", "get_x"),
        ("__pyx_pw_4cuda_4core_6_event_5Event_7_init.constprop.0", "Event._init"),
        ("__pyx_gb_4cuda_4core_6_event_5Event_4wait_2generator136", "Event.wait.generator"),
        ("__pyx_f_4cuda_4core_6_event_5Event__check", "Event._check"),
        ("__pyx_fuse_0__pyx_f_4cuda_4core_6_event_check", "check"),
        ("__pyx_f_4cuda_4core_6_utils_check", "cuda.core._utils.check"),
        ("__pyx_tp_dealloc_4cuda_4core_6_event_Event", "Event.tp_dealloc"),
        ("cuda_core::(anonymous namespace)::get_box(int)", "cuda_core::get_box"),
        ("__Pyx_PyObject_FastCallDict", None),
        ("std::vector<int>::clear()", None),
    ],
)
def test_cythons_functions_get_their_source_names(symbol, name):
    assert symbols.source_name(symbol, "cuda.core.cu13._event") == name


def test_no_name_holds_a_path_of_this_machine():
    files = ("/b/deeper/json/x.py", "/home/me/y.py", "<frozen os>")
    assert [symbols.file(file, ROOTS) for file in files] == ["json/x.py", "y.py", "<frozen os>"]
    binaries = (MODULE, "/b/lib-dynload/_ctypes.cpython-311-x86_64-linux-gnu.so", LIBC)
    assert [symbols.module(b, ROOTS) for b in binaries] == ["cuda.bindings.driver", None, None]


@pytest.mark.parametrize(
    ("ratio", "version", "counted", "said"),
    [
        (1.5, 1, "same", "is slower by a paired run on made-gpu, but its count is the same"),
        (1.5, 1, "faster", "went the other way. The cause is not in the instructions"),
        (1.5, 1, "slower", None),
        (1.0, 1, "same", None),
        (1.5, 2, "same", None),
    ],
)
def test_a_stored_verdict_that_the_count_does_not_bear_out(ratio, version, counted, said):
    def record(layer, **changes):
        operations = {SERIES.operation: made.result(bindings=layer)}
        return made.record(operations, machine=made.GPU, empty_ns=(20.0,) * 8, **changes)

    base = record([400] * 8)
    ratios = tuple(round(math.log(ratio) / RATIO_UNIT) + n for n in range(8))
    head = record(Layer((400.0 * ratio,) * 8, ratios=ratios), base_id=base.id, rule=Rule())
    notes = disagreements([(base, head)], SERIES, version, counted)
    assert [said in note for note in notes] == [True] * bool(said)


def runs(rng, *modules):
    """Each module is its depth, name and µs, in the order of the log. The host is loud."""
    found = []
    for _ in range(import_costs.RUNS):
        times = [round(us * rng.choice([1, 1, 1.9]) * rng.uniform(1, 1.05)) for *_, us in modules]
        lines = (
            f"import time: {us:9} | {0:10} | {'  ' * depth}{name}"
            for (depth, name, _), us in zip(modules, times, strict=True)
        )
        found.append(import_costs.ImportLog((sum(times) + 500) * 1e3, "\n".join(lines)))
    return found


OLD = ((2, "enum", 2000), (1, "cuda.bindings.old", 1000), (0, "cuda.bindings.driver", 20000))
NEWER = (
    (4, "enum", 2000),
    (4, "json", 9000),
    (3, "cuda.pathfinder.load", 8000),
    (2, "cuda.pathfinder", 3000),
    (1, "cuda.bindings.inner", 1200),
    (0, "cuda.bindings.driver", 20000),
)


def test_a_new_package_pays_for_the_new_modules_that_it_imports():
    rng = random.Random(1)
    found, flame = import_costs.explain(SERIES, runs(rng, *OLD), runs(rng, *NEWER), CUDA_MODULES)
    assert [(c.name, round(c.change / 1e6)) for c in found.causes] == [
        ("cuda.pathfinder, imported by cuda.bindings.inner", 20),
        ("cuda.bindings.inner, imported by cuda.bindings.driver", 1),
        ("cuda.bindings.old, imported by cuda.bindings.driver", -1),
        ("other", 0),
    ]
    chain = ("cuda.bindings.driver", "cuda.bindings.inner", "cuda.pathfinder")
    assert found.causes[0].chain == chain
    assert flame.head[chain] == pytest.approx(3e6, rel=0.05)
    assert sum(cause.head for cause in found.causes) == pytest.approx(found.head)


def test_one_side_is_told_by_package():
    found, _ = import_costs.explain(SERIES, [], runs(random.Random(2), *NEWER), CUDA_MODULES)
    assert {cause.base for cause in found.causes} == {found.base} == {0}
    names = [cause.name.partition(",")[0] for cause in found.causes]
    assert names == ["cuda.bindings", "cuda.pathfinder", "json", "enum", "other"]


def test_noise_is_no_cause_and_a_slower_module_is():
    rng, slower = random.Random(3), ((2, "enum", 5000), *OLD[1:])
    same = [
        import_costs.explain(SERIES, runs(rng, *OLD), runs(rng, *OLD), CUDA_MODULES)
        for _ in range(200)
    ]
    assert sum(map(bool, same)) == 0
    found, _ = import_costs.explain(SERIES, runs(rng, *OLD), runs(rng, *slower), CUDA_MODULES)
    assert found.causes[0].name == "enum, imported by cuda.bindings.old"
