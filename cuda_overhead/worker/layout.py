"""Change where a worker's objects will lie, since some of Python's caches are keyed by address.

A worker that times calls gets a shifted heap. A worker that counts them again gets a shuffled one.
"""

import os
import random

_NAME_SIZES = range(7, 72, 16)
"""Lengths of `bytes` objects that take the same sizes of malloc's blocks as attribute names do."""
_HOLES = 60_000
"""How many free blocks to leave of each size. Some must outlast the imports, and while counting,
malloc caches at most 65,535 of one size."""


def arrange() -> list[object]:
    """Lay the heap out as the host has asked. Return the objects that must stay alive for that."""
    if seed := int(os.environ.get("_CUDA_OVERHEAD_SHUFFLE", "0")):
        return shuffle(seed)
    return shift(int(os.environ.get("_CUDA_OVERHEAD_SHIFT", "0")))


def shift(steps: int) -> list[object]:
    """Move all that is allocated next. Neighbours stay together, so a time stays realistic."""
    small = [bytes(size) for size in range(16, 200, 8) for _ in range(37 * steps)]
    return [*small, bytes(1040 * steps)]  # larger objects come from malloc


def shuffle(seed: int) -> list[object]:
    """Make the collisions in Python's type cache independent of those under any other seed.

    The cache chooses a slot from the address of an attribute's name and the version tag of a type.
    A shift keeps the distance between two names, and so keeps many collisions. This function frees
    blocks in a random order, so that later names land far apart. It also uses up a random number
    of version tags, so that later types get other ones.
    """
    chance = random.Random(seed)
    blocks = [bytes(size) for size in _NAME_SIZES for _ in range(_HOLES)]
    chance.shuffle(blocks)
    del blocks
    types: list[object] = [type("Padding", (), {}) for _ in range(chance.randrange(1, 256))]
    for kind in types:
        hasattr(kind, "anything")  # a type gets its version tag at its first lookup
    return types
