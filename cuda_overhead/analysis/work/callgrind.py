"""Read Callgrind's dumps."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_NAME = re.compile(r"(c?)(fn|ob)=\((\d+)\) ?(.*)")
_CLOCK = re.compile(r"fn=\((\d+)\) _*(?:clock_gettime|gettimeofday|time)[@'\n]")
_CALL = re.compile(r"\ncfn=\((\d+)\).*\ncalls=(\d+)")
_TOTALS = ("events", "summary")


class Totals(NamedTuple):
    instructions: int
    system_calls: int
    atomics: int


@dataclass(eq=False)
class Node:
    """A C function, as reached through one chain of callers."""

    function: str = ""
    """Its address, such as 0x12f0, where it has no symbol."""
    binary: str = ""
    own: int = 0
    calls: int = 0
    callees: list["Node"] = field(default_factory=list)
    by_address: Counter[int] = field(default_factory=Counter)
    """`own` for each instruction. Without --dump-instr, all is at the address 0."""
    call_sites: dict["Node", Counter[int]] = field(default_factory=dict)
    """For each callee, what the calls from each address cost in all."""

    @property
    def is_named(self) -> bool:
        return not self.function.startswith("0x")

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, callers first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.callees


def is_whole(dump: str) -> bool:
    return "\ntotals: " in dump


def totals(dump: str) -> Totals:
    """Return what the dump counted in all. Callgrind leaves out the zeros at a line's end."""
    events, summary = (re.findall(rf"^{key}: (.*)", dump, re.MULTILINE)[0] for key in _TOTALS)
    found = dict(zip(events.split(), map(int, summary.split()), strict=False))
    instructions, system_calls, atomics = (found.get(x, 0) for x in ("Ir", "sysCount", "Ge"))
    return Totals(instructions, system_calls and max(0, system_calls - _clock_reads(dump)), atomics)


def _clock_reads(dump: str) -> int:
    """Reading a clock is a system call only under Valgrind, which has no vDSO."""
    numbers = set(_CLOCK.findall(dump))
    return sum(int(calls) for callee, calls in _CALL.findall(dump) if callee in numbers)


def binaries(dump: str) -> set[str]:
    """Return the paths of the programs and libraries whose code ran."""
    return set(re.findall(r"^c?ob=\(\d+\) (/.*)", dump, re.MULTILINE))


def addresses(dump: str, below: tuple[str, ...]) -> dict[str, list[int]]:
    """Return the instructions that ran in each file below those paths, if the dump has any."""
    if "\npositions: instr" not in dump:
        return {}
    paths = dict(re.findall(r"\nc?ob=\((\d+)\) (.*)", dump))
    found: dict[str, set[str]] = {}
    for part in dump.split("\nob=(")[1:]:
        if (path := paths[part.partition(")")[0]]).startswith(below):
            found.setdefault(path, set()).update(re.findall(r"\n(0x[0-9a-f]+) ", part))
    return {path: sorted(int(address, 16) for address in own) for path, own in found.items()}


def costs_under(dump: str, callers: Collection[str]) -> dict[str, Counter[str]]:
    """Return each function's own instructions, grouped by which of those callers is nearest to it.

    A function counts as its own nearest caller, and "" stands for none of them. It needs
    --separate-callers, which puts a function's callers into its name.
    """
    nodes, chains = _graph(dump)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for node in nodes:
        nearest = next((name for name in chains[node] if name in callers), "")
        found[nearest][node.function] += node.own
    return found


def tree(dump: str, root: str) -> Node:
    """The calls from the outermost function of that name, in a dump with --separate-callers."""
    return trees(dump, [root])[root]


def trees(dump: str, roots: Collection[str]) -> dict[str, Node]:
    """Return `tree` for each of these functions that ran."""
    nodes, chains = _graph(dump)
    outermost_last = sorted(
        (n for n in nodes if n.function in roots), key=lambda n: -len(chains[n])
    )
    tops = {node.function: node for node in outermost_last}
    # Below the depth that Callgrind separates, a recursion meets itself. Each node counts once.
    for top in tops.values():
        placed = {top}
        for node in top.walk():
            node.callees = [each for each in dict.fromkeys(node.callees) if each not in placed]
            placed.update(node.callees)
    return tops


def _graph(dump: str) -> tuple[list[Node], dict[Node, list[str]]]:
    """Return the nodes, and for each its own name and then those of its callers."""
    nodes: dict[str, Node] = {}
    binaries: dict[str, str] = {}
    chains: dict[Node, list[str]] = {}
    binary, current, callee = "", Node(), Node()
    lines = iter(dump.split("\n"))
    for line in lines:
        if line[:1].isdigit() or line.startswith(("+", "-", "*")):
            address, cost = _cost_at(line)
            current.own += cost
            current.by_address[address] += cost
        elif line.startswith("calls="):
            callee.calls += int(line.removeprefix("calls=").split()[0])
            current.callees.append(callee)
            address, cost = _cost_at(next(lines))
            current.call_sites.setdefault(callee, Counter())[address] += cost
        elif found := _NAME.match(line):
            is_called, key, number, name = found.groups()
            if key == "ob":
                binaries.setdefault(number, name)
                binary = binary if is_called else binaries[number]
                continue
            if (node := nodes.get(number)) is None:
                node = nodes[number] = Node(name.partition("'")[0])
                chains[node] = name.split("'")
            if is_called:
                callee = node
            else:
                current, node.binary = node, binary
    return list(nodes.values()), chains


def _cost_at(line: str) -> tuple[int, int]:
    position, *costs = line.split()
    return int(position, 16) if position.startswith("0x") else 0, int(costs[0]) if costs else 0
