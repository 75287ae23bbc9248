"""A recount must not meet the collisions of the first count again."""

import itertools
import json
import os
import subprocess
import sys

from cuda_overhead.measure.counting import REPEATABLE

NAMES = """
from cuda_overhead.worker import layout
kept = layout.arrange()
import numpy
names = [f"attribute_{number}" for number in range(2000)]
print(list(map(id, names)))
"""


def distances(seed):
    """Return the distance from each of many names to the next, in a counting worker's heap."""
    env = os.environ | REPEATABLE | {"_CUDA_OVERHEAD_SHUFFLE": str(seed)}
    found = subprocess.run([sys.executable, "-c", NAMES], env=env, capture_output=True, check=True)
    return [after - before for before, after in itertools.pairwise(json.loads(found.stdout))]


def share_in_common(ours, theirs):
    return sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours)


def test_no_two_shuffled_heaps_keep_names_at_the_same_distance():
    heaps = list(map(distances, range(3)))
    assert max(share_in_common(*two) for two in itertools.combinations(heaps, 2)) < 0.01
