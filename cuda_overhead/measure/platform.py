"""Gather all that a worker needs to measure one build."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cbaseline import build as native
from cuda_overhead.measure.machine import GpuInfo
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model import variables
from cuda_overhead.model.folders import Folders
from cuda_overhead.subject.base import Build, UnmeasurableCommit
from cuda_overhead.subject.libraries import MAJORS, Libraries, newest_major
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter
from cuda_overhead.worker.spec import Spec

SUITE_BESIDE_USERS_CODE = "_cuda_overhead_suite"
"""The name under which our suite is imported when a user's code is measured.

The user may have a package of their own that is named `benchmarks`.
"""


@dataclass(frozen=True)
class Platform:
    """The machine and the Python that builds are measured with."""

    folders: Folders
    gpu: GpuInfo | None
    python: Interpreter
    unused: Sequence[str] = ()
    """Packages that no series will use, so that workers need not import them."""
    runs_users_code: bool = False
    """The user's own copies of NVIDIA's libraries then come first. Their packages may need them."""

    def command(self, build: Build) -> WorkerCommand:
        if self.gpu and self.gpu.cuda_version // 1000 < build.cuda_major:
            raise UnmeasurableCommit(
                f"This build needs a driver for CUDA {build.cuda_major}, and this one supports "
                f"{self.gpu.cuda}. Update the driver, or measure the branch 12.9.x."
            )
        cache = self.folders.cache
        store = WheelStore(cache, self.folders.wheelhouse)
        prefer_host = build.folder is None or self.runs_users_code
        libraries = Libraries(store, self.python, prefer_host, build.folder)
        found = {name: libraries.find(name, build.cuda_major) for name in ("nvrtc", "nvjitlink")}
        fitting = MAJORS[-1]
        if self.gpu:
            fitting = newest_major(self.gpu.cuda_version, self.gpu.capability)
            found["cupti"] = libraries.find("cupti", fitting)
        # The twins keep one runtime through a machine's history, but none older than the build's.
        headers, cudart = libraries.runtime(major := max(fitting, build.cuda_major))
        cudart = libraries.users_runtime(major, from_host=self.runs_users_code) or cudart
        if not found["nvrtc"]:
            raise CannotMeasure(
                f"NVRTC {build.cuda_major} was left out of the pack, and this host does not have "
                "it with its header. Set CUDA_HOME, or pack again without --without-libraries."
            )
        present = {name: library for name, library in found.items() if library}
        includes = headers + [library.include for library in present.values() if library.include]
        files = {name: [str(file) for file in library.files] for name, library in present.items()}
        (cache / "cubins").mkdir(exist_ok=True)
        # C follows the bindings to that stream. The null driver has no entry points for it.
        telling = variables.telling(self.python.variables)
        per_thread = bool(self.gpu) and variables.PER_THREAD in telling
        twins = native.twins(
            cache, self.folders.twins, includes, self.python, per_thread=per_thread
        )
        spec = Spec(
            benchmarks=str(self.folders.benchmarks),
            build=str(build.folder) if build.folder else None,
            fallbacks=[str(libraries.python_packages())],
            twins=str(twins),
            libraries=files | {"cudart": [str(cudart)]},
            null=self.gpu is None,
            layouts=str(native.argument_layouts(cache, headers)),
            cubin_cache=str(cache / "cubins"),
            suite_package=SUITE_BESIDE_USERS_CODE if self.runs_users_code else None,
            modules=build.library.modules if build.library else {},
            unused=self.unused,
        )
        env = self._environment(isolated=build.folder is not None)
        if self.gpu is None:
            env = native.on_null_driver(env, cache, headers)
            return WorkerCommand(self.python, spec, env, build, cache)
        without_gpu = functools.cache(lambda: replace(self, gpu=None).command(build))
        return WorkerCommand(self.python, spec, env, build, cache, without_gpu=without_gpu)

    def _environment(self, *, isolated: bool) -> dict[str, str]:
        env = dict(os.environ)
        if isolated:  # PYTHONPATH could shadow the build; PYTHONMALLOC and the like change times
            env = {key: value for key, value in env.items() if not key.startswith("PYTHON")}
            env["PYTHONNOUSERSITE"] = "1"
        return env | {
            # OpenBLAS's threads spin for a while after NumPy is imported.
            "OPENBLAS_NUM_THREADS": "1",
            # Otherwise NVRTC and nvJitLink answer from a cache in HOME, if there is one.
            "CUDA_CACHE_DISABLE": "1",
            # JAX would take most of the GPU's memory in each worker, and several live at once.
            "XLA_PYTHON_CLIENT_PREALLOCATE": env.get("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
            **self.python.variables,
        }
