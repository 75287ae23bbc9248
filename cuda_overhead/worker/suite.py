"""Find the operations in a benchmarks folder. It needs no CUDA package."""

import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path

from cuda_overhead.worker.operation import Operation

REFERENCE = "reference.Workload"
LAYER_ORDER = ("c", "bindings", "core", "bindings_v2", "cupy")


def discover(folder: Path) -> dict[str, type[Operation]]:
    """By name, such as `event.Query`, in the order written. `_Names` are bases, not operations."""
    package = _import_package(folder)
    found = {}
    for info in pkgutil.walk_packages([str(folder)], f"{package}."):
        family = info.name.removeprefix(f"{package}.")
        for name, member in vars(importlib.import_module(info.name)).items():
            is_operation = isinstance(member, type) and issubclass(member, Operation)
            if is_operation and not name.startswith("_") and layers(member):
                found[f"{family}.{name}"] = member
    return found


def layers(operation: type[Operation]) -> list[str]:
    """A subclass drops an inherited layer by setting its method to None."""
    names = [
        name for name in dir(operation) if name.startswith("time_") and getattr(operation, name)
    ]
    return sorted((name.removeprefix("time_") for name in names), key=layer_rank)


def layer_rank(layer: str) -> tuple[int, str]:
    return (LAYER_ORDER.index(layer) if layer in LAYER_ORDER else len(LAYER_ORDER), layer)


def _import_package(folder: Path) -> str:
    name = folder.name
    for loaded in [key for key in sys.modules if key.partition(".")[0] == name]:
        del sys.modules[loaded]
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return name
