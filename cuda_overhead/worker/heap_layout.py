"""Change where a worker's objects will lie, since some of Python's caches are keyed by address.

A worker that times calls gets a shifted heap. A worker that counts them gets a numbered layout, in
which cbaseline/counter/allocator.c also spaces its blocks differently.
"""

import os

SHIFT_VARIABLE, LAYOUT_VARIABLE = "_CUDA_OVERHEAD_SHIFT", "_CUDA_OVERHEAD_LAYOUT"
_TAGS_PER_LAYOUT = 37


def arrange() -> list[object]:
    """Lay the heap out as the host has asked. Return the objects that must stay alive for that."""
    steps, layout = (int(os.environ.get(name, "0")) for name in (SHIFT_VARIABLE, LAYOUT_VARIABLE))
    return [*shift(steps), *use_up_version_tags(layout * _TAGS_PER_LAYOUT)]


def shift(steps: int) -> list[object]:
    """Move all that is allocated next. Neighbours stay together, so a time stays realistic."""
    small = [bytes(size) for size in range(16, 200, 8) for _ in range(37 * steps)]
    return [*small, bytes(1040 * steps)]  # larger objects come from malloc


def use_up_version_tags(count: int) -> list[object]:
    """Give later types other tags. Python's type cache picks a slot by tag and by a name's address.

    The interpreter's own names never move, so only this separates two of them that collide.
    """
    types: list[object] = [type("Padding", (), {}) for _ in range(count)]
    for kind in types:
        hasattr(kind, "anything")  # a type gets its version tag at its first lookup
    return types
