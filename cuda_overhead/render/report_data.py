"""A report as plain data: the JSON that users read, and the input of every other format."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from cuda_overhead.analysis import fairness, intervals, overhead
from cuda_overhead.store import current
from cuda_overhead.store.record import Audit, Counts, Record, Result
from cuda_overhead.worker.suite import REFERENCE, layer_rank

FORMAT = 1

Data = dict[str, Any]


def build(
    records: Sequence[Record], versions: Mapping[str, int], earlier: Sequence[Record] = ()
) -> Data:
    """`earlier` is another commit's records, to show the driver calls that changed since."""
    chosen = current.choose(records, versions)
    newest, operations = newest_used(records, chosen), operations_of(records, chosen, versions)
    reference = operations.pop(REFERENCE, None)
    order = {name: index for index, name in enumerate(versions)}
    data = {
        "format": FORMAT,
        **origin(newest),
        "commit": newest.commit,
        "revision": newest.revision,
        "packages": newest.packages,
        "libraries": newest.libraries,
        "measured_at": newest.started_at,
        "reference": reference and reference["layers"],
        "operations": sorted(operations.values(), key=lambda o: order.get(o["name"], len(order))),
    }
    if before := current.choose(earlier, versions):
        data["driver_call_changes"] = {
            "since": earlier[0].commit,
            "since_revision": earlier[0].revision,
            "series": call_changes(
                {name: entry.result for name, entry in before.items()},
                {name: entry.result for name, entry in chosen.items()},
            ),
        }
    return data


def newest_used(records: Sequence[Record], chosen: Mapping[str, current.Chosen]) -> Record:
    """The one that speaks for the commit."""
    used = [entry.record for entry in chosen.values()] or records
    return max(used, key=lambda record: (bool(record.packages), record.started_at))


def operations_of(
    records: Sequence[Record], chosen: Mapping[str, current.Chosen], versions: Mapping[str, int]
) -> dict[str, Data]:
    null = records[0].machine.driver == "null"
    operations = {name: _operation(name, entry.result, null=null) for name, entry in chosen.items()}
    for name, counts in current.choose_counts(records, versions).items():
        _add_counts(operations, name, counts)
    for name, operation in operations.items():
        if versions.get(name) != operation["version"]:
            operation["outdated"] = True
    return operations


def origin(record: Record) -> Data:
    return {
        "subject": record.subject,
        "driver": record.machine.driver,
        "machine": record.machine.name,
        "cpu": record.machine.cpu,
        "gpu": record.machine.gpu,
        "host": record.host,
        "python": record.python,
    }


def _add_counts(operations: dict[str, Data], name: str, counts: Counts) -> None:
    untimed: Data = {
        "name": name,
        "upstream_id": counts.upstream_id,
        "version": counts.version,
        "layers": {},
    }
    operation = operations.setdefault(name, untimed)
    for layer, count in counts.layers.items() if operation["version"] == counts.version else ():
        if count.instructions is not None:
            operation["layers"].setdefault(layer, {})["instructions"] = count.instructions
        else:
            ended = {"skipped": count.skipped} if count.failed is None else {"failed": count.failed}
            operation["layers"].setdefault(layer, ended)


def audit_fields(audits: Mapping[str, Audit]) -> dict[str, Data]:
    fields = {}
    for layer, finding in fairness.judge(audits).items():
        entry: Data = {"driver_calls": audits[layer].names}
        if finding.difference:
            entry["differs"] = dataclasses.asdict(finding.difference)
        if finding.unfair:
            entry["unfair"] = True
        if finding.leaks:
            entry["leaks"] = dict(finding.leaks)
        fields[layer] = entry
    return fields


def _operation(name: str, result: Result, *, null: bool) -> Data:
    audited = audit_fields({k: layer.audit for k, layer in result.layers.items() if layer.audit})
    layers = {
        layer: _layer(result, layer, null=null) | audited.get(layer, {})
        for layer in sorted(result.layers, key=layer_rank)
    }
    return {
        "name": name,
        "upstream_id": result.upstream_id,
        "version": result.version,
        "layers": layers,
    }


def _layer(result: Result, name: str, *, null: bool) -> Data:
    layer = result.layers[name]
    if not layer.samples_ns:
        return {"failed": layer.failed} if layer.skipped is None else {"skipped": layer.skipped}
    time = intervals.median(layer.samples_ns)
    numbers = {"ns": time.value, "low": time.low, "high": time.high}
    extra: Data = {"processes": len(layer.samples_ns)}
    if cost := overhead.over(result, name):
        numbers.update(overhead_ns=cost.value, overhead_low=cost.low, overhead_high=cost.high)
        extra["budget"] = overhead.standing(cost, len(layer.samples_ns), null=null)
    if name == "core" and (cost := overhead.over(result, name, "bindings")):
        numbers["over_bindings_ns"] = cost.value
    if layer.modules is not None:
        extra["modules"] = layer.modules
    return {key: round(value, 2) for key, value in numbers.items()} | extra


def call_changes(earlier: Mapping[str, Result], later: Mapping[str, Result]) -> list[Data]:
    changes = []
    for name in sorted(earlier.keys() & later.keys()):
        old, new = earlier[name], later[name]
        for layer in new.layers.keys() & old.layers.keys() if old.version == new.version else ():
            before, after = old.layers[layer].audit, new.layers[layer].audit
            if before and after and any(found := fairness.name_changes(before, after)):
                changes.append(
                    {"operation": name, "layer": layer, "added": found[0], "removed": found[1]}
                )
    return sorted(changes, key=lambda change: (change["operation"], change["layer"]))
