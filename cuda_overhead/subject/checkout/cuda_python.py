"""Plan a commit of cuda-python: which projects, with the tools of which date, as which version."""

import functools
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from cuda_overhead.subject.base import BrokenCommit, UnmeasurableCommit
from cuda_overhead.subject.checkout import importing, projects
from cuda_overhead.subject.checkout.plan import Part, Plan
from cuda_overhead.subject.checkout.projects import LOG, METADATA, NOT_BUILT, Project, Tree
from cuda_overhead.subject.ledger import Release
from cuda_overhead.subject.libraries import MAJORS
from cuda_overhead.subject.requirements import META, NAMES
from cuda_overhead.system import digest, git
from cuda_overhead.worker.packages import BINDINGS, CORE, FROM_THE_BOTTOM, LOADER

OPTIONAL = CORE
"""The others can be built and measured without it."""
_DECLARES = r"""(?im)^\s*name\s*=\s*["']cuda[-_.](%s)["']"""
_PURE_PYTHON = re.compile(r"cuda/.*\.pyi?")
_DRIVER_DECLARATIONS = ("cuda/bindings/cydriver.pxd", "cuda/bindings/cydriver.pxd.in")


def is_declared_in(tree: Tree) -> bool:
    """Return whether the commit is one of cuda-python, of any age."""
    files = (folder + name for name in (METADATA, "setup.py") for folder in tree.folders_with(name))
    return any(re.search(_declaring(NAMES), tree.text(path)) for path in files)


def plan(tree: Tree, major: int | None, releases: Sequence[Release]) -> Plan:
    """Return the plan for a commit. `major` chooses among its bindings, or None the newest.

    Tools are renewed only where the requirements or the CUDA version change. So a new Cython is
    not taken for a commit's doing, and today's commit on an old base has that base's tools.
    """
    found = _projects(tree)
    lines = _bindings_by_major(tree, found)
    bindings = _choose(lines, major)
    cuda_version = _cuda_version(tree, bindings)
    chosen = {BINDINGS: bindings}
    for project in (project for project in found if project.package != BINDINGS):
        _add(chosen, project.package, project)
    headers_s = _headers_changed_s(tree, bindings, cuda_version)
    dates_s = {name: max(headers_s, _tools_changed_s(tree, each)) for name, each in chosen.items()}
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
        versions[BINDINGS] = str(_version(tree, cuda_version, chosen, releases))
    parts = (
        Part(
            chosen[package],
            is_compiled=package != LOADER,
            tools_date_s=dates_s[package],
            version=versions.get(package),
            import_check=importing.CHECKS[package],
            is_optional=package == OPTIONAL,
        )
        for package in FROM_THE_BOTTOM
        if package in chosen
    )
    # Stale tags would give the packages versions that do not meet each other's requirements.
    return Plan(tuple(parts), frozenset(NAMES), cuda_version, loader, keeps_parsed_headers=True)


def _declaring(packages: Sequence[str]) -> str:
    return _DECLARES % "|".join(package.removeprefix("cuda-") for package in packages)


def _projects(tree: Tree) -> list[Project]:
    """Return the projects that declare one of the three packages, in whatever folder."""
    found = []
    for folder in tree.folders_with(METADATA):
        is_ours = re.search(_declaring(FROM_THE_BOTTOM), tree.text(folder + METADATA))
        if is_ours and (metadata := tree.metadata(folder)).package in FROM_THE_BOTTOM:
            inside = (path.removeprefix(folder) for path in tree.files if path.startswith(folder))
            built = {n: tree.blobs(folder + n) for n in inside if not NOT_BUILT.fullmatch(n)}
            compiled = {n: blobs for n, blobs in built.items() if not _PURE_PYTHON.fullmatch(n)}
            found.append(Project(folder, metadata, digest(built), digest(compiled)))
    return found


def _cuda_version(tree: Tree, bindings: Project) -> int:
    """Return the version of the headers that bindings were generated from, as cuda.h writes it."""
    paths = (bindings.folder + name for name in _DRIVER_DECLARATIONS)
    blobs = (tree.blobs(path)[-1][1] for path in paths if path in tree.files)
    if version := next((_declared_version(tree.repo, blob) for blob in blobs), None):
        return version
    raise BrokenCommit(
        f"{bindings.folder}cuda/bindings/cydriver.pxd does not give a CUDA_VERSION, so the "
        "headers to build against are unknown."
    )


@functools.cache
def _declared_version(repo: Path, blob: str) -> int | None:
    """For three weeks of 2026, the constant was a minor version behind the comment at the top."""
    text = projects.blob_text(repo, blob)
    if not (number := re.search(r"\bCUDA_VERSION *= *(\d{5})", text)):
        return None
    version = int(number[1])
    newest = re.search(rf"generated across versions from \S+ to {version // 1000}\.(\d+)", text)
    return max(version, version // 1000 * 1000 + int(newest[1]) * 10) if newest else version


def _tools_changed_s(tree: Tree, project: Project) -> int:
    """Return the time when the project's build requirements became what they are in this commit."""
    place = f":(top,literal){project.folder}{METADATA}"
    log = git.run(tree.repo, *LOG, "--raw", "--no-abbrev", tree.commit, "--", place)
    tools = projects.without(project.metadata.tools, NAMES)
    for date_s, before in re.findall(r"^(\d+)\n+:\d+ \d+ (\w+)", log, re.MULTILINE):
        try:
            text = projects.blob_text(tree.repo, before) if before.strip("0") else ""
            earlier = projects.parse_metadata(text)
        except ValueError:
            continue
        if (
            earlier.package not in FROM_THE_BOTTOM
            or projects.without(earlier.tools, NAMES) != tools
        ):
            return int(date_s)
    return int(git.run(tree.repo, *LOG, "-1", tree.commit))


def _headers_changed_s(tree: Tree, bindings: Project, cuda_version: int) -> int:
    """Return the time when the bindings were first generated from their present CUDA version."""
    places = (f":(top,literal){bindings.folder}{name}" for name in _DRIVER_DECLARATIONS)
    found = git.run(tree.repo, *LOG, "-1", f"-S{cuda_version}", tree.commit, "--", *places)
    return int(found or git.run(tree.repo, *LOG, "-1", tree.commit))


def _bindings_by_major(tree: Tree, found: list[Project]) -> dict[int, Project]:
    lines: dict[int, Project] = {}
    for project in (project for project in found if project.package == BINDINGS):
        _add(lines, _cuda_version(tree, project) // 1000, project)
    if not lines:
        raise BrokenCommit(
            f"No pyproject.toml of this commit declares {BINDINGS}. Commits of {META} from "
            "12.8.0 on can be built."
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
    tree: Tree, cuda_version: int, chosen: dict[str, Project], releases: Sequence[Release]
) -> Version:
    """The bindings' version: three integers that meet core's minimum, whatever the tags."""
    repo, commit = tree.repo, tree.commit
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
