"""A subject's histories, kept between commands so that only new records are read."""

import contextlib
import functools
import itertools
import pickle
from dataclasses import dataclass, field
from pathlib import Path

from cuda_overhead import analysis, model
from cuda_overhead.analysis.history import machine_history
from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.model.record import Record
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.store.records import COMMIT_CHARACTERS, Store
from cuda_overhead.system import digest
from cuda_overhead.system.files import write_atomically


@dataclass
class _Kept:
    """Of one machine."""

    stamps: dict[str, str] = field(default_factory=dict)
    """By commit, of the files that were read. One that could not be is tried again."""
    histories: dict[str, History] = field(default_factory=dict)


def read(store: Store, suite: Catalogue, folder: Path, machine: str | None = None) -> list[History]:
    """Return the histories of one machine or of all: GPUs first, and then the longest."""
    found: list[History] = []
    for name, each in itertools.groupby(
        store.by_commit(annotations=True), lambda entry: entry[0][0]
    ):
        if machine in (None, name):
            paths = {commit: files for (_, commit), files in each}
            found += _updated(store, suite, paths, folder / store.folder.name / name)
    return sorted(found, key=lambda h: (not h.machine.gpu, -len(h.points), h.environment.name))


def _updated(
    store: Store, suite: Catalogue, paths: dict[str, list[Path]], file: Path
) -> list[History]:
    key, kept = digest((_code(), suite.versions, suite.exemptions)).encode(), _Kept()
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        if (data := file.read_bytes()).startswith(key):
            kept = pickle.loads(memoryview(data)[len(key) :])
    stamps = {commit: _stamp(files) for commit, files in paths.items()}
    same = {commit: stamp for commit, stamp in stamps.items() if stamp == kept.stamps.get(commit)}
    for found in kept.histories.values():  # a verdict rests on its base's record too
        for head, each in found.comparisons.items():
            bases = (compared.base[:COMMIT_CHARACTERS] for compared in each)
            if any(stamps.get(base) != kept.stamps.get(base) for base in bases):
                same.pop(head[:COMMIT_CHARACTERS], None)

    def base_of(head: Record) -> Record | None:
        files = paths.get((head.paired_with or "")[:COMMIT_CHARACTERS], [])
        named = (path for path in files if path.stem.endswith(f"-{head.base_id}"))
        return next(iter(store.read_all(named).values()), None)

    if not same.keys() == kept.stamps.keys() == paths.keys():
        kept = _Kept(same, kept.histories if same else {})
        for found in kept.histories.values():
            found.keep(lambda commit: commit[:COMMIT_CHARACTERS] in same)
        for commit in [commit for commit in paths if commit not in same]:
            records = store.read_all(paths[commit])
            kept.stamps[commit] = _stamp(list(records))
            for name, own in machine_history.by_environment(records.values()).items():
                new = History(own[0].machine, own[0].environment)
                kept.histories.setdefault(name, new).add(own, suite, base_of)
        for found in kept.histories.values():
            found.settle()
        with contextlib.suppress(OSError):  # reading must work on a full or read-only disk
            write_atomically(file, key + pickle.dumps(kept), durable=False)
    return list(kept.histories.values())


def _stamp(paths: list[Path]) -> str:
    states = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # another command has just set it aside
            found = path.stat()
            states.append((path.name, found.st_size, found.st_mtime_ns))
    return digest(states)


@functools.cache
def _code() -> str:
    """Return a digest of all the code that turns records into a history."""
    folders = (Path(package.__path__[0]) for package in (analysis, model))
    files = [Path(__file__), *(file for folder in folders for file in sorted(folder.rglob("*.py")))]
    return digest([file.read_bytes() for file in files])
