"""`asv find`: each probe is paired with one fixed build, and the answer with its parent."""

import contextlib
import dataclasses
import functools
import itertools
import math
from typing import Any

from asv.console import log

from cuda_overhead import finding
from cuda_overhead.analysis import intervals
from cuda_overhead.asv_plugin import options
from cuda_overhead.asv_plugin.repository import UnknownRevision
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.bench import Bench
from cuda_overhead.comparing import pairing, times
from cuda_overhead.comparing.pairing import Side
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Selection, Tally
from cuda_overhead.sampling.worker import Target
from cuda_overhead.subject.base import BrokenCommit

PROBE_PAIRS = 6


def command(session: Session, args: Any, _stock: Any) -> int:
    selection = session.measurable(session.catalogue.only(args.bench))
    commits = session.repo.get_hashes_from_range(args.range)[::-1]
    if not commits:
        raise CannotMeasure(f"{args.range} holds no commits. Write the range as GOOD..BAD.")
    with contextlib.suppress(UnknownRevision):  # the first commit of the range may be the one
        commits.insert(0, session.repo.get_hash_from_parent(commits[0]))
    direction = "improvement" if args.invert else "regression"
    with session.measuring(args.machine):
        bench = session.bench(session.environments(args.env_spec)[0])
        if bench.installed:
            raise CannotMeasure("Commits cannot be searched in an existing environment.")
        search = _Search(session, bench, selection, options.from_arguments(session.conf, args))
        search.leave_core_out_if_unused(commits[-1])
        commits = _first_of_each_build(search.probing, commits)
        if len(commits) == 1:
            log.info(f"No {direction} found: every commit of the range has the same wheels.")
            return FINE
        while commits and search.ratio(commits[0], commits[0], pairs=1) is None:
            del commits[0]
        ratio = functools.cache(lambda index: search.ratio(commits[0], commits[index]))
        if all(ratio(index) is None for index in range(len(commits) - 1, 0, -1)):
            raise CannotMeasure(
                f"{args.bench} can be measured in fewer than two commits of this range."
            )
        step = finding.bisect(len(commits), ratio, sign=-1 if args.invert else 1)
        if step is None:
            log.info(
                f"No {direction} found: the range ends no {'better' if args.invert else 'worse'} "
                "than it starts."
            )
            return FINE
        search.confirm(commits[step[0] : step[1] + 1], direction, store=not args.skip_save)
    return FINE


def _first_of_each_build(bench: Bench, commits: list[str]) -> list[str]:
    """A commit with its parent's wheels cannot be the one."""
    runs = itertools.groupby(commits, lambda commit: bench.identity(commit) or commit)
    return [next(run) for _, run in runs]


class _Search:
    def __init__(
        self, session: Session, bench: Bench, selection: Selection, chosen: Options
    ) -> None:
        self.session, self.bench, self.selection, self.options = session, bench, selection, chosen
        (self.series,) = selection.timed + selection.counted
        self.name = session.repo.get_decorated_hash
        self.probing = bench

    def leave_core_out_if_unused(self, commit: str) -> None:
        """Most commits change only core, and those cannot move a series that runs without it."""
        lean = self.bench.subject.without_core()
        if self.series[1].startswith("bindings") and lean is not self.bench.subject:
            self.probing = dataclasses.replace(self.bench, subject=lean)
            try:
                self._measure(commit, commit, pairs=1)
            except BrokenCommit:
                self.probing = self.bench

    def ratio(self, fixed: str, probe: str, pairs: int = PROBE_PAIRS) -> float | None:
        try:
            value = self._measure(fixed, probe, pairs)
        except BrokenCommit as error:
            log.warning(f"Stepping round {self.name(probe)}: {error}")
            return None
        if probe != fixed:
            log.info(f"{self.name(probe)}: {math.expm1(value):+.1%} against {self.name(fixed)}")
        return value

    def _measure(self, fixed: str, probe: str, pairs: int) -> float:
        log.flush()
        targets = [self.probing.target(fixed), self.probing.target(probe)]
        return self._timed(targets, pairs) if self.selection.timed else self._counted(targets)

    def _timed(self, targets: list[Target], pairs: int) -> float:
        sampler = self.bench.sampler(targets, self.selection.operations, self.options)
        sampler.sample_until(pairs, [self.series[0]])
        base, head = sampler.tallies
        if ended := base.ended.get(self.series) or head.ended.get(self.series):
            raise BrokenCommit(ended.failed or ended.skipped)
        return intervals.median(times.pairs_of(base, head, self.series).log_ratios).value

    def _counted(self, targets: list[Target]) -> float:
        counter = self.bench.counter(self.selection, self.options)
        found = counter.count_each(list(map(Tally, targets)), [self.series])
        base, head = (side[self.series] for side in found)
        if not base.instructions or not head.instructions:
            raise BrokenCommit(head.failed or head.skipped or "it has no count")
        return math.log(head.instructions / base.instructions)

    def confirm(self, span: list[str], direction: str, *, store: bool) -> None:
        """`span` runs from the last commit before the step to the first one after it."""
        log.flush()
        sides = Side.at(self.bench, span[0]), Side.at(self.bench, span[-1])
        paired = pairing.measure(self.bench, *sides, self.selection, self.options)
        if store:
            paired.store_in(self.session.store)
        (comparison,) = paired.comparisons
        if comparison.problems:
            raise CannotMeasure(" ".join(comparison.problems))
        change = comparison.changes[self.series]
        size = (
            f"{change.change:+.1%} ({change.low:+.1%} to {change.high:+.1%}) against "
            f"{self.name(span[0])}"
        )
        if change.verdict != ("slower" if direction == "regression" else "faster"):
            log.info(f"No {direction} found. The best candidate, {self.name(span[-1])}, is {size}.")
            return
        label = " (null driver)" if self.bench.host.gpu is None else ""
        log.info(f"Greatest {direction} found: {self.name(span[-1])}")
        log.info(f"Confirmed{label}: {size}")
        if unmeasured := span[1:-1]:
            log.warning(
                "It may also be one that could not be measured: "
                f"{', '.join(map(self.name, unmeasured))}"
            )
