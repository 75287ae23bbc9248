"""The Python projects of a commit, read from git with no working tree."""

import functools
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.system import git

METADATA = "pyproject.toml"
ASIDE = "(docs|tests|examples|benchmarks)/"
NOT_BUILT = re.compile(rf"{ASIDE}.*|.*\.(md|rst)|pixi\.(toml|lock)")
"""Within a project's folder."""
LOG = ("-c", "log.follow=false", "log", "--no-show-signature", "--no-renames", "--format=%ct")
DEFAULT_TOOLS = ("setuptools>=40.8.0",)
_LINK, _MOST_LINKS = "120000", 8

Blobs = list[tuple[str, str]]
"""The mode and the blob of a file and, if it is a link, of all that it leads to."""


@dataclass(frozen=True)
class Metadata:
    package: str
    """Empty if only the build will tell."""
    tools: tuple[str, ...]
    """What it is built with."""
    needs: tuple[Requirement, ...] = ()
    """What it asks of other packages, in any role."""
    is_buildable: bool = True
    """Otherwise the file only holds the settings of tools, such as a linter's."""


@dataclass(frozen=True)
class Project:
    folder: str
    metadata: Metadata
    digest: str
    """Of the files that can enter its wheel."""
    compiled_digest: str
    """The same for what the projects after it are compiled against."""

    @property
    def package(self) -> str:
        return self.metadata.package


class Tree:
    """The files of one commit."""

    def __init__(self, repo: Path, commit: str) -> None:
        self.repo, self.commit = repo, commit
        self.files: dict[str, tuple[str, str]] = {}
        listed = git.run(repo, "ls-tree", "-rz", "--full-tree", commit)
        for entry in filter(None, listed.split("\0")):
            about, _, path = entry.partition("\t")
            mode, _, blob = about.split()
            self.files[path] = mode, blob

    def folders_with(self, name: str) -> list[str]:
        """Return the folders that have such a file, apart from those of docs, tests and the like.

        Each ends in a slash, but for the top, which is empty.
        """
        paths = (path for path in self.files if posixpath.basename(path) == name)
        return [path.removesuffix(name) for path in paths if not re.search(f"(^|/){ASIDE}", path)]

    def text(self, path: str) -> str:
        return blob_text(self.repo, self.blobs(path)[-1][1]) if path in self.files else ""

    def metadata(self, folder: str) -> Metadata:
        try:
            return parse_metadata(self.text(folder + METADATA))
        except ValueError as error:
            raise BrokenCommit(f"{folder}{METADATA} is invalid: {error}") from None

    def blobs(self, path: str) -> Blobs:
        return list(self._followed(path, 0))

    def _followed(self, path: str, depth: int) -> Iterator[tuple[str, str]]:
        yield self.files[path]
        mode, blob = self.files[path]
        if mode == _LINK and depth < _MOST_LINKS:
            target = posixpath.join(posixpath.dirname(path), blob_text(self.repo, blob))
            for other in self.files:
                if f"{other}/".startswith(f"{posixpath.normpath(target)}/"):
                    yield from self._followed(other, depth + 1)


def without(requirements: Iterable[str], packages: Collection[str]) -> tuple[str, ...]:
    """Return the requirements that are of other packages than these."""
    names = ((text, canonicalize_name(Requirement(text).name)) for text in requirements)
    return tuple(sorted(text for text, name in names if name not in packages))


@functools.lru_cache(64)
def blob_text(repo: Path, blob: str) -> str:
    return git.run(repo, "cat-file", "blob", blob)


@functools.lru_cache(64)
def parse_metadata(text: str) -> Metadata:
    """Read a pyproject.toml. A bad one raises ValueError."""
    try:
        table = tomllib.loads(text)
        project = table.get("project", {})
        tools = table.get("build-system", {}).get("requires", DEFAULT_TOOLS)
        extras = project.get("optional-dependencies", {}).values()
        wanted = [*tools, *project.get("dependencies", ()), *(r for e in extras for r in e)]
        name = project.get("name") or table.get("tool", {}).get("poetry", {}).get("name", "")
        is_buildable = bool(project) or "build-system" in table
        needs = tuple(map(Requirement, wanted))
        return Metadata(canonicalize_name(name), tuple(tools), needs, is_buildable)
    except (InvalidRequirement, AttributeError, TypeError) as error:
        raise ValueError(str(error)) from None
