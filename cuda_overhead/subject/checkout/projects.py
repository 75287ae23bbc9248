"""The sub-projects of a commit, read from git with no working tree."""

import functools
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.system import digest, git
from cuda_overhead.worker.packages import FROM_THE_BOTTOM

_METADATA = "pyproject.toml"
_ASIDE = "(docs|tests|examples|benchmarks)/"
_NOT_BUILT = re.compile(rf"{_ASIDE}.*|.*\.(md|rst)|pixi\.(toml|lock)")
_PURE_PYTHON = re.compile(r"cuda/.*\.pyi?")
_DRIVER_DECLARATIONS = ("cuda/bindings/cydriver.pxd", "cuda/bindings/cydriver.pxd.in")
_DEFAULT_TOOLS = ["setuptools>=40.8.0"]
_LINK, _MOST_LINKS = "120000", 8
_LOG = ("-c", "log.follow=false", "log", "--no-show-signature", "--no-renames", "--format=%ct")

Files = dict[str, tuple[str, str]]
"""The mode and the blob of each path."""


@dataclass(frozen=True)
class Metadata:
    package: str
    tools: tuple[str, ...]
    """What it is built with, apart from cuda-python's own packages."""
    needs: tuple[Requirement, ...]
    """What it asks of those, in any role."""


@dataclass(frozen=True)
class Project:
    folder: str
    metadata: Metadata
    digest: str
    """Of the files that can enter its wheel."""
    compiled_digest: str
    """The same without its Python modules."""
    cuda_version: int | None
    """Of the headers that bindings were generated from, as cuda.h writes it."""

    @property
    def package(self) -> str:
        return self.metadata.package


def read(repo: Path, commit: str) -> list[Project]:
    """Return a commit's projects that declare one of our packages, in whatever folder."""
    files: Files = {}
    for entry in filter(None, git.run(repo, "ls-tree", "-rz", "--full-tree", commit).split("\0")):
        about, _, path = entry.partition("\t")
        mode, _, blob = about.split()
        files[path] = mode, blob
    found = []
    for path, (_, blob) in files.items():
        if posixpath.basename(path) == _METADATA and not re.search(f"(^|/){_ASIDE}", path):
            try:
                metadata = _metadata(repo, blob)
            except ValueError as error:
                raise BrokenCommit(f"{path} is invalid: {error}") from None
            if metadata:
                found.append(_project(repo, files, path.removesuffix(_METADATA), metadata))
    return found


def third_party(requirements: Iterable[str]) -> tuple[str, ...]:
    """The requirements but ours, whose versions stale tags would get wrong."""
    return tuple(sorted(text for text in requirements if not _is_ours(text)))


def tools_changed_s(repo: Path, commit: str, project: Project) -> int:
    """Return the time when the project's build requirements became what they are in this commit."""
    place = f":(top,literal){project.folder}{_METADATA}"
    log = git.run(repo, *_LOG, "--raw", "--no-abbrev", commit, "--", place)
    changes = re.findall(r"^(\d+)\n+:\d+ \d+ (\w+)", log, re.MULTILINE)
    for date_s, before in changes:
        try:
            earlier = _metadata(repo, before) if before.strip("0") else None
        except ValueError:
            continue
        if not earlier or earlier.tools != project.metadata.tools:
            return int(date_s)
    return _date_s(repo, commit)


def headers_changed_s(repo: Path, commit: str, bindings: Project) -> int:
    """Return the time when the bindings were first generated from their present CUDA version."""
    places = (f":(top,literal){bindings.folder}{name}" for name in _DRIVER_DECLARATIONS)
    found = git.run(repo, *_LOG, "-1", f"-S{bindings.cuda_version}", commit, "--", *places)
    return int(found) if found else _date_s(repo, commit)


def _date_s(repo: Path, commit: str) -> int:
    return int(git.run(repo, *_LOG, "-1", commit))


def _project(repo: Path, files: Files, folder: str, metadata: Metadata) -> Project:
    built = {
        name: list(_content(repo, files, path))
        for path in files
        if path.startswith(folder) and not _NOT_BUILT.fullmatch(name := path.removeprefix(folder))
    }
    compiled = {name: blobs for name, blobs in built.items() if not _PURE_PYTHON.fullmatch(name)}
    declarations = (built[name][-1] for name in _DRIVER_DECLARATIONS if name in built)
    version = next((_cuda_version(repo, blob) for _, blob in declarations), None)
    return Project(folder, metadata, digest(built), digest(compiled), version)


def _content(repo: Path, files: Files, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """A file or, for a link, also all that it leads to."""
    yield files[path]
    mode, blob = files[path]
    if mode == _LINK and depth < _MOST_LINKS:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), _text(repo, blob)))
        for other in files:
            if f"{other}/".startswith(f"{target}/"):
                yield from _content(repo, files, other, depth + 1)


@functools.lru_cache(64)
def _text(repo: Path, blob: str) -> str:
    return git.run(repo, "cat-file", "blob", blob)


@functools.cache
def _cuda_version(repo: Path, blob: str) -> int | None:
    """Return the version of the headers that these declarations need.

    For three weeks of 2026, their constant was a minor version behind the comment at their top.
    """
    text = _text(repo, blob)
    if not (number := re.search(r"\bCUDA_VERSION *= *(\d{5})", text)):
        return None
    version = int(number[1])
    newest = re.search(rf"generated across versions from \S+ to {version // 1000}\.(\d+)", text)
    return max(version, version // 1000 * 1000 + int(newest[1]) * 10) if newest else version


@functools.cache
def _metadata(repo: Path, blob: str) -> Metadata | None:
    """A pyproject.toml's, or None for another package's. A bad one raises ValueError."""
    text = _text(repo, blob)
    if not re.search(r"""name\s*=\s*["']cuda[-_.](pathfinder|bindings|core)["']""", text, re.I):
        return None
    try:
        table = tomllib.loads(text)
        project = table.get("project", {})
        tools = table.get("build-system", {}).get("requires", _DEFAULT_TOOLS)
        extras = project.get("optional-dependencies", {}).values()
        wanted = [*tools, *project.get("dependencies", ()), *(r for e in extras for r in e)]
        needs = tuple(map(Requirement, filter(_is_ours, wanted)))
        metadata = Metadata(canonicalize_name(project.get("name", "")), third_party(tools), needs)
    except (InvalidRequirement, AttributeError, TypeError) as error:
        raise ValueError(str(error)) from None
    return metadata if metadata.package in FROM_THE_BOTTOM else None


def _is_ours(requirement: str) -> bool:
    return canonicalize_name(Requirement(requirement).name) in (*FROM_THE_BOTTOM, "cuda-python")
