"""Sum up the generated operations, which are too many to show one by one."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.model.timing.generated import GeneratedCall, Sort
from cuda_overhead.model.timing.report import OperationReport


def calls(operations: Iterable[OperationReport]) -> list[GeneratedCall]:
    """Return the generated series that have a time or a count, the costliest first."""
    found = [
        GeneratedCall(operation.name, layer, figures.instructions, figures.ns, figures.budget)
        for operation in operations
        if not operation.outdated
        for layer, figures in operation.layers.items()
        if figures.null_driver and (figures.instructions, figures.ns) != (None, None)
    ]
    return sorted(found, key=lambda c: (-(c.instructions or 0), -(c.ns or 0), c.operation))


def by_sort(every: Iterable[GeneratedCall], suite: Suite) -> list[Sort]:
    """Return the figures for each sort of name, such as the driver's functions."""
    groups = defaultdict(list)
    for call in every:
        groups[suite[call.operation].generated or ""].append(call)
    return [_sort(name, alike) for name, alike in sorted(groups.items())]


def _sort(name: str, alike: list[GeneratedCall]) -> Sort:
    counts = [call.instructions for call in alike if call.instructions is not None]
    times = [call.ns for call in alike if call.ns is not None]
    over = sorted((c for c in alike if c.standing == "over"), key=lambda call: -(call.ns or 0))
    return Sort(
        name,
        len(alike),
        len(times),
        statistics.median(counts) if counts else None,
        statistics.median(times) if times else None,
        over,
        alike[0],
    )
