"""Split the statement's time on each side between the driver and the packages."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuda_overhead.analysis.causes import sampled_costs
from cuda_overhead.analysis.causes.sampled_costs import SampledCall
from cuda_overhead.app.user_code.timeit.snippets import SERIES
from cuda_overhead.app.user_code.timeit.timer import StatementTimer
from cuda_overhead.measure.causes import series_stacks
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.model.causes.stacks import DRIVER, WAITING, NamedStack, Weight
from cuda_overhead.model.record import Record
from cuda_overhead.model.user_code.timeit import TimedSide, Timing
from cuda_overhead.system import CannotMeasure


@dataclass(frozen=True)
class Splits:
    """The sampled stacks of every side, or the reason why there are none."""

    stacks: Sequence[Mapping[NamedStack, Weight]] = ()
    notes: list[str] = field(default_factory=list)

    @classmethod
    def sample(cls, timer: StatementTimer, sides: Sequence[Side], duration_s: float) -> "Splits":
        """The sides take their turns, because a GPU may allow only one context."""
        workspace, suite = timer.workspace, timer.selection.suite
        try:
            sampled = [
                series_stacks.sample(
                    side.command,
                    suite,
                    [SERIES],
                    duration_s=duration_s,
                    timeout_s=workspace.timeout_s,
                    users_folder=workspace.typed_in,
                )
                for side in sides
            ]
        except CannotMeasure as error:
            return cls(notes=[f"The time is not split by package. {error}"])
        return cls([each[SERIES] for each in sampled])

    def calls(self, timed: Sequence[TimedSide], records: Sequence[Record]) -> list[SampledCall]:
        return [
            SampledCall(stacks, side.ns or 0.0, statistics.median(record.empty_ns or [0.0]))
            for stacks, side, record in zip(self.stacks, timed, records, strict=False)
        ]


def with_split(side: TimedSide, call: SampledCall) -> TimedSide:
    packages = call.by_package()
    return replace(
        side,
        overhead_ns=round(sum(ns for p, ns in packages.items() if p not in (DRIVER, WAITING)), 2),
        by_package_ns=packages,
        margins_ns={package: round(call.margin_ns(ns), 2) for package, ns in packages.items()},
    )


def with_splits(found: Timing, calls: Sequence[SampledCall]) -> Timing:
    if not calls:
        return found
    changes = sampled_costs.package_changes(calls) if calls[1:] else None
    return replace(
        found, sides=list(map(with_split, found.sides, calls)), change_by_package_ns=changes
    )
