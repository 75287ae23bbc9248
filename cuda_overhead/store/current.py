"""Which stored result stands for an operation, when a commit was measured more than once."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cuda_overhead.store.record import Counts, Record, Result


@dataclass(frozen=True)
class Chosen:
    result: Result
    record: Record


def choose(records: Iterable[Record], versions: Mapping[str, int]) -> dict[str, Chosen]:
    """`records` share a machine, a commit and an environment. `versions` are the suite's.

    An operation comes whole from one record, so that its layers share processes. The suite's
    version wins, then the most measured layers, then a run over half of a pair, then the newest.
    """
    chosen: dict[str, Chosen] = {}
    unique = {record.id: record for record in records}
    for record in sorted(unique.values(), key=lambda record: (record.started_at, record.id)):
        for name, result in record.operations.items():
            new, old = Chosen(result, record), chosen.get(name)
            if old and record.appended and _same_series(old.result, result):
                chosen[name] = Chosen(_joined(old.result, result), record)
            elif not old or _rank(new, versions.get(name)) >= _rank(old, versions.get(name)):
                chosen[name] = new
    return chosen


def choose_counts(records: Iterable[Record], versions: Mapping[str, int]) -> dict[str, Counts]:
    """Counts stand alone, so each layer has its own choice: a number, and then the newest."""
    chosen: dict[str, Counts] = {}
    for record in sorted(records, key=lambda record: (record.started_at, record.id)):
        for name, new in record.counts.items():
            old, wanted = chosen.get(name, new), versions.get(name)
            if old.version == new.version:
                kept = {k: c for k, c in old.layers.items() if c.instructions is not None}
                fresh = {k: c for k, c in new.layers.items() if c.instructions is not None}
                chosen[name] = dataclasses.replace(
                    new, layers=old.layers | new.layers | kept | fresh
                )
            else:
                chosen[name] = max(old, new, key=lambda c: (c.version == wanted, c.version))
    return chosen


def _rank(candidate: Chosen, version: int | None) -> tuple[bool, int, int, bool]:
    result = candidate.result
    alone = candidate.record.paired_with is None
    return result.version == version, result.version, len(result.measured), alone


def _same_series(old: Result, new: Result) -> bool:
    return old.version == new.version and old.measured.keys() == new.measured.keys()


def _joined(old: Result, new: Result) -> Result:
    layers = {
        name: dataclasses.replace(layer, samples_ns=old.layers[name].samples_ns + layer.samples_ns)
        for name, layer in new.measured.items()
    }
    return dataclasses.replace(new, layers=new.layers | layers)
