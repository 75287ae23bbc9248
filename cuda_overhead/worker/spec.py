"""Everything that a worker is told at its start."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from cuda_overhead.worker.placement.sitecustomize import Placement

LOADING_PACKAGES = "-- loading the packages under test --\n"
"""A worker prints this once all that is ours has loaded. A death before it is no commit's fault."""


@dataclass(frozen=True)
class Spec:
    benchmarks: str
    build: str | None
    """The folder of one commit's packages. None measures what the Python has installed."""
    fallbacks: list[str]
    """Folders searched last, for a Python that lacks NumPy or cffi."""
    twins: str
    libraries: dict[str, list[str]]
    """The files to load, in order, for each of nvrtc, nvjitlink, cudart and cupti."""
    null: bool
    layouts: str
    cubin_cache: str
    suite_package: str | None = None
    """The name to import `benchmarks` under, if that is not the folder's own."""
    modules: dict[str, str] = field(default_factory=dict)
    """If a library is under test: the names that it is imported by, each with its package."""
    unused: Sequence[str] = ()
    """Packages that no series will use. cuda.core takes half of a worker's start to import."""
    is_traced: bool = False
    """The worker audits calls, and is never timed."""
    tripwires: str | None = None
    """A file that says which changed code is to end the worker. See tripwires.py."""
    witness: str | None = None
    """The folder in which the worker's child processes report their imports."""

    @property
    def placement(self) -> Placement:
        return Placement(
            build=self.build, modules=self.modules, fallbacks=self.fallbacks, libraries={}
        )

    def encode(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def decode(cls, text: str) -> "Spec":
        return cls(**json.loads(text))
