"""The tools that a project is built with, as the package index had them on a given date."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.wheels import pip
from cuda_overhead.system import CannotMeasure, Interpreter, digest, warn


def installed(wanted: Sequence[str], date_s: int, python: Interpreter, cache: BuildCache) -> Path:
    """A folder to link into site-packages. It is made once, and never changes."""
    day = f"{datetime.fromtimestamp(date_s, UTC):%Y-%m-%d}"

    def install(folder: Path, *options: str) -> None:
        arguments = ("--quiet", "install", "--target", str(folder), *options, *wanted)
        pip("--python", python.executable, *arguments, failure="pip says")

    def fill(folder: Path) -> None:
        try:
            install(folder, f"--uploaded-prior-to={day}T23:59:59Z")
        except CannotMeasure as dated:
            try:
                install(folder)
            except CannotMeasure as error:
                raise BrokenCommit(f"The build's tools could not be installed. {error}") from None
            warn(f"The index gave no build tools of {day}, so today's are used. {dated}")

    key = f"tools-{digest((wanted, day, python.abi))}"
    return cache.get(key, fill if wanted else lambda _: None)


def names(folder: Path) -> list[str]:
    """The installed tools, with their versions."""
    return sorted(path.stem for path in folder.glob("*.dist-info"))
