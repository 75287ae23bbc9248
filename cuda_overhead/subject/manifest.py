"""pack.json: what `cuda-overhead pack` put into a folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from cuda_overhead.subject.base import BuiltWith, LibraryFacts
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.system import CannotMeasure
from cuda_overhead.system.files import read_text, write_atomically

NAME = "pack.json"


@dataclass(frozen=True)
class PackedBuild:
    identity: str
    wheels: list[Wheel]
    built_with: BuiltWith = field(default_factory=BuiltWith)
    library: LibraryFacts | None = None


@dataclass(frozen=True)
class PackedHistory:
    """A checkout's commits, and the builds of those that were packed."""

    file: str
    refs: dict[str, str]
    head: str
    """A ref, or a commit if it is detached."""
    builds: dict[str, PackedBuild]
    cuda_major: int | None = None
    """As the config chose it."""
    worktree: str | None = None
    """The key of the working tree's build."""
    compile_variables: dict[str, str] = field(default_factory=dict)
    """Those that the builds were made with, such as CFLAGS."""


@dataclass(frozen=True)
class Manifest:
    format: Literal[1]
    python: str
    revisions: list[str]
    without_libraries: bool
    files: list[str]
    checkout: PackedHistory | None = None
    matrix: list[list[str]] = field(default_factory=list)
    """The requirements of each environment whose wheels are all here."""


_MANIFEST = TypeAdapter(Manifest)


def read(folder: Path) -> Manifest | None:
    if not (path := folder / NAME).is_file():
        return None
    try:
        return _MANIFEST.validate_json(read_text(path))
    except ValidationError:
        raise CannotMeasure(f"{path} is damaged. Run `cuda-overhead pack` again.") from None


def write(folder: Path, manifest: Manifest) -> None:
    text = _MANIFEST.dump_json(manifest, indent=1, exclude_defaults=True).decode()
    write_atomically(folder / NAME, text + "\n")
