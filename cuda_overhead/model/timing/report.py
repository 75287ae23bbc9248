"""A report on one commit. Its fields, in their order, are the keys of the JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer

from cuda_overhead.model.origin import Measured, Origin
from cuda_overhead.model.record import Call, TimingMethod
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.timing.budget import Standing
from cuda_overhead.model.work.driver_calls import CallChange, TwinDifference
from cuda_overhead.model.work.rare_cost import RareCost

ENOUGH_PROCESSES = 5
"""Fewer give no interval, and their figures are called rough."""

Method = TimingMethod | Literal["asv"]

_NOT_IN_JSON = Field(exclude=True)
_WITH_EVERY_KEY = PlainSerializer(lambda calls: list(map(asdict, calls)))


@dataclass(frozen=True, kw_only=True)
class Times:
    ns: float | None = None
    low: float | None = None
    high: float | None = None
    overhead_ns: float | None = None
    overhead_low: float | None = None
    overhead_high: float | None = None
    over_bindings_ns: float | None = None


@dataclass(frozen=True, kw_only=True)
class Remarks:
    """What rarely changes from one commit to the next."""

    processes: int = 0
    budget: Standing | None = None
    exempt: str | None = None
    """Why the budget does not judge it."""
    method: Method | None = None
    counting_method: Annotated[int | None, _NOT_IN_JSON] = None
    null_model: Annotated[int | None, _NOT_IN_JSON] = None
    """Of a time on the null driver."""
    never_quiet: bool = False
    null_driver: bool = False
    """It is a generated series, which runs on the null driver whatever the machine."""
    unit: str | None = None
    """Of `value`."""
    modules: int | None = None
    skipped: str | None = None
    failed: str | None = None
    driver_calls: list[str] | None = None
    differs: TwinDifference | None = None
    unfair: bool = False
    leaks: dict[str, int] | None = None
    gil_releases: int | None = None
    blocks_with_gil: list[str] | None = None
    """The calls that can block, and were made with the GIL held."""

    def method_of(self, kind: Kind) -> object:
        """Return what two values of that kind must have in common to be compared."""
        return {"time": (self.method, self.null_model), "track": self.counting_method}.get(kind)


@dataclass(frozen=True, kw_only=True)
class Figures(Remarks, Times):
    """All that is known of one series."""

    instructions: float | None = None
    value: float | None = None
    rare_cost: RareCost | None = None
    rare_calls: dict[str, float] | None = None
    cycles: list[str] | None = None
    calls: Annotated[tuple[Call, ...] | None, _WITH_EVERY_KEY] = None
    library_calls: Annotated[tuple[Call, ...] | None, _WITH_EVERY_KEY] = None
    samples_ns: Annotated[tuple[float, ...], _NOT_IN_JSON] = ()


@dataclass(frozen=True)
class OperationReport:
    name: str
    upstream_id: str | None
    version: int
    layers: dict[str, Figures]
    outdated: bool = False
    wraps: str | None = None
    """The operation that it puts under `condition`."""
    condition: str | None = None
    calls_per_batch: Annotated[int, _NOT_IN_JSON] = 0
    shared_from: str | None = None
    """The commit at which it was measured, if that is another with the wheels that it runs."""

    @property
    def is_generated(self) -> bool:
        return any(figures.null_driver for figures in self.layers.values())


@dataclass(frozen=True)
class _Place:
    operation: str
    layer: str


@dataclass(frozen=True)
class SeriesCallChange(CallChange, _Place):
    """A change of driver calls, with the series in which it was seen."""

    @property
    def alone(self) -> CallChange:
        return CallChange(*(getattr(self, each.name) for each in fields(CallChange)))


@dataclass(frozen=True)
class CallChanges:
    since: str
    since_revision: str | None
    series: list[SeriesCallChange]


@dataclass(frozen=True)
class BudgetRow:
    name: str
    operation: str
    layer: str
    overhead_ns: float
    overhead_low: float
    overhead_high: float
    standing: Standing
    accepted: bool
    exempt: str | None = None
    null_driver: bool = False

    @property
    def series(self) -> Series:
        return Series(self.operation, self.layer)


@dataclass(frozen=True)
class BudgetCheck:
    ns: float
    violations: int
    unused_exceptions: list[str]
    series: list[BudgetRow]
    """Worst first."""
    problems: list[str]
    """Why the check can neither pass nor fail."""


@dataclass(frozen=True)
class Report(Measured, Origin):
    libraries: dict[str, str]
    measured_at: str
    reference: dict[str, Figures] | None
    operations: list[OperationReport]
    driver_call_changes: CallChanges | None = None
    inherited_from: str | None = None
    budget: BudgetCheck | None = None

    def figures(self) -> Iterator[tuple[Series, Figures]]:
        for operation in self.operations:
            yield from ((Series(operation.name, k), f) for k, f in operation.layers.items())

    @property
    def written(self) -> "Report":
        """Return the report without its generated operations."""
        return replace(self, operations=[o for o in self.operations if not o.is_generated])

    def count(self, field: str) -> int:
        """The number of series that have this field of Figures."""
        values = (getattr(found, field) for _, found in self.figures())
        return sum(value is not None and value is not False for value in values)
