"""What else is stored about a step: a paired verdict, instruction counts, an explanation."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis import causes, comparison, steps, wheels
from cuda_overhead.analysis.history import History
from cuda_overhead.analysis.verdict import Change
from cuda_overhead.model.catalogue import Catalogue
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.comparison import Verdict
from cuda_overhead.model.explanation import Explained
from cuda_overhead.model.record import Record
from cuda_overhead.model.series import Kind, Series

CAUSES, LEAST_SHARE = 3, 0.1
"""How many of an explanation's are shown, and how large each must be beside the largest."""


@dataclass(frozen=True)
class Claim:
    """A series changed between two commits. Others with the same wheels can speak for them."""

    series: Series
    kind: Kind
    base: str
    head: str


class Witnesses:
    """The stored results of one subject, on every machine. They are read when first asked for."""

    def __init__(
        self,
        log: CommitLog,
        suite: Catalogue,
        histories: Callable[[], Sequence[History]],
        load: Callable[[str, str], Sequence[Record]],
        obstacle: Callable[[Series], str | None],
    ) -> None:
        """`load` gives a machine's records of a commit, and `obstacle` why `why` cannot explain."""
        self._log, self._suite, self.obstacle = log, suite, obstacle
        self._histories, self._load = functools.cache(histories), functools.lru_cache(64)(load)
        self._counts, self._pairs = (
            functools.cache(self._counts_of),
            functools.cache(self._pairs_of),
        )

    def verdict(self, history: History, claim: Claim) -> Verdict | None:
        return change.verdict if (change := self.change(history, claim)) else None

    def change(self, history: History, claim: Claim) -> Change | None:
        """The newest paired one of that machine and environment that a gate could go by."""
        for head in self._heads(history, claim):
            bases = self._load(history.machine.name, head.paired_with) if head.base_id else ()
            for base in (base for base in bases if base.id == head.base_id):
                if found := comparison.change_in(base, head, claim.series, claim.kind):
                    return found
        return None

    def paired(self, history: History, packages: tuple[str, ...]) -> Iterable[Sequence[wheels.Key]]:
        """The base's and the head's wheels, for each stored comparison."""
        return self._pairs(history, packages).keys()

    def counted(self, claim: Claim, change: float) -> float | None:
        """How far a call's instructions moved the way of the change, as the log of a ratio."""
        for history in self._on_null():
            counts = self._counts(history, claim.series)
            old, new = (counts.get(key) for key in self._keys(history, claim))
            if old and new:
                return steps.growth(old, new) * math.copysign(1, change)
        return None

    def explained(self, claim: Claim, change: float) -> Explained | None:
        """With only its leading causes. One that goes against the change explains nothing."""
        heads = (head for history in self._histories() for head in self._heads(history, claim))
        for found in (found for head in heads for found in head.explanations):
            if found.series == claim.series and found.change * change > 0:
                top = causes.leading(found)[:CAUSES]
                moved = [c for c in top if abs(c.change) > LEAST_SHARE * abs(top[0].change)]
                return replace(found, causes=tuple(moved)) if moved else None
        return None

    def needs_gpu(self, claim: Claim) -> bool:
        """Whether the null driver is known to skip it, on either side."""
        packages = wheels.run_by(claim.series, self._suite.operations)
        for history in self._on_null():
            notes, keys = history.notes_of(claim.series).items(), self._keys(history, claim)
            skips = {number for number, note in notes if "null driver" in (note.skipped or "")}
            rows = zip(history.points, history.column(claim.series, "note"), strict=False)
            skipped = (point.commit for point, number in rows if number in skips)
            if skips and any(self._key(history, packages, commit) in keys for commit in skipped):
                return True
        return False

    def _on_null(self) -> Iterator[History]:
        return (history for history in self._histories() if not history.machine.gpu)

    def _key(self, history: History, packages: tuple[str, ...], commit: str) -> wheels.Key:
        return wheels.key(history.wheels_at(commit, self._log), packages)

    def _keys(self, history: History, claim: Claim) -> tuple[wheels.Key, ...]:
        packages = wheels.run_by(claim.series, self._suite.operations)
        return tuple(self._key(history, packages, commit) for commit in (claim.base, claim.head))

    def _heads(self, history: History, claim: Claim) -> Iterator[Record]:
        """The records that set the claim's head against its base, newest first."""
        pairs = self._pairs(history, wheels.run_by(claim.series, self._suite.operations))
        found = (
            record
            for base, head in pairs.get(self._keys(history, claim), ())
            for record in self._load(history.machine.name, head)
            if (record.paired_with, record.environment.name) == (base, history.environment.name)
        )
        yield from sorted(found, key=lambda record: record.started_at, reverse=True)

    def _pairs_of(
        self, history: History, packages: tuple[str, ...]
    ) -> dict[tuple[wheels.Key, ...], list[tuple[str, str]]]:
        found: dict[tuple[wheels.Key, ...], list[tuple[str, str]]] = {}
        for pair in ((base, head) for head, bases in history.pairs.items() for base in bases):
            keys = tuple(self._key(history, packages, commit) for commit in pair)
            found.setdefault(keys, []).append(pair)
        return found

    def _counts_of(self, history: History, series: Series) -> dict[wheels.Key, float]:
        packages = wheels.run_by(series, self._suite.operations)
        version = self._suite.versions.get(series.operation)
        return {
            self._key(history, packages, history.points[row].commit): count
            for row, count in enumerate(history.column(series, "instructions"))
            if not math.isnan(count) and (note := history.note(series, row))
            if note.version == version
        }
