"""The verdicts of all series, and the verdict of the run."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from cuda_overhead.analysis import verdict
from cuda_overhead.analysis.verdict import Change
from cuda_overhead.errors import FINE, UNMEASURED, WORSE
from cuda_overhead.series import Kind, Series, series_name
from cuda_overhead.store.record import Count, Layer
from cuda_overhead.worker.suite import REFERENCE

MOST_UNCERTAIN = 0.25
STATUS = {"pass": FINE, "slower": WORSE, "unmeasured": UNMEASURED}

Ended = Mapping[Series, Layer] | Mapping[Series, Count]


def is_control(series: Series) -> bool:
    """It runs no cuda-python code, so no commit can change it."""
    return series[1] == "c" or series[0] == REFERENCE


@dataclass(frozen=True)
class Comparison:
    changes: dict[Series, Change]
    """Every selected series that ran on both sides."""
    problems: list[str]
    """Why the run cannot pass, whatever its values."""
    kind: Kind = "time"

    def having(self, wanted: verdict.Verdict) -> list[Series]:
        return [s for s, c in self.changes.items() if c.verdict == wanted and not is_control(s)]

    @property
    def verdict(self) -> Literal["pass", "slower", "unmeasured"]:
        return "unmeasured" if self.problems else "slower" if self.having("slower") else "pass"

    def by_size(self, factor: float) -> "Comparison":
        """For asv's --no-stats: the size of a change decides, and significance does not."""
        changes = {
            series: dataclasses.replace(change, verdict=verdict.by_size(change.change, factor))
            for series, change in self.changes.items()
        }
        return dataclasses.replace(self, changes=changes)

    @property
    def judged(self) -> int:
        return sum(not is_control(series) for series in self.changes)

    @property
    def too_uncertain(self) -> bool:
        return len(self.having("uncertain")) > MOST_UNCERTAIN * self.judged

    def demanding_certainty(self) -> "Comparison":
        if not self.too_uncertain:
            return self
        problem = (
            f"{len(self.having('uncertain'))} of {self.judged} series stay uncertain: this machine "
            "is too noisy. Ask for more pairs with --pairs, use --instructions, or see "
            "`cuda-overhead doctor`."
        )
        return dataclasses.replace(self, problems=[*self.problems, problem])


def gaps(base: Ended, head: Ended, selected: Collection[Series], kind: Kind) -> list[str]:
    """The selected series that should have run on both sides, by the reason that they did not."""
    found: dict[tuple[str, str], list[str]] = {}

    def note(series: Series, what: str, reason: str | None) -> None:
        if reason is not None:
            found.setdefault((what, reason), []).append(series_name(series, kind))

    for series in selected:
        before, after = base.get(series), head.get(series)
        note(series, "failed on BASE", before.failed if before else None)
        note(series, "failed on HEAD", after.failed if after else None)
        if after and not (before and (before.skipped, before.failed) != (None, None)):
            note(series, "ran on BASE, skipped on HEAD", after.skipped)
    return [
        f"{', '.join(names[:4])}{f' and {len(names) - 4} more' * (len(names) > 4)} {what}: {reason}"
        for (what, reason), names in found.items()
    ]
