"""What is built for a commit: which projects, with the tools of which date, as which version."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from cuda_overhead.subject.base import BrokenCommit, UnmeasurableCommit
from cuda_overhead.subject.checkout import projects
from cuda_overhead.subject.checkout.projects import Project
from cuda_overhead.subject.ledger import Release
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.system import git
from cuda_overhead.worker.packages import BINDINGS, FROM_THE_BOTTOM, LOADER


@dataclass(frozen=True)
class Part:
    project: Project
    tools_date_s: int
    """Tools are renewed only where the requirements or the CUDA version change. So a new Cython
    is not taken for a commit's doing, and today's commit on an old base has that base's tools."""
    version: str | None
    """None leaves it to the project."""


@dataclass(frozen=True)
class Plan:
    cuda_version: int
    loader: Release | None
    """A release of cuda-pathfinder that stands in for its source."""
    parts: tuple[Part, ...]


def make(repo: Path, commit: str, major: int | None, releases: Sequence[Release]) -> Plan:
    """The plan for a commit. `major` chooses among its bindings, and None takes the newest."""
    found = projects.read(repo, commit)
    lines = _bindings_by_major(found)
    bindings = _choose(lines, major)
    assert bindings.cuda_version
    chosen = {BINDINGS: bindings}
    for project in (project for project in found if project.package != BINDINGS):
        _add(chosen, project.package, project)
    headers_s = projects.headers_changed_s(repo, commit, bindings)
    dates_s = {
        package: max(headers_s, projects.tools_changed_s(repo, commit, project))
        for package, project in chosen.items()
    }
    needs = [need for project in chosen.values() for need in project.metadata.needs]
    loader = None
    if any(canonicalize_name(need.name) == LOADER for need in needs) and (
        LOADER not in chosen or _is_backport(max(lines), dates_s[BINDINGS], releases)
    ):
        chosen.pop(LOADER, None)
        loaders = (release for release in releases if release.package == LOADER)
        loader = max(loaders, key=lambda release: Version(release.version), default=None)
    versions = {}
    if any("scm" in tool for tool in bindings.metadata.tools):
        versions[BINDINGS] = str(_version(repo, commit, chosen, releases))
    parts = (Part(chosen[p], dates_s[p], versions.get(p)) for p in FROM_THE_BOTTOM if p in chosen)
    return Plan(bindings.cuda_version, loader, tuple(parts))


def _bindings_by_major(found: list[Project]) -> dict[int, Project]:
    lines: dict[int, Project] = {}
    for project in (project for project in found if project.package == BINDINGS):
        if not project.cuda_version:
            raise BrokenCommit(
                f"{project.folder}cuda/bindings/cydriver.pxd does not give a CUDA_VERSION, so the "
                "headers to build against are unknown."
            )
        _add(lines, project.cuda_version // 1000, project)
    if not lines:
        raise BrokenCommit(
            f"No pyproject.toml of this commit declares {BINDINGS}. Is the repo cuda-python, and "
            "the commit from 12.8.0 on?"
        )
    return lines


def _add(taken: dict[str, Project] | dict[int, Project], key: str | int, project: Project) -> None:
    if (other := taken.setdefault(key, project)) is not project:  # type: ignore[arg-type]
        raise BrokenCommit(f"{other.folder} and {project.folder} declare the same package.")


def _choose(lines: dict[int, Project], major: int | None) -> Project:
    usable = [line for line in lines if line in ((major,) if major else MAJORS)]
    if usable:
        return lines[max(usable)]
    has = f"This commit has bindings only for CUDA {' and '.join(map(str, sorted(lines)))}"
    if not major:
        raise UnmeasurableCommit(
            f"{has}, for which this release of cuda-overhead has no libraries."
        )
    raise UnmeasurableCommit(
        f'{has}, but the driver or "cuda_major" in asv.conf.json asks for {major}.'
    )


def _is_backport(major: int, date_s: int, releases: Sequence[Release]) -> bool:
    """Whether a newer major was out by then. Such a branch keeps up only the bindings."""
    return any(
        Version(release.version).major > major
        and datetime.fromisoformat(release.date).timestamp() < date_s
        for release in releases
        if release.package == BINDINGS
    )


def _version(
    repo: Path, commit: str, chosen: dict[str, Project], releases: Sequence[Release]
) -> Version:
    """The bindings' version: three integers that meet core's minimum, whatever the tags."""
    cuda_version = chosen[BINDINGS].cuda_version or 0
    first = Version(f"{cuda_version // 1000}.{cuda_version // 10 % 100}.0")

    def tags(relation: str) -> list[Version]:
        names = git.run(repo, "tag", "--no-column", relation, commit, "-l", f"v{first.major}.*")
        found = map(Version, re.findall(r"^v(\d+\.\d+\.\d+)$", names, re.MULTILINE))
        return [version for version in found if version >= first]

    listed = (Version(release.version) for release in releases if release.package == BINDINGS)
    before = tags("--merged") or [v for v in listed if v.release[:2] == first.release[:2]]
    after = (Version(f"{v.major}.{v.minor}.{v.micro + 1}.dev0") for v in before)
    minimums = (
        Version(bound.version)
        for project in chosen.values()
        for need in project.metadata.needs
        for bound in need.specifier
        if canonicalize_name(need.name) == BINDINGS and bound.operator in (">=", "~=")
    )
    fit = (Version(f"{v.major}.{v.minor}.{v.micro}") for v in minimums if v.major == first.major)
    return max([first, *(tags("--points-at") or after), *fit])
