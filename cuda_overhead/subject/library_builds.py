"""Make a build of a library: its own wheels, on top of what they depend on.

The wheels may come from a commit, from an index or from the user. cuda-python is a dependency like
any other, except that a worker always needs the bindings for itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from cuda_overhead.subject import line_tables, wheels
from cuda_overhead.subject.base import Build, LibraryFacts, OwnWheels, UnmeasurableCommit
from cuda_overhead.subject.build_cache import BuildCache
from cuda_overhead.subject.dependencies import Needs, Resolver
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.subject.lock_file import LockFile
from cuda_overhead.subject.pip import NotInstallable
from cuda_overhead.subject.wheel_contents import WheelContents, outermost_packages
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, Interpreter, digest
from cuda_overhead.worker.packages import BINDINGS


class LibraryBuilds:
    def __init__(self, store: WheelStore, major: Callable[[], int | None], lock: LockFile) -> None:
        """`major` says which CUDA major to choose packages for, or None for the newest."""
        self.store, self.major, self._lock = store, major, lock
        self._resolvers: dict[str, Resolver] = {}
        self._cache: BuildCache | None = None

    @property
    def cache(self) -> BuildCache:
        """It also keeps the wheels that are built from a checkout."""
        self._cache = self._cache or BuildCache(self.store.cache / "checkout")
        return self._cache

    def resolver(self, python: Interpreter) -> Resolver:
        return self._resolvers.setdefault(python.identity, Resolver(self.store, python, self._lock))

    def dependencies(
        self, own: OwnWheels, python: Interpreter, among: Sequence[OwnWheels] = ()
    ) -> list[Wheel]:
        """Return the wheels to add. `among` are all the sides that are to have the same ones."""
        needs, every = self._needs(own, python), [self._needs(each, python) for each in among]
        try:
            found = self.resolver(python).among(needs, every)
        except NotInstallable as error:
            raise UnmeasurableCommit(str(error)) from None
        given = {WheelContents(file).package for file in own.files}
        return [wheel for wheel in found if wheel.package not in given]

    def build(self, own: OwnWheels, python: Interpreter, among: Sequence[OwnWheels] = ()) -> Build:
        added, needs = self.dependencies(own, python, among), self._needs(own, python)
        contents = list(map(WheelContents, own.files))
        library = [
            each for each in contents if each.package in outermost_packages(contents, python)
        ]
        chosen = {wheel.package: wheel.version for wheel in added}
        chosen |= {each.package: each.version for each in contents if each not in library}
        installed = {
            name: python.installed[name] for name in needs.names if name in python.installed
        }
        facts = LibraryFacts(
            versions={each.package: each.version for each in library},
            modules={module: each.package for each in library for module in each.modules},
            dependencies=dict(sorted((installed | chosen).items())),
            requirements=digest(needs.requirements),
        )
        keys = {wheel.package: wheel.sha256 for wheel in added} | dict(own.keys)
        folder = self.cache.get(
            f"build-{digest((sorted(keys.items()), [f.name for f in own.files], python.abi))}",
            lambda new: wheels.install_over(
                new, self.store.merged(added, python), own.files, python
            ),
        )
        found = wheels.described(chosen, keys, facts)
        return replace(found, folder=folder, line_tables=line_tables.beside(own.files))

    def _needs(self, own: OwnWheels, python: Interpreter) -> Needs:
        """Return what the wheels require, apart from each other."""
        contents = {each.package: each for each in map(WheelContents, own.files)}
        major = self.major()
        offered = {extra for each in contents.values() for extra in each.extras}
        if unknown := [extra for extra in own.extras or () if extra not in offered]:
            has = ", ".join(sorted(offered)) or "none"
            raise UnmeasurableCommit(
                f"{' and '.join(contents)} has no extra {unknown[0]}. It has {has}."
            )
        waiting = [
            (each, each.extra_for(major or MAJORS[-1]) if own.extras is None else own.extras)
            for each in contents.values()
        ]
        found = {*own.also_wanted}
        if BINDINGS not in contents:
            found.add(f"{BINDINGS}=={major}.*" if major else BINDINGS)
        seen = set[str]()
        while waiting:
            wheel, extras = waiting.pop()
            for need in wheel.needs(extras, python):
                if need.name in contents and str(need) not in seen:
                    seen.add(str(need))
                    waiting.append((contents[need.name], sorted(need.extras)))
                elif need.name not in contents:
                    found.add(_from_an_index(need, python))
        return Needs(tuple(sorted(found)), own.day)


def _from_an_index(need: Requirement, python: Interpreter) -> str:
    if need.url and need.name not in python.installed:
        raise CannotMeasure(
            f"{need.name} is required from a URL. Install it into the environment: name it under "
            '"matrix", or give --python.'
        )
    return need.name if need.url else str(need)
