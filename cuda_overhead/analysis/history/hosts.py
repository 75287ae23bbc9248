"""Take the host out of a run, by the controls that were measured in that run."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable

from cuda_overhead.model.record import Record
from cuda_overhead.model.series import Series

Controls = dict[str, float]
"""One run's times for the C twins and the reference workload, by series and version."""


def controls_of(record: Record) -> Controls:
    return {
        sys.intern(f"{name} {layer} {result.version}"): ns
        for name, result in record.operations.items()
        for layer, measured in result.measured.items()
        if Series(name, layer).is_control and (ns := statistics.median(measured.samples_ns)) > 0
    }


def usual_times(runs: Iterable[Controls]) -> Controls:
    """Return each control's median. One that a single run has says nothing of that run's host."""
    times = defaultdict(list)
    for run in runs:
        for control, ns in run.items():
            times[control].append(ns)
    return {control: statistics.median(each) for control, each in times.items() if len(each) > 1}


def factor(run: Controls, usual: Controls) -> float:
    """Return how many times as long as usual the run's median control took."""
    ratios = [ns / usual[control] for control, ns in run.items() if control in usual]
    return round(statistics.median(ratios), 4) if ratios else 1.0
