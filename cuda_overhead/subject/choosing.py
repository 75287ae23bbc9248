"""Choose the releases that meet a side's requirements, newest first, as pip would."""

import contextlib
import importlib.metadata
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cuda_overhead.subject.pip import NotInstallable, Pip
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.requirements import META, Requirements
from cuda_overhead.subject.wheels import unzip
from cuda_overhead.system import CannotMeasure, WheelTags, cached_folder, scratch_folder
from cuda_overhead.worker.packages import BINDINGS, CORE, LOADER

Choice = dict[str, str]
"""A version for each package that was asked for."""


class NoRelease(CannotMeasure):
    """No release of some package meets all that is asked of it."""


class Chooser:
    def __init__(self, releases: Releases, pip: Pip, cache: Path, target: WheelTags) -> None:
        self._releases, self._pip, self._cache, self._target = releases, pip, cache, target

    def choices(self, asked: Requirements) -> Iterator[Choice]:
        """Yield at least one choice. Whether its releases can run together is not known yet."""
        own = [each for each in asked.wanted if each.name != META]
        pinned = {each.name for each in own if _is_exact(each.specifier)}
        # A file that pins the bindings is a freeze or a lock, which lists all that was installed.
        is_settled = BINDINGS in pinned and bool(asked.file or CORE in pinned)
        if own == list(asked.wanted) or is_settled:
            yield from self._combinations(own, asked)
            return
        errors, has_any = list[NoRelease](), False
        for needs in self._needs_of_the_meta_package(asked):
            try:
                yield from self._combinations([*own, *needs], asked)
                has_any = True
            except NoRelease as error:
                errors.append(error)
        if not has_any:
            raise errors[0] if errors else self._no_release(META, asked.wanted, asked)

    def _combinations(self, wanted: list[Requirement], asked: Requirements) -> Iterator[Choice]:
        """Vary core before the bindings. The loader is always the newest that was allowed."""
        extras = (extra for each in wanted if each.name == CORE for extra in each.extras)
        majors = {found[1] for extra in extras if (found := re.fullmatch(r"(?i)cu(\d+)", extra))}
        wanted = [*wanted, *(Requirement(f"{BINDINGS}=={major}.*") for major in majors)]
        names = [name for name in (BINDINGS, CORE, LOADER) if any(e.name == name for e in wanted)]
        fitting = (self._fitting(name, [*wanted, *asked.constraints], asked) for name in names)
        options = [own[:1] if n == LOADER else own for n, own in zip(names, fitting, strict=True)]
        return (dict(zip(names, each, strict=True)) for each in itertools.product(*options))

    def _fitting(self, name: str, among: Sequence[Requirement], asked: Requirements) -> list[str]:
        allowed = _allowed(name, among)
        found = [version for version in self._releases.versions(name) if version in allowed]
        if not found:
            raise self._no_release(name, among, asked)
        # If none has a wheel, building the newest says so.
        return [v for v in found if self._releases.has_wheel(name, v, self._target)] or found[:1]

    def _needs_of_the_meta_package(self, asked: Requirements) -> Iterator[list[Requirement]]:
        """It is numbered as the bindings are, but not every one of their releases has one."""
        allowed = _allowed(META, [*asked.wanted, *asked.constraints])
        for version in filter(allowed.contains, self._releases.versions(BINDINGS)):
            with contextlib.suppress(NotInstallable):
                (found,) = importlib.metadata.distributions(path=[str(self._unpacked(version))])
                needs = [each for each in map(Requirement, found.requires or ()) if not each.marker]
                for each in needs:
                    each.name = canonicalize_name(each.name)
                yield needs

    def _unpacked(self, version: str) -> Path:
        def fill(folder: Path) -> None:
            with scratch_folder(folder.parent) as scratch:
                wanted = ("--no-deps", "--only-binary=:all:", f"{META}=={version}", "-d", scratch)
                failure = f"Could not ask what {META} {version} requires"
                self._pip.run(failure, "download", *wanted, output=scratch)
                unzip(next(scratch.glob("*.whl")), folder)

        return cached_folder(self._cache / "unpacked" / f"{META}-{version}", fill)

    def _no_release(
        self, name: str, among: Sequence[Requirement], asked: Requirements
    ) -> NoRelease:
        own = list(dict.fromkeys(each.specifier for each in among if each.name == name))
        versions = self._releases.versions(BINDINGS if name == META else name)
        where = f" in {asked.file}" if asked.file else ""
        if len(own) > 1 and all(any(map(each.contains, versions)) for each in own):
            return NoRelease(
                f"{name} is asked for as {' and as '.join(map(str, own))}{where}. A side has one "
                "version of it, so keep one."
            )
        source = f", which is in {asked.file}" if asked.file else ""
        return NoRelease(
            f"The ledger has no {name}{_allowed(name, among)}{source}. It "
            f"has {versions[-1]} to {versions[0]}, and no pre-releases. `cuda-overhead "
            "update-releases` adds newer ones."
        )


def _allowed(name: str, among: Sequence[Requirement]) -> SpecifierSet:
    return SpecifierSet(",".join(str(each.specifier) for each in among if each.name == name))


def _is_exact(allowed: SpecifierSet) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in allowed)
