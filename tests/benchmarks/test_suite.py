"""Every benchmark, on the null driver: on the newest release, and across each break in the API."""

import json
import re

import pytest

from cuda_overhead.model.series import REFERENCE
from cuda_overhead.model.suite.catalogue import layers_of
from cuda_overhead.worker.suite import discovery
from tests.helpers import ROOT

OPERATIONS = {n: k for n, k in discovery.discover(ROOT / "benchmarks").items() if not k.generated}
GOOD_REASONS = re.compile(
    "this release has no |this release's `launch` takes no stream|"
    "(cupy|torch|cuda.core|cuda.pathfinder|cuda.bindings._v2.driver) is not installed"
    "|cuda-core supports cuda-bindings 13 from 0.3.2"
    "|it needs a GPU, since the CUDA runtime|needs \\d cores"
)
BREAKS = [
    "v12.8.0",  # no core, and a cuda/__init__.py
    "cuda-core-v0.1.1",  # the stream is in the launch config
    "cuda-core-v0.2.0",
    "v12.9.0",  # a .pth file
    "cuda-core-v0.3.1",  # graphs
    "v13.0.0",  # new signatures, which that core cannot use
    "cuda-core-v0.3.2",
    "cuda-core-v0.5.0",  # leaves cuda.core.experimental
    "v13.2.0",  # new enums, with core 0.6.0
    "cuda-core-v1.0.0",  # allocate needs a stream
    "v13.3.1",  # copies a capture's edge data
    "v12.9.11",  # a backport that needs a newer cuda-pathfinder
]


def test_the_suite_covers_upstream_and_more():
    upstream = [kind for kind in OPERATIONS.values() if kind.upstream_id]
    assert len({kind.upstream_id for kind in upstream}) == len(upstream) == 45
    assert sum("c" in layers_of(kind) for kind in upstream) >= 42
    assert sum("core" in layers_of(kind) for kind in upstream) >= 17
    assert len(OPERATIONS.keys() - {REFERENCE}) >= 80


def test_a_launch_batch_fills_the_queue():
    assert min(k.calls for name, k in OPERATIONS.items() if name.startswith("launch.")) >= 256


def test_every_series_runs_on_the_newest_release(space):
    space.add_conditions()
    done = space.asv("run", "HEAD^!", "-b", "time_", "-a", "repeat=1")
    layers = space.layers()
    assert layers.keys() == {n for n, kind in OPERATIONS.items() if not kind.on_request} - {
        REFERENCE
    }
    for name, found in layers.items():
        is_traced = not (name.startswith("startup.") or OPERATIONS[name].wraps)
        for layer, result in found.items():
            if not re.match("(cupy|torch) is not|needs . cores", result.get("skipped", "")):
                assert ("ns" in result) != name.startswith("runtime."), (name, layer, result)
                assert ("driver_calls" in result) == ("ns" in result and is_traced), (name, layer)
            assert not {"unfair", "leaks", "failed"} & result.keys(), (name, layer, result)
    table = done.out[done.out.index("\ncuda-bindings ") :]
    assert "NULL DRIVER" in table
    assert max(map(len, table.splitlines())) <= 100
    assert "\x1b" not in done.out + done.err


@pytest.mark.parametrize("tag", BREAKS)
def test_an_old_release_runs_fairly_and_skips_with_a_reason(space, tag):
    """An audit makes every call, with its status checked, in half the time of a run."""
    space.add_families()
    space.forgo_long_loops()
    with space.start("cuda-overhead", "audit", tag, "--format=json") as audit:
        data = json.loads(audit.communicate()[0])
    package, _, version = tag.rpartition("v")
    assert data["packages"][package.rstrip("-") or "cuda-bindings"] == version
    ends = {
        f"{each['name']}.time_{layer}": end
        for each in data["operations"]
        for layer, end in each["layers"].items()
        if not each["name"].startswith("startup.")
    }
    assert not [name for name, end in ends.items() if {"failed", "unfair"} & end.keys()]
    skips = {name: end["skipped"] for name, end in ends.items() if "skipped" in end}
    assert all(map(GOOD_REASONS.match, skips.values())), skips
    assert not [n for n in skips if n.endswith(("_c", "_bindings")) and not n.startswith("runtime")]
    assert ("launch.Args16.time_core" in skips) == (tag in ("v12.8.0", "v12.9.0", "v13.0.0"))
    held = ends["nvrtc.CompileProgram.time_bindings"].get("blocks_with_gil")
    assert (held == ["nvrtcCompileProgram"]) == (data["packages"]["cuda-bindings"] <= "12.9.0")


@pytest.mark.parametrize("tag", ["cuda-core-v0.1.1", "v12.9.0"])
def test_an_old_release_is_timed_from_its_start_and_in_threads(space, tag):
    space.add_conditions()
    pattern = r"^(startup|threads.(EventRecord|LaunchEmpty)).*time_[a-z]+(\([12]\))?$"
    space.asv("run", f"{tag}^!", "-b", pattern, "-a", "repeat=1")
    (record,) = space.records()
    assert record.ends["startup.ImportDriver.time_bindings"].samples_ns
    assert record.ends["threads.LaunchEmpty.time_bindings(1)"].samples_ns
