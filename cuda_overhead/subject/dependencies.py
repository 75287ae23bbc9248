"""Choose the packages that a library needs, so that its versions differ in as few as possible.

pip does the resolving. What the Python has installed stays, unless a requirement rules it out.
"""

import contextlib
import json
import posixpath
from collections.abc import Mapping, Sequence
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

Needs = tuple[str, ...]
"""Requirements, as pip takes them."""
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

    def alone(self, needs: Needs) -> list[Wheel]:
        """Return what one build needs. The lock's versions are kept, and it gains the new ones."""
        found = self._closest(needs, self._lock.versions)
        if self._lock.add(_versions(found)):
            self._remember(needs, self._lock.versions, found)
        return found

    def among(self, needs: Needs, every: Sequence[Needs]) -> list[Wheel]:
        """Return what one of several builds needs, in the versions that all of them allow."""
        distinct = list(dict.fromkeys(every))
        if not distinct[1:]:
            return self.alone(needs)
        preferred = dict(self._lock.versions)
        try:
            together = tuple(sorted({each for own in distinct for each in own}))
            preferred |= _versions(self._closest(together, preferred))
        except NotInstallable:  # each then takes over what it can of the others' versions
            for own in (*reversed(distinct), distinct[-1]):
                with contextlib.suppress(NotInstallable):
                    preferred |= _versions(self._closest(own, preferred))
        return self._closest(needs, preferred)

    def wheel_of(self, wanted: Requirement) -> Wheel:
        """Return the newest release that fits, whatever is installed or required."""
        plain = f"{wanted.name}{wanted.specifier}"
        is_exact = any(each.operator in ("==", "===") for each in wanted.specifier)
        file = self._file(("itself", plain), {})
        if is_exact and "*" not in plain and file.is_file():
            return _WHEELS.validate_json(file.read_bytes())[0]
        (found,) = self._ask_pip(
            f"Could not find {plain}", "--no-deps", "--ignore-installed", plain
        )
        self._remember(("itself", plain), {}, [found])
        return found

    def _closest(self, needs: Needs, preferred: Versions) -> list[Wheel]:
        """Return a choice that has the preferred versions wherever the requirements allow them.

        A choice is made once and kept, so that no later release of a dependency changes a build.
        """
        if (file := self._file(needs, preferred)).is_file():
            return _WHEELS.validate_json(file.read_bytes())
        if file in self._conflicts:
            raise self._conflicts[file]
        say(f"Choosing versions of {some_of([Requirement(each).name for each in needs])}")
        allowed = {
            name: version
            for name, version in preferred.items()
            if name not in self._python.installed
            and all(
                need.specifier.contains(version, True)
                for need in map(Requirement, needs)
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
        names = ", ".join(dict.fromkeys(Requirement(each).name for each in needs))
        with scratch_folder(self._store.cache) as scratch:
            constraints = scratch / "constraints.txt"
            constraints.write_text("".join(f"{name}=={pin}\n" for name, pin in pins.items()))
            try:
                return self._ask_pip(f"Could not choose {names}", "-c", constraints, *needs)
            except NotInstallable as error:
                raise NotInstallable(f"{error} {_NO_WHEELS}") from None

    def _ask_pip(self, failure: str, *arguments: str | Path) -> list[Wheel]:
        store = self._store
        packed = [f"--find-links={store.wheelhouse}"] if store.wheelhouse.is_dir() else []
        with scratch_folder(store.cache) as scratch:
            (out := scratch / "out").mkdir()
            options = ("--dry-run", "--only-binary=:all:", f"--report={out / 'report'}", *packed)
            python = f"--python={self._python.executable}"
            store.pip.run(failure, python, "install", *options, *arguments, output=out)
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
