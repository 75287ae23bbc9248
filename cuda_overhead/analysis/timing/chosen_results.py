"""Choose the result that stands for each series of a commit, and find the series that lack one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cuda_overhead.model.record import Counts, End, Record, Result, Value
from cuda_overhead.model.series import REFERENCE, Series


@dataclass(frozen=True)
class Chosen:
    result: Result
    record: Record


@dataclass(frozen=True)
class SeriesResult:
    """The result that stands for one series."""

    name: str
    operation: str
    version: int
    end: End
    calls: int | None
    started_at: str


def standing_for(records: Sequence[Record]) -> list[Record]:
    """Return a commit's own records if one is a run with results, or else any inherited ones."""
    inherited = [record for record in records if record.inherited_from]
    own = [record for record in records if not record.inherited_from]
    has_run = any(record.has_values and not record.paired_with for record in own)
    return own if has_run or not inherited else inherited


def entries(
    records: Sequence[Record], versions: Mapping[str, int], *, skipped_runs: bool
) -> Iterator[SeriesResult]:
    """Yield the chosen result of each series.

    A run that skipped everything gives results only with `skipped_runs`.
    """
    records = [r if skipped_runs or r.has_values or r.failures else _emptied(r) for r in records]
    for name, chosen in choose(records, versions).items():
        result, started_at = chosen.result, chosen.record.started_at
        for layer, end in result.layers.items():
            yield SeriesResult(
                Series(name, layer).name(), name, result.version, end, result.calls, started_at
            )
    newest = max(record.started_at for record in records)
    for name, counts in choose_counts(records, versions).items():
        for layer, count in counts.layers.items():
            yield SeriesResult(
                Series(name, layer).name("track"), name, counts.version, count, None, newest
            )
    for name, value in choose_values(records, versions).items():
        yield SeriesResult(name, name, value.version, value, None, newest)


def missing(names: list[str], records: Sequence[Record], versions: Mapping[str, int]) -> list[str]:
    """Return the series that lack a result of the suite's version.

    If no record holds any value, every series counts as missing.
    """
    if not any(record.has_values for record in records):
        return names
    return untried(names, records, versions)


def untried(names: list[str], records: Sequence[Record], versions: Mapping[str, int]) -> list[str]:
    """Return the series that have neither a value nor a skip of the suite's version."""
    done = {
        entry.name
        for entry in entries(records, versions, skipped_runs=True)
        if entry.end.failed is None and entry.version == versions.get(entry.operation)
    }
    return [name for name in names if name not in done]


def _emptied(record: Record) -> Record:
    kept = {name: result for name, result in record.operations.items() if name == REFERENCE}
    counts = {name: found for name, found in record.counts.items() if name == REFERENCE}
    return replace(record, operations=kept, counts=counts, values={})


def choose(records: Iterable[Record], versions: Mapping[str, int]) -> dict[str, Chosen]:
    """Choose each operation's result among records of one machine, commit and environment.

    An operation comes whole from one record, so that its layers share processes. The suite's
    version wins, then the most measured layers, then a run that met a quiet core, then a run over
    half of a pair, then the newest.
    """
    chosen: dict[str, Chosen] = {}
    unique = {record.id: record for record in records}
    for record in sorted(unique.values(), key=lambda record: (record.started_at, record.id)):
        for name, result in record.operations.items():
            new, old = Chosen(result, record), chosen.get(name)
            if old and record.appended and _same_series(old, new):
                chosen[name] = Chosen(_joined(old.result, result), record)
            elif not old or _rank(new, versions.get(name)) >= _rank(old, versions.get(name)):
                chosen[name] = new
    return chosen


def choose_counts(records: Iterable[Record], versions: Mapping[str, int]) -> dict[str, Counts]:
    """Choose each operation's counts from the records.

    For each layer, a result with a count wins over one without. Among equals the newest wins.
    """
    chosen: dict[str, Counts] = {}
    for record in sorted(records, key=lambda record: (record.started_at, record.id)):
        for name, new in record.counts.items():
            old, wanted = chosen.get(name, new), versions.get(name)
            if old.version == new.version:
                kept = {k: c for k, c in old.layers.items() if c.instructions is not None}
                fresh = {k: c for k, c in new.layers.items() if c.instructions is not None}
                chosen[name] = replace(new, layers=old.layers | new.layers | kept | fresh)
            else:
                chosen[name] = max(old, new, key=lambda c: (c.version == wanted, c.version))
    return chosen


def choose_values(records: Iterable[Record], versions: Mapping[str, int]) -> dict[str, Value]:
    """Choose one stored value for each ordinary benchmark.

    A value of the suite's version is preferred, then one that has a number, then the newest.
    """
    ranked = (
        ((value.version == versions.get(name), value.value is not None, r.started_at), name, value)
        for r in records
        for name, value in r.values.items()
    )
    return {name: value for _, name, value in sorted(ranked, key=lambda each: each[0])}


def _rank(candidate: Chosen, version: int | None) -> tuple[bool, int, int, bool, bool]:
    result, record = candidate.result, candidate.record
    fullness = result.version == version, result.version, len(result.measured)
    return *fullness, record.is_trusted, record.paired_with is None


def _same_series(*both: Chosen) -> bool:
    series = {(c.result.version, frozenset(c.result.measured)) for c in both}
    old, new = ((c.record.timing_method, c.record.null_model, c.record.toolchain) for c in both)
    return len(series) == 1 and old == new


def _joined(old: Result, new: Result) -> Result:
    layers = {
        name: replace(
            layer,
            samples_ns=old.layers[name].samples_ns + layer.samples_ns,
            uncertainty_ns=(old.layers[name].uncertainty_ns + layer.uncertainty_ns) / 2,
        )
        for name, layer in new.measured.items()
    }
    return replace(new, layers=new.layers | layers)
