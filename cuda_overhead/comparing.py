"""Sample two builds in pairs until each series is decided, and say what that means for the run."""

import dataclasses
import math
import statistics
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis import verdict
from cuda_overhead.analysis.verdict import Change, Pairs
from cuda_overhead.errors import FINE, UNMEASURED, WORSE
from cuda_overhead.sampling.sampler import Options, Sampler
from cuda_overhead.sampling.tally import Series, Tally
from cuda_overhead.worker.suite import REFERENCE


def series_name(series: Series) -> str:
    return "{}.time_{}".format(*series)


def is_control(series: Series) -> bool:
    """It runs no cuda-python code, so no commit can change it."""
    return series[1] == "c" or series[0] == REFERENCE


@dataclass(frozen=True)
class Comparison:
    changes: dict[Series, Change]
    """Every selected series that ran on both sides."""
    problems: list[str]
    """Why the run cannot pass, whatever its times."""

    def having(self, wanted: verdict.Verdict) -> list[Series]:
        return [
            s
            for s, change in self.changes.items()
            if change.verdict == wanted and not is_control(s)
        ]

    @property
    def verdict(self) -> Literal["pass", "slower", "unmeasured"]:
        return "unmeasured" if self.problems else "slower" if self.having("slower") else "pass"

    @property
    def status(self) -> int:
        return {"pass": FINE, "slower": WORSE, "unmeasured": UNMEASURED}[self.verdict]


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
    looks = (
        [options.processes] if options.processes else verdict.LOOKS[: 1 if options.quick else None]
    )
    changes: dict[Series, Change] = {}
    undecided = list(selected)
    alpha = 0.0
    for count in looks:
        sampler.sample_until(count, {REFERENCE, *(name for name, _ in undecided)})
        running = [
            series for series in undecided if base.measured(series) and head.measured(series)
        ]
        # Fixed at the first look, by what ran and not by its result. One share is the controls'.
        alpha = alpha or verdict.alpha_for(len(running) + 1, len(looks))
        for series in running:
            changes[series] = verdict.judge(pairs_of(base, head, series), alpha, factor=factor)
        undecided = [s for s in running if changes[s].verdict == "uncertain" and not is_control(s)]
        if not undecided:
            break
    changes = {s: change for s, change in changes.items() if base.measured(s) and head.measured(s)}
    problems = _gaps(base, head, selected)
    if not changes:
        problems.append("Nothing was measured on both sides.")
    controls = [s for s in base.raw_ns if is_control(s) and base.measured(s) and head.measured(s)]
    if controls:
        together = verdict.judge_together([pairs_of(base, head, s) for s in controls], alpha)
        if together.verdict in ("slower", "faster"):
            problems.append(
                f"The C layers and the reference workload differ by {together.change:+.1%} between "
                "the sides, which no commit can cause. See `cuda-overhead doctor`, and run again."
            )
    return Comparison(changes, problems)


def by_size(comparison: Comparison, factor: float) -> Comparison:
    """For asv's --no-stats: the size of a change decides, and significance does not."""

    def judged(change: Change) -> Change:
        ratio = 1 + change.change
        found: verdict.Verdict = (
            "slower" if ratio > factor else "faster" if ratio < 1 / factor else "same"
        )
        return dataclasses.replace(change, verdict=found)

    changes = {series: judged(change) for series, change in comparison.changes.items()}
    return Comparison(changes, comparison.problems)


def _gaps(base: Tally, head: Tally, selected: Collection[Series]) -> list[str]:
    gaps = []
    for series in selected:
        for label, side in (("BASE", base), ("HEAD", head)):
            if (layer := side.ended.get(series)) and layer.failed is not None:
                gaps.append(f"{series_name(series)} failed on {label}: {layer.failed}")
        if (
            base.measured(series)
            and (layer := head.ended.get(series))
            and layer.skipped is not None
        ):
            gaps.append(
                f"{series_name(series)} ran on BASE but is skipped on HEAD: {layer.skipped}"
            )
    return gaps
