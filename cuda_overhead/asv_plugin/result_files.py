"""asv's result files, derived from the records. They can be deleted at any time."""

import json
import math
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.machine import Machine as AsvMachine
from asv.results import Results
from asv.runner import BenchmarkResult

from cuda_overhead.analysis.history import machine_history
from cuda_overhead.analysis.timing import chosen_results
from cuda_overhead.asv_plugin.discovery import series_names
from cuda_overhead.model.record import Count, End, Layer, Machine, Record
from cuda_overhead.store.records import Store
from cuda_overhead.system import Json, locks
from cuda_overhead.system.files import digest, write_atomically

_DERIVATION = 2
"""Raise it when the same records should give other files."""


def write_json(
    path: str | Path, data: Any, api_version: int | None = None, compact: bool = False
) -> None:
    """Write a file as asv.util.write_json does, but whole or not at all."""
    if api_version is not None:
        data = {**data, "version": api_version}
    text = json.dumps(data) if compact else json.dumps(data, indent=4, sort_keys=True)
    write_atomically(Path(path), text, durable=False)


def machine_fields(machine: Machine) -> dict[str, str]:
    """The machine as asv describes it. These enter a graph's path, so none names the host."""
    fields = {"arch": machine.arch, "cpu": machine.cpu, "gpu": machine.gpu or "none (null driver)"}
    return {"machine": machine.name, **fields}


def value_of(end: End) -> float | None:
    """Return a result as asv stores it: a time in seconds, NaN for a skip, None for a failure."""
    if end.failed is not None or end.skipped is not None:
        return math.nan if end.failed is None else None
    if isinstance(end, Layer):
        return statistics.median(end.samples_ns) * 1e-9
    return end.instructions if isinstance(end, Count) else end.value


def _add(results: Any, benchmark: Json, row: Sequence[chosen_results.SeriesResult | None]) -> None:
    """One result for each combination of its parameters. One that never ran reads as skipped."""
    newest = max(filter(None, row), key=lambda entry: entry.started_at)
    row = [entry if entry and entry.version == newest.version else None for entry in row]
    times = [e.end.samples_ns if e and isinstance(e.end, Layer) else () for e in row]
    found = BenchmarkResult(
        [value_of(entry.end) if entry else math.nan for entry in row],
        [[ns * 1e-9 for ns in samples_ns] or None for samples_ns in times],
        [entry and entry.calls for entry in row],
        *(0, "", None),
    )
    started_at = datetime.fromisoformat(newest.started_at)
    about = {
        "name": benchmark["name"],
        "params": benchmark["params"],
        "version": str(newest.version),
    }
    results.add_result(about, found, record_samples=True, started_at=started_at)


class ResultFiles:
    def __init__(
        self,
        folder: Path,
        store: Store,
        versions: Mapping[str, int],
        benchmarks: Mapping[str, Json],
    ) -> None:
        self.folder, self._store, self._versions = folder, store, versions
        self._benchmarks = benchmarks
        self._manifest = folder / ".derived"

    def refresh(self) -> None:
        """Derive anew each commit whose records, or whose derived files, have changed."""
        with locks.held(self.folder / ".lock"):
            known, derived = _read(self._manifest), {}
            for place, paths in self._store.by_commit():
                entry = known.get(key := "/".join(place), {})
                if entry.get("stamp") != self._stamp(paths, entry.get("files", [])):
                    records = self._store.read_all(paths)
                    files = self._derive(records.values())
                    entry = {"stamp": self._stamp(list(records), files), "files": files}
                derived[key] = entry
            self._remove_all_but({file for entry in derived.values() for file in entry["files"]})
            write_json(self.folder / "benchmarks.json", self._benchmarks, Benchmarks.api_version)
            write_json(self._manifest, derived, compact=True)

    def _stamp(self, records: list[Path], files: list[str]) -> str:
        paths = (*records, *(self.folder / name for name in files))
        return digest((_DERIVATION, self._versions, [(p.name, _state(p)) for p in paths]))

    def _derive(self, records: Iterable[Record]) -> list[str]:
        files = []
        # A value repeated for an unchanged build would mislead step detection.
        for same in machine_history.by_environment(
            r for r in records if not r.inherited_from
        ).values():
            first, env = same[0], same[0].environment
            machine = machine_fields(first.machine)
            about = first.commit, first.commit_date_ms, env.python, env.name, env.variables
            params = machine | {"python": env.python} | env.requirements
            results = Results(params, env.requirements, *about)
            entries = {
                e.name: e for e in chosen_results.entries(same, self._versions, skipped_runs=False)
            }
            for benchmark in self._benchmarks.values():
                if any(row := [entries.pop(name, None) for name in series_names(benchmark)]):
                    _add(results, benchmark, row)
            for name, entry in entries.items():  # no longer in the suite
                _add(results, {"name": name, "params": []}, [entry])
            results.save(str(self.folder))
            named = f"{first.machine.name}/machine.json"
            # Rewriting an unchanged one would outdate every other commit's stamp.
            if _read(self.folder / named) != machine | {"version": AsvMachine.api_version}:
                write_json(self.folder / named, machine, AsvMachine.api_version)
            files += [results._filename, named]
        return files

    def _remove_all_but(self, wanted: set[str]) -> None:
        """Remove the other result files, and nothing else that the folder may hold."""
        for pattern in ("*/machine.json", f"*/{'[0-9a-f]' * 8}-*.json"):
            for path in self.folder.glob(pattern):
                if os.path.relpath(path, self.folder) not in wanted:
                    path.unlink()


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _state(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns
