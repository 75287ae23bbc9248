"""The allocator of a worker that counts: its blocks repeat, and no two layouts space them alike."""

import itertools
import json
import os
import subprocess
import sys

import pytest

from cbaseline import build as native
from cuda_overhead.worker.heap_layout import LAYOUT_VARIABLE

NAMES = """
import numpy
names = [f"attribute_{number}" for number in range(2000)]
print(list(map(id, names)))
"""


def distances(layout, cache):
    """Return the distance from each of many names to the next, in a counting worker's heap."""
    env = native.with_allocator(
        os.environ | {"PYTHONHASHSEED": "0", LAYOUT_VARIABLE: str(layout)}, cache
    )
    found = subprocess.run([sys.executable, "-c", NAMES], env=env, capture_output=True, check=True)
    return [after - before for before, after in itertools.pairwise(json.loads(found.stdout))]


def share_in_common(ours, theirs):
    return sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours)


@pytest.mark.slow
def test_no_two_layouts_keep_names_at_the_same_distance(tmp_path):
    heaps = [distances(layout, tmp_path) for layout in range(5)]
    assert max(share_in_common(*two) for two in itertools.combinations(heaps, 2)) < 0.01
    assert distances(0, tmp_path) == heaps[0]
