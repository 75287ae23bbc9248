"""Change where a worker's objects will lie, since some of Python's caches are keyed by address."""

import os
import random

_NAME_SIZES = range(7, 72, 16)
"""A length of `bytes` for each size of malloc's blocks in which the names of attributes lie."""
_HOLES = 60_000
"""For each size. That is more than the imports fill, and fewer than malloc's cache keeps."""


def arrange() -> list[object]:
    """Lay the heap out as the host has asked. Return the objects that must stay alive for that."""
    if seed := int(os.environ.get("_CUDA_OVERHEAD_SCATTER", "0")):
        return scatter(seed)
    return shift(int(os.environ.get("_CUDA_OVERHEAD_LAYOUT", "0")))


def shift(steps: int) -> list[object]:
    """Move all that is allocated next. Neighbours stay together, so a time stays realistic."""
    small = [bytes(size) for size in range(16, 200, 8) for _ in range(37 * steps)]
    return [*small, bytes(1040 * steps)]  # larger objects come from malloc


def scatter(seed: int) -> list[object]:
    """Make the collisions in Python's type cache independent of those under any other seed.

    An entry's place there follows from the address of a name and the number of a type. A shift
    keeps the distance between two names, and so keeps many collisions. Here malloc is left with
    holes in a random order, which later names fill, and later types get other numbers.
    """
    chance = random.Random(seed)
    blocks = [bytes(size) for size in _NAME_SIZES for _ in range(_HOLES)]
    chance.shuffle(blocks)
    del blocks
    types: list[object] = [type("Padding", (), {}) for _ in range(chance.randrange(1, 256))]
    for kind in types:
        hasattr(kind, "anything")  # a type gets its number at its first lookup
    return types
