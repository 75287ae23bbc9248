"""asv's result files, derived from the records. They can be deleted at any time."""

import dataclasses
import hashlib
import itertools
import json
import math
import os
import statistics
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.machine import Machine as AsvMachine
from asv.results import Results
from asv.runner import BenchmarkResult

from cuda_overhead import locks
from cuda_overhead.asv_plugin.catalogue import Catalogue
from cuda_overhead.files import write_atomically
from cuda_overhead.series import series_name
from cuda_overhead.store import current
from cuda_overhead.store.record import Count, Layer, Machine, Record
from cuda_overhead.store.records import Store
from cuda_overhead.worker.suite import REFERENCE

_DERIVATION = 1
"""Raise it when the same records should give other files."""


def write_json(
    path: str | Path, data: Any, api_version: int | None = None, compact: bool = False
) -> None:
    """Stands in for asv.util.write_json, which truncates a file before it writes."""
    if api_version is not None:
        data = {**data, "version": api_version}
    text = json.dumps(data) if compact else json.dumps(data, indent=4, sort_keys=True)
    write_atomically(Path(path), text, durable=False)


def machine_fields(machine: Machine) -> dict[str, str]:
    """Each is part of a graph's path, so none may change with a kernel or a hostname."""
    fields = {"arch": machine.arch, "cpu": machine.cpu, "gpu": machine.gpu or "none (null driver)"}
    return {"machine": machine.name, **fields}


def value_of(end: Layer | Count) -> float | None:
    """To asv, a time is in seconds, a skip is NaN and a failure is None."""
    if end.failed is not None or end.skipped is not None:
        return math.nan if end.failed is None else None
    return end.instructions if isinstance(end, Count) else statistics.median(end.samples_ns) * 1e-9


def _add(results: Any, name: str, version: int, outcome: Any, started_at: datetime) -> None:
    benchmark = {"name": name, "version": str(version), "params": []}
    results.add_result(benchmark, outcome, record_samples=True, started_at=started_at)


class View:
    def __init__(self, folder: Path, store: Store, catalogue: Catalogue) -> None:
        self.folder, self._store, self._catalogue = folder, store, catalogue
        self._manifest = folder / ".derived"

    def lock(self) -> Any:
        return locks.held(self.folder / ".view.lock")

    def refresh(self) -> None:
        """Derive anew each commit whose records, or whose derived files, have changed."""
        with self.lock():
            known, derived = self._read_manifest(), {}
            for place, paths in self._store.by_commit():
                entry = known.get(key := "/".join(place), {})
                if entry.get("stamp") != self._stamp(paths, entry.get("files", [])):
                    records = self._store.read_all(paths)
                    files = self._derive(records.values())
                    entry = {"stamp": self._stamp(list(records), files), "files": files}
                derived[key] = entry
            self._remove_all_but({file for entry in derived.values() for file in entry["files"]})
            write_json(
                self.folder / "benchmarks.json", self._catalogue.benchmarks, Benchmarks.api_version
            )
            write_json(self._manifest, derived, compact=True)

    def _read_manifest(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._manifest.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _stamp(self, records: list[Path], files: list[str]) -> str:
        states = [
            (path.name, _state(path)) for path in (*records, *(self.folder / f for f in files))
        ]
        return hashlib.sha256(
            repr((_DERIVATION, self._catalogue.versions, states)).encode()
        ).hexdigest()

    def _derive(self, records: Iterable[Record]) -> list[str]:
        files = []
        # A value repeated for an unchanged build would mislead step detection.
        ordered = sorted(
            (r for r in records if not r.inherited_from), key=lambda record: record.environment.name
        )
        for _, group in itertools.groupby(ordered, lambda record: record.environment.name):
            same = [_without_empty_skips(record) for record in group]
            first, environment = same[0], same[0].environment
            machine = machine_fields(first.machine)
            results = Results(
                machine | {"python": environment.python} | environment.requirements,
                environment.requirements,
                first.commit,
                first.commit_date_ms,
                environment.python,
                environment.name,
                environment.variables,
            )
            for name, chosen in current.choose(same, self._catalogue.versions).items():
                result, record = chosen.result, chosen.record
                started_at = datetime.fromisoformat(record.started_at)
                for layer_name, layer in result.layers.items():
                    seconds = [ns * 1e-9 for ns in layer.samples_ns] or None
                    outcome = BenchmarkResult(
                        [value_of(layer)], [seconds], [result.calls], 0, "", None
                    )
                    _add(
                        results,
                        series_name((name, layer_name)),
                        result.version,
                        outcome,
                        started_at,
                    )
            started_at = datetime.fromisoformat(max(record.started_at for record in same))
            for name, counts in current.choose_counts(same, self._catalogue.versions).items():
                for layer_name, count in counts.layers.items():
                    outcome = BenchmarkResult([value_of(count)], [None], [None], 0, "", None)
                    _add(
                        results,
                        series_name((name, layer_name), "track"),
                        counts.version,
                        outcome,
                        started_at,
                    )
            results.save(str(self.folder))
            about = f"{first.machine.name}/machine.json"
            if self._differs(self.folder / about, machine):
                write_json(self.folder / about, machine, AsvMachine.api_version)
            files += [results._filename, about]
        return files

    @staticmethod
    def _differs(path: Path, machine: dict[str, str]) -> bool:
        """Rewriting an unchanged machine.json would outdate every other commit's stamp."""
        try:
            return bool(
                json.loads(path.read_bytes()) != machine | {"version": AsvMachine.api_version}
            )
        except (OSError, ValueError):
            return True

    def _remove_all_but(self, wanted: set[str]) -> None:
        """Only files with the names of asv's results, in case the folder holds anything else."""
        for pattern in ("*/machine.json", f"*/{'[0-9a-f]' * 8}-*.json"):
            for path in self.folder.glob(pattern):
                if os.path.relpath(path, self.folder) not in wanted:
                    path.unlink()


def _state(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def _without_empty_skips(record: Record) -> Record:
    """A run in which everything was skipped must not count as done when a range is resumed."""
    if not record.has_values and not record.failures:
        kept = {name: result for name, result in record.operations.items() if name == REFERENCE}
        counts = {name: found for name, found in record.counts.items() if name == REFERENCE}
        return dataclasses.replace(record, operations=kept, counts=counts)
    return record
