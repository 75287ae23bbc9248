import importlib
import pkgutil

from cuda import bindings

VALUES = {"python": 1}
for module in pkgutil.iter_modules(bindings.__path__):
    if module.name != "driver":
        found = vars(importlib.import_module(f"cuda.bindings.{module.name}"))
        VALUES |= {name: value for name, value in found.items() if isinstance(value, int)}
