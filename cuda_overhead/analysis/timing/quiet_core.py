"""What each call costs on a quiet core, from batches that a loud host has slowed in places.

A core has two speeds, as its sibling thread idles or works, and switches within milliseconds. Its
clock drifts too. So a batch is timed in slices, with a probe on both sides of each.
docs/method/timing.md has the method.
"""

import bisect
import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cuda_overhead.model.series import Series
from cuda_overhead.model.timing.loudness import Loudness

FAST = 1.25
"""A probe within this factor of a speed met the core at that speed."""
QUIET = FAST**2
"""Within this factor of the fastest, only the clock differed. A loud probe takes about double."""
LOUDEST = 3.0
"""A slower probe was interrupted, which says no more about the core."""
LONG_NS = 5e6
"""The probes at the ends of a longer slice do not vouch for its middle."""
KEPT = 0.75
"""The share of the slices that is averaged. A disturbance only adds time, but the
fastest slices alone would leave out what a call pays only now and then."""
POWER, POWER_UNCERTAINTY = 0.8, 0.4
"""A call slows by the probe's slowdown to this power. On a loud core it may be off by that much."""
SINGLE_POWER_UNCERTAINTY = 1.0
"""For calls that are timed singly. Neighbours also empty the caches, and have made a cold call five
times as slow where the probe took twice as long."""
SAME_SPEED = 1.05
"""A host keeps its speed until most of its runs are further from it than this."""
REMEMBERED_RUNS = 50


@dataclass(frozen=True)
class HostSpeed:
    """The probe's time on a host's quiet core. Every run there is scaled to this one speed."""

    usual_ns: int
    runs_ns: tuple[int, ...]
    """That time in each of the host's latest runs that met a quiet core."""


@dataclass(frozen=True)
class Batch:
    """A worker's reply."""

    slices_ns: Sequence[float]
    """Per call, in order."""
    probes_ns: Sequence[int] = ()
    """Before the first slice, and after each. With none, the slices are taken as they are."""
    calls: int = 1
    """In each slice."""
    empty_ns: float | None = None
    modules: int | None = None
    timer: "Batch | None" = None
    """Where calls are timed singly: no call, timed in the same way, in place of `empty_ns`."""
    rare_share: float = 0.0
    """What its process's long loop adds, if the batch was timed without its rare costs."""

    @classmethod
    def of(cls, reply: dict[str, Any]) -> "Batch":
        timer = reply.pop("timer", None)
        return cls(**reply, timer=timer and cls(**timer))

    @property
    def ns(self) -> float:
        return _lower_mean(self.slices_ns)


Process = Mapping[Series, Sequence[Batch]]


@dataclass(frozen=True)
class Estimates:
    loudness: Loudness | None = None
    empty_ns: Sequence[float] = ()
    samples_ns: Mapping[Series, list[float]] = field(default_factory=dict)
    """One for each process. For a Python layer, less that process's empty call."""
    uncertainty_ns: Mapping[Series, float] = field(default_factory=dict)
    """How far all of a series' samples may be off together."""
    timer_ns: Mapping[Series, float] = field(default_factory=dict)


_Found = tuple[list[float], float]
"""Each process's sample, and the uncertainty that they share."""


class _Slices(NamedTuple):
    """The timed slices of one series in one process, divided by whether the core was quiet."""

    quiet_ns: list[float]
    loud_ns: list[float]
    slowdowns: list[float]
    """The probe's, for each loud one."""


def with_run(known: HostSpeed | None, processes: Sequence[Process]) -> HostSpeed | None:
    """Return the host's speed once it has made this run too."""
    ordered = sorted(itertools.chain(*map(_probes, processes)))
    if not ordered or (run_ns := _usual_ns(ordered)) is None:
        return known
    runs_ns = [*known.runs_ns, run_ns] if known else [run_ns]
    # A run that was slowed evenly from start to end looks quiet, until a faster one is seen.
    runs_ns = [ns for ns in runs_ns if ns <= min(runs_ns) * QUIET][-REMEMBERED_RUNS:]
    low_ns, high_ns = statistics.median_low(runs_ns), statistics.median_high(runs_ns)
    if known and low_ns / SAME_SPEED <= known.usual_ns <= high_ns * SAME_SPEED:
        return HostSpeed(known.usual_ns, tuple(runs_ns))
    return HostSpeed(low_ns, tuple(runs_ns))


def estimate(processes: Sequence[Process], host_ns: int | None = None) -> Estimates:
    """Estimate the series that every process has timed, at the speed of the host's usual probe.

    Without `host_ns`, the run's own usual speed is taken.
    """
    probes = list(map(_probes, processes))
    if not (ordered := sorted(itertools.chain(*probes))):
        return Estimates()
    loudness = _loudness(ordered, host_ns)
    assert loudness.usual_ns
    usual_ns, limit_ns = loudness.usual_ns, _slowest_quiet_ns(ordered, loudness.usual_ns)
    slowdowns = [_slowdown(each, usual_ns) for each in probes]
    # With no quiet moment, the truth lies between half the time and the time as it was measured.
    unseen = max(0.5, loudness.slowdown**POWER - 1) * loudness.never_quiet

    def of(by_process: Iterable[Iterable[Batch]], uncertainty: float = POWER_UNCERTAINTY) -> _Found:
        each = zip(by_process, slowdowns, strict=True)
        return _series([_sort(batches, limit_ns, usual_ns, x) for batches, x in each], uncertainty)

    empties = [
        [Batch([b.empty_ns], b.probes_ns[-1:]) for b in _batches(process) if b.empty_ns]
        for process in processes
    ]
    empty_ns = of(empties)[0] if all(empties) else [0.0] * len(processes)
    samples_ns, uncertainty_ns, timer_ns = {}, {}, {}
    for series in (s for s in processes[0] if all(s in process for process in processes)):
        first = processes[0][series][0]
        power_uncertainty = SINGLE_POWER_UNCERTAINTY if first.timer else POWER_UNCERTAINTY
        found, uncertainty = of((process[series] for process in processes), power_uncertainty)
        if first.empty_ns:
            found = [ns - empty for ns, empty in zip(found, empty_ns, strict=True)]
        elif first.timer:
            own, own_uncertainty = of([b.timer for b in p[series] if b.timer] for p in processes)
            timer_ns[series] = statistics.median(own)  # it has too few slices in one process
            found, uncertainty = (
                [ns - timer_ns[series] for ns in found],
                uncertainty + own_uncertainty,
            )
        samples_ns[series] = found
        uncertainty_ns[series] = max(uncertainty, unseen * abs(statistics.median(found)))
    return Estimates(loudness, empty_ns, samples_ns, uncertainty_ns, timer_ns)


def _batches(process: Process) -> Iterable[Batch]:
    return itertools.chain.from_iterable(process.values())


def _probes(process: Process) -> list[int]:
    return [ns for batch in _batches(process) for ns in batch.probes_ns]


def _floor(ordered: Sequence[int]) -> int:
    return ordered[len(ordered) // 1000]


def _median_below(ordered: Sequence[int], limit_ns: float) -> int:
    return ordered[bisect.bisect(ordered, limit_ns) // 2]


def _is_cluster(ordered: Sequence[int], fast_ns: float, quiet_ns: float) -> bool:
    """Return whether the fastest probes form a cluster, as the probes of a quiet core do.

    On a loud core the fastest probes are only a tail, about an eighth of those near them.
    """
    return bisect.bisect(ordered, fast_ns) >= bisect.bisect(ordered, quiet_ns) / 4


def _usual_ns(ordered: Sequence[int]) -> int | None:
    """Return the probe's usual time on a quiet core in this run, or None if it met no such core."""
    fast_ns, quiet_ns = _floor(ordered) * FAST, _floor(ordered) * QUIET
    if not _is_cluster(ordered, fast_ns, quiet_ns):
        return None
    # On a host that is mostly quiet, the fastest probes may be a short burst of its clock. On one
    # that is mostly loud, the slower quiet ones may be the fastest of the loud.
    is_mostly_quiet = ordered[len(ordered) // 2] <= quiet_ns
    return _median_below(ordered, quiet_ns if is_mostly_quiet else fast_ns)


def _slowest_quiet_ns(ordered: Sequence[int], usual_ns: int) -> float:
    return max(min(_floor(ordered), usual_ns) * QUIET, usual_ns * FAST)


def _loudness(ordered: Sequence[int], host_ns: int | None) -> Loudness:
    floor_ns = _floor(ordered)
    if usual_ns := host_ns or _usual_ns(ordered):
        fast_ns, quiet_ns = usual_ns * FAST, _slowest_quiet_ns(ordered, usual_ns)
        if floor_ns <= fast_ns and _is_cluster(ordered, fast_ns, quiet_ns):
            share = round(bisect.bisect(ordered, quiet_ns) / len(ordered), 3)
            slowdown = round(_slowdown(ordered, usual_ns), 2)
            return Loudness(floor_ns, share, slowdown, usual_ns=usual_ns)
    usual_ns = usual_ns or _median_below(ordered, floor_ns * FAST)
    slowdown = round(_slowdown(ordered, usual_ns), 2)
    return Loudness(min(floor_ns, usual_ns), 0.0, slowdown, never_quiet=True, usual_ns=usual_ns)


def _slowdown(probes_ns: Sequence[int], usual_ns: int) -> float:
    ratios = [min(ns / usual_ns, LOUDEST) for ns in probes_ns]
    return sum(ratios) / len(ratios) if ratios else 1.0


def _sort(batches: Iterable[Batch], limit_ns: float, usual_ns: int, overall: float) -> _Slices:
    """Divide the batches' slices into quiet and loud ones.

    `limit_ns` is the slowest quiet probe, and `overall` the slowdown of the whole process.
    """
    found = _Slices([], [], [])
    for batch in batches:
        for index, ns in enumerate(batch.slices_ns):
            around = batch.probes_ns[index : index + 2]
            slowdown, is_long = _slowdown(around, usual_ns), ns * batch.calls > LONG_NS
            if not around or (max(around) <= limit_ns and not is_long):
                found.quiet_ns.append(ns / slowdown**POWER)
            else:
                found.loud_ns.append(ns)
                found.slowdowns.append(math.sqrt(slowdown * overall) if is_long else slowdown)
    return found


def _series(processes: Sequence[_Slices], power_uncertainty: float) -> _Found:
    own = {i: _lower_mean(p.quiet_ns) for i, p in enumerate(processes) if p.quiet_ns}
    guessed = {
        i: statistics.median(ns / x**POWER for ns, x in zip(*p[1:], strict=True))
        for i, p in enumerate(processes)
        if i not in own
    }
    if not guessed:
        return list(own.values()), 0.0
    level = statistics.median(guessed.values())
    if own:  # the loud processes keep their scatter, about the level of the quiet ones
        guessed = {i: ns / level * statistics.median(own.values()) for i, ns in guessed.items()}
        quiet_ns = [ns for process in processes for ns in process.quiet_ns]
        scatter_ns = statistics.median(quiet_ns) - min(quiet_ns)
        uncertainty_ns = max(
            scatter_ns, level * (FAST - 1) / len(quiet_ns)
        )  # a few show no scatter
    else:
        slowdown = statistics.median(x for process in processes for x in process.slowdowns)
        uncertainty_ns = level * abs(slowdown**power_uncertainty - 1)
    samples = own | guessed
    return [samples[i] for i in sorted(samples)], uncertainty_ns * len(guessed) / len(processes)


def _lower_mean(values: Sequence[float]) -> float:
    return statistics.fmean(sorted(values)[: max(1, int(KEPT * len(values)))])
