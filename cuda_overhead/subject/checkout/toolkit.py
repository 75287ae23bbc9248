"""The CUDA headers that a commit is built against."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.pip import NotInstallable, Pip
from cuda_overhead.subject.wheels import link_into, unzip
from cuda_overhead.system import say
from cuda_overhead.system.files import scratch_folder, sha256_of

# What cuda.h, cuda_runtime.h, nvrtc.h, cudaProfiler.h and cufile.h need. Before CUDA 13, the
# crt/ headers come with nvcc.
_PARTS = "cudart,nvrtc,profiler,cufile,cccl"
_STATIC_RUNTIME = "libcudart_static.a"


@dataclass(frozen=True)
class Toolkit:
    major: int
    minor: int
    users: Path | None
    """The user's own, if it is of this version."""

    @classmethod
    def of_version(cls, cuda_version: int) -> "Toolkit":
        """The toolkit for a version as cuda.h writes it: 13010 is 13.1."""
        named = (os.environ.get(name) for name in ("CUDA_PATH", "CUDA_HOME"))
        roots = (Path(root).expanduser() for root in named if root)
        fitting = next((root for root in roots if _version(root) // 10 == cuda_version // 10), None)
        return cls(cuda_version // 1000, cuda_version // 10 % 100, fitting)

    def __str__(self) -> str:
        origin = self.users or "NVIDIA's wheels"
        return f"CUDA {self.major}.{self.minor} headers from {origin}"

    @property
    def identity(self) -> str:
        own = self.users and sha256_of(self.users / "include/cuda.h")
        return f"{self.major}.{self.minor} {own}"

    @property
    def label(self) -> str:
        """The toolkit's name in a record, which holds no path."""
        return f"cuda-headers-{self.major}.{self.minor}{'+local' if self.users else ''}"

    def root(self, cache: BuildCache, pip: Pip) -> Path:
        key = f"toolkit-{self.major}.{self.minor}"
        return self.users or cache.get(key, lambda folder: self._assemble(folder, pip))

    def _assemble(self, root: Path, pip: Pip) -> None:
        """Make a toolkit's folder from NVIDIA's wheels: the headers, and the static runtime."""
        parts = f"{_PARTS},{'crt' if self.major >= 13 else 'nvcc'}"
        say(f"Downloading {self}")
        with scratch_folder(root) as scratch:
            own, following = scratch / "own", scratch / "following"
            self._download(f"[{parts}]=={self.major}.{self.minor}.*", own, pip)
            link_into(root / "include", sorted(own.glob("nvidia/*/include")))
            if not any(own.glob(f"nvidia/*/lib/{_STATIC_RUNTIME}")):  # as in 12.8
                self._download(f"[cudart]=={self.major}.{self.minor + 1}.*", following, pip)
            (root / "lib").mkdir()
            for library in sorted(scratch.glob("*/nvidia/*/lib/*.a")):
                library.replace(root / "lib" / library.name)
        (root / "lib64").symlink_to("lib")

    def _download(self, wanted: str, folder: Path, pip: Pip) -> None:
        failure = f"Could not download {self}, and CUDA_HOME does not name that toolkit"
        command = ("download", "--only-binary=:all:", "-d", str(folder), f"cuda-toolkit{wanted}")
        try:
            pip.run(failure, *command, output=folder)
        except NotInstallable as error:
            raise UnmeasurableCommit(str(error)) from None
        for wheel in folder.glob("*.whl"):
            unzip(wheel, folder)


def _version(root: Path) -> int:
    header = root / "include/cuda.h"
    text = header.read_bytes() if header.is_file() else b""
    found = re.search(rb"#\s*define\s+CUDA_VERSION\s+(\d+)", text)
    return int(found[1]) if found else 0
