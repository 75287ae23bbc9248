"""What was written for the first release runs unchanged. Never edit these inputs.

workspace.tar.xz is the folder that its `cuda-overhead init` made.
"""

import tarfile

import pytest

from tests.helpers import DATA, Space
from tools.check import common

EXAMPLE = {
    "benchmarks/stream.py": """
class Priority(Operation):
    def setup_core(self) -> None:
        self.stream = gpu.core_stream

    def time_c(self, calls: int = 1) -> None:
        twins.stream_priority(calls, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamGetPriority(self.stream)

    def time_core(self) -> None:
        self.stream.priority
""",
    "cbaseline/stream.c": """
TWIN(stream_priority, CUstream stream) {
    int priority;
    REPEAT(cuStreamGetPriority(stream, &priority));
}
""",
}
"""From its page on adding an operation."""


@pytest.mark.slow
def test_its_workspace_and_its_example_operation_run(tmp_path):
    with tarfile.open(DATA / "released/workspace.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    space = Space(common.share_cache(tmp_path))
    for name, text in EXAMPLE.items():
        with (space.root / name).open("a") as file:
            file.write(text)
    space.asv("run", "HEAD^!", "-b", "time_", "-a", "repeat=1")
    space.asv("publish")
    layers = space.layers()
    assert len(layers) == 83
    assert [name for name, layer in layers["stream.Priority"].items() if "ns" in layer] == [
        "c",
        "bindings",
        "core",
    ]
    assert space.published_commits() == {space.records()[0].commit}
