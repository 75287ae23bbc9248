"""Explain start-up by the modules that it imports, from the logs of `python -X importtime`."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis.causes import function_costs
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.causes.why import Flame
from cuda_overhead.model.series import Series
from cuda_overhead.worker.packages import package_of

RUNS = 12
"""Of each side, in alternation. The fastest time of each module stands."""
AHEAD = 7
"""A time differs if so many runs of one side beat every run of the other: 1 in 220 by chance."""
LEAST_CHANGE, LEAST_IMPORT_SHARE = 0.1, 0.01
"""It must also change by that much of itself, and any cause must be that much of the whole."""

_LINE = re.compile(r"^import time: +(\d+) \| +\d+ \| ( *)(\S+)$", re.MULTILINE)

ImportChain = tuple[str, ...]


@dataclass(frozen=True)
class ImportLog:
    wall_ns: float
    log: str


class _Side:
    def __init__(self, runs: Sequence[ImportLog]) -> None:
        self.chains: dict[str, ImportChain] = {}
        self.own_ns: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(runs))
        for number, run in enumerate(runs):
            chain: ImportChain = ()
            # A module's line follows those of its imports. If it has two, the first did the work.
            for own_us, indent, module in reversed(_LINE.findall(run.log)):
                self.chains[module] = chain = (*chain[: len(indent) // 2], module)
                self.own_ns[module][number] += int(own_us) * 1e3
        self.wall_ns = [run.wall_ns for run in runs]
        self.least_ns = {module: min(each) for module, each in self.own_ns.items()}
        # No whole run is as undisturbed as each of its parts has been, so the total is their sum.
        outside = (
            ns - sum(own) for ns, *own in zip(self.wall_ns, *self.own_ns.values(), strict=True)
        )
        self.total_ns = sum(self.least_ns.values()) + min(outside, default=0)


def explain(
    series: Series,
    base: Sequence[ImportLog],
    head: Sequence[ImportLog],
    under_test: Collection[str],
) -> tuple[Explained, Flame] | None:
    """Explain a start-up time by the modules imported, or return None if nothing changed.

    If `base` has no runs, every module counts as new.
    """
    old, new = _Side(base), _Side(head)
    totals = old.total_ns, new.total_ns
    found = [_cause(chain, 0, ns) for chain, ns in _only_in(new, old, under_test).items()]
    found += [_cause(chain, ns, 0) for chain, ns in _only_in(old, new, under_test).items()]
    found += [
        _cause(new.chains[module], old.least_ns[module], new.least_ns[module])
        for module in old.chains.keys() & new.chains.keys()
        if _differs(old.own_ns[module], new.own_ns[module])
    ]
    found = [cause for cause in found if abs(cause.change) >= LEAST_IMPORT_SHARE * max(totals)]
    if base and not found and not _differs(old.wall_ns, new.wall_ns):
        return None
    chains = old.chains | new.chains
    stacks = ({chains[module]: ns for module, ns in s.least_ns.items()} for s in (old, new))
    told = function_costs.explained(series, "ns", *totals, found)
    return told, Flame(told.name, told.unit, *stacks)


def _differs(*both: list[float]) -> bool:
    faster, slower = sorted(map(sorted, both))
    return faster[AHEAD - 1] < slower[0] and slower[0] > faster[0] * (1 + LEAST_CHANGE)


def _only_in(side: _Side, other: _Side, under_test: Collection[str]) -> dict[ImportChain, float]:
    """The modules that the other side lacks, by the chain to the module or package that pays."""
    shared = set(map(package_of, other.chains))
    leaders: dict[str, ImportChain] = {}
    found: dict[ImportChain, float] = defaultdict(float)
    for module, chain in reversed(side.chains.items()):
        if module in other.chains:
            continue
        # A new package pays for the new modules that it imports. With one side all are new, and
        # then those under test would pay for everything.
        packages = list(map(package_of, chain))
        paying = [p for p in packages if p not in shared and (shared or p not in under_test)]
        payer = paying[0] if paying else packages[-1]
        leading = chain if payer in shared else (*chain[: packages.index(payer)], payer)
        found[leaders.setdefault(leading[-1], leading)] += side.least_ns[module]
    return found


def _cause(chain: ImportChain, base: float, head: float) -> Cause:
    name = ", imported by ".join(reversed(chain[-2:]))
    return Cause(name, "import", base, head, chain=chain)
