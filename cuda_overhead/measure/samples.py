"""What one build's workers have reported so far."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.catalogue import Suite, layers_of
from cuda_overhead.model.record import Audit, Layer, Result
from cuda_overhead.model.series import Series
from cuda_overhead.worker.operation import Operation

Batches = dict[Series, list[dict[str, Any]]]
"""One worker's replies."""


@dataclass
class Samples:
    """Those of one build, with how to start its workers."""

    command: WorkerCommand
    packages: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    raw_ns: dict[Series, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    """For each process, the time per call of each batch, in order."""
    net_ns: dict[Series, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each process that goes into the record, its sample. Those processes come first."""
    empty_ns: list[float] = field(default_factory=list)
    ended: dict[Series, Layer] = field(default_factory=dict)
    """The series that were skipped or have failed."""
    details: dict[str, str] = field(default_factory=dict)
    """By operation: a traceback, or what a dying worker printed. Shown on request, never stored."""
    modules: dict[Series, int] = field(default_factory=dict)
    audits: dict[Series, Audit] = field(default_factory=dict)

    def add_process(self, batches: Batches) -> None:
        empties = [b["empty_ns"] for each in batches.values() for b in each if "empty_ns" in b]
        # The fastest of a series' few batches lies near the first decile of all batches.
        empty_ns = sorted(empties)[len(empties) // 10] if empties else 0.0
        self.empty_ns.append(empty_ns)
        self.add_batches(batches)
        for series, replies in batches.items():
            fastest_ns = min(reply["ns"] for reply in replies)
            self.net_ns[series].append(fastest_ns - (empty_ns if "empty_ns" in replies[0] else 0))
            if "modules" in replies[0]:
                self.modules[series] = replies[0]["modules"]

    def add_batches(self, batches: Batches) -> None:
        for series, replies in batches.items():
            self.raw_ns[series].append([reply["ns"] for reply in replies])

    def measured(self, series: Series) -> bool:
        return series not in self.ended and series in self.raw_ns

    def results(self, operations: Suite) -> dict[str, Result]:
        return {
            name: result_of(kind, {k: self._layer(Series(name, k)) for k in layers_of(kind)})
            for name, kind in operations.items()
        }

    def _layer(self, series: Series) -> Layer:
        if series in self.ended:
            return self.ended[series]
        samples_ns = tuple(rounded(sample) for sample in self.net_ns[series])
        return Layer(samples_ns, modules=self.modules.get(series), audit=self.audits.get(series))


def rounded(ns: float) -> float:
    return float(f"{ns:.5g}")


def result_of(operation: type[Operation], layers: dict[str, Layer]) -> Result:
    return Result(operation.version, operation.calls, layers, operation.upstream_id)


def all_failed(operations: Suite, reason: str) -> dict[str, Result]:
    failed = Layer(failed=reason)
    return {n: result_of(k, dict.fromkeys(layers_of(k), failed)) for n, k in operations.items()}
