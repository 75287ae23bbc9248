"""Find the operations in a benchmarks folder. It needs no CUDA package."""

import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path

from cuda_overhead.worker.operation import Operation


def discover(folder: Path) -> dict[str, type[Operation]]:
    """The operations by name, in the order written. `_Names` are bases, not operations."""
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
    """Its layers, in no order. A subclass drops one by setting its method to None."""
    methods = [name for name in dir(operation) if name.startswith("time_")]
    return [name.removeprefix("time_") for name in methods if getattr(operation, name)]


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
