"""The names of cuda-python's three packages, and which of them imports which."""

from collections.abc import Collection

from cuda_overhead.worker.placement import sitecustomize

BINDINGS, CORE, LOADER = PACKAGES = tuple(sitecustomize.PACKAGES.values())
FROM_THE_BOTTOM = (LOADER, BINDINGS, CORE)
"""Each package imports those before it."""


def with_dependencies(packages: Collection[str]) -> set[str]:
    """Return the packages with those that they import in turn."""
    last = max(map(FROM_THE_BOTTOM.index, packages), default=-1)
    return set(FROM_THE_BOTTOM[: last + 1])
