import random

import pytest

from cuda_overhead.analysis.timing import launch_prices
from cuda_overhead.model.timing.launch_ways import BARE, BARE_WAYS, WAYS

STEMS = {
    "launch.Args": ((1, 4, 16, 64), 70),
    "launch.DevicePointers": ((1, 16), 60),
    "launch_values.Ints": ((2, 4, 8, 64), 10),
    "launch_values.Floats": ((2, 4, 8, 64), 10),
}
"""The numbers of arguments that are timed, and what each argument costs."""
FIXED_NS, NOISE_NS = 700, 200


@pytest.mark.parametrize("seed", range(20))
def test_the_noise_of_small_launches_does_not_add_up_over_a_signature(seed):
    noise = random.Random(seed)
    overheads = {
        f"{stem}{count}": FIXED_NS + count * each_ns + noise.uniform(-NOISE_NS, NOISE_NS)
        for stem, (counts, each_ns) in STEMS.items()
        for count in counts
    } | {BARE: 500}

    def figure(series, key):
        return 3000 if key == "ns" else overheads[series.operation]

    prices = launch_prices.price_list(launch_prices.by_stem(overheads), figure)
    typed = prices.ways[len(BARE_WAYS)]
    assert WAYS[0].words == "with a tuple of types"
    each_ns = [typed.tiers[kind][0][1] for kind in ("pointers", "ints", "floats")]
    assert min(each_ns) >= 0
    assert typed.fixed_ns + 2 * sum(each_ns) == pytest.approx(FIXED_NS + 2 * 90, abs=NOISE_NS)
