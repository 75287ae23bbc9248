"""cuda.pathfinder's searches, each as it is the first time in a process: with empty caches.

They search a made-up environment with NVIDIA's wheels, so what this host has installed plays no
part. There is no twin, since C has nothing like them.
"""

import importlib
import site
import sys
import tempfile
from pathlib import Path
from typing import ClassVar

from cuda_overhead.suite import Operation, compat

_INSTALLED = ("include/cuda_runtime.h", "bin/nvdisasm", "lib/libcudadevrt.a")
_WHEELS_FOLDERS = ("cu13", "cuda_runtime", "cuda_nvcc")


class _Search(Operation):
    calls, batches = 32, 3
    function: ClassVar[str]
    wanted: ClassVar[str]

    def setup_pathfinder(self) -> None:
        self.search = compat.need(compat.import_if_present("cuda.pathfinder"), self.function)
        modules = [m for name, m in sys.modules.items() if name.startswith("cuda.pathfinder")]
        members = {id(each): each for module in modules for each in vars(module).values()}
        self.clears = [m.cache_clear for m in members.values() if hasattr(m, "cache_clear")]
        self.cleanup.callback(self.empty_caches)
        self.install_wheels()
        self.empty_caches()
        if not self.search(self.wanted):
            raise LookupError(f"{self.function} does not find {self.wanted}")

    def install_wheels(self) -> None:
        prefix = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        for name, value in {"PREFIXES": [prefix], "ENABLE_USER_SITE": False}.items():
            self.cleanup.callback(setattr, site, name, getattr(site, name))
            setattr(site, name, value)
        nvidia = Path(site.getsitepackages()[0], "nvidia")
        for file in (nvidia / folder / name for folder in _WHEELS_FOLDERS for name in _INSTALLED):
            file.parent.mkdir(parents=True)
            file.touch(0o755)
        loaded_already = importlib.import_module("_cffi_backend").__file__
        (nvidia / "cu13/lib/libcurand.so.10").symlink_to(str(loaded_already))

    def empty_caches(self) -> None:
        for clear in self.clears:
            clear()

    def time_pathfinder(self) -> None:
        self.empty_caches()
        self.search(self.wanted)


class FindHeaders(_Search):
    """The folder of the CUDA runtime's headers."""

    function, wanted = "find_nvidia_header_directory", "cudart"


class FindProgram(_Search):
    """The program nvdisasm."""

    function, wanted = "find_nvidia_binary_utility", "nvdisasm"


class FindStaticLibrary(_Search):
    """The static library cudadevrt."""

    function, wanted = "find_static_lib", "cudadevrt"


class FindLibrary(_Search):
    """cuRAND, whose name is the same in CUDA 12 and 13. Loading it takes no work."""

    function, wanted = "load_nvidia_dynamic_lib", "curand"
