"""What `asv rm` does to the records."""

import dataclasses
import secrets
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from cuda_overhead.model.record import Counts, Record, Result
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.store.records import Store
from cuda_overhead.system import CannotMeasure

KEYS = ("benchmark", "commit_hash", "machine", "python", "driver", "cpu", "gpu", "arch")

_Part = TypeVar("_Part", Result, Counts)


@dataclass(frozen=True)
class Removal:
    path: Path
    series: int
    remainder: Record | None

    def carry_out(self, store: Store) -> None:
        """Remove the record. What is kept of it becomes a new one first, as none is ever edited."""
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
    for path, record in store.read_all(store.paths(annotations=True)).items():
        if all(fnmatchcase(_fields(record)[key], glob) for key, glob in wanted.items()):
            rest = dataclasses.replace(
                record,
                id=secrets.token_hex(4),
                operations=_without(record.operations, "time", series),
                counts=_without(record.counts, "track", series),
                values={n: v for n, v in record.values.items() if not fnmatchcase(n, series)},
                explanations=tuple(
                    each for each in record.explanations if not fnmatchcase(each.name, series)
                ),
                waste=() if series == "*" else record.waste,
                untouched={n: v for n, v in record.untouched.items() if not fnmatchcase(n, series)},
            )
            if count := _series_in(record) - _series_in(rest):
                removals.append(Removal(path, count, rest if _series_in(rest) else None))
    return removals


def _series_in(record: Record) -> int:
    return len(record.ends) + len(record.explanations) + len(record.untouched) + bool(record.waste)


def _fields(record: Record) -> dict[str, str]:
    fields = {key: value or "" for key, value in dataclasses.asdict(record.machine).items()}
    return fields | {
        "machine": record.machine.name,
        "commit_hash": record.commit or "",
        "python": record.environment.python,
    }


def _without(operations: dict[str, _Part], kind: Kind, glob: str) -> dict[str, _Part]:
    kept = {}
    for name, part in operations.items():
        layers: Any = {
            k: v
            for k, v in part.layers.items()
            if not fnmatchcase(Series(name, k).name(kind), glob)
        }
        if layers:
            kept[name] = dataclasses.replace(part, layers=layers)
    return kept
