"""Format 1 of a run record. docs/reference/record.md describes it.

Every later release must open what this one wrote: add fields with defaults, and change none.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, StringConstraints

from cuda_overhead.model.causes.explanation import Explained
from cuda_overhead.model.causes.waste import KindOfWaste, Waste
from cuda_overhead.model.series import ORDINARY, REFERENCE, Kind, Series
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.model.work.rare_cost import RareCost
from cuda_overhead.system import urls

FORMAT = 1
RATIO_UNIT = 1e-4
MACHINE_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}"

NULL_MODEL = 2
"""Raise it with any change that moves what a call costs inside the null driver."""

TimingMethod = Literal["fastest batch", "quiet core"]
_Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
_Share = Annotated[FiniteFloat, Field(ge=0, le=1)]
_Time = Annotated[str, StringConstraints(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]


@dataclass(frozen=True)
class Machine:
    name: Annotated[str, StringConstraints(pattern=f"^{MACHINE_NAME}$")]
    arch: str
    cpu: str
    driver: Literal["gpu", "null"]
    gpu: str | None

    def __post_init__(self) -> None:
        if not (self.driver == "null") == self.name.endswith("-null") == (self.gpu is None):
            raise ValueError("the machine's name, driver and GPU disagree about the null driver")


@dataclass(frozen=True)
class Environment:
    """One of asv's environments. Each is a line of its own on a chart."""

    name: Annotated[str, StringConstraints(pattern=r"^[^/\x00]+$")]
    python: str
    requirements: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """A matrix may name a package or an index by its URL. A label takes the URL's place."""
        name = self.name
        for key in ("requirements", "variables"):
            given = getattr(self, key)
            for url, label in urls.labels(" ".join([*given, *given.values()])).items():
                # In a name, asv has replaced the characters that a file's name cannot have.
                name = re.sub(re.sub(r"\W", ".", url), label, name)
            safe = {urls.labelled(k): urls.labelled(value) for k, value in given.items()}
            object.__setattr__(self, key, safe)
        object.__setattr__(self, "name", name)


def _hide_urls(end: "End") -> None:
    """A reason can quote any error, and is published. This holds for stored records too."""
    for key in ("skipped", "failed"):
        if reason := getattr(end, key):
            object.__setattr__(end, key, urls.hidden(reason))


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    status: int = 0
    gil_held: bool | None = None


@dataclass(frozen=True)
class Audit:
    calls: tuple[Call, ...] = ()
    leaks: dict[str, int] = field(default_factory=dict)
    gil_releases: int | None = None
    """In one call of a Python layer, where the Python has a GIL."""
    library_calls: tuple[Call, ...] = ()
    """Of NVRTC and nvJitLink."""
    ignores_calls: bool = False
    """It is a twin that does not repeat its driver calls, so its time is far too low."""
    rare_calls: dict[str, FiniteFloat] = field(default_factory=dict)
    """By function: its mean number of calls beyond `calls`, which only some of the calls make."""
    cycles: tuple[str, ...] = ()
    """The types of the objects that every call leaves for the garbage collector to free."""
    threads: int = 0
    """The threads of Python that the imports or this series have started and left running."""
    shares_work: bool = False
    """Other threads do part of its work, so it has no count."""
    leaves_work: bool = False
    """It does not wait for those threads, so its time leaves their work out too."""

    @property
    def names(self) -> list[str]:
        return [call.name for call in self.calls]

    @property
    def leaked_resources(self) -> list[str]:
        """The kinds of leak that are the driver's, and not Python's."""
        return [kind for kind in self.leaks if not kind.startswith("Python")]


@dataclass(frozen=True)
class Layer:
    """Exactly one of `samples_ns`, `skipped` and `failed` says how the series ended."""

    samples_ns: tuple[FiniteFloat, ...] = ()
    """One per process, in order. For a Python layer, less that process's empty call."""
    skipped: str | None = None
    failed: str | None = None
    modules: int | None = None
    audit: Audit | None = None
    uncertainty_ns: Annotated[FiniteFloat, Field(ge=0, alias="doubt_ns")] = 0.0
    """How far all the samples may be off together on a busy host. The alias is format 1's key."""
    ratios: tuple[Annotated[int, Field(gt=-(10**6), lt=10**6)], ...] = ()
    """On the head of a comparison: for every pair, the log of head over base, in RATIO_UNIT."""
    timer_ns: FiniteFloat = 0.0
    """What was taken off in place of the empty call, where calls are timed singly."""
    same_work: bool = False
    """On the head of a comparison: it does the same work as on the base."""
    fault: str | None = None
    """On the head of a comparison: what in its work makes it slower, whatever its time."""
    rare_cost: RareCost | None = None
    driver_share: tuple[_Share, _Share] | None = None
    """With no C twin: the part of its sampled time that is the driver's, and that part's margin."""

    def __post_init__(self) -> None:
        if bool(self.samples_ns) + (self.skipped is not None) + (self.failed is not None) != 1:
            raise ValueError("a layer has samples, or is skipped, or has failed")
        if not self.samples_ns:
            _hide_urls(self)


@dataclass(frozen=True)
class Result:
    """One operation."""

    version: int
    calls: Annotated[int, Field(gt=0)]
    layers: dict[str, Layer]
    upstream_id: str | None = None

    def __post_init__(self) -> None:
        if len({len(layer.samples_ns) for layer in self.measured.values()}) > 1:
            raise ValueError("the layers of an operation have one sample each from every process")

    @property
    def measured(self) -> dict[str, Layer]:
        return {name: layer for name, layer in self.layers.items() if layer.samples_ns}


@dataclass(frozen=True)
class Count:
    """Exactly one of these says how counting a series ended."""

    instructions: FiniteFloat | None = None
    """Per call, less those of an empty call."""
    skipped: str | None = None
    failed: str | None = None
    lowest: FiniteFloat | None = None
    """The lowest count in any layout of memory, where a comparison found a lower one."""
    method: int = 1
    """How it was counted. Two methods differ by a percent or two, so no step lies between them."""
    system_calls: FiniteFloat = 0.0
    """Per call. Each costs far more than its instructions say."""
    fault: str | None = None
    """On the head of a comparison: what in its work makes it slower, whatever its count."""

    def __post_init__(self) -> None:
        if (self.instructions, self.skipped, self.failed).count(None) != 2:
            raise ValueError("a count has instructions, or is skipped, or has failed")
        if self.instructions is None:
            _hide_urls(self)


@dataclass(frozen=True)
class Counts:
    """One operation's Python layers."""

    version: int
    layers: dict[str, Count]
    upstream_id: str | None = None


@dataclass(frozen=True)
class Value:
    """What an ordinary benchmark gave, if that is no time. One of the last three is set."""

    version: int
    unit: str
    value: FiniteFloat | None = None
    skipped: str | None = None
    failed: str | None = None

    def __post_init__(self) -> None:
        if (self.value, self.skipped, self.failed).count(None) != 2:
            raise ValueError("a value has a number, or is skipped, or has failed")
        _hide_urls(self)


End = Layer | Count | Value


@dataclass(frozen=True)
class Rule:
    """What the verdicts of one comparison were judged by."""

    factor: Annotated[FiniteFloat, Field(ge=1)] = 1.0
    looks: Annotated[int, Field(gt=0)] = 1
    tests: Annotated[int, Field(gt=0)] = 1
    """The series that share the run's false alarms."""
    two_pythons: bool = False
    margins: dict[str, Annotated[FiniteFloat, Field(gt=0)]] = field(default_factory=dict)
    """Of the operations that have their own."""
    value_factor: Annotated[FiniteFloat, Field(ge=1)] | None = None
    """For the values of ordinary benchmarks, if theirs is not `factor`."""
    knows_work: bool = False
    """Whether `Layer.same_work` was decided. A comparison without this never counted its sides."""

    @property
    def factor_for_values(self) -> float:
        return self.value_factor or self.factor


@dataclass(frozen=True)
class Record:
    format: Literal[1]
    id: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{8,32}$")]
    subject: str
    commit: _Commit | None
    """None when installed packages were measured. Such a record is shown, and never stored."""
    revision: str | None
    commit_date_ms: int
    machine: Machine
    host: dict[str, str]
    environment: Environment
    python: str
    packages: dict[str, str]
    libraries: dict[str, str]
    started_at: _Time
    duration_s: FiniteFloat
    empty_ns: tuple[FiniteFloat, ...]
    operations: dict[str, Result]
    paired_with: _Commit | None = None
    appended: bool = False
    """From --append-samples: its samples add to those of earlier records."""
    counts: dict[str, Counts] = field(default_factory=dict)
    build: str | None = None
    """Equal for commits whose wheels are identical."""
    inherited_from: _Commit | None = None
    """That commit has the same wheels, and was measured in its place. This record has no values."""
    loudness: Loudness | None = None
    base_id: str | None = None
    """On the head of a comparison: the base's record."""
    rule: Rule | None = None
    gil: bool | None = None
    """Whether it was on in any worker, by the end of its batches."""
    values: dict[str, Value] = field(default_factory=dict)
    explanations: tuple[Explained, ...] = ()
    """Of the changes since the commit `paired_with`."""
    wheels: dict[str, str] = field(default_factory=dict)
    """By package, for a checkout: equal for commits in which that wheel is identical."""
    position: Annotated[int, Field(ge=0, lt=10**6)] | None = None
    """How many first parents the commit has, if it is on the default branch."""
    toolchain: dict[str, str] = field(default_factory=dict)
    """For a checkout: the machine's compilers and linker, and Python's flags."""
    build_tools: dict[str, str] = field(default_factory=dict)
    """By package, for a checkout: the versions of Cython, the other tools and CUDA's headers."""
    untouched: dict[str, int] = field(default_factory=dict)
    """The series that no change since `paired_with` reaches, each with its operation's version."""
    generated: tuple[str, ...] = ()
    """Its families that are made from an API. They run on the null driver, on any machine."""
    dependencies: dict[str, str] = field(default_factory=dict)
    """For a library: the version of each package that was chosen for it."""
    requirements: str | None = None
    """For a library: equal for commits that ask the same of their dependencies."""
    waste: tuple[Waste, ...] = ()
    """The ranking of `why` over all of the commit's series."""
    waste_by_kind: tuple[KindOfWaste, ...] = ()
    null_model: int = 1
    """The NULL_MODEL that its times on the null driver are of."""
    timing_method: Annotated[TimingMethod, Field(exclude=True)] = field(
        default="quiet core", compare=False
    )
    """What a sample is the time of. No file has it: store/migrations.py tells an older method."""

    def __post_init__(self) -> None:
        if self.machine.driver != "null" and not all(map(self.is_generated, self.counts)):
            raise ValueError("instructions are counted only on the null driver")

    def is_generated(self, operation: str) -> bool:
        return operation.rpartition(".")[0] in self.generated

    def _each(self) -> Iterator[tuple[Series, Kind, End]]:
        for name, result in self.operations.items():
            yield from ((Series(name, k), "time", end) for k, end in result.layers.items())
        for name, counts in self.counts.items():
            yield from ((Series(name, k), "track", end) for k, end in counts.layers.items())
        yield from ((Series(name, ORDINARY), "value", end) for name, end in self.values.items())

    @functools.cached_property
    def ends(self) -> dict[str, End]:
        """How each series ended, by its name in asv."""
        return {series.name(kind): end for series, kind, end in self._each()}

    def series_of(self, kind: Kind) -> set[Series]:
        return {series for series, its_kind, _ in self._each() if its_kind == kind}

    @property
    def has_values(self) -> bool:
        """Whether anything was measured but the reference workload, which always runs."""
        ends = (end for series, _, end in self._each() if series.operation != REFERENCE)
        return any(end.skipped is None and end.failed is None for end in ends)

    @property
    def is_annotation(self) -> bool:
        """Whether the record only gives causes or the like, and so makes no commit measured."""
        return bool(self.explanations or self.untouched or self.waste) and not self.ends

    @property
    def is_head(self) -> bool:
        """Whether the record sets its commit against the commit `paired_with`."""
        return bool(self.paired_with and (self.base_id or self.explanations or self.untouched))

    @property
    def is_trusted(self) -> bool:
        return not (self.loudness and self.loudness.never_quiet)

    @property
    def failures(self) -> dict[str, str]:
        """Each reason for a failure, with the first operation that failed for it."""
        ends = reversed(list(self._each()))
        return {end.failed: series.operation for series, _, end in ends if end.failed is not None}
