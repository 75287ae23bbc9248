"""A build from wheels on disk."""

import zipfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from cuda_overhead.errors import CannotMeasure
from cuda_overhead.interpreter import Interpreter
from cuda_overhead.subject.base import Build, Subject
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.worker.loading import PACKAGES


def build(
    path: Path, subject: Subject, around: str, store: WheelStore, python: Interpreter
) -> Build:
    """The packages that `path` lacks come from the commit `around`."""
    wheels = {package: store.adopt(file) for package, file in _wheels_at(path, python).items()}
    if wheels.keys() != set(PACKAGES):
        wheels = {wheel.package: wheel for wheel in subject.parts(around, python)} | wheels
    return store.build(list(wheels.values()), python, released=False)


def _wheels_at(path: Path, python: Interpreter) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in sorted(path.glob("*.whl")) if path.is_dir() else [path]:
        try:
            package, _, _, tags = parse_wheel_filename(file.name)
        except InvalidWheelFilename:
            raise CannotMeasure(f"{file} is not named as a wheel is.") from None
        if package not in PACKAGES or not python.wheels.can_load(tags):
            continue
        if not zipfile.is_zipfile(file):
            raise CannotMeasure(f"{file} is damaged: it is not a zip archive.")
        if found.setdefault(package, file) != file:
            raise CannotMeasure(
                f"{path} holds both {found[package].name} and {file.name}. Keep one."
            )
    if not found:
        raise CannotMeasure(
            f"{path} has no wheel of {', '.join(PACKAGES)} for Python {python.wheels.python} on "
            "this machine."
        )
    return found
