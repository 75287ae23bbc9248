"""Sample two builds in pairs until each series is decided, or the time is up."""

import math
import statistics
import time
from collections.abc import Collection, Mapping

from cuda_overhead.analysis import verdict
from cuda_overhead.analysis.verdict import Change, Pairs
from cuda_overhead.comparing.outcome import Comparison, gaps, is_control
from cuda_overhead.sampling.sampler import Options, Sampler
from cuda_overhead.sampling.tally import Tally
from cuda_overhead.series import Series
from cuda_overhead.worker.suite import REFERENCE

PATIENCE, PATIENCE_S = 2.0, 32.0
"""Open series are sampled until the run has lasted the longer of these: first looks, or seconds."""
FURTHER_PAIR_S = 2.0
"""What the open operations may take in one further pair. The cheapest go first."""


def pairs_of(base: Tally, head: Tally, series: Series) -> Pairs:
    """A pair's ratio is the median over batches that ran back to back, and so met one machine."""
    base_ns, head_ns = [], []
    for ours, theirs in zip(base.raw_ns[series], head.raw_ns[series], strict=True):
        ratio = statistics.median(math.log(h / b) for b, h in zip(ours, theirs, strict=True))
        base_ns.append(min(ours))
        head_ns.append(min(ours) * math.exp(ratio))
    empty_ns = statistics.median(base_ns) - statistics.median(base.net_ns[series])
    return Pairs(base_ns, head_ns, empty_ns)


def compare(
    sampler: Sampler, selected: Collection[Series], options: Options, *, factor: float = 1.0
) -> Comparison:
    base, head = sampler.tallies

    def on_both(series: Series) -> bool:
        return base.measured(series) and head.measured(series)

    looks = (
        [options.processes] if options.processes else verdict.LOOKS[: 1 if options.quick else None]
    )
    start_s = time.monotonic()
    sampler.sample_until(looks[0], {REFERENCE, *(name for name, _ in selected)})
    deadline_s = start_s + max(PATIENCE * (time.monotonic() - start_s), PATIENCE_S)
    running = list(filter(on_both, selected))
    # Fixed by what ran, and not by its result. One share is the controls'.
    alpha = verdict.alpha_for(len(running) + 1, len(looks))
    changes = {s: verdict.judge(pairs_of(base, head, s), alpha, factor=factor) for s in running}
    for count in looks[1:]:
        undecided = {
            s: c
            for s, c in changes.items()
            if c.outlook != "settled" and on_both(s) and not is_control(s)
        }
        in_time = time.monotonic() < deadline_s
        if not (names := _worth_sampling(undecided, sampler.cost_s, in_time=in_time)):
            break
        sampler.sample_until(count, {REFERENCE, *names}, deadline_s if in_time else math.inf)
        for series in filter(on_both, undecided):
            changes[series] = verdict.judge(pairs_of(base, head, series), alpha, factor=factor)
    problems = gaps(base.ended, head.ended, selected, "time")
    if controls := [pairs_of(base, head, s) for s in base.raw_ns if is_control(s) and on_both(s)]:
        together = verdict.judge_together(controls, alpha)
        if together.verdict in ("slower", "faster"):
            problems.append(
                f"The C layers and the reference workload differ by {together.change:+.1%} between "
                "the sides, so the sides did not meet the same machine. See `cuda-overhead "
                "doctor`, and run again."
            )
    return Comparison({s: change for s, change in changes.items() if on_both(s)}, problems)


def _worth_sampling(
    undecided: Mapping[Series, Change], cost_s: Mapping[str, float], *, in_time: bool
) -> set[str]:
    names = {name for (name, _), change in undecided.items() if change.outlook == "likely"}
    spent_s = 0.0
    for name in sorted({name for name, _ in undecided} - names, key=cost_s.__getitem__):
        if not in_time or spent_s > FURTHER_PAIR_S:
            break
        names.add(name)
        spent_s += cost_s[name]
    return names
