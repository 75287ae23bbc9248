"""Find the operations in a benchmarks folder. It needs no CUDA package."""

import importlib
import importlib.util
import itertools
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from cuda_overhead.worker.suite import generated, parameters
from cuda_overhead.worker.suite.operation import Operation

Operations = dict[str, type[Operation]]


def discover(folder: Path) -> Operations:
    """Return the operations of a suite whose files all import."""
    package, found = import_package(folder), Operations()
    for family in families(folder):
        found |= in_module(importlib.import_module(f"{package}.{family}"))
    return found


def families(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yield the names of the modules below the folder, without importing any."""
    for info in pkgutil.iter_modules([str(folder)]):
        yield prefix + info.name
        if info.ispkg:
            yield from families(folder / info.name, f"{prefix}{info.name}.")


def find(package: str, name: str, case: int | None = None) -> type[Operation]:
    """Return one operation. No other family is imported, so none can fail it or disturb it.

    `case` numbers its combination of parameters, where the host could not know their real names.
    """
    family, _, member = name.partition("(")[0].rpartition(".")
    module = importlib.import_module(f"{package}.{family}")
    if not hasattr(module, member) and (template := generated.template_in(module)):
        return template.of(member)
    kind = getattr(module, member)
    found = variants(f"{family}.{member}", kind)
    if case is not None and case < len(found):
        return list(found.values())[case]
    if name in found:
        return found[name]
    raise LookupError(f"{name} has other params here. They must not depend on what is installed.")


def in_module(module: ModuleType) -> Operations:
    """Return a module's operations in the order written. A class with a leading _ is a base."""
    family, found = module.__name__.partition(".")[2], Operations()
    for name, member in vars(module).items():
        if is_written_operation(member) and not name.startswith("_") and layers(member):
            found |= variants(f"{family}.{name}", member)
    if template := generated.template_in(module):
        found |= {f"{family}.{name}": template.of(name) for name in template.listed()}
    return found


def is_written_operation(member: object) -> bool:
    """Return whether it is an operation's class, and not the template of generated ones."""
    is_operation = isinstance(member, type) and issubclass(member, Operation)
    return is_operation and not issubclass(member, generated.Generated)  # type: ignore[arg-type]


def variants(name: str, kind: type[Operation]) -> Operations:
    """Return a subclass for each combination of parameters, or the operation if it has none."""
    if not (lists := parameter_lists(kind)):
        return {name: kind}
    for values in lists:
        if len(set(map(id, values))) < len(values):
            raise ValueError(f"{name} has a value twice among its params, both written alike")
    found: Operations = {}
    names = itertools.product(*map(parameters.labels, lists))
    for case, (chosen, labels) in enumerate(zip(itertools.product(*lists), names, strict=True)):
        if (full := f"{name}({', '.join(labels)})") in found:
            raise ValueError(f"two combinations of params are both written {full}")
        facts: dict[str, object] = {"chosen": chosen, "__doc__": kind.__doc__}
        if parameters.has_stand_in(chosen):
            facts["case"] = case
        found[full] = type(kind.__name__, (kind,), facts)
    return found


def parameter_lists(kind: type[Operation]) -> list[list[Any]]:
    """Return the values of each parameter. As in asv, a flat list is those of a single one."""
    params = list(getattr(kind, "params", ()))
    is_flat = params and not isinstance(params[0], tuple | list)
    return [params] if is_flat else list(map(list, params))


def layers(operation: type[Operation]) -> list[str]:
    """Return an operation's layers, in no order. A method that is set to None is no layer."""
    methods = [name for name in dir(operation) if name.startswith("time_")]
    return [name.removeprefix("time_") for name in methods if getattr(operation, name)]


def import_package(folder: Path, name: str | None = None) -> str:
    """Import a suite's folder anew, by default under its own name. Return the name."""
    name = name or folder.name
    for loaded in [key for key in sys.modules if key.partition(".")[0] == name]:
        del sys.modules[loaded]
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return name
