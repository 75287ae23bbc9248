"""Load the libraries, the twins and the packages under test, and say what was loaded."""

import contextlib
import ctypes
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from cuda_overhead.worker import apis, placement
from cuda_overhead.worker.driver_probe import NULL_MARKER
from cuda_overhead.worker.errors import CudaError, Skip
from cuda_overhead.worker.packages import CORE, CUDA_MODULES
from cuda_overhead.worker.placement import sitecustomize
from cuda_overhead.worker.spec import LOADING_PACKAGES, Spec
from cuda_overhead.worker.suite import compat

spec: Spec
unusable_layers: dict[str, Exception] = {}
"""A Skip for a layer that is absent, or the error of one that is there and does not import."""
imported_of_library: set[str]
"""The packages of the library under test that have been imported so far."""


class Twins:
    def __init__(self, module: Any) -> None:
        self._ffi, self._lib = module.ffi, module.lib

    def __getattr__(self, name: str) -> Callable[..., None]:
        function = getattr(self._lib, f"call_twin_{name}", None)
        if function is None:
            raise AttributeError(f"no C file in cbaseline/ has TWIN({name}, ...)")

        def run(*arguments: Any) -> None:
            function(*arguments)
            if self._lib.failed_status:
                self._raise()

        setattr(self, name, run)
        return run

    @contextlib.contextmanager
    def clocked(self, threads: int) -> Iterator[None]:
        """Meanwhile, time the twins inside C. They start once so many threads have entered one."""
        before, self._lib.party = self._lib.party, threads
        try:
            yield
        finally:
            self._lib.party = before

    def take_clock_ns(self) -> int:
        """Return the time spent in twins since the last call, up to the last thread's end."""
        if not (clock_ns := int(self._lib.take_clock_ns())):
            raise TypeError("time_c must call one of `twins`, since its clock is in C")
        return clock_ns

    def _raise(self) -> None:
        call = self._ffi.string(self._lib.failed_call).decode().partition("(")[0]
        status, self._lib.failed_status = self._lib.failed_status, 0
        try:
            if call.startswith("cuda"):
                status = apis.runtime.cudaError_t(status).name
            elif call.startswith("cu"):
                status = apis.driver.CUresult(status).name
        except ValueError:
            pass
        raise CudaError(call, str(status))


def load(given: Spec) -> None:
    global spec, imported_of_library  # noqa: PLW0603
    spec = given
    if hasattr(ctypes.CDLL("libcuda.so.1", os.RTLD_GLOBAL), NULL_MARKER) != spec.null:
        raise RuntimeError("libcuda.so.1 is not the driver that this run is labelled with")
    for name in ("nvrtc", "nvjitlink", "cudart"):
        for path in spec.libraries.get(name, []):
            ctypes.CDLL(path, os.RTLD_GLOBAL)
    sys.path += spec.fallbacks
    if spec.build and spec.modules:  # a library may need its own NumPy or cffi
        sys.path.insert(0, spec.build)

    apis.numpy = importlib.import_module("numpy")
    apis.twins = Twins(_import_twins())
    print(LOADING_PACKAGES, end="", file=sys.stderr, flush=True)
    imported_of_library = sitecustomize.place(spec.placement)
    os.environ |= placement.variables(os.environ, spec.placement, spec.witness)
    apis.driver = importlib.import_module("cuda.bindings.driver")
    for name in ("runtime", "nvrtc", "nvjitlink"):
        module = f"cuda.bindings.{name}"
        load_module = importlib.import_module if compat.is_present(module) else compat.Absent
        setattr(apis, name, load_module(module))
    apis.core = None if CORE in spec.unused else _layer("core", compat.import_core)
    apis.v2 = _layer("bindings_v2", lambda: compat.import_if_present("cuda.bindings._v2.driver"))
    apis.cupy = _layer("cupy", lambda: compat.import_if_present("cupy"))


def imported_packages() -> dict[str, dict[str, str]]:
    """Return the version that each package itself reports, and the folder that it came from."""
    found = {}
    for name, package in CUDA_MODULES.items():
        if not compat.is_present(name) or (package == CORE and CORE in spec.unused):
            continue
        try:
            module = importlib.import_module(name)
        except Exception:  # its layer already carries the error
            continue
        version = getattr(module, "__version__", None) or importlib.metadata.version(package)
        found[package] = {"version": version, "folder": sitecustomize.folder_of(name)}
    return found


def is_under_test(module: str) -> bool:
    """Return whether the module is cuda-python's, or part of the library that is measured."""
    return f"{module}.".startswith(("cuda.", *(f"{name}." for name in spec.modules)))


def library_versions() -> dict[str, str]:
    versions = {"numpy": apis.numpy.__version__}
    with contextlib.suppress(Skip):
        versions["nvrtc"] = "{}.{}".format(*apis.nvrtc.nvrtcVersion()[1:])
    return versions | ({"cupy": apis.cupy.__version__} if apis.cupy else {})


def _layer(layer: str, load_module: Callable[[], Any]) -> Any:
    try:
        return load_module()
    except Skip as absent:
        unusable_layers[layer] = absent
    except Exception as error:
        unusable_layers[layer] = ImportError(f"{layer} does not import: {error!r}")
    return None


def _import_twins() -> Any:
    module_spec = importlib.util.spec_from_file_location("_twins", spec.twins)
    assert module_spec is not None
    flags = sys.getdlopenflags()
    sys.setdlopenflags(os.RTLD_LAZY)
    try:
        return importlib.util.module_from_spec(module_spec)
    finally:
        sys.setdlopenflags(flags)
