"""Every difference between cuda-python releases. Set-up resolves them, so no body branches."""

import contextlib
import functools
import importlib
import importlib.metadata
import importlib.util
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from cuda_overhead.worker import apis
from cuda_overhead.worker.errors import Skip

NOT_CORES_OWN = ("cu12", "cu13", "experimental")
"""Subpackages of cuda.core that hold its modules again: one for each CUDA, and the old name."""


def is_present(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def import_if_present(module: str) -> Any:
    if not is_present(module):
        raise Skip(f"{module} is not installed")
    return importlib.import_module(module)


@functools.cache
def version(package: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", importlib.metadata.version(package))[:3]))


def core_module_name() -> str:
    """Return the name of core's module, told by its layout: a checkout's version can be stale."""
    core = importlib.import_module("cuda.core")
    return "cuda.core" if hasattr(core, "Device") else "cuda.core.experimental"


def import_core() -> Any:
    if not is_present("cuda.core"):
        raise Skip("cuda.core is not installed")
    is_old = core_module_name() != "cuda.core" and version("cuda-core") < (0, 3, 2)
    if is_old and version("cuda-bindings") >= (13,):
        raise Skip("cuda-core supports cuda-bindings 13 from 0.3.2")
    return importlib.import_module(core_module_name())


class Absent:
    """Stands for a module that this build does not have."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        raise (AttributeError if name.startswith("_") else Skip)(f"{self._module} is not installed")


def need(owner: Any, name: str) -> Any:
    """Return a member that not every release has, or skip the series if this one lacks it."""
    if not hasattr(owner, name):
        label = getattr(owner, "__name__", type(owner).__name__)
        raise Skip(f"this release has no {label}.{name}")
    return getattr(owner, name)


def core_utils() -> Any:
    return importlib.import_module(f"{apis.core.__name__}.utils")


def core_graph(name: str) -> Any:
    """Return a class of cuda.core's graph API, which moved into a subpackage."""
    package = f"{apis.core.__name__}.graph"
    return need(importlib.import_module(package) if is_present(package) else apis.core, name)


def _is_first_core() -> bool:
    return not hasattr(apis.core, "ObjectCode")  # 0.1.1


def launch_arguments(stream: Any, kernel: Any, *arguments: Any) -> tuple[Any, ...]:
    """Return the arguments with which `core.launch` runs one thread."""
    if _is_first_core():
        return kernel, apis.core.LaunchConfig(grid=1, block=1, stream=stream), *arguments
    return stream, apis.core.LaunchConfig(grid=1, block=1), kernel, *arguments


def launch_target(stream: Any, kernel: Any) -> tuple[Any, ...]:
    """Return the stream, config and kernel, for a body that names each argument of its launch."""
    if _is_first_core():
        raise Skip("this release's `launch` takes no stream")
    return launch_arguments(stream, kernel)


def launch_with_new_config(stream: Any, kernel: Any) -> tuple[Any, dict[str, Any], tuple[Any, ...]]:
    """Return a launch's argument before the config, the config's keywords, and those after it."""
    if _is_first_core():
        return kernel, {"grid": 1, "block": 1, "stream": stream}, ()
    return stream, {"grid": 1, "block": 1}, (kernel,)


def launch_option(name: str) -> str:
    """Return what this release calls an option of LaunchConfig."""
    config = apis.core.LaunchConfig(grid=1, block=1)
    if name == "is_cooperative" and hasattr(config, "cooperative_launch"):
        return "cooperative_launch"
    need(config, name)
    return name


@contextlib.contextmanager
def foreign_streams_allowed() -> Iterator[None]:
    """Silence the warning, from core 0.5.0, that a stream with `__cuda_stream__` is deprecated."""
    if _is_first_core():
        raise Skip("this release has no `__cuda_stream__` method, but an attribute")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


def program_arguments(source: str, arch: str) -> tuple[Any, ...]:
    """Return the arguments of `core.Program`."""
    if _is_first_core():
        return source, "c++"
    return source, "c++", apis.core.ProgramOptions(arch=arch)


def compile_arguments(target: str, arch: str) -> tuple[Any, ...]:
    """Return the arguments of `Program.compile`. The first release took the options there."""
    return (target, (f"-arch={arch}",)) if _is_first_core() else (target,)


def object_code(source: str, arch: str, target: str, cubin: bytes) -> Any:
    """Return the cubin as core's object. The first release must compile `source` itself."""
    if _is_first_core():
        return apis.core.Program(source, "c++").compile(*compile_arguments(target, arch))
    return apis.core.ObjectCode.from_cubin(cubin)


def view_constructor(name: str) -> Any:
    """Return a class method of `StridedMemoryView`, or else the class, which once did its job."""
    view = core_utils().StridedMemoryView
    return getattr(view, name, view)


def event_options(*, timing: bool) -> Any:
    options = apis.core.EventOptions
    name = "timing_enabled" if "timing_enabled" in options.__dataclass_fields__ else "enable_timing"
    return options(**{name: timing})


def buffer_wrapper() -> Any:
    """Return the function that makes a Buffer of an address and a size, without owning them."""
    return need(need(apis.core, "Buffer"), "from_handle")


def ptx_code(source: str, arch: str, ptx: bytes) -> Any:
    if hasattr(getattr(apis.core, "ObjectCode", None), "from_ptx"):
        return apis.core.ObjectCode.from_ptx(ptx)
    return apis.core.Program(*program_arguments(source, arch)).compile(
        *compile_arguments("ptx", arch)
    )


def reader(owner: Any, name: str) -> Callable[[Any], Any]:
    """Return a function that reads a value which was a method before it became a property."""
    if callable(getattr(owner, name)):
        return operator.methodcaller(name)
    return operator.attrgetter(name)
