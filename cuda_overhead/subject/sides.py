"""Find the side of a comparison that a user has named, and the build that it stands for."""

import contextlib
import functools
import itertools
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cuda_overhead.subject import local, pins, requirements
from cuda_overhead.subject.base import (
    LATEST,
    WORKTREE,
    Build,
    OwnWheels,
    Subject,
    UnmeasurableCommit,
)
from cuda_overhead.subject.choosing import Chooser
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.library_builds import LibraryBuilds
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.requirements import Requirements
from cuda_overhead.subject.revisions import Revisions, UnknownRevision
from cuda_overhead.subject.side_kinds import (
    Installed,
    LibraryReleases,
    Named,
    Pins,
    Revision,
    Settled,
    WheelFiles,
    Worktree,
    at_path,
    existing_path,
    packages_named,
    refuse_url,
)
from cuda_overhead.subject.wheel_contents import WheelContents
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, WheelTags, git
from cuda_overhead.system.files import sha256_of
from cuda_overhead.worker.packages import CORE, PACKAGES

_OTHER_SIDES = (
    f"`{LATEST}` is the newest release. A side may also be a requirement such as cuda-core==1.3.1, "
    "or a file of them."
)
_MOST_TRIES = 24
"""Of releases that may run together. Each takes a download and an import."""


@dataclass(frozen=True)
class Sides:
    subject: Subject
    ledger: Path
    libraries: LibraryBuilds

    @property
    def store(self) -> WheelStore:
        return self.libraries.store

    @functools.cached_property
    def releases(self) -> Releases:
        subject = self.subject
        return subject if isinstance(subject, Releases) else Releases(self.ledger, self.store)

    def resolve(self, name: str, typed_in: Path) -> Named:
        """Return the side that a name stands for. A revision wins, so write a path as ./NAME."""
        name = name.strip()
        refuse_url(name)
        if name.lower() == LATEST and not isinstance(self.subject, Releases):
            return self._pins(self.releases.pins(self._newest_release()))
        if commit := Revisions(self.subject).find(name):
            return Revision(commit)
        if name == WORKTREE:
            return Worktree(self.subject.worktree())
        if path := existing_path(name, typed_in):
            return at_path(path) or requirements.in_file(path, name)
        if requirements.is_typed(name):
            return requirements.typed(name)
        if name.endswith((".whl", *requirements.SUFFIXES)) or name.startswith(("/", ".", "~")):
            raise CannotMeasure(f"{os.path.normpath(typed_in / name)} does not exist.")
        if re.fullmatch(r"python[\d.]*t?", name) and (found := shutil.which(name)):
            return Installed(typed_in / found)
        raise UnknownRevision(name, self.subject, _OTHER_SIDES)

    def releases_in(self, spec: str, python: Interpreter) -> dict[str, Requirements] | None:
        """Return a side for each release of NAME==OLD..NEW, or None if that is no such range."""
        if not (found := requirements.range_of_releases(spec)):
            return None
        package, first, last = found
        if package.name in PACKAGES:
            versions = self.releases.versions(package.name)[::-1]
        else:
            versions = self.store.pip.versions(package.name, python.executable)
        for end in filter(None, (first, last)):
            if not any(map(SpecifierSet(f"=={end}").contains, versions)):
                raise CannotMeasure(
                    f"{package.name} has no release {end} with a wheel for this Python. It has "
                    f"{versions[0]} to {versions[-1]}."
                )
        within = SpecifierSet(f">={first or 0},{f'<={last}' if last else ''}")
        names = (f"{package}=={version}" for version in within.filter(versions))
        return {name: requirements.typed(name) for name in names}

    def settle(self, side: Named, python: Interpreter, target: WheelTags | None = None) -> Settled:
        """Return requirements as the newest releases that meet them and can run together.

        They are tried in `python`, also if they are for a `target` on another host.
        """
        if not isinstance(side, Requirements):
            return side
        version = f"{target.python.rstrip('t')}.0" if target else python.full_version.rstrip("t")
        if side.name_a_library:
            return self._library_releases(side.for_python(version), python)
        chooser = Chooser(self.releases, self.store.pip, self.store.cache, target or python.wheels)
        newest_first = map(self._pins, chooser.choices(side.for_python(version)))
        first_two = list(itertools.islice(newest_first, 2))
        if len(first_two) == 1 or self.subject.is_library:
            return first_two[0]  # `build` says if it cannot run
        errors = list[pins.Incompatible]()
        for chosen in itertools.islice(itertools.chain(first_two, newest_first), _MOST_TRIES):
            try:
                self.build(chosen, [chosen], python)
                return chosen
            except pins.Incompatible as error:
                errors.append(error)
        raise CannotMeasure(
            f"{errors[0]} Nor can the {len(errors) - 1} older choices that were tried."
        )

    def build(self, side: Settled, both: Sequence[Settled], python: Interpreter) -> Build:
        """Return a side's build. `both` are all the sides that it is to be compared with."""
        if library := self._own_wheels(side, both, python):
            return self.libraries.build(library, python, self._libraries_among(both, python))
        match side:
            case Revision(commit) | Worktree(commit):
                return self.subject.build(commit, python)
            case Installed(may_lack_bindings=True) if not local.can_run_a_worker(python):
                return self.releases.build(self._newest_release(), python)
            case Installed():
                return local.installed(python)
            case WheelFiles(path):
                files = local.wheels_at(path, python)
                own = [self.store.adopt(f) for f in files if WheelContents(f).package in PACKAGES]
            case Pins(releases):
                own = [
                    wheel
                    for package, commit in releases
                    for wheel in self.releases.parts(commit, python)
                    if wheel.package == package or wheel.package not in PACKAGES
                ]
        wheels = {wheel.package: wheel for wheel in own}
        if not wheels.keys() >= set(PACKAGES):
            wheels = self._companions(both, python) | wheels
        build = self.store.build(list(wheels.values()), python, released=False)
        if isinstance(side, Pins) and len(side.releases) > 1:
            pins.require_compatible(build, dict(side.releases), python, self.store)
        return build

    def is_built_as_in_its_history(
        self, side: Revision, both: Sequence[Settled], python: Interpreter
    ) -> bool:
        """Otherwise another side has made it take other dependencies than it does alone."""
        if not (own := self.subject.own_wheels(side.commit, python)):
            return True
        alone = self.libraries.dependencies(own, python)
        return alone == self.libraries.dependencies(
            own, python, self._libraries_among(both, python)
        )

    def _library_releases(self, asked: Requirements, python: Interpreter) -> LibraryReleases:
        others = [each for each in asked.wanted if each.name not in requirements.NAMES]
        merged: dict[str, Requirement] = {}
        for each in others:
            merged.setdefault(each.name, Requirement(each.name)).specifier &= each.specifier
        return LibraryReleases(
            tuple(map(self.libraries.resolver(python).wheel_of, merged.values())),
            tuple(sorted({canonicalize_name(extra) for each in others for extra in each.extras})),
            tuple(str(each).partition(";")[0] for each in asked.wanted if each not in others),
        )

    def _libraries_among(self, sides: Sequence[Settled], python: Interpreter) -> list[OwnWheels]:
        found = []
        for side in sides:
            with contextlib.suppress(UnmeasurableCommit):  # building that side will say so
                found.append(self._own_wheels(side, sides, python))
        return list(filter(None, found))

    def _own_wheels(
        self, side: Settled, both: Sequence[Settled], python: Interpreter
    ) -> OwnWheels | None:
        """Return the wheels of the library that a side is about, or None if it is cuda-python.

        Where the subject is a library, a side that lacks it gets the other side's commit, or HEAD.
        """
        match side:
            case Revision(commit) | Worktree(commit):
                return self.subject.own_wheels(commit, python)
            case Installed():
                return None
            case Pins(releases):
                pinned = (f"{name}=={self.releases.pins(at)[name]}" for name, at in releases)
                given = OwnWheels((), {}, None, tuple(pinned))
            case LibraryReleases(wheels, extras, also_wanted):
                files = tuple(self.store.files(wheels, python.wheels))
                keys = {wheel.package: wheel.sha256 for wheel in wheels}
                days = filter(None, map(self.libraries.resolver(python).day_of, wheels))
                given = OwnWheels(files, keys, extras or None, also_wanted, max(days, default=None))
            case WheelFiles(path):
                files = tuple(local.wheels_at(path, python))
                given = OwnWheels(files, {WheelContents(f).package: sha256_of(f) for f in files})
        commits = (each.commit for each in both if isinstance(each, Revision | Worktree))
        if self.subject.is_library:
            commit = next(commits, None) or Revisions(self.subject).commit("HEAD")
            if given.keys.keys().isdisjoint(self.subject.wheels_of(commit, python)):
                own = self.subject.own_wheels(commit, python)
                return own and own.together_with(given)
        return None if set(packages_named(side, None, python)) <= set(PACKAGES) else given

    def _pins(self, versions: Mapping[str, str]) -> Pins:
        commit_of = self.releases.commit_of
        return Pins(tuple((name, commit_of(name, versions[name])) for name in sorted(versions)))

    def _newest_release(self) -> str:
        return Revisions(self.releases).commit(LATEST)

    def _companions(self, both: Sequence[Settled], python: Interpreter) -> dict[str, Wheel]:
        """Return wheels for the packages that a side lacks. They are the same on both sides."""

        def parts(subject: Subject, commit: str) -> dict[str, Wheel]:
            return {wheel.package: wheel for wheel in subject.parts(commit, python)}

        for side in both:
            if isinstance(side, Revision | Worktree):
                return parts(self.subject, side.commit)
        if not (pinned := [c for side in both if isinstance(side, Pins) for c in side.commits]):
            return parts(self.subject, Revisions(self.subject).commit("HEAD"))
        # A package runs on later releases of those below it, but not on earlier ones.
        releases = self.releases
        pinned = git.run(releases.repo, "rev-list", "--no-walk=sorted", *pinned).split()
        later, earlier = parts(releases, pinned[0]), parts(releases, pinned[-1])
        later.pop(CORE, None)
        return earlier | later
