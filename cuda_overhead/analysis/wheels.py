"""Which wheels a series runs. It can change only where one of them does."""

from collections.abc import Mapping

from cuda_overhead.model.history.finding import ChangedValue
from cuda_overhead.model.record import Record
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of
from cuda_overhead.worker import packages
from cuda_overhead.worker.suite.fresh_process import FreshProcess

WheelKeys = Mapping[str, str]
"""By package, a text that is equal where the wheel is."""
Key = tuple[tuple[str, str], ...]
"""Commits with one key are repeats of one measurement."""
Spared = tuple[str, ...]
"""The packages whose code a series is known not to run. It may run any other."""
EVERY_PACKAGE: Spared = ("*",)
_UNKNOWN = "?"
"""Stands for all the packages of a build whose wheels are not known."""


def spared_by(series: Series, suite: Suite) -> Spared:
    if series.is_control:
        return EVERY_PACKAGE
    kind = suite.get(series.operation)
    is_start_up = kind is None or issubclass(kind, FreshProcess)
    return packages.spared_by_layer(series.layer, is_start_up=is_start_up)


def spared_by_operation(name: str, suite: Suite) -> Spared:
    """Return the packages whose code no layer of the operation runs."""
    each = (spared_by(Series(name, layer), suite) for layer in layers_of(suite[name]))
    if not (running := [set(spared) for spared in each if spared != EVERY_PACKAGE]):
        return EVERY_PACKAGE
    return tuple(sorted(set.intersection(*running)))


def of_record(record: Record) -> WheelKeys:
    """Return a record's wheels. If it does not list them, they all change with its build."""
    return {**record.dependencies, **record.wheels} or unknown(record.build or record.commit or "")


def unknown(commit: str) -> WheelKeys:
    return {_UNKNOWN: commit}


def differing(old: WheelKeys, new: WheelKeys) -> set[str] | None:
    """Return the packages that have another wheel, or None if a side's wheels are unknown."""
    if _UNKNOWN in old or _UNKNOWN in new or not (old and new):
        return None
    return {package for package in {*old, *new} if old.get(package) != new.get(package)}


def key(wheels: WheelKeys, spared: Spared) -> Key:
    if spared == EVERY_PACKAGE:
        return ()
    return tuple(sorted(each for each in wheels.items() if each[0] not in spared))


def are_same(series: Series, suite: Suite, old: WheelKeys, new: WheelKeys) -> bool:
    """Return whether the wheels that the series runs are known to be the same in two builds."""
    spared = spared_by(series, suite)
    return bool(old and new) and key(old, spared) == key(new, spared)


def changed_versions(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[ChangedValue, ...]:
    names = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    return tuple((name, old.get(name), new.get(name)) for name in names)


def on_dependencies(changed: tuple[ChangedValue, ...]) -> list[str]:
    """Return the sentence that goes with any change which comes with other dependencies."""
    listed = ", ".join(f"{name} {old or 'none'} → {new or 'none'}" for name, old, new in changed)
    return [f"The dependencies differ too, so a change may be theirs: {listed}."] if changed else []
