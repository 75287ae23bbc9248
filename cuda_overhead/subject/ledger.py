"""The ledger: one line of JSON per release, in the order of the history. It only ever grows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from packaging.utils import parse_wheel_filename
from pydantic import StringConstraints, TypeAdapter, ValidationError

from cuda_overhead.system import CannotMeasure, WheelTags
from cuda_overhead.system.files import read_text, write_atomically
from cuda_overhead.system.json_data import first_problem

FORMAT = 1

_Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]*$")]
_Version = Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+)*(\.post\d+)?$")]
_Date = Annotated[str, StringConstraints(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]
_File = Annotated[str, StringConstraints(pattern=r"^[\w.]+(-[\w.]+){4,5}\.whl$")]
_Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


@dataclass(frozen=True)
class Wheel:
    package: str
    version: str
    filename: str
    sha256: str


@dataclass(frozen=True)
class Release:
    package: _Name
    version: _Version
    date: _Date
    wheels: dict[_File, _Hash]

    def wheel_for(self, target: WheelTags) -> Wheel | None:
        for filename, sha256 in self.wheels.items():
            if parse_wheel_filename(filename)[3] & target.tags:
                return Wheel(self.package, self.version, filename, sha256)
        return None


_RELEASE = TypeAdapter(Release)


def read(path: Path) -> list[Release]:
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    if not lines or "".join(lines[0][1].split()) != f'{{"format":{FORMAT}}}':
        raise CannotMeasure(
            f'{path} does not start with {{"format": {FORMAT}}}. Restore it from git or, if a '
            "newer cuda-overhead wrote it, upgrade."
        )
    releases: dict[tuple[str, str], Release] = {}
    for number, line in lines[1:]:
        try:
            release = _RELEASE.validate_json(line)
        except ValidationError as error:
            problem = first_problem(error)
            raise CannotMeasure(f"{path}, line {number}: {problem}. Restore it from git.") from None
        if releases.setdefault((release.package, release.version), release) is not release:
            raise CannotMeasure(
                f"{path}, line {number}: {release.package} {release.version} is listed twice."
            )
    return list(releases.values())


def write(path: Path, releases: list[Release]) -> None:
    lines = [{"format": FORMAT}, *(_RELEASE.dump_python(release) for release in releases)]
    write_atomically(path, "".join(json.dumps(line) + "\n" for line in lines))
