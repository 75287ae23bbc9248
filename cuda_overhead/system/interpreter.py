"""The Python that workers run in, and the wheels that fit it."""

import functools
import json
import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging import tags
from packaging.tags import Tag

from cuda_overhead.system import processes
from cuda_overhead.system.cached import cached_folder
from cuda_overhead.system.files import digest

OWN_VERSION = "{}.{}".format(*sys.version_info) + "t" * ("t" in sys.abiflags)
PROGRAM_NAME = re.compile(r"python[\d.]*t?")

_QUESTION = """
import importlib.metadata, json, os, platform, re, sys, sysconfig
installed, editable, requirements = {}, {}, {}
for found in importlib.metadata.distributions():
    about = found.metadata
    name = re.sub("[-_.]+", "-", about.get("Name", "")).lower()
    if name and name not in installed:
        installed[name] = about.get("Version", "")
        requirements[name] = [n for n in about.get_all("Requires-Dist", []) if "cuda" in n.lower()]
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            editable[name] = origin.get("url", "")
settings = {name: sysconfig.get_config_var(name) or ""
            for name in ("CC", "CXX", "CFLAGS", "CCSHARED", "LDSHARED", "LDCXXSHARED")}
print(json.dumps([platform.python_version(), sysconfig.get_config_var("SOABI"),
                  sysconfig.get_path("include"), sys.path,
                  dict(identity=f"{sys.version} in {os.path.realpath(sys.prefix)}",
                       installed=installed, editable=editable, requirements=requirements,
                       build_settings=settings)]))
"""


@dataclass(frozen=True)
class WheelTags:
    """A Python version such as 3.12 or 3.14t, on Linux on this processor architecture."""

    python: str

    @property
    def abi(self) -> str:
        return "cp" + self.python.replace(".", "")

    @property
    def platforms(self) -> list[str]:
        arch = platform.machine()
        # NVIDIA's and NumPy's wheels need glibc 2.28, so a target host has at least that.
        current = [f"manylinux_2_{minor}_{arch}" for minor in range(28, 4, -1)]
        return current + [f"manylinux{year}_{arch}" for year in (2014, 2010, 1)]

    @functools.cached_property
    def tags(self) -> frozenset[Tag]:
        version = tuple(int(part) for part in self.python.rstrip("t").split("."))
        own = frozenset(tags.cpython_tags(version, [self.abi], self.platforms))
        return own.union(tags.compatible_tags(version, self.abi.rstrip("t"), self.platforms))

    def can_load(self, offered: frozenset[Tag]) -> bool:
        """Whether a wheel's tags fit, also if it was built here for this system alone."""
        ours = {(tag.interpreter, tag.abi) for tag in self.tags}
        system = re.compile(rf"any|(many)?linux\w*_{platform.machine()}")
        return any((t.interpreter, t.abi) in ours and system.fullmatch(t.platform) for t in offered)

    def pip_options(self) -> list[str]:
        python = f"--python-version={self.python.rstrip('t')}", f"--abi={self.abi}"
        return ["--only-binary=:all:", *python, *(f"--platform={name}" for name in self.platforms)]


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    full_version: str
    abi: str
    include: Path
    path: tuple[Path, ...]
    installed: dict[str, str]
    identity: str
    """It is equal for all the names of one environment's interpreter."""
    editable: dict[str, str]
    """The packages that are installed in editable mode, each with its folder's URL."""
    requirements: dict[str, list[str]]
    """What each installed package requires that has to do with CUDA."""
    build_settings: Mapping[str, str] = field(default_factory=dict)
    """The compilers and flags that this Python has setuptools use for an extension."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that its asv environment sets, for builds and for workers."""

    @property
    def version(self) -> str:
        """Such as 3.12, or 3.14t for a free-threaded build."""
        return self.full_version.rpartition(".")[0] + "t" * self.full_version.endswith("t")

    @property
    def version_text(self) -> str:
        """Its `sys.version`, which tells one build from another."""
        return self.identity.partition(" in /")[0]

    @property
    def wheels(self) -> WheelTags:
        return WheelTags(self.version)


def inspect(executable: Path, variables: Mapping[str, str] | None = None) -> Interpreter:
    command = [os.fspath(executable), "-P", "-c", _QUESTION]
    answer = processes.output(command, f"{executable} does not run as Python 3.11 or later")
    version, abi, include, path, facts = json.loads(answer.splitlines()[-1])
    is_free_threaded = abi.split("-")[1].endswith("t")
    return Interpreter(
        executable=executable,
        full_version=f"{version}t" if is_free_threaded else version,
        abi=abi,
        include=Path(include),
        path=tuple(map(Path, path)),
        variables=variables or {},
        **facts,
    )


def bare(python: Interpreter, cache: Path) -> Interpreter:
    """Return the same interpreter in a virtual environment that has no packages."""
    real = python.executable.resolve()
    place = cache / f"python-{digest((real, python.full_version))}"
    folder = cached_folder(place, lambda new: make_virtualenv(real, new))
    return inspect(folder / "bin/python", python.variables)


def make_virtualenv(python: str | Path, folder: str | Path) -> Path:
    """Make an empty one offline, and give its interpreter."""
    failure = f"An environment for {python} could not be made"
    processes.output([python, "-P", "-m", "venv", "--without-pip", folder], failure)
    return Path(folder, "bin/python")
