"""Which wheels a series runs. It can change only where one of them does."""

from collections.abc import Mapping

from cuda_overhead.model.record import Record
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.worker.packages import BINDINGS, CORE, LOADER, PACKAGES
from cuda_overhead.worker.suite.fresh_process import FreshProcess

_BY_LAYER = {"bindings": (BINDINGS,), "bindings_v2": (BINDINGS,), "core": (BINDINGS, CORE)}

WheelKeys = Mapping[str, str]
"""By package, a text that is equal where the wheel is."""
Key = tuple[str | None, ...]
"""Commits with one key are repeats of one measurement."""


def run_by(series: Series, suite: Suite) -> tuple[str, ...]:
    """Return the packages whose code a series runs.

    The loader runs only as a process starts. A layer of the user's own may run anything.
    """
    if series.is_control or series.layer == "cupy":
        return ()
    kind = suite.get(series.operation)
    if kind is None or series.layer not in _BY_LAYER:
        return PACKAGES
    return _BY_LAYER[series.layer] + (LOADER,) * issubclass(kind, FreshProcess)


def of_record(record: Record) -> WheelKeys:
    """Return a record's wheels. If it does not list them, they all change with its build."""
    return record.wheels or unknown(record.build or record.commit or "")


def unknown(commit: str) -> WheelKeys:
    return dict.fromkeys(PACKAGES, commit)


def differing(old: WheelKeys, new: WheelKeys) -> set[str] | None:
    """Return the packages that have another wheel, or None if a side's wheels are unknown."""
    if any(side == unknown(side.get(BINDINGS, "")) for side in (old, new)):
        return None
    return {package for package in {*old, *new} if old.get(package) != new.get(package)}


def key(wheels: WheelKeys, packages: tuple[str, ...]) -> Key:
    return tuple(map(wheels.get, packages))


def are_same(series: Series, suite: Suite, old: WheelKeys, new: WheelKeys) -> bool:
    """Return whether the wheels that the series runs are known to be the same in two builds."""
    packages = run_by(series, suite)
    return bool(old and new) and key(old, packages) == key(new, packages)
