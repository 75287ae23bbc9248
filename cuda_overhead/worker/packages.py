"""All that is known of cuda-python's three packages, outside `subject` and the benchmarks.

The layers above `subject` use these functions and never the names, so they treat a library's
packages as they do cuda-python's.
"""

from collections.abc import Collection, Iterable

from cuda_overhead.worker.placement import sitecustomize

CUDA_MODULES = sitecustomize.CUDA_MODULES
BINDINGS, CORE, LOADER = PACKAGES = tuple(CUDA_MODULES.values())
FROM_THE_BOTTOM = (LOADER, BINDINGS, CORE)
"""Each package imports those before it."""
OTHER_LIBRARYS_LAYER = "cupy"
_RUN_BY_LAYER = {
    "bindings": (BINDINGS,),
    "bindings_v2": (BINDINGS,),
    "core": (BINDINGS, CORE),
    "pathfinder": (LOADER,),
    OTHER_LIBRARYS_LAYER: (),
}
"""The packages whose code each layer runs, once its process has started."""


def with_dependencies(packages: Collection[str]) -> set[str]:
    """Return the packages with those of cuda-python that they import in turn."""
    last = max((FROM_THE_BOTTOM.index(each) for each in packages if each in PACKAGES), default=-1)
    return {*packages, *FROM_THE_BOTTOM[: last + 1]}


def topmost_first(packages: Iterable[str]) -> list[str]:
    """Return the packages with each before those that it imports. A library's come first."""
    depths = {name: depth for depth, name in enumerate(reversed(FROM_THE_BOTTOM))}
    return sorted(packages, key=lambda name: depths.get(name, -1))


def spared_by_layer(layer: str, *, is_start_up: bool) -> tuple[str, ...]:
    """Return the packages whose code a layer is known not to run.

    Starting a process runs the loader too. A layer of the user's own may run anything.
    """
    run = _RUN_BY_LAYER.get(layer, PACKAGES)
    running = with_dependencies(run) if is_start_up else run
    return tuple(package for package in PACKAGES if package not in running)


def spared_by_imports(imported: Collection[str]) -> tuple[str, ...]:
    """Return the packages that cannot change the calls of code which imports only these."""
    run = {*imported, *(with_dependencies(imported) - {LOADER})}
    return tuple(package for package in PACKAGES if package not in run)


def changed_at_source(rebuilt: set[str]) -> set[str]:
    """Return which of a commit's new wheels it has changed. New bindings rebuild core too."""
    return {BINDINGS} if BINDINGS in rebuilt else rebuilt


def only_loads_libraries(package: str) -> bool:
    """Such a package makes no driver call, and the oldest releases do without it."""
    return package == LOADER


def is_shared(name: str) -> bool:
    """Return whether several packages share this top name, though one gives it an __init__.py."""
    return name == "cuda"


def package_of(module: str) -> str:
    """Return a module's top package, such as `numpy` or `cuda.core`."""
    parts = module.split(".")
    return ".".join(parts[: 2 if is_shared(parts[0]) else 1])
