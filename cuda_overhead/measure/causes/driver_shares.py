"""Find the driver's share of the series that have no C twin, so that they too have an overhead."""

from collections.abc import Sequence
from pathlib import Path

from cuda_overhead.analysis.causes import attribution
from cuda_overhead.measure.causes import series_stacks
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.causes.stacks import DRIVER, WAITING
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, layers_of
from cuda_overhead.system import CannotMeasure, warn
from cuda_overhead.worker.suite.fresh_process import FreshProcess


def add_to(samples: Samples, suite: Suite, timed: Sequence[Series], timeout_s: float) -> None:
    wanted = [s for s in timed if samples.measured(s) and _needs_a_share(s, suite)]
    if not wanted:
        return
    try:
        sampled = series_stacks.sample(
            samples.command,
            suite,
            wanted,
            duration_s=series_stacks.FOR_A_SPLIT_S,
            timeout_s=timeout_s,
            users_folder=Path(samples.command.spec.benchmarks).parent,
        )
    except CannotMeasure as error:
        warn(f"The times stand, but those with no C twin have no overhead. {error}")
        return
    for series, stacks in sampled.items():
        spent = attribution.attributed(stacks)
        ticks, whole = attribution.ticks_by_package(spent), attribution.total(spent)
        share = (ticks.get(DRIVER, 0.0) + ticks.get(WAITING, 0.0)) / whole.ticks
        margin = attribution.margin(share, whole.samples)
        samples.driver_shares[series] = min(round(share, 4), 1.0), min(round(margin, 4), 1.0)


def _needs_a_share(series: Series, suite: Suite) -> bool:
    kind = suite[series.operation]
    is_one_call = not (kind.wraps or issubclass(kind, FreshProcess))
    return series.has_users_layer and is_one_call and "c" not in layers_of(kind)
