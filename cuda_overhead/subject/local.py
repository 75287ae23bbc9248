"""Packages that are no commit's: wheels on disk, or those that a Python has installed."""

import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from cuda_overhead.subject import wheels
from cuda_overhead.subject.base import Build
from cuda_overhead.subject.requirements import META
from cuda_overhead.system import CannotMeasure, Interpreter
from cuda_overhead.worker.packages import BINDINGS, PACKAGES, only_loads_libraries


def can_run_a_worker(python: Interpreter) -> bool:
    return BINDINGS in python.installed


def installed(python: Interpreter) -> Build:
    if not can_run_a_worker(python):
        raise CannotMeasure(
            f"{python.executable} has no {BINDINGS}. Install it there, or measure a commit."
        )
    return wheels.described(python.installed, {})


def editable_caveat(python: Interpreter) -> str | None:
    compiled = (name for name in PACKAGES if not only_loads_libraries(name))
    if names := [name for name in compiled if name in python.editable]:
        return (
            f"{python.executable} has an editable install of {' and '.join(names)}. Those are "
            "compiled without optimisation by default, so their times are not a wheel's."
        )
    return None


def wheels_at(path: Path, python: Interpreter) -> list[Path]:
    """Return the wheels in a folder that fit this Python, or the one that the path names."""
    found: dict[str, Path] = {}
    for file in sorted(path.glob("*.whl")) if path.is_dir() else [path]:
        try:
            package, _, _, tags = parse_wheel_filename(file.name)
        except InvalidWheelFilename:
            raise CannotMeasure(f"{file} is not named as a wheel is.") from None
        if package == META or not python.wheels.can_load(tags):
            continue
        if not zipfile.is_zipfile(file):
            raise CannotMeasure(f"{file} is damaged: it is not a zip archive.")
        if found.setdefault(package, file) != file:
            raise CannotMeasure(f"{path} has {found[package].name} and {file.name}. Keep one.")
    if not found:
        raise CannotMeasure(
            f"{path} has no wheel for Python {python.wheels.python} on this machine."
        )
    return list(found.values())
