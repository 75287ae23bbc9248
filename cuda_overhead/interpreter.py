"""The Python that workers run in, and the wheels that fit it."""

import functools
import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from packaging import tags
from packaging.tags import Tag

from cuda_overhead import processes

_QUESTION = """
import importlib.metadata, importlib.util, json, platform, sys, sysconfig
installed = {d.name.lower().replace("_", "-"): d.version
             for d in importlib.metadata.distributions() if d.name}
print(json.dumps([platform.python_version(), sysconfig.get_config_var("SOABI"),
                  sysconfig.get_path("include"), sysconfig.get_path("platlib"),
                  sys.path, installed]))
"""


@dataclass(frozen=True)
class WheelTarget:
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
        return frozenset(
            [
                *tags.cpython_tags(version, [self.abi], self.platforms),
                *tags.compatible_tags(version, self.abi.rstrip("t"), self.platforms),
            ]
        )

    def can_load(self, offered: frozenset[Tag]) -> bool:
        """Also a wheel that was built here, with no promise about other systems."""
        interpreters = {(tag.interpreter, tag.abi) for tag in self.tags}
        system = re.compile(rf"any|(many)?linux\w*_{platform.machine()}")
        return any(
            (t.interpreter, t.abi) in interpreters and system.fullmatch(t.platform) for t in offered
        )

    def pip_options(self) -> list[str]:
        return [
            "--only-binary=:all:",
            f"--python-version={self.python.rstrip('t')}",
            f"--abi={self.abi}",
            *(f"--platform={name}" for name in self.platforms),
        ]


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    full_version: str
    abi: str
    include: Path
    site_packages: Path
    path: tuple[Path, ...]
    installed: dict[str, str]

    @property
    def version(self) -> str:
        return self.full_version.rpartition(".")[0]

    @property
    def wheels(self) -> WheelTarget:
        free_threaded = self.abi.split("-")[1].endswith("t")
        return WheelTarget(self.version + "t" * free_threaded)


def inspect(executable: Path) -> Interpreter:
    command = [os.fspath(executable), "-P", "-c", _QUESTION]
    answer = processes.output(command, f"{executable} does not run as Python 3.11 or later")
    version, abi, include, site, path, installed = json.loads(answer.splitlines()[-1])
    return Interpreter(
        executable, version, abi, Path(include), Path(site), tuple(map(Path, path)), installed
    )
