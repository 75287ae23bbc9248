"""Find out which of cuda-python's packages some code imports, though the worker has them all."""

import contextlib
import copy
import sys
import types
from collections.abc import Collection, Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec

from cuda_overhead.worker.packages import CUDA_MODULES, PACKAGES, with_dependencies


class _Hidden(MetaPathFinder, Loader):
    """Takes the packages out of sys.modules, and puts each back when it is imported."""

    def __init__(self) -> None:
        self.imported: set[str] = set()
        self._modules = {n: sys.modules.pop(n) for n in list(sys.modules) if _package_of(n)}
        for name in CUDA_MODULES:
            vars(sys.modules["cuda"]).pop(name.removeprefix("cuda."), None)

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
        self.imported.add(package)
        self.put_back(with_dependencies([package]))

    def put_back(self, packages: Collection[str]) -> None:
        for name in [name for name in self._modules if _package_of(name) in packages]:
            sys.modules[name] = self._modules.pop(name)
            if name in CUDA_MODULES:
                setattr(sys.modules["cuda"], name.removeprefix("cuda."), sys.modules[name])


@contextlib.contextmanager
def noting() -> Iterator[set[str]]:
    """Yield the packages that are imported meanwhile, but for those that only another imports."""
    sys.meta_path.insert(0, hidden := _Hidden())
    try:
        yield hidden.imported
    finally:
        sys.meta_path.remove(hidden)
        hidden.put_back(PACKAGES)


def _package_of(module: str) -> str | None:
    owners = (
        package for top, package in CUDA_MODULES.items() if f"{module}.".startswith(f"{top}.")
    )
    return next(owners, None)
