"""What a build needs around it: NumPy, cffi's backend, CUDA's headers and NVIDIA's libraries.

They are pinned by hash in libraries.jsonl, because they take part in the timings. The host's own
serve for what a pack left out, for installed packages, and for a user's own code.
"""

import functools
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from cuda_overhead.subject import ledger, manifest
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, WheelTags, processes
from cuda_overhead.worker.packages import BINDINGS

PINS = Path(__file__).with_name("libraries.jsonl")
PYTHON_PACKAGES = ("numpy", "cffi")
HEADER_PACKAGES = ("nvidia-cuda-runtime", "nvidia-cuda-crt")
"""One version of cuda.h for every commit, so that the C layer is the same code throughout."""


@dataclass(frozen=True)
class LibrarySource:
    package: str
    stem: str
    header: str | None

    def wheel(self, major: int, target: WheelTags) -> Wheel:
        return pinned(self.package + ("-cu12" if major == 12 else ""), target)


SOURCES = {
    "nvrtc": LibrarySource("nvidia-cuda-nvrtc", "libnvrtc", "nvrtc.h"),
    "nvjitlink": LibrarySource("nvidia-nvjitlink", "libnvJitLink", "nvJitLink.h"),
    "cupti": LibrarySource("nvidia-cuda-cupti", "libcupti", None),
}
RUNTIME = LibrarySource("nvidia-cuda-runtime", "libcudart", None)
"""For the twins. It is small, so no pack leaves it out."""
MAJORS = (12, 13)
OLDEST_DEVICE = (7, 5)
"""The lowest compute capability that the newest major's libraries support."""


@dataclass(frozen=True)
class Library:
    files: list[Path]
    """To load in this order."""
    include: Path | None


@functools.cache
def _pins() -> list[ledger.Release]:
    return ledger.read(PINS)


def pinned(package: str, target: WheelTags) -> Wheel:
    """The first listed version that has a wheel for this Python."""
    for release in _pins():
        if release.package == package and (wheel := release.wheel_for(target)):
            return wheel
    raise CannotMeasure(
        f"No pinned wheel of {package} fits Python {target.python} here. Use Python 3.11 to 3.15."
    )


def for_a_pack(packed: Sequence[Wheel], target: WheelTags, *, without_nvidias: bool) -> list[Wheel]:
    """Return what the builds of these wheels need around them."""
    wheels = [pinned(package, target) for package in (*PYTHON_PACKAGES, *HEADER_PACKAGES)]
    majors = {Version(wheel.version).major for wheel in packed if wheel.package == BINDINGS}
    wheels += [RUNTIME.wheel(major, target) for major in majors - {MAJORS[-1]}]
    if without_nvidias:
        return wheels
    wheels += [kind.wheel(major, target) for major in majors for kind in SOURCES.values()]
    # CUPTI follows the host's driver and device, and not the commit.
    return wheels + [SOURCES["cupti"].wheel(major, target) for major in MAJORS]


def newest_major(driver_version: int, capability: Sequence[int]) -> int:
    """The newest CUDA whose libraries support both this driver and this device."""
    fits = driver_version // 1000 >= MAJORS[-1] and tuple(capability) >= OLDEST_DEVICE
    return MAJORS[-1] if fits else MAJORS[0]


class Libraries:
    def __init__(
        self,
        store: WheelStore,
        python: Interpreter,
        prefer_host: bool = False,
        build: Path | None = None,
    ) -> None:
        """Those in the folder `build` come first, since a library has asked for them."""
        self._store, self._python, self._prefer_host = store, python, prefer_host
        self._in_build = list(build.glob("nvidia/*/lib")) if build else []

    def python_packages(self) -> Path:
        wheels = [pinned(name, self._python.wheels) for name in PYTHON_PACKAGES]
        return self._store.merged(wheels, self._python, bytecode=False)

    def runtime(self, major: int = MAJORS[-1]) -> tuple[list[Path], Path]:
        """The folders of cuda.h and the runtime's headers, and that major's libcudart."""
        wheels = [pinned(name, self._python.wheels) for name in HEADER_PACKAGES]
        roots = [root / "nvidia/cu13" for root in self._store.unpacked(wheels, self._python.wheels)]
        wheel = RUNTIME.wheel(major, self._python.wheels)
        (runtime,) = self._store.unpacked([wheel], self._python.wheels)
        (cudart,) = runtime.glob(f"nvidia/*/lib/{RUNTIME.stem}.so.{major}")
        return [root / "include" for root in roots], cudart

    def users_runtime(self, major: int, *, from_host: bool) -> Path | None:
        hosts = _host_folders(self._python.path) if from_host else []
        found = _first(RUNTIME, major, self._in_build + hosts)
        return found.files[-1] if found else None

    def find(self, name: str, major: int) -> Library | None:
        """The library, or None if the pack left it out and the host does not have it."""
        if major not in MAJORS:
            raise CannotMeasure(f"This release of cuda-overhead has no libraries for CUDA {major}.")
        source = SOURCES[name]
        if found := _first(source, major, self._in_build):
            return found
        wheel = source.wheel(major, self._python.wheels)
        left_out = self.left_out() and not self._store.has(wheel)
        if left_out or self._prefer_host:
            found = _first(source, major, _host_folders(self._python.path))
            if found or left_out:
                return found
        (root,) = self._store.unpacked([wheel], self._python.wheels)
        return _first(source, major, list(root.glob("nvidia/*/lib")))

    def left_out(self) -> bool:
        packed = manifest.read(self._store.wheelhouse)
        return bool(packed and packed.without_libraries)


def _first(source: LibrarySource, major: int, folders: list[Path]) -> Library | None:
    for folder in folders:
        file = folder / f"{source.stem}.so.{major}"
        if not file.is_file():
            continue
        if source.header is None:
            return Library([file], None)
        for include in (folder.parent / "include", folder.parent.parent / "include"):
            if (include / source.header).is_file():
                # NVRTC opens its builtins by name, and does not look beside itself.
                builtins = sorted(folder.glob(f"{source.stem}-builtins.so.{major}.*"))
                return Library([*builtins, file], include)
    return None


@functools.cache
def _host_folders(python_path: tuple[Path, ...]) -> list[Path]:
    """Return the folders that may hold NVIDIA's libraries, in the order to search them.

    That is the wheels in the measured Python, then toolkits, then wheels in the Pythons on PATH.
    """
    named = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    toolkits = [*(Path(root) for root in named if root), *sorted(Path("/usr/local").glob("cuda*"))]
    folders = [lib for site in python_path for lib in site.glob("nvidia/*/lib")]
    for root in toolkits:
        folders += [root / name for name in ("lib64", "lib", "extras/CUPTI/lib64")]
        folders += root.glob("targets/*/lib")
    folders += [Path(p) for p in os.environ.get("LD_LIBRARY_PATH", "").split(":") if p]
    folders += [Path("/usr/lib64"), *Path("/usr/lib").glob("*-linux-gnu")]
    for python in dict.fromkeys(shutil.which("python3", path=p) for p in os.get_exec_path()):
        folders += [lib for site in _sys_path(python) for lib in site.glob("nvidia/*/lib")]
    return folders


def _sys_path(python: str | None) -> list[Path]:
    if python is None:
        return []
    try:
        answer = processes.output([python, "-c", "import sys; print(*sys.path[1:], sep='\\n')"], "")
    except CannotMeasure:  # a broken Python on PATH has no libraries for us
        return []
    return [Path(line) for line in answer.splitlines()]
