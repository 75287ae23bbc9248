"""Make the report on one commit, from its records or from an audit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from cuda_overhead.analysis import intervals
from cuda_overhead.analysis.timing import chosen_results, overhead
from cuda_overhead.analysis.work import driver_calls, fairness, gil
from cuda_overhead.model.origin import Origin
from cuda_overhead.model.record import Audit, Counts, Layer, Record, Result
from cuda_overhead.model.series import ORDINARY, REFERENCE, Series, layer_rank
from cuda_overhead.model.suite.catalogue import Catalogue, Suite, layers_of
from cuda_overhead.model.timing.report import (
    CallChanges,
    Figures,
    OperationReport,
    Report,
    SeriesCallChange,
)

_NOTHING = Figures()


def build(records: Sequence[Record], suite: Catalogue, earlier: Sequence[Record] = ()) -> Report:
    """Return the report on these records, with the driver calls changed since `earlier`."""
    chosen = chosen_results.choose(records, versions := suite.versions)
    operations = operations_of(records, chosen, suite)
    reference, listed = operations.pop(REFERENCE, None), in_order(operations.values(), suite)
    report = _report(newest_used(records, chosen), listed, reference.layers if reference else None)
    if not (before := chosen_results.choose(earlier, versions)):
        return report
    changed = call_changes(*({k: c.result for k, c in side.items()} for side in (before, chosen)))
    since = CallChanges(earlier[0].commit or "", earlier[0].revision, changed)
    return replace(report, driver_call_changes=since)


def in_order(operations: Iterable[OperationReport], suite: Catalogue) -> list[OperationReport]:
    """Return them in the suite's order. Those that it no longer has come last."""
    order = {name: place for place, name in enumerate(suite.operations)}
    return sorted(operations, key=lambda each: order.get(each.name, len(order)))


def narrowed(report: Report, selected: Collection[Series]) -> Report:
    """Return the report with only the operations and changed driver calls of these series."""
    names, calls = {series.operation for series in selected}, report.driver_call_changes
    if calls:
        calls = replace(
            calls, series=[c for c in calls.series if (c.operation, c.layer) in selected]
        )
    operations = [operation for operation in report.operations if operation.name in names]
    return replace(report, operations=operations, driver_call_changes=calls)


def of_audit(about: Record, operations: Suite, found: Mapping[Series, Audit | Layer]) -> Report:
    """Return the report on an audit. Each series has its audit, or a Layer that says why not."""
    listed = []
    for name, kind in operations.items():
        ends = {layer: found[Series(name, layer)] for layer in layers_of(kind)}
        judged = _audited({k: end for k, end in ends.items() if isinstance(end, Audit)})
        layers = {
            layer: replace(judged[layer], calls=end.calls, library_calls=end.library_calls or None)
            if isinstance(end, Audit)
            else Figures(skipped=end.skipped, failed=end.failed)
            for layer, end in ends.items()
        }
        layers = _labelled(layers) if kind.generated else layers
        listed.append(OperationReport(name, kind.upstream_id, kind.version, layers))
    return _report(about, listed, None)


def origin(record: Record) -> Origin:
    m = record.machine
    setting = record.python, record.gil, record.environment.name, record.environment.variables
    return Origin(
        record.subject, m.driver, m.name, m.cpu, m.gpu, record.host, *setting, record.loudness
    )


def _report(
    record: Record, operations: list[OperationReport], reference: dict[str, Figures] | None
) -> Report:
    return Report(
        **vars(origin(record)),
        commit=record.commit,
        revision=record.revision,
        packages=record.packages,
        libraries=record.libraries,
        measured_at=record.started_at,
        reference=reference,
        operations=operations,
    )


def newest_used(records: Sequence[Record], chosen: Mapping[str, chosen_results.Chosen]) -> Record:
    """Return the newest record with a chosen result. It gives the commit's packages and host."""
    used = [entry.record for entry in chosen.values()] or records
    return max(used, key=lambda record: (bool(record.packages), record.started_at))


def operations_of(
    records: Sequence[Record], chosen: Mapping[str, chosen_results.Chosen], suite: Catalogue
) -> dict[str, OperationReport]:
    counted, operations = chosen_results.choose_counts(records, versions := suite.versions), {}
    generated = {family for record in records for family in record.generated}
    for name in dict.fromkeys([*chosen, *counted]):
        part = chosen[name].result if name in chosen else counted[name]
        layers = _layers(name, chosen[name], suite.exemptions) if name in chosen else {}
        calls = part.calls if isinstance(part, Result) else 0
        if name in counted and counted[name].version == part.version:
            layers = _with_counts(layers, counted[name])
        if generated and name.rpartition(".")[0] in generated:
            layers = _labelled(layers)
        kind, is_outdated = suite.operations.get(name), versions.get(name) != part.version
        # The suite's ID, because a record may have one that was since found to be wrong.
        about = name, (kind or part).upstream_id, part.version, layers, is_outdated
        under = (kind.wraps, kind.condition) if kind else (None, None)
        operations[name] = OperationReport(*about, *under, calls)
    for name, v in chosen_results.choose_values(records, versions).items():
        layers = {ORDINARY: Figures(value=v.value, unit=v.unit, skipped=v.skipped, failed=v.failed)}
        operations[name] = OperationReport(
            name, None, v.version, layers, versions.get(name) != v.version
        )
    return operations


def _audited(audits: Mapping[str, Audit]) -> dict[str, Figures]:
    """Return what the audits of one operation say of each of its layers."""
    found = {}
    for layer, audit in audits.items():
        differs, is_unfair = fairness.beside_twin(layer, audits)
        found[layer] = Figures(
            driver_calls=audit.names,
            differs=differs,
            unfair=is_unfair,
            leaks=audit.leaks or None,
            gil_releases=audit.gil_releases,
            blocks_with_gil=gil.blocking(audit) or None,
            cycles=list(audit.cycles) or None,
            rare_calls=audit.rare_calls or None,
        )
    return found


def _exemption(audited: Figures) -> str | None:
    """Exempt a layer that answers from memory, since it does not do the job of its twin."""
    skips_driver = audited.differs and audited.differs.kind == "no driver call"
    return "it makes no driver call" if skips_driver and not audited.unfair else None


def _labelled(layers: dict[str, Figures]) -> dict[str, Figures]:
    return {layer: replace(figures, null_driver=True) for layer, figures in layers.items()}


def _with_counts(timed: dict[str, Figures], counts: Counts) -> dict[str, Figures]:
    layers = dict(timed)
    for layer, count in counts.layers.items():
        if count.instructions is None:
            layers.setdefault(layer, Figures(skipped=count.skipped, failed=count.failed))
        else:
            known = layers.get(layer, _NOTHING)
            layers[layer] = replace(
                known, instructions=count.instructions, counting_method=count.method
            )
    return layers


def _layers(
    name: str, chosen: chosen_results.Chosen, exemptions: Mapping[Series, str]
) -> dict[str, Figures]:
    layers = chosen.result.layers
    judged = _audited({key: layer.audit for key, layer in layers.items() if layer.audit})
    return {
        key: _figures(chosen, Series(name, key), judged.get(key, _NOTHING), exemptions)
        for key in sorted(layers, key=layer_rank)
    }


def _figures(
    chosen: chosen_results.Chosen,
    series: Series,
    audited: Figures,
    exemptions: Mapping[Series, str],
) -> Figures:
    result, record, name = chosen.result, chosen.record, series.layer
    layer = result.layers[name]
    if not (processes := len(layer.samples_ns)):
        return replace(audited, skipped=layer.skipped, failed=layer.failed)
    time, cost = (
        intervals.median(layer.samples_ns, layer.uncertainty_ns),
        overhead.over(result, name),
    )
    driver = record.machine.driver
    if record.is_generated(series.operation):  # its driver does nothing, so all is overhead
        cost, driver = time, "null"
    over_bindings = overhead.over(result, name, "bindings") if name == "core" else None
    return replace(
        audited,
        ns=round(time.value, 2),
        low=round(time.low, 2),
        high=round(time.high, 2),
        overhead_ns=round(cost.value, 2) if cost else None,
        overhead_low=round(cost.low, 2) if cost else None,
        overhead_high=round(cost.high, 2) if cost else None,
        over_bindings_ns=round(over_bindings.value, 2) if over_bindings else None,
        processes=processes,
        budget=overhead.standing(cost, processes, driver) if cost else None,
        exempt=(exemptions.get(series) or _exemption(audited)) if cost else None,
        method="asv" if name == ORDINARY else record.timing_method,
        null_model=record.null_model if driver == "null" else None,
        never_quiet=not record.is_trusted,
        modules=layer.modules,
        rare_cost=layer.rare_cost,
        samples_ns=layer.samples_ns,
    )


def call_changes(old: Mapping[str, Result], new: Mapping[str, Result]) -> list[SeriesCallChange]:
    changes = []
    for name in sorted(n for n in old if n in new and old[n].version == new[n].version):
        for layer in sorted(old[name].layers.keys() & new[name].layers.keys()):
            before, after = old[name].layers[layer].audit, new[name].layers[layer].audit
            if before and after and (found := driver_calls.change(before, after)):
                changes.append(SeriesCallChange(name, layer, **vars(found)))
    return changes
