"""Account for every series that a comparison was asked about. A gap keeps the run from passing."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from cuda_overhead.model.compare.reach import Surveyed
from cuda_overhead.model.record import End, Record
from cuda_overhead.model.series import Kind, Series
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.system import some_of


@dataclass(frozen=True)
class Account:
    """The name of each selected series is in exactly one of the first four."""

    judged: list[str] = field(default_factory=list)
    untouched: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)
    """What happened to each, in words that follow its name."""
    lost: list[str] = field(default_factory=list)
    """Of the skipped: the generated series that ran on the base, as a removed function does."""

    @property
    def problems(self) -> list[str]:
        names = defaultdict(list)
        for name, words in self.gaps.items():
            names[words].append(name)
        found = [f"{some_of(alike)} {words}" for words, alike in names.items()]
        return found if self.judged or self.untouched else [*found, _NOTHING]

    @property
    def caveats(self) -> list[str]:
        lost = f"These ran on BASE, and are skipped on HEAD: {some_of(self.lost)}."
        return [lost] if self.lost else []


_NOTHING = "Nothing was measured on both sides."
_PARTLY_UNSEEN = (
    "could not be judged: the call leaves work to another thread, which its time does not show. "
    "Have the timed code wait for that work."
)


def settle(
    asked: Selection,
    judged: Collection[tuple[Series, Kind]],
    surveyed: Surveyed,
    base: Record,
    head: Record,
) -> Account:
    """Return how each of the series ended. A time can stand in for a count that was not taken.

    A control is in the account only if it is a gap, since its verdict speaks for no change.
    """
    found, judged, untouched = Account(), set(judged), set(surveyed.untouched)
    for series, kind in asked.each():
        name = series.name(kind)
        measured_as = name if name in head.ends else series.name()
        before, after = base.ends.get(measured_as), head.ends.get(measured_as)
        if gap := _failure(before, after, may_go=bool(asked.suite[series.operation].generated)):
            found.gaps[name] = gap
        elif series.is_control:
            continue
        elif (work := surveyed.differences.get(series)) and work.is_partly_unseen:
            found.gaps[name] = _PARTLY_UNSEEN
        elif (series, kind) in judged or (name not in head.ends and (series, "time") in judged):
            found.judged.append(name)
        elif (series, kind) in untouched:
            found.untouched.append(name)
        elif reason := _skip(before, after) or surveyed.skipped.get(series):
            found.skipped[name] = reason
            found.lost.extend([name] if before and before.skipped is None else [])
        else:
            reason = surveyed.uncounted.get(series, "it has no result")
            found.gaps[name] = f"could not be judged: {reason}"
    return found


def _failure(before: End | None, after: End | None, *, may_go: bool) -> str | None:
    """A generated series `may_go`, because a release may drop a function."""
    if after and after.failed is not None:
        is_on_both = before and before.failed == after.failed
        return f"failed on {'BASE and HEAD' if is_on_both else 'HEAD'}: {after.failed}"
    if before and before.failed is not None:
        return f"failed on BASE: {before.failed}"
    if before and after and before.skipped is None and after.skipped is not None and not may_go:
        return f"ran on BASE, skipped on HEAD: {after.skipped}"
    return None


def _skip(before: End | None, after: End | None) -> str | None:
    return (after and after.skipped) or (before and before.skipped) or None
