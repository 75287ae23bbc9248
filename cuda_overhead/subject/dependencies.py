"""Choose the packages that a library needs, so that its versions differ in as few as possible.

pip does the resolving. What the Python has installed stays, unless a requirement rules it out.
"""

import contextlib
import json
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import TypeAdapter

from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.lock_file import LockFile
from cuda_overhead.subject.pip import NotInstallable
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import (
    CannotMeasure,
    Interpreter,
    Json,
    digest,
    say,
    scratch_folder,
    some_of,
)
from cuda_overhead.system.files import write_atomically


@dataclass(frozen=True)
class Needs:
    requirements: tuple[str, ...]
    """As pip takes them."""
    day: str | None = None
    """Take nothing that came out later than on this day."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(Requirement(each).name for each in self.requirements))


Versions = Mapping[str, str]
_WHEELS = TypeAdapter(list[Wheel])
_NO_WHEELS = (
    "A package that has no wheel on an index must be installed in the environment: name it under "
    '"matrix", or give --python.'
)


class Resolver:
    def __init__(self, store: WheelStore, python: Interpreter, lock: LockFile) -> None:
        self._store, self._python, self._lock = store, python, lock
        self._conflicts: dict[Path, NotInstallable] = {}

    def among(self, needs: Needs, every: Sequence[Needs]) -> list[Wheel]:
        """Return what one of several builds needs, in the versions that all of them allow.

        The lock's versions come first. For a build that stands alone, the lock gains the new ones.
        """
        preferred = self._of_their_days([needs, *every]) | self._lock.versions
        distinct = list(dict.fromkeys(Needs(each.requirements) for each in every))
        if distinct[1:]:
            preferred = self._agreed(distinct, preferred)
        found = self._closest(undated := Needs(needs.requirements), preferred)
        if not (distinct[1:] or needs.day) and self._lock.add(_versions(found)):
            self._remember(undated, self._lock.versions, found)
        return found

    def wheel_of(self, wanted: Requirement) -> Wheel:
        """Return the newest release that fits, whatever is installed or required."""
        plain = f"{wanted.name}{wanted.specifier}"
        itself = Needs(("--no-deps", "--ignore-installed", plain))
        is_exact = "*" not in plain and any(each.operator == "==" for each in wanted.specifier)
        if is_exact and (file := self._file(itself, {})).is_file():
            return _WHEELS.validate_json(file.read_bytes())[0]
        (found,) = self._ask_pip(f"Could not find {plain}", None, *itself.requirements)
        self._remember(itself, {}, [found])
        return found

    def day_of(self, wheel: Wheel) -> str | None:
        """Return the day on which a wheel came out, if the index tells."""
        file = self._store.cache / "dependencies" / f"{wheel.sha256}.day"
        if not file.is_file():
            # Imported only here, since requests and pypi_simple would slow every command's start.
            from cuda_overhead.subject.releases.listing import Indexes

            with contextlib.suppress(CannotMeasure):
                listed = Indexes.from_pips_settings().files_of(wheel.package)
                for each in (each for each in listed if each.filename == wheel.filename):
                    write_atomically(
                        file, f"{each.upload_time:%Y-%m-%d}" if each.upload_time else ""
                    )
        return (file.is_file() and file.read_text()) or None

    def _of_their_days(self, every: Sequence[Needs]) -> dict[str, str]:
        """Return the versions of the oldest release's day, moved on as later releases demand.

        A release seldom rules out the later dependencies that break it, but does the earlier ones.
        """
        first_days: dict[tuple[str, ...], Needs] = {}
        for needs in sorted((each for each in every if each.day), key=lambda each: each.day or ""):
            first_days.setdefault(needs.requirements, needs)
        found: dict[str, str] = {}
        for needs in first_days.values():
            with contextlib.suppress(NotInstallable):  # or the index gives no dates
                found |= _versions(self._closest(needs, dict(found)))
        return found

    def _agreed(self, every: Sequence[Needs], preferred: Versions) -> dict[str, str]:
        """Return versions that suit all of the builds or, if there are none, as many as can be."""
        together = Needs(tuple(sorted({each for needs in every for each in needs.requirements})))
        with contextlib.suppress(NotInstallable):
            return {**preferred, **_versions(self._closest(together, preferred))}
        found = dict(preferred)
        for needs in (*reversed(every), every[-1]):
            with contextlib.suppress(NotInstallable):
                found |= _versions(self._closest(needs, dict(found)))
        return found

    def _closest(self, needs: Needs, preferred: Versions) -> list[Wheel]:
        """Return a choice that has the preferred versions wherever the requirements allow them.

        A choice is made once and kept, so that no later release of a dependency changes a build.
        """
        if (file := self._file(needs, preferred)).is_file():
            return _WHEELS.validate_json(file.read_bytes())
        if file in self._conflicts:
            raise self._conflicts[file]
        say(f"Choosing versions of {some_of(needs.names)}")
        allowed = {
            name: version
            for name, version in preferred.items()
            if name not in self._python.installed
            and all(
                need.specifier.contains(version, True)
                for need in map(Requirement, needs.requirements)
                if need.name == name
            )
        }
        try:
            found = self._keeping_most(needs, allowed)
        except NotInstallable as error:
            self._conflicts[file] = error
            raise
        self._remember(needs, preferred, found)
        return found

    def _keeping_most(self, needs: Needs, preferred: Versions) -> list[Wheel]:
        """If the preferred versions do not fit as a whole, try them one at a time."""
        if preferred:
            with contextlib.suppress(NotInstallable):
                return self._resolve(needs, preferred)
        found, kept = self._resolve(needs, {}), dict[str, str]()
        for name, version in sorted(preferred.items()):
            with contextlib.suppress(NotInstallable):
                if _versions(found).get(name, version) != version:
                    found = self._resolve(needs, kept | {name: version})
                kept[name] = version
        return found

    def _resolve(self, needs: Needs, pins: Versions) -> list[Wheel]:
        failure = f"Could not choose {', '.join(needs.names)}"
        with scratch_folder(self._store.cache) as scratch:
            constraints = scratch / "constraints.txt"
            constraints.write_text("".join(f"{name}=={pin}\n" for name, pin in pins.items()))
            try:
                return self._ask_pip(failure, needs.day, "-c", constraints, *needs.requirements)
            except NotInstallable as error:
                raise NotInstallable(f"{error} {_NO_WHEELS}") from None

    def _ask_pip(self, failure: str, day: str | None, *arguments: str | Path) -> list[Wheel]:
        """A pack that has all that is needed answers alone, since its host may have no network."""
        wheelhouse = self._store.wheelhouse
        if wheelhouse.is_dir() and not day:
            arguments = (f"--find-links={wheelhouse}", *arguments)
            with contextlib.suppress(NotInstallable):
                return self._dry_run(failure, None, "--no-index", *arguments)
        return self._dry_run(failure, day, *arguments)

    def _dry_run(self, failure: str, day: str | None, *arguments: str | Path) -> list[Wheel]:
        pip = self._store.pip
        with scratch_folder(self._store.cache) as scratch:
            (out := scratch / "out").mkdir()
            options = ["--dry-run", "--only-binary=:all:", f"--report={out / 'report'}"]
            if day:
                pip = pip.with_dated_sources_alone(out.resolve())
                options.append(f"--uploaded-prior-to={day}T23:59:59Z")
            python = f"--python={self._python.executable}"
            pip.run(failure, python, "install", *options, *arguments, output=out)
            return list(map(_wheel, json.loads((out / "report").read_bytes())["install"]))

    def _file(self, needs: Needs, preferred: Versions) -> Path:
        python = self._python
        key = digest(
            (needs, sorted(preferred.items()), python.abi, sorted(python.installed.items()))
        )
        return self._store.cache / "dependencies" / f"{key}.json"

    def _remember(self, needs: Needs, preferred: Versions, found: list[Wheel]) -> None:
        write_atomically(self._file(needs, preferred), _WHEELS.dump_json(found), durable=False)


def _versions(wheels: Sequence[Wheel]) -> dict[str, str]:
    return {wheel.package: wheel.version for wheel in wheels}


def _wheel(reported: Json) -> Wheel:
    """Return the wheel of one entry of pip's report."""
    about, source = reported["metadata"], reported["download_info"]
    name = canonicalize_name(about["name"])
    if not (sha256 := source.get("archive_info", {}).get("hashes", {}).get("sha256")):
        raise CannotMeasure(f"The package index gives no SHA-256 for {name}. Install it yourself.")
    filename = unquote(posixpath.basename(urlsplit(source["url"]).path))
    return Wheel(name, about["version"], filename, sha256)
