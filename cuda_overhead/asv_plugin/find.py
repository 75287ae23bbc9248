"""`asv find`: each probe is paired with one fixed build, and the answer with its parent."""

import contextlib
import functools
import math
from typing import Any

from asv.console import log

from cuda_overhead import comparing, finding
from cuda_overhead.analysis import intervals
from cuda_overhead.asv_plugin import options, pairing
from cuda_overhead.asv_plugin.repository import UnknownRevision
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.bench import Bench
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.sampling.sampler import Options
from cuda_overhead.sampling.tally import Series, Tally
from cuda_overhead.subject.base import BrokenCommit

PROBE_PAIRS = 6


def command(session: Session, args: Any, _stock: Any) -> int:
    series = session.catalogue.only(args.bench)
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
        search = _Search(session, bench, series, options.from_arguments(session.conf, args))
        while commits and search.sample([commits[0]], 1) is None:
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


class _Search:
    def __init__(self, session: Session, bench: Bench, series: Series, chosen: Options) -> None:
        self.session, self.bench, self.series, self.options = session, bench, series, chosen
        self.name = session.repo.get_decorated_hash

    def sample(self, commits: list[str], count: int) -> list[Tally] | None:
        operations = self.session.catalogue.covering([self.series])
        log.flush()
        try:
            sampler = self.bench.sampler(
                list(map(self.bench.target, commits)), operations, self.options
            )
            sampler.sample_until(count, [self.series[0]])
        except BrokenCommit as error:
            reason = str(error)
        else:
            ended = [
                side.ended[self.series] for side in sampler.tallies if self.series in side.ended
            ]
            if not ended:
                return sampler.tallies
            reason = ended[0].failed or ended[0].skipped or ""
        log.warning(f"Stepping round {self.name(commits[-1])}: {reason}")
        return None

    def ratio(self, fixed: str, probe: str) -> float | None:
        sides = self.sample([fixed, probe], PROBE_PAIRS)
        if sides is None:
            return None
        value = intervals.median(
            comparing.pairs_of(sides[0], sides[1], self.series).log_ratios
        ).value
        log.info(f"{self.name(probe)}: {math.expm1(value):+.1%} against {self.name(fixed)}")
        return value

    def confirm(self, span: list[str], direction: str, *, store: bool) -> None:
        """`span` runs from the last commit before the step to the first one after it."""
        log.flush()
        ends = (span[0], span[-1])
        paired = pairing.measure(
            self.session, self.bench, ends, [self.series], self.options, store=store
        )
        change = paired.comparison.changes.get(self.series)
        if change is None or paired.comparison.problems:
            raise CannotMeasure(" ".join(paired.comparison.problems))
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
