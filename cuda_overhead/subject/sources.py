"""What a commit's sub-projects are made of, read from git with no working tree."""

import hashlib
import posixpath
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead import git
from cuda_overhead.subject.base import BrokenCommit

FOLDERS = ("cuda_pathfinder", "cuda_bindings", "cuda_core")
"""Each depends on those before it."""

_NOT_BUILT = re.compile(r"(docs|tests|examples|benchmarks)/.*|.*\.(md|rst)|pixi\.(toml|lock)")
_DEFAULT_TOOLS = ["setuptools>=40.8.0"]


@dataclass(frozen=True)
class Source:
    folder: str
    digest: str
    """Of the files that can enter its wheel."""
    tools: list[str]

    @property
    def package(self) -> str:
        return self.folder.replace("_", "-")


def read(repo: Path, commit: str) -> list[Source]:
    """In the order in which they are built."""
    listing = git.run(repo, "ls-tree", "-r", "-z", "--full-tree", commit, "--", *FOLDERS)
    files: dict[str, dict[str, str]] = {folder: {} for folder in FOLDERS}
    for about, _, path in (entry.partition("\t") for entry in listing.split("\0") if entry):
        folder, _, name = path.partition("/")
        if not _NOT_BUILT.fullmatch(name):
            files[folder][name] = about + (
                _linked(repo, commit, path) if about.startswith("12") else ""
            )
    return [
        Source(
            folder, hashlib.sha256(ascii(found).encode()).hexdigest(), _tools(repo, commit, folder)
        )
        for folder, found in files.items()
        if found.keys() & {"pyproject.toml", "setup.py"}
    ]


def cuda_version(repo: Path, commit: str) -> int | None:
    """Of the headers that the bindings were generated from, as cuda.h writes it."""
    place = ":(top)cuda_bindings/cuda/bindings/cydriver.pxd*"
    found = git.ask(repo, "grep", "-h", "-E", "CUDA_VERSION *= *[0-9]", commit, "--", place)
    number = re.search(r"\bCUDA_VERSION *= *(\d{5})", found)
    return int(number[1]) if number else None


def mentions(repo: Path, commit: str, package: str) -> bool:
    """Whether any of the projects' metadata names it."""
    places = (f":(top){folder}/pyproject.toml" for folder in FOLDERS)
    return bool(git.ask(repo, "grep", "-l", package.replace("-", "[-_.]"), commit, "--", *places))


def tagged_version(repo: Path, commit: str) -> tuple[int, int] | None:
    """The major and minor version that the bindings would take from the tags."""
    found = re.match(
        r"v(\d+)\.(\d+)", git.ask(repo, "describe", "--tags", "--match=v[0-9]*", commit)
    )
    return (int(found[1]), int(found[2])) if found else None


def _linked(repo: Path, commit: str, path: str) -> str:
    target = posixpath.join(
        posixpath.dirname(path), git.run(repo, "cat-file", "blob", f"{commit}:{path}")
    )
    return git.ask(repo, "rev-parse", "--verify", f"{commit}:{posixpath.normpath(target)}")


def _tools(repo: Path, commit: str, folder: str) -> list[str]:
    try:
        project = tomllib.loads(
            git.ask(repo, "cat-file", "blob", f"{commit}:{folder}/pyproject.toml")
        )
        return [
            str(tool) for tool in project.get("build-system", {}).get("requires", _DEFAULT_TOOLS)
        ]
    except (tomllib.TOMLDecodeError, AttributeError, TypeError) as error:
        raise BrokenCommit(f"{folder}/pyproject.toml is invalid: {error}") from None
