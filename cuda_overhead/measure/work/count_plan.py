"""Decide which series are counted in one fork, for how many calls, and when to give one up."""

import math
import zlib
from collections import defaultdict

from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite, all_series, is_counted
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.work.callgrind_marks import CALLS, WARM_UP_LOOPS
from cuda_overhead.worker.work.long_loop import RAREST_CALLS

_PARTS_OF_A_GENERATED_FAMILY = 4
_PERIODS = 4
"""A count holds a rare cost at least this often, if a long loop does."""
_MOST_SLOWDOWN, _SPARE_S = 500, 5
"""Callgrind slows code some 50 times, and first has to translate it."""


def groups(suite: Suite, wanted: set[Series]) -> list[list[Series]]:
    """Return the series to run in each fork: a family's in one layer, up to the last wanted.

    An operation that runs only on request is by itself, so that no other needs it. A generated
    family is dealt into parts, so that workers can share it. The members of a class stay together.
    """
    found: dict[tuple[str, str, int], list[Series]] = defaultdict(list)
    for series in all_series(suite):
        kind = suite[series.operation]
        if is_counted(kind, series.layer) and not kind.uncounted:
            together = series.operation if kind.on_request else series.family
            parts = _PARTS_OF_A_GENERATED_FAMILY if kind.generated else 1
            owner = series.operation.removeprefix(series.family).partition("_")[0]
            found[together, series.layer, zlib.crc32(owner.encode()) % parts].append(series)
    for group in found.values():
        while group and group[-1] not in wanted:
            group.pop()
    return list(filter(None, found.values()))


def usual_calls(kind: type[Operation]) -> int:
    """Return half of a timed batch, so that work which only some calls do is counted too."""
    return kind.counted_calls or max(CALLS, kind.calls // 2)


def calls_to_count(kind: type[Operation], samples: Samples, series: Series) -> int:
    """Return the usual number of calls, doubled until they hold any rare cost several times.

    Noise in the measured period seldom changes that number. It stays within what the long loop
    has shown the operation to bear.
    """
    calls, loop = usual_calls(kind), samples.long_loop(series)
    if loop and samples.has_rare_cost(series) and not loop.is_renewed:
        while calls < min(_PERIODS * loop.every, RAREST_CALLS) and 2 * calls <= loop.calls:
            calls *= 2
    return calls


def limit_s(samples: Samples, series: Series, calls: int, timeout_s: float) -> int:
    """Return the processor's time after which a count is given up.

    Housekeeping that is due by the clock can outlast its own period under Valgrind. It then
    comes in every call, and the count would take hours. That can also happen if it is too rare
    for the long loop to have met it.
    """
    if not (loop := samples.long_loop(series)):
        return math.ceil(timeout_s)
    plain_s = loop.call_ns * (1 + loop.share) * (calls + 2 * WARM_UP_LOOPS) / 1e9
    return math.ceil(_SPARE_S + _MOST_SLOWDOWN * plain_s)
