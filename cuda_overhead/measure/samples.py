"""What one build's workers have reported so far."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field

from cuda_overhead.analysis import quiet
from cuda_overhead.analysis.quiet import Batch
from cuda_overhead.measure import ordinary
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.catalogue import Suite, layers_of
from cuda_overhead.model.ordinary import Ordinary
from cuda_overhead.model.record import Audit, Layer, Result, Value
from cuda_overhead.model.series import Series
from cuda_overhead.worker.operation import Operation

Batches = dict[Series, list[Batch]]
"""One worker's replies."""


@dataclass
class Samples:
    """The samples taken of one build, and the command that starts its workers."""

    command: WorkerCommand
    host_probe_ns: int | None = None
    """The probe's usual time in such workers on this host."""
    packages: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    gil: bool | None = None
    processes: list[Batches] = field(default_factory=list)
    """Those whose samples go into the record."""
    batch_ns: dict[Series, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    """For those and for further processes, the time per call of each batch, in order."""
    ratios: dict[Series, tuple[int, ...]] = field(default_factory=dict)
    ended: dict[Series, Layer] = field(default_factory=dict)
    """The series that were skipped or have failed."""
    killed: set[Series] = field(default_factory=set)
    """The series during which a worker was killed from outside. A second kill fails them."""
    details: dict[str, str] = field(default_factory=dict)
    """By operation: a traceback, or what a dying worker printed. Shown on request, never stored."""
    audits: dict[Series, Audit] = field(default_factory=dict)
    python_lines: dict[Series, dict[str, list[int]]] = field(default_factory=dict)
    """For each audited series, the lines of Python that one call runs, by their files."""
    same_work: set[Series] = field(default_factory=set)
    """On the head of a comparison: the series that do the same work as on the base."""

    def add_process(self, batches: Batches) -> None:
        self.processes.append({s: each for s, each in batches.items() if not s.is_ordinary})
        vars(self).pop("estimates", None)
        self.add_batches(batches)

    def add_batches(self, batches: Batches) -> None:
        for series, each in batches.items():
            self.batch_ns[series].append([batch.ns for batch in each])

    @functools.cached_property
    def estimates(self) -> quiet.Estimates:
        return quiet.estimate(self.processes, self.host_probe_ns)

    @functools.cached_property
    def runner(self) -> ordinary.Runner:
        return ordinary.Runner(self.command)

    def track(self, name: str, kind: type[Ordinary], timeout_s: float) -> Value:
        found = self.runner.run(name, kind, timeout_s)
        if found.failed:
            self.details[name] = found.said
        return Value(kind.version, kind.unit or "", found.value, found.skipped, found.failed)

    @property
    def empty_ns(self) -> tuple[float, ...]:
        return tuple(map(rounded, self.estimates.empty_ns))

    def measured(self, series: Series) -> bool:
        return series not in self.ended and series in self.batch_ns

    def results(self, suite: Suite, sampled: list[Series]) -> dict[str, Result]:
        layers: dict[str, dict[str, Layer]] = defaultdict(dict)
        for series in sampled:
            layers[series.operation][series.layer] = self.layer(series)
        return {name: result_of(suite[name], found) for name, found in layers.items()}

    def layer(self, series: Series) -> Layer:
        if series in self.ended:
            return self.ended[series]
        if series.is_ordinary:
            stored = self.batch_ns[series][: len(self.processes)]
            return Layer(tuple(rounded(ns) for (ns,) in stored), ratios=self.ratios.get(series, ()))
        return Layer(
            tuple(map(rounded, self.estimates.samples_ns[series])),
            modules=self.processes[-1][series][0].modules,
            audit=self.audits.get(series),
            uncertainty_ns=float(f"{round(self.estimates.uncertainty_ns[series], 1):.2g}"),
            ratios=self.ratios.get(series, ()),
            same_work=series in self.same_work,
            timer_ns=round(self.estimates.timer_ns.get(series, 0.0), 1),
        )


def rounded(ns: float) -> float:
    return float(f"{ns:.5g}")


def result_of(operation: type[Operation], layers: dict[str, Layer]) -> Result:
    return Result(operation.version, operation.calls, layers, operation.upstream_id)


def all_failed(operations: Suite, reason: str) -> dict[str, Result]:
    failed = Layer(failed=reason)
    return {n: result_of(k, dict.fromkeys(layers_of(k), failed)) for n, k in operations.items()}
