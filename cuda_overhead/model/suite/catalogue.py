"""The suite's operations and series, and the part of them that a command selects."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.model.series import ORDINARY, REFERENCE, Kind, Series, layer_rank
from cuda_overhead.model.suite.ordinary import Ordinary
from cuda_overhead.model.suite.twins import TwinSources
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.suite import discovery
from cuda_overhead.worker.suite.generated import Generated
from cuda_overhead.worker.suite.operation import Operation

Suite = Mapping[str, type[Operation]]
"""Operations by name."""
WHOLE_API = "api"
"""A pattern must have this word to get the times of generated operations, which take minutes."""
_CUDA_FUNCTION = re.compile(r"(cu|cuda|nvrtc|nvJitLink)[A-Z]\w*")


def layers_of(operation: type[Operation]) -> list[str]:
    if issubclass(operation, Generated):
        return [operation.layer]  # quicker than searching each of a thousand classes
    if issubclass(operation, Ordinary):
        return [ORDINARY]
    return sorted(discovery.layers(operation), key=layer_rank)


def is_counted(operation: type[Operation], layer: str) -> bool:
    """Return whether that layer has a series of instruction counts."""
    return layer not in ("c", ORDINARY) and not operation.wraps


def plain_call(series: Series, suite: Suite) -> Series:
    """Return the series that a condition surrounds, or the series itself if it is under none."""
    wrapped = suite[series.operation].wraps
    return Series(wrapped, series.layer) if wrapped and wrapped in suite else series


def all_series(operations: Suite) -> list[Series]:
    return [Series(name, layer) for name, kind in operations.items() for layer in layers_of(kind)]


@dataclass(frozen=True)
class Selection:
    suite: Suite
    timed: list[Series]
    counted: list[Series] = field(default_factory=list)
    tracked: list[Series] = field(default_factory=list)
    """The ordinary benchmarks that give a value, and no time."""
    times_whole_operations: bool = True
    """Whether a timed series brings the other layers of its operation with it."""

    def each(self) -> list[tuple[Series, Kind]]:
        kinds: dict[Kind, list[Series]]
        kinds = {"time": self.timed, "track": self.counted, "value": self.tracked}
        return [(series, kind) for kind, own in kinds.items() for series in own]

    @property
    def names(self) -> list[str]:
        return [series.name(kind) for series, kind in self.each()]

    @property
    def single(self) -> Series:
        """The one series that `Catalogue.only` selected."""
        (series,) = self.timed + self.counted + self.tracked
        return series

    @property
    def tracked_kinds(self) -> dict[str, type[Ordinary]]:
        return {name: as_ordinary(self.suite[name]) for name, _ in self.tracked}

    @property
    def operations(self) -> Suite:
        """The operations to time. A layer is timed with its whole operation and the reference."""
        names = {REFERENCE, *(series.operation for series in self.timed)} if self.timed else ()
        return {name: kind for name, kind in self.suite.items() if name in names}

    @property
    def sampled(self) -> list[Series]:
        """Every series that a record of this selection has a time or a reason for."""
        every, timed = all_series(self.operations), set(self.timed)
        if self.times_whole_operations:
            return every
        return [series for series in every if series in timed or series.operation == REFERENCE]


@dataclass(frozen=True)
class Catalogue:
    operations: Suite
    twins: TwinSources | None = None
    """Without them, no operation is found by the name of a function that it calls."""

    @functools.cached_property
    def names(self) -> dict[str, tuple[Series, Kind]]:
        """Every time, count and value."""
        found: list[tuple[Series, Kind]] = []
        for series in all_series(self.operations):
            is_value = series.is_ordinary and self.ordinary[series.operation].unit is not None
            found.append((series, "value" if is_value else "time"))
            if is_counted(self.operations[series.operation], series.layer):
                found.append((series, "track"))
        return {series.name(kind): (series, kind) for series, kind in found}

    @functools.cached_property
    def ordinary(self) -> dict[str, type[Ordinary]]:
        return {name: kind for name, kind in self.operations.items() if issubclass(kind, Ordinary)}

    @property
    def templates(self) -> dict[str, type[Generated]]:
        """Return the template of each generated family, by the family's name."""
        return {
            name.rpartition(".")[0]: kind.__mro__[1]
            for name, kind in self.operations.items()
            if issubclass(kind, Generated)
        }

    @property
    def broken(self) -> dict[str, str]:
        """What cannot be loaded, and why."""
        return {name: kind.broken for name, kind in self.ordinary.items() if kind.broken}

    @functools.cached_property
    def versions(self) -> dict[str, int]:
        return {name: operation.version for name, operation in self.operations.items()}

    def named(self, names: Iterable[str]) -> Selection:
        found: dict[Kind, list[Series]] = {"time": [], "track": [], "value": []}
        for series, kind in map(self.names.__getitem__, names):
            found[kind].append(series)
        return Selection(self.operations, found["time"], found["track"], found["value"])

    @functools.cached_property
    def exemptions(self) -> dict[Series, str]:
        """The series that the suite keeps out of the budget, each with its reason."""
        given = ((s, self.operations[s.operation].exempt) for s in all_series(self.operations))
        reasons = {s: why.get(s.layer) if isinstance(why, dict) else why for s, why in given}
        return {series: why for series, why in reasons.items() if why}

    def select(self, patterns: Sequence[str] | None, *, each: bool = False) -> Selection:
        """Select the series that match any of the patterns.

        With `each`, every pattern must match, so that a typo takes nothing out of a gate.
        """
        matches = {pattern: self.matching(pattern) for pattern in patterns or [""]}
        names = list(filter(set[str]().union(*matches.values()).__contains__, self.names))
        unmatched = [pattern for pattern, found in matches.items() if not found]
        if not names or (each and unmatched):
            raise CannotMeasure(
                f"No benchmarks selected: no series matches {' or '.join(unmatched)}. "
                "Names look like event.Query.time_bindings."
            )
        return self.named(names)

    def matching(self, pattern: str) -> list[str]:
        """Return the names that one pattern selects.

        A name with parameters, as a table prints it, stands for itself. The whole name of a CUDA
        function also selects the operations whose twin calls it.
        """
        printed = [n for n, (s, _) in self.names.items() if pattern in (n, s.operation)]
        if "(" in pattern and printed:
            return printed
        check_patterns([pattern])
        callers = self._callers(pattern)
        return [
            name
            for name, (series, _) in self.names.items()
            if series.operation in callers or self._asks_for(pattern, name)
        ]

    def _callers(self, function: str) -> set[str]:
        if not (self.twins and _CUDA_FUNCTION.fullmatch(function)):
            return set()
        usual = {name: kind for name, kind in self.operations.items() if not kind.on_request}
        return {name for name, kind in usual.items() if self.twins.calls(kind, function)}

    def _asks_for(self, pattern: str, name: str) -> bool:
        series, kind = self.names[name]
        operation = self.operations[series.operation]
        if operation.generated and kind == "time" and WHOLE_API not in pattern:
            return False
        is_passed_over = operation.on_request and _picks_only_layers(pattern, series, kind)
        return bool(re.search(pattern, name)) and not is_passed_over

    def select_times(self, patterns: Sequence[str] | None, *, each: bool = False) -> Selection:
        """Return the matching series as times, also where only a count's name matches.

        A generated series is judged by its count, so that one stays a count.
        """
        found = self.select(patterns, each=each)
        written = [s for s in found.counted if not self.operations[s.operation].generated]
        generated = [
            s for s in found.counted + found.timed if self.operations[s.operation].generated
        ]
        timed = list(dict.fromkeys(found.timed + written))
        return Selection(self.operations, timed, list(dict.fromkeys(generated)), found.tracked)

    def select_calls(self, patterns: Sequence[str] | None) -> Selection:
        """Return the series to audit or to explain, as `timed`.

        The generated ones are too many for that, so a pattern must single them out.
        """
        found = self.select_times(patterns, each=True)
        singled_out = [
            series
            for series in found.counted
            for pattern in patterns or ()
            if re.search(pattern, series.name("track"))
            and not _picks_only_layers(pattern, series, "track")
        ]
        return replace(found, timed=list(dict.fromkeys(found.timed + singled_out)), counted=[])

    def only(self, pattern: str) -> Selection:
        """Select exactly one series. A pattern that fits its time and its count means the time."""
        found = self.named([pattern]) if pattern in self.names else self.select([pattern])
        if len(matches := found.timed + found.tracked or found.counted) > 1:
            names = ", ".join(series.name() for series in matches[:5])
            raise CannotMeasure(f"{pattern!r} matches {len(matches)} series. Name one: {names}.")
        return found if matches is found.counted else replace(found, counted=[])


def _picks_only_layers(pattern: str, series: Series, kind: Kind) -> bool:
    """Return whether the pattern, like `time_` or `.`, fits that layer of any operation."""
    return bool(re.search(pattern, f".{kind}_{series.layer}"))


def as_ordinary(operation: type[Operation]) -> type[Ordinary]:
    assert issubclass(operation, Ordinary)
    return operation


def check_patterns(patterns: Sequence[str] | None) -> None:
    for pattern in patterns or ():
        try:
            re.compile(pattern)
        except re.error as error:
            raise CannotMeasure(f"{pattern!r} is not a regular expression: {error}.") from None
