"""A change to what a series measures needs a new version. Reformatting does not."""

import json

import pytest

from tests.helpers import ROOT
from tools import fingerprints

NOTED = json.loads(fingerprints.FILE.read_text())
OPTIONS = ("SharedMemory", "Cooperative", "Priority", "Overlapping", "ClusterPolicy", "Cluster")
WITH_A_CONFIG = (
    *("launch.ExReusedConfig", "launch.ExRebuiltConfig"),
    *(f"launch_options.{option}" for option in OPTIONS),
)


def test_no_series_changed_without_a_new_version():
    assert fingerprints.unannounced(NOTED, fingerprints.take(ROOT)) == [], (
        "see docs/reference/operations.md"
    )


def test_every_series_has_its_fingerprint_noted():
    assert fingerprints.take(ROOT) == NOTED, "run `python -m tools.fingerprints`, and commit"


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        (
            "benchmarks/event.py",
            "cuEventQuery(self.event)",
            "cuEventQuery(\n  self.event,\n)  # why",
            [],
        ),
        ("benchmarks/event.py", "Poll an event", "Ask about an event", []),
        ("benchmarks/event.py", 'upstream_id = "event.event_query"', 'exempt = "a reason"', []),
        (
            "cbaseline/event.c",
            "{ REPEAT(cuEventQuery(event)); }",
            "{\n  /* } */ REPEAT(cuEventQuery( event ));\n}",
            [],
        ),
        (
            "benchmarks/event.py",
            "cuEventQuery(self.event)",
            "cuEventQuery(int(self.event))",
            ["event.Query.time_bindings"],
        ),
        (
            "cbaseline/event.c",
            "REPEAT(cuEventQuery(",
            "REPEAT(cuEventSynchronize(",
            ["event.Query.time_c"],
        ),
        (
            "cbaseline/launch.c",
            ".gridDimX = 1",
            ".gridDimX = 2",
            [f"{name}.time_c" for name in WITH_A_CONFIG],
        ),
        (
            "cbaseline/tensormap.c",
            "{64, 4096}",
            "{64, 8192}",
            ["tensormap.Im2col.time_c", "tensormap.Im2colWide.time_c"],
        ),
        (
            "benchmarks/launch.py",
            "c_char * 2048",
            "c_char * 1024",
            ["launch.Struct2048.time_bindings", "launch.Struct2048.time_c"],
        ),
        (
            "benchmarks/interop.py",
            "calls = 1000",
            "calls = 999",
            ["interop.BufferToDLPack.time_core"],
        ),
        (
            "benchmarks/interop.py",
            "core_buffer(1024)",
            "core_buffer(8)",
            ["interop.BufferToDLPack.time_core"],
        ),
        ("benchmarks/interop.py", "calls = 1000", "calls, version = 999, 2", []),
    ],
)
@pytest.mark.no_worker
def test_which_edits_need_a_version(space, file, old, new, changed):
    space.add_families()
    space.edit(file, old, new)
    assert fingerprints.unannounced(NOTED, fingerprints.take(space.root)) == changed
