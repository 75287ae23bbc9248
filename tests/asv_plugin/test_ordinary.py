"""Benchmarks as asv's manual teaches them, parameters, and files that do not load."""

import json
import linecache
import math

import pytest

from cuda_overhead.asv_plugin import discovery
from cuda_overhead.model.suite.catalogue import Catalogue
from tests.asv_plugin.test_continuous import STEP, marked
from tests.helpers import QUERY

EVERY_KIND = """
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params
from cuda.bindings import driver

class Streams:
    params, param_names, rounds, warmup_time = ([2], ["a.b", "skip"]), ["count", "label"], 1, 0
    def setup(self, count, label):
        if label == "skip":
            raise NotImplementedError
    def time_wrap(self, count, label):
        [driver.CUstream(i) for i in range(count)]
    def mem_list(self, count, label):
        return [0] * count
    def peakmem_nothing(self, count, label):
        pass

class Cached:
    def setup_cache(self):
        with open("side", "w") as file:
            file.write("0.25")
        return driver.cuInit(0)[0].value
    def track_share(self, status):
        return status + float(open("side").read())
    track_share.unit = "parts"

def timeraw_compiler():
    return "assert nvrtc.nvrtcVersion()[0] == 0", "from cuda.bindings import nvrtc"
timeraw_compiler.rounds, timeraw_compiler.repeat, timeraw_compiler.warmup_time = 1, 1, 0

def track_skipped():
    raise SkipNotImplemented
"""
FAILING = """
def track_raises():
    raise ValueError("not today")
def track_text():
    return "text"
def track_hangs():
    time.sleep(100)
track_hangs.timeout = 1
def track_needs():
    import not_there
def renamed():
    return 7
renamed.benchmark_name = "extra.other.track_name"
"""
PLANTED = """
def newer():
    import importlib.metadata
    return importlib.metadata.version("cuda-bindings") >= "13.2"

class Grows:
    warmup_time = 0
    def setup_cache(self):
        return 200_000 if newer() else 2_000
    def time_sum(self, size):
        sum(range(size))
    def track_size(self, size):
        return size / 1e6
    track_size.unit = "millions"
    def track_steady(self, size):
        return 100 + (size > 20_000)
"""
WITH_PARAMS = """
class Flags(Operation):
    params, param_names, skip_params = [1, 3, 5], ["count"], [(5,)]
    def setup(self, count):
        super().setup()
    def time_c(self, count, calls=1):
        twins.stream_query(calls * count, self.stream)
    def time_bindings(self, count):
        for _ in range(count):
            driver.cuStreamQuery(self.stream)
"""


def test_every_kind_is_stored_and_shown_with_its_unit(space):
    (space.root / "benchmarks/plain.py").write_text(EVERY_KIND)
    (space.root / "benchmarks/small.py").write_text("def peakmem_nothing():\n    pass")
    out = space.asv("run", "HEAD^!", "-b", "^(plain|small)", *QUERY).out
    assert "0.25 parts" in out
    found = {name: layers.get("asv-runner") for name, layers in space.layers().items()}
    assert found["plain.Streams.time_wrap(2, 'a.b')"]["ns"] > 50
    assert found["plain.timeraw_compiler"]["ns"] > 0
    assert found["plain.Streams.mem_list(2, 'a.b')"] == {"value": 72, "unit": "bytes"}
    assert found["plain.Streams.peakmem_nothing(2, 'a.b')"]["value"] > 5e6
    assert found["small.peakmem_nothing"]["value"] < 40e6  # asv itself takes over 50 MB
    assert "skipped" in found["plain.track_skipped"]
    (file,) = space.root.glob(".asv/results/*/*-*.json")
    values, params = json.loads(file.read_text())["results"]["plain.Streams.mem_list"][:2]
    assert (values[0], math.isnan(values[1]), params) == (72, True, [["2"], ["'a.b'", "'skip'"]])
    assert "0.25" in space.asv("show", "HEAD", "-b", "track_share").out
    again = space.asv("run", "HEAD^!", "-b", "^plain", "--skip-existing-successful")
    assert "Nothing is missing" in again.out


def test_what_cannot_be_loaded_or_run_fails_alone(space):
    space.add_family(FAILING)
    (space.root / "benchmarks/torn.py").write_text("\ndef time_x(:\n")
    patterns = ("-b", "^(extra|torn)", *QUERY)
    said = space.asv("run", "HEAD^!", *patterns, status=2).said
    for cause in (
        "benchmarks/extra.py, line 5: ValueError: not today",
        "it gave 'text', and not a number",
        "no answer within 1 s",
        "No module named 'not_there'. Workers look in",
        "torn failed: benchmarks/torn.py, line 2: SyntaxError",
    ):
        assert cause in said
    assert "ns" in space.layers()["event.Query"]["bindings"]
    assert space.layers()["extra.other.track_name"]["asv-runner"]["value"] == 7
    space.asv("publish")
    assert "cannot be loaded: torn" in space.asv("check", status=2).err
    assert "failed, so the budget" in space.cli("report", "--budget=1s", status=2).err


def test_a_planted_slowdown_fails_continuous_and_a_value_goes_by_the_factor(space):
    space.add_family(PLANTED)
    done = space.asv("continuous", *STEP, "-b", "^extra", "-a", "repeat=4", status=1)
    assert sorted(marked(done, "+")) == ["extra.Grows.time_sum", "extra.Grows.track_size"]
    said = space.asv("find", "v13.2.0~2..v13.2.0", "extra.Grows.track_size").said
    assert "<v13.2.0>" in said.partition("Greatest regression found")[2]
    steps = space.cli("changes", "--format=json", "-b", "track_size").json["changes"]
    assert [(s["before"], s["after"], s["unit"]) for s in steps] == [(0.002, 0.2, "millions")]


def test_an_operation_takes_params(space):
    space.add_family(WITH_PARAMS)
    space.asv("run", "HEAD^!", "-b", r"Flags.time_", "-a", "repeat=1")
    layers = space.layers()
    calls = [
        layers[f"extra.Flags({n})"][k]["driver_calls"] for n in (1, 3) for k in ("c", "bindings")
    ]
    assert list(map(len, calls)) == [1, 1, 3, 3]
    assert "skipped" in layers["extra.Flags(5)"]["c"]
    (results,) = space.asv_results().values()
    assert "extra.Flags.time_bindings" in results
    assert list(space.layers("report", "-b", r"Flags.time_c\(3\)")) == ["extra.Flags(3)"]


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1 / 0", "benchmarks/extra.py, line 3: ZeroDivisionError"),
        ("raise SystemExit(3)", "line 3: SystemExit"),
        ("from . import gone", "line 3: ImportError"),
        ("class A(Operation):\n calls = 0\n def time_c(self): pass", "must be integers above 0"),
        ("class A(Operation):\n params = [1, 1]\n def time_c(self): pass", "both written"),
        ("class A(Operation):\n def peakmem_x(self): pass", "Move this one to a plain class"),
    ],
)
def test_discovery_names_the_file_and_the_cause(space, source, cause):
    space.add_family(source)
    catalogue = Catalogue(discovery.discover(space.root / "benchmarks").operations)
    (why,) = catalogue.broken.values()
    assert cause in why
    assert "event.Query.time_c" in catalogue.names


@pytest.mark.no_worker
def test_a_comment_keeps_an_ordinary_benchmarks_history_and_an_edit_starts_it_anew(space):
    def version(body):
        space.add_family(f"def track_x():\n    {body}\n")
        linecache.clearcache()
        return discovery.discover(space.root / "benchmarks").operations["extra.track_x"].version

    assert version("return 1") == version("return  1  # one") != version("return 22")


def test_awkward_parameters_are_each_published(space):
    space.add_sample("awkward_params")
    space.asv("run", "HEAD^!", "-b", "awkward")
    space.asv("publish")
    site, values = space.root / ".asv/html", []
    for name, entry in json.loads((site / "index.json").read_text())["benchmarks"].items():
        if name.startswith("awkward"):
            (graph,) = (p for p in site.glob("graphs/arch*/**/*") if p.stem == entry["graph_file"])
            values += [value for _, value in json.loads(graph.read_text())]
    assert sorted(values) == [ord("<"), ord(">"), 319]


STAND_INS = """
import ctypes, functools
from cuda.bindings import driver as real
CASES = [real.CUstream, real.CUevent, functools.partial(lambda x: x), {"b", "a", "c"}]
CASES += [real.CUstream(0), real.CUstream(1), {"k": [{"y", "x"}]}, ctypes.c_char_p(b"x")]
class Made(Operation):
    params = CASES
    def time_bindings(self, case):
        assert "Mock" not in repr(case)
def track_name(case):
    return len(getattr(case, "__name__", ""))
track_name.params = CASES
"""


def test_parameters_that_are_functions_or_from_the_build_keep_their_names(space):
    space.add_sample("function_params")
    space.add_family(STAND_INS)
    asked = ("run", "HEAD^!", "-b", r"(Wrap|Made).time_|track_name", "-a", "repeat=1")
    space.asv(*asked)
    assert "Nothing is missing" in space.asv(*asked, "--skip-existing-successful").out
    layers = space.layers()
    cases = [
        "cuda.bindings.driver.CUstream",
        "cuda.bindings.driver.CUevent",
        "functools.partial(<function <lambda>>)",
        "{'a', 'b', 'c'}",
        "cuda.bindings.driver.CUstream(0)",
        "cuda.bindings.driver.CUstream(1)",
        "{'k': [{'x', 'y'}]}",
        "c_char_p()",
    ]
    assert layers.keys() == {
        *(f"function_params.Wrap(<function Wrap.<lambda>> ({n}))" for n in (0, 1)),
        *(f"extra.{name}({case})" for name in ("Made", "track_name") for case in cases),
    }
    lengths = [layers[f"extra.track_name({case})"]["asv-runner"]["value"] for case in cases]
    assert lengths == [len("CUstream"), len("CUevent"), *[0] * 6]


def test_a_layer_that_the_null_driver_cannot_run_is_shown_as_a_skip(space):
    space.add_sample("unmodelled_layer")
    done = space.asv("run", "HEAD^!", "-b", "Idle.time_", "-a", "repeat=1")
    assert "unmodelled_layer.Idle mylib skip" in done.said
    assert "Skipped: the null driver does not model cuCtxResetPersistingL2Cache" in done.said
