"""A report as plain data: the JSON that users read, and the input of every other format."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from cuda_overhead.analysis import fairness, intervals, overhead
from cuda_overhead.store.current import Chosen
from cuda_overhead.store.record import Audit, Result
from cuda_overhead.worker.suite import REFERENCE, layer_rank

FORMAT = 1

Data = dict[str, Any]


def build(
    chosen: Mapping[str, Chosen],
    versions: Mapping[str, int],
    earlier: Mapping[str, Chosen] | None = None,
) -> Data:
    """`earlier` is another commit's results, to show the driver calls that changed since."""
    records = [entry.record for entry in chosen.values()]
    newest = max(records, key=lambda record: (bool(record.packages), record.started_at))
    null = newest.machine.driver == "null"
    operations = {name: _operation(name, entry.result, null=null) for name, entry in chosen.items()}
    for name, operation in operations.items():
        if versions.get(name) != operation["version"]:
            operation["outdated"] = True
    reference = operations.pop(REFERENCE, None)
    order = {name: index for index, name in enumerate(versions)}
    data = {
        "format": FORMAT,
        "subject": newest.subject,
        "commit": newest.commit,
        "revision": newest.revision,
        "driver": newest.machine.driver,
        "machine": newest.machine.name,
        "cpu": newest.machine.cpu,
        "gpu": newest.machine.gpu,
        "host": newest.host,
        "python": newest.python,
        "packages": newest.packages,
        "libraries": newest.libraries,
        "measured_at": newest.started_at,
        "reference": reference and reference["layers"],
        "operations": sorted(operations.values(), key=lambda o: order.get(o["name"], len(order))),
    }
    if earlier:
        data["driver_call_changes"] = _call_changes(earlier, chosen)
    return data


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
        extra["budget"] = overhead.standing(cost, null=null)
    if name == "core" and (cost := overhead.over(result, name, "bindings")):
        numbers["over_bindings_ns"] = cost.value
    if layer.modules is not None:
        extra["modules"] = layer.modules
    return {key: round(value, 2) for key, value in numbers.items()} | extra


def _call_changes(earlier: Mapping[str, Chosen], later: Mapping[str, Chosen]) -> Data:
    changes = []
    for name in sorted(earlier.keys() & later.keys()):
        old, new = earlier[name].result, later[name].result
        for layer in new.layers.keys() & old.layers.keys() if old.version == new.version else ():
            before, after = old.layers[layer].audit, new.layers[layer].audit
            if before and after and any(found := fairness.name_changes(before, after)):
                changes.append(
                    {"operation": name, "layer": layer, "added": found[0], "removed": found[1]}
                )
    record = next(iter(earlier.values())).record
    changes.sort(key=lambda change: (change["operation"], change["layer"]))
    return {"since": record.commit, "since_revision": record.revision, "series": changes}
