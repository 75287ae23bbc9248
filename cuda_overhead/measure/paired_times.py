"""Sample two builds in pairs until each series is decided, or the time is up."""

import dataclasses
import math
import statistics
import time
from collections.abc import Collection, Iterator, Mapping

from cuda_overhead.analysis import verdict
from cuda_overhead.analysis.comparison import Comparison, gaps
from cuda_overhead.analysis.verdict import MARGIN, Change, Pairs
from cuda_overhead.measure.sampler import Options, Sampler, Wanted
from cuda_overhead.measure.samples import Samples
from cuda_overhead.model.series import REFERENCE, Series

PATIENCE_S = 0.25
"""After the first look, open series go on for this long per series that ran."""
SHORTEST_S = 30.0
"""A small run gives them the rest of this time instead."""
GRACE_S = 30.0
"""They get up to this much more while so many are uncertain that the run would say nothing."""
FURTHER_PAIR_S = 2.0
"""What the uncertain series may take in one further pair. The others get a fraction of it."""
MOST_REPEATS = 4
"""Beyond this multiple of the usual batches, what is left is the noise between processes."""


def pairs_of(base: Samples, head: Samples, series: Series) -> Pairs:
    """One series' pairs. A pair's ratio is the median over batches that ran back to back."""
    base_ns, head_ns = [], []
    usual = len(base.raw_ns[series][0])  # the fastest of more batches would be faster
    for ours, theirs in zip(base.raw_ns[series], head.raw_ns[series], strict=True):
        ratio = statistics.median(math.log(h / b) for b, h in zip(ours, theirs, strict=True))
        base_ns.append(min(ours[:usual]))
        head_ns.append(base_ns[-1] * math.exp(ratio))
    net_ns = base.net_ns[series]
    empty_ns = statistics.median(base_ns[: len(net_ns)]) - statistics.median(net_ns)
    return Pairs(base_ns, head_ns, empty_ns)


def compare(
    sampler: Sampler, selected: Collection[Series], options: Options, *, factor: float = 1.0
) -> Comparison:
    base, head = sampler.sides

    def on_both(series: Series) -> bool:
        return base.measured(series) and head.measured(series)

    def judged(series: Series) -> Change:
        change = verdict.judge(pairs_of(base, head, series), alpha, factor=factor)
        if change.verdict in ("slower", "faster") and change.pairs not in looks:
            return dataclasses.replace(change, verdict="uncertain", outlook="likely")
        return change

    def in_time() -> bool:
        return time.monotonic() < deadline_s + GRACE_S * Comparison(changes, []).too_uncertain

    def plans() -> Iterator[Wanted]:
        while plan := _worth_sampling(
            {s: c for s, c in changes.items() if on_both(s) and c.pairs < looks[-1]},
            sampler.cost_s,
            in_time=in_time(),
        ):
            yield plan
            changes.update({series: judged(series) for series in filter(on_both, plan)})

    usual = verdict.LOOKS[:1] if options.quick else verdict.LOOKS
    looks = (options.processes,) if options.processes else usual
    start_s = time.monotonic()
    sampler.sample_until(looks[0], {REFERENCE, *(name for name, _ in selected)})
    running = list(filter(on_both, selected))
    deadline_s = max(time.monotonic() + PATIENCE_S * len(running), start_s + SHORTEST_S)
    # Fixed by what ran, and not by its result. One share is the controls'.
    alpha = verdict.alpha_for(len(running) + 1, len(looks))
    changes = {series: judged(series) for series in running}
    sampler.sample_further(plans())
    problems = gaps(base.ended, head.ended, selected, "time")
    if controls := [pairs_of(base, head, s) for s in base.raw_ns if s.is_control and on_both(s)]:
        together = verdict.judge_together(controls, alpha)
        if together.verdict in ("slower", "faster"):
            problems.append(
                f"The C layers and the reference workload differ by {together.change:+.1%} between "
                "the sides, so the sides did not meet the same machine. See `cuda-overhead "
                "doctor`, and run again."
            )
    return Comparison({s: change for s, change in changes.items() if on_both(s)}, problems)


def _worth_sampling(
    changes: Mapping[Series, Change], cost_s: Mapping[Series, float], *, in_time: bool
) -> Wanted:
    """The likely changes and, while there is time, as many of the open series as fit."""
    changes = {series: change for series, change in changes.items() if not series.is_control}
    chosen = [series for series, change in changes.items() if change.outlook == "likely"]
    waiting = [series for series, change in changes.items() if in_time and change.outlook == "open"]
    uncertain = sorted((s for s in waiting if changes[s].verdict != "same"), key=cost_s.__getitem__)
    same = sorted(set(waiting) - set(uncertain), key=lambda series: -changes[series].change)
    chosen += _fitting(uncertain, cost_s, FURTHER_PAIR_S)
    chosen += _fitting(same, cost_s, FURTHER_PAIR_S / 8)
    # Starting a pair costs as much as hundreds of batches, so pressing series take more of them.
    pressing = [s for s in chosen if changes[s].verdict != "same" or changes[s].change > MARGIN]
    share_s = FURTHER_PAIR_S / 2 / max(len(pressing), 1)
    return dict.fromkeys(chosen, 1) | {
        s: max(1, min(int(share_s / cost_s[s]), MOST_REPEATS)) for s in pressing
    }


def _fitting(
    queue: list[Series], cost_s: Mapping[Series, float], limit_s: float
) -> Iterator[Series]:
    """The first of them, whatever it costs, and the next ones until the time is spent."""
    for series in queue:
        yield series
        if (limit_s := limit_s - cost_s[series]) < 0:
            break
