"""asv's `-a` values and flags, as the sampler's options."""

from typing import Any

from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.system import CannotMeasure, warn


def from_arguments(workspace: Workspace, args: Any) -> Options:
    given = dict(getattr(args, "attribute", None) or {})
    repeat, affinity = given.pop("repeat", None), given.pop("cpu_affinity", None)
    timeout_s = given.pop("timeout", workspace.timeout_s)
    if repeat is not None and not (isinstance(repeat, int) and repeat >= 0):
        raise CannotMeasure("-a repeat takes one whole number: how many worker processes to start.")
    if not 0 < timeout_s < 1e7:
        raise CannotMeasure("-a timeout takes the seconds that one batch may take, above zero.")
    for name in given:
        warn(f"-a {name} has no effect: an operation fixes its own batches. See -a repeat=N.")
    return Options(repeat or None, getattr(args, "quick", False), timeout_s, affinity)
