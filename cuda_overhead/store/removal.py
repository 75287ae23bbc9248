"""What `asv rm` does to the records."""

import dataclasses
import secrets
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from cuda_overhead.errors import CannotMeasure
from cuda_overhead.store.record import Record, Result
from cuda_overhead.store.records import Store

KEYS = ("benchmark", "commit_hash", "machine", "python", "driver", "cpu", "gpu", "arch")


@dataclass(frozen=True)
class Removal:
    path: Path
    series: int
    remainder: Record | None

    def carry_out(self, store: Store) -> None:
        """A record is never edited: what is kept becomes a new one before the old one goes."""
        if self.remainder:
            store.add(self.remainder)
        self.path.unlink()


def plan(store: Store, patterns: list[str]) -> list[Removal]:
    wanted: dict[str, str] = {}
    for pattern in patterns:
        key, _, value = pattern.partition("=")
        if key not in KEYS or key in wanted or not value:
            raise CannotMeasure(
                f"{pattern!r} is not a usable pattern. Write KEY=GLOB, with each key once: "
                f"{', '.join(KEYS)}."
            )
        wanted[key] = f"{value}*" if key == "commit_hash" else value
    series = wanted.pop("benchmark", "*")
    removals = []
    for path, record in store.read_all(store.paths()).items():
        if all(fnmatchcase(_fields(record)[key], glob) for key, glob in wanted.items()):
            kept = _without(record.operations, series)
            if count := _count(record.operations) - _count(kept):
                remainder = dataclasses.replace(record, id=secrets.token_hex(4), operations=kept)
                removals.append(Removal(path, count, remainder if kept else None))
    return removals


def _fields(record: Record) -> dict[str, str]:
    fields = {key: value or "" for key, value in dataclasses.asdict(record.machine).items()}
    return fields | {
        "machine": record.machine.name,
        "commit_hash": record.commit or "",
        "python": record.environment.python,
    }


def _without(operations: dict[str, Result], glob: str) -> dict[str, Result]:
    kept = {}
    for name, result in operations.items():
        layers = {
            k: v for k, v in result.layers.items() if not fnmatchcase(f"{name}.time_{k}", glob)
        }
        if layers:
            kept[name] = dataclasses.replace(result, layers=layers)
    return kept


def _count(operations: dict[str, Result]) -> int:
    return sum(len(result.layers) for result in operations.values())
