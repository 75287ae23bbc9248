"""What one build's workers have reported so far."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cuda_overhead.analysis.timing import quiet_core
from cuda_overhead.analysis.timing.quiet_core import Batch
from cuda_overhead.measure.suite import ordinary
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.record import Audit, Layer, Result, Value
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of, plain_call
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.model.work.rare_cost import RareCost
from cuda_overhead.model.work.work import LongLoop, Work, WorkDifference
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.work.long_loop import LEAST_RARE_SHARE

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
    loops: dict[Series, list[LongLoop]] = field(default_factory=dict)
    """The long loops of an audit and of the timed processes, or those that `KnownLoops` has lent.
    No more are made once the series has no rare cost."""
    need_renewal: set[Series] = field(default_factory=set)
    """The series that have failed in a long loop on one set-up."""
    _rare_shares: dict[Series, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each process, what was left out of its batches."""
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
    variables: set[str] = field(default_factory=set)
    """The environment variables that the audits' workers have read."""
    driver_shares: dict[Series, tuple[float, float]] = field(default_factory=dict)
    differences: Mapping[Series, WorkDifference] = field(default_factory=dict)
    """On the head of a comparison: how each series' work differs from the base's."""

    def with_audits_alone(self) -> "Samples":
        """Return samples that share these audits, and add to them. No series has ended there."""
        return Samples(
            self.command,
            audits=self.audits,
            loops=self.loops,
            need_renewal=self.need_renewal,
            python_lines=self.python_lines,
            variables=self.variables,
        )

    def for_counting(self) -> "Samples":
        """Return samples on the null driver, with these audits unless they are a GPU's."""
        return self if self.command.spec.null else Samples(self.command.on_null_driver())

    def adopt_audits(self, found: Mapping[Series, Work]) -> None:
        """Take over the audits that came with counts, so that they need not be made again."""
        for series, work in found.items():
            if work.audit and series not in self.audits:
                self.audits[series] = work.audit
                self.loops |= {series: [work.loop]} if work.loop else {}

    def audit_of(self, series: Series, suite: Suite) -> Audit | None:
        """Return the series' audit. Under a condition, its plain call's can stand for it."""
        return self.audits.get(series) or self.audits.get(plain_call(series, suite))

    def long_loop(self, series: Series) -> LongLoop | None:
        """Return the middle one of the series' long loops so far, with their median share."""
        if not (loops := sorted(self.loops.get(series, ()), key=lambda loop: loop.share)):
            return None
        return replace(loops[len(loops) // 2], share=statistics.median(x.share for x in loops))

    def has_rare_cost(self, series: Series) -> bool:
        """Return whether the series' median long loop shows a rare cost.

        A cost of the code recurs in every long loop, so it moves the median. A stall of the host
        does not.
        """
        loop = self.long_loop(series)
        return loop is not None and loop.share >= LEAST_RARE_SHARE

    def rare_shares(self, series: Series) -> list[float]:
        """Return, for each process, what rare costs add to its batches, as a fraction of them."""
        return [share * self.has_rare_cost(series) for share in self._rare_shares[series]]

    def loop_ns(self, series: Series) -> list[list[float]]:
        """Return `batch_ns` as a long loop would pay it, with the series' rare costs."""
        each = zip(self.batch_ns[series], self.rare_shares(series), strict=True)
        return [[ns * (1 + share) for ns in batches] for batches, share in each]

    def add_process(self, batches: Batches) -> None:
        self.processes.append({s: each for s, each in batches.items() if not s.is_ordinary})
        vars(self).pop("estimates", None)
        self.add_batches(batches)

    def add_batches(self, batches: Batches) -> None:
        for series, each in batches.items():
            self.batch_ns[series].append([batch.ns for batch in each])
            self._rare_shares[series].append(each[0].rare_share)

    @functools.cached_property
    def estimates(self) -> quiet_core.Estimates:
        return quiet_core.estimate(self.processes, self.host_probe_ns)

    @functools.cached_property
    def runner(self) -> ordinary.OrdinaryRunner:
        return ordinary.OrdinaryRunner(self.command)

    def track(self, name: str, kind: type[Ordinary], timeout_s: float) -> Value:
        found = self.runner.run(name, kind, timeout_s)
        if found.failed:
            self.details[name] = found.said
        return Value(kind.version, kind.unit or "", found.value, found.skipped, found.failed)

    @property
    def empty_ns(self) -> tuple[float, ...]:
        return tuple(map(rounded, self.estimates.empty_ns))

    def can_run(self, series: Series) -> bool:
        """Return whether the series has been neither skipped nor failed so far."""
        return series not in self.ended

    def measured(self, series: Series) -> bool:
        return self.can_run(series) and series in self.batch_ns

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
        usual_ns, first = self.estimates.samples_ns[series], self.processes[-1][series][0]
        empty_ns = self.estimates.empty_ns if first.empty_ns else [0.0] * len(usual_ns)
        each = zip(usual_ns, empty_ns, self.rare_shares(series), strict=False)
        rare_ns = [(ns + empty) * share for ns, empty, share in each]
        difference = self.differences.get(series)
        return Layer(
            tuple(rounded(sum(parts)) for parts in zip(usual_ns, rare_ns, strict=True)),
            modules=first.modules,
            audit=self.audits.get(series),
            uncertainty_ns=float(f"{round(self.estimates.uncertainty_ns[series], 1):.2g}"),
            ratios=self.ratios.get(series, ()),
            same_work=bool(difference and difference.direction == "same"),
            fault=difference.fault if difference else None,
            timer_ns=round(self.estimates.timer_ns.get(series, 0.0), 1),
            rare_cost=self._rare_cost(series, statistics.median(rare_ns)),
            driver_share=self.driver_shares.get(series),
        )

    def _rare_cost(self, series: Series, mean_ns: float) -> RareCost | None:
        if not (mean_ns and (loop := self.long_loop(series))):
            return None
        every = int(float(f"{loop.every:.2g}"))
        return RareCost(every, float(f"{mean_ns * every:.2g}"))


def rounded(ns: float) -> float:
    return float(f"{ns:.5g}")


def result_of(operation: type[Operation], layers: dict[str, Layer]) -> Result:
    return Result(operation.version, operation.calls, layers, operation.upstream_id)


def all_failed(operations: Suite, reason: str) -> dict[str, Result]:
    failed = Layer(failed=reason)
    return {n: result_of(k, dict.fromkeys(layers_of(k), failed)) for n, k in operations.items()}
