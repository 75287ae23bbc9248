"""Find out which of cuda-python's packages some code imports, though the worker has them all."""

import contextlib
import copy
import sys
import types
from collections.abc import Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec

_FROM_THE_TOP = ("cuda.core", "cuda.bindings", "cuda.pathfinder")
"""Each imports those after it."""


class _Hidden(MetaPathFinder, Loader):
    """Takes the packages out of sys.modules, and puts each back when it is imported."""

    def __init__(self) -> None:
        self.imported: set[str] = set()
        self._modules = {n: sys.modules.pop(n) for n in list(sys.modules) if _package_of(n)}
        for package in _FROM_THE_TOP:
            vars(sys.modules["cuda"]).pop(package.removeprefix("cuda."), None)

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        if module := self._modules.get(fullname):
            spec = copy.copy(module.__spec__)
            assert spec
            spec.name, spec.loader = fullname, self  # core takes the spec of a package inside it
            return spec
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        package = _package_of(module.__name__)
        assert package
        self.imported.add(package.replace(".", "-"))
        self.put_back(_FROM_THE_TOP[_FROM_THE_TOP.index(package) :])

    def put_back(self, packages: tuple[str, ...]) -> None:
        for name in [name for name in self._modules if _package_of(name) in packages]:
            sys.modules[name] = self._modules.pop(name)
            if name in packages:
                setattr(sys.modules["cuda"], name.removeprefix("cuda."), sys.modules[name])


@contextlib.contextmanager
def noting() -> Iterator[set[str]]:
    """Yield the packages that are imported meanwhile, but for those that only another imports."""
    sys.meta_path.insert(0, hidden := _Hidden())
    try:
        yield hidden.imported
    finally:
        sys.meta_path.remove(hidden)
        hidden.put_back(_FROM_THE_TOP)


def _package_of(module: str) -> str | None:
    return next((each for each in _FROM_THE_TOP if f"{module}.".startswith(f"{each}.")), None)
