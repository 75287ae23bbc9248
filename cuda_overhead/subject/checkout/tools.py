"""The tools that a project is built with, as the package index had them on a given date."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.pip import NotInstallable, Pip
from cuda_overhead.subject.wheels import link_into
from cuda_overhead.system import Interpreter, digest, scratch_folder, urls, warn


def installed(
    wanted: Sequence[str], date_s: int | None, python: Interpreter, cache: BuildCache, pip: Pip
) -> Path:
    """Return a folder to link into site-packages. It is made once, and never changes.

    With no date, it has the tools of the day on which it is made.
    """
    day = f"{datetime.fromtimestamp(date_s, UTC):%Y-%m-%d}" if date_s is not None else None
    of_that_day = f"--uploaded-prior-to={day}T23:59:59Z"
    failure = urls.hidden(f"Could not install the build's tools, {', '.join(wanted)}")

    def install(folder: Path, *options: str) -> None:
        command = ("install", "--target", str(folder), *options, *wanted)
        pip.run(failure, "--python", python.executable, *command, output=folder)

    def fill(folder: Path) -> None:
        if not day:
            return install(folder)
        with contextlib.suppress(NotInstallable):
            return install(folder, of_that_day)
        # The index gives no dates, or none that early. Or it only showed a wrong page for a
        # moment, so that day is asked for once more when the index has been seen to work.
        with scratch_folder(folder.parent) as todays:
            install(todays)
            with contextlib.suppress(NotInstallable):
                return install(folder, of_that_day)
            link_into(folder, [todays])
        return warn(f"The index gives no build tools of {day}, so today's are used.")

    try:
        return cache.get(f"tools-{digest((wanted, day, python.abi))}", fill if wanted else _nothing)
    except NotInstallable as error:
        raise UnmeasurableCommit(str(error)) from None


def _nothing(_folder: Path) -> None:
    """Leave the folder empty, since pip refuses to install an empty list."""


def names(folder: Path) -> list[str]:
    """The installed tools, with their versions."""
    return sorted(path.stem for path in folder.glob("*.dist-info"))
