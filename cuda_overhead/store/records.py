"""The folder of one subject's records: results/<subject>/<machine>/<commit>-<time>-<id>.json."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cuda_overhead.model.record import FORMAT, Machine, Record
from cuda_overhead.store import migrations
from cuda_overhead.system import CannotMeasure, Json, warn
from cuda_overhead.system.files import read_text, remove_partials, write_atomically
from cuda_overhead.system.json_data import first_problem

COMMIT_CHARACTERS = 12
_ANNOTATIONS = _EXPLAINING, _UNTOUCHED, _RANKING = ".why.json", ".untouched.json", ".waste.json"
"""The endings of the records that make no commit a measured one."""
_RECORD = TypeAdapter(Record)


def encode(record: Record) -> str:
    """A record as JSON, with one line per operation, which suits both git and a reader."""
    data = _RECORD.dump_python(record, mode="json", exclude_defaults=True, by_alias=True)
    compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode

    def lines(data: Json, opened: tuple[str, ...] = ()) -> str:
        parts = (f"{compact(k)}:{lines(v) if k in opened else compact(v)}" for k, v in data.items())
        return "{\n" + ",\n".join(parts) + "\n}"

    return lines(data, ("operations", "counts", "values")) + "\n"


def decode(text: str) -> Record:
    return migrations.applied(_RECORD.validate_json(text, strict=True), text)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def machines(self) -> list[str]:
        return sorted({path.parent.name for path in self.paths()})

    def paths(
        self, machine: str | None = None, commit: str = "", *, annotations: bool = False
    ) -> list[Path]:
        """Return the files of the records, for one machine and commit if they are given.

        `annotations` adds the records that hold only explanations or untouched series.
        """
        found = self.folder.glob(f"*/{commit[:COMMIT_CHARACTERS]}*.json")
        wanted = (path for path in found if annotations or not path.name.endswith(_ANNOTATIONS))
        return sorted(p for p in wanted if machine in (None, p.parent.name) and p.name[0] != ".")

    def by_commit(
        self, *, annotations: bool = False
    ) -> Iterator[tuple[tuple[str, str], list[Path]]]:
        """The paths for each machine and commit, whose hash is cut as in a file's name."""
        for key, paths in itertools.groupby(
            self.paths(annotations=annotations),
            lambda path: (path.parent.name, path.name[:COMMIT_CHARACTERS]),
        ):
            yield key, list(paths)

    def nearest(self, machine: str, commits: Iterable[str]) -> str | None:
        """The first of these commits that the machine has a record of."""
        measured = {path.name[:COMMIT_CHARACTERS] for path in self.paths(machine)}
        return next((c for c in commits if c[:COMMIT_CHARACTERS] in measured), None)

    def load(self, machine: str | None = None, commit: str = "") -> list[Record]:
        return list(self.read_all(self.paths(machine, commit)).values())

    def rankings(self, commit: str = "") -> list[Record]:
        """The records that hold a ranking of waste, from any machine."""
        paths = (p for p in self.paths(None, commit, annotations=True) if p.name.endswith(_RANKING))
        return list(self.read_all(paths).values())

    def pairs(self, machine: str | None, base: str, head: str) -> list[tuple[Record, Record]]:
        """The two records of each comparison of these commits, oldest first."""
        bases = {record.id: record for record in self.load(machine, base)}
        heads = sorted(self.load(machine, head), key=lambda record: record.started_at)
        return [(bases[each.base_id], each) for each in heads if each.base_id in bases]

    def read_all(self, paths: Iterable[Path]) -> dict[Path, Record]:
        """The records at these paths. One that cannot be used is named in a warning."""
        return {path: record for path in paths if (record := self._read(path))}

    def add(self, record: Record) -> Path:
        assert record.commit is not None
        text = encode(record)
        decode(text)  # never write what could not be read back
        time = re.sub(r"\D", "", record.started_at)[:14]
        annotation = (
            _EXPLAINING if record.explanations else _RANKING if record.waste else _UNTOUCHED
        )
        ending = annotation if record.is_annotation else ".json"
        name = f"{record.commit[:COMMIT_CHARACTERS]}-{time}-{record.id}{ending}"
        path = self.folder / record.machine.name / name
        if path.exists():
            raise FileExistsError(f"{path} exists, and a record is never overwritten")
        write_atomically(path, text)
        return path

    def admit(self, machine: Machine) -> None:
        """Check that results can be filed under this machine's name. Hold the measuring lock."""
        folder = self.folder / machine.name
        remove_partials(folder)
        remove_partials(folder, older_than_s=3600)
        for path in self.paths(machine.name, annotations=True):
            if record := self._read(path):
                if record.machine != machine:
                    other = record.machine
                    raise CannotMeasure(
                        f"The machine {machine.name} has results from other hardware ({other.cpu}, "
                        f"{other.gpu or 'null driver'}). Choose another name with --machine."
                    )
                break

    def _read(self, path: Path) -> Record | None:
        try:
            text = read_text(path)
        except FileNotFoundError:  # another command has just set it aside
            return None
        except OSError as error:
            warn(f"{path} cannot be read ({error.strerror}), and is left out.")
            return None
        except CannotMeasure as error:
            _set_aside(path, str(error).removeprefix(str(path)).strip(" ,."))
            return None
        try:
            record = decode(text)
        except ValidationError as error:
            stated = re.search(r'"format"\s*:\s*(\d{1,9})\b', text)
            if stated and int(stated[1]) > FORMAT:
                warn(f"{path} has format {stated[1]}, and is left out. Upgrade cuda-overhead.")
            else:
                _set_aside(path, first_problem(error))
            return None
        commit = (record.commit or "no commit")[:COMMIT_CHARACTERS]
        place = (self.folder.name, path.parent.name, path.name[:COMMIT_CHARACTERS])
        if place != (record.subject, record.machine.name, commit):
            home = f"{record.subject}/{record.machine.name}/{commit}-….json"
            warn(f"{path} is misfiled, and is left out. It belongs at {home}")
            return None
        return record


def _set_aside(path: Path, cause: str) -> None:
    aside = path.with_name(f"{path.name}.damaged")
    while aside.exists():
        aside = aside.with_name(f"{aside.name}.damaged")
    try:
        path.rename(aside)
    except OSError:
        warn(f"{path} is damaged ({cause}), and is left out.")
    else:
        warn(f"{path} is damaged ({cause}). It was set aside as {aside.name}")
