"""Which commits to measure, and in what order."""

import collections
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    def share(self, commits: Sequence[str]) -> list[str]:
        """This shard's commits. They are dealt shuffled, so that hosts add noise and no step."""
        shuffled = sorted(commits, key=lambda commit: hashlib.sha256(commit.encode()).digest())
        ours = set(shuffled[self.number - 1 :: self.count])
        return [commit for commit in commits if commit in ours]


def by_build(commits: Sequence[str], identity: Callable[[str], str | None]) -> dict[str, list[str]]:
    """Group the commits that have identical wheels.

    Each group's key is its oldest commit, since that is the one which made any step.
    """
    groups: dict[str, list[str]] = {}
    for commit in commits:
        groups.setdefault(identity(commit) or commit, []).append(commit)
    return {group[0]: group for group in groups.values()}


def coarse_to_fine(items: Sequence[T]) -> list[T]:
    """The last, the first, and then the middle of the widest gap."""
    order = [len(items) - 1, 0][: len(items)]
    gaps = collections.deque([(0, len(items) - 1)])
    while gaps:
        low, high = gaps.popleft()
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            gaps += [(low, middle), (middle, high)]
    return [items[index] for index in order]
