"""Cut a tree of C calls at the boundaries that a maintainer knows.

What remains are Python functions, the code of each extension module, the calls that this makes into
CPython or a C library, and driver calls. The interpreter's insides go to whichever of these ran
them, so its symbols are not needed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from cuda_overhead.analysis.causes import symbols, traced_lines
from cuda_overhead.analysis.causes.traced_lines import TracedLine
from cuda_overhead.analysis.work.callgrind import Node
from cuda_overhead.model.causes.explanation import CauseKind
from cuda_overhead.model.causes.source_files import SourceLine

BODY = "python_000"
"""cbaseline/counter/frames.c runs the Nth Python function in python_N, and the body is first."""
_HOOK, _DRIVER, _STUB = "frames.so", "libcuda.so.1", "???"


class Frame(NamedTuple):
    kind: CauseKind
    function: str = ""
    place: str = ""
    """The function's file or module."""
    line: int = 0
    callee: str = ""
    """What it calls, if that call is what is meant."""
    is_under_test: bool = False
    """Its place is in one of the subject's own packages."""

    def __str__(self) -> str:
        if self.kind == "python":
            where = f"{self.place}:{self.line}" if self.line else self.place
            return f"{self.function} ({where})" if where else self.function
        if self.kind == "driver":
            return f"{self.callee} in the driver"
        code = f"{self.function} in {self.place}" if self.function else self.place
        if self.callee:
            return f"{self.callee}, called by {code}"
        return code if self.function else f"the code of {code}"

    @property
    def owner(self) -> "Frame":
        """The code that makes this call into CPython or a library, or else itself."""
        return self._replace(kind="native", callee="") if self.callee and self.place else self

    @property
    def is_project(self) -> bool:
        """Whether the frame is the subject's own code, and not a call that leaves the subject."""
        return self.is_under_test and not self.callee and (self.kind != "python" or self.line > 0)


Stack = tuple[Frame, ...]
Spot = SourceLine | Frame | None
"""What pays for an instruction: a compiled line, a Python function, or no line at all."""
Shares = Mapping[Spot, float]
"""Fractions that add up to 1. A function that two lines call has a share of its cost on each."""


@dataclass(frozen=True)
class Profile:
    """One series on one side, from `calls` calls in which Python functions were told apart."""

    body: Node
    calls: int
    functions: Sequence[Frame]
    roots: Sequence[str]
    empty: float
    """What an empty body costs in that state."""
    instructions: float
    """The series' count, which is taken without that."""
    python_lines: Mapping[Frame, Mapping[int, TracedLine]] = field(default_factory=dict)
    """The lines of the body, and of the project's Python functions."""
    body_lines: Mapping[int, TracedLine] = field(default_factory=dict)
    """The lines of the body again, each with all that it calls."""
    python_callers: Mapping[Frame, SourceLine] = field(default_factory=dict)
    rare_lines: Mapping[Frame, int] = field(default_factory=dict)
    """For a Python function that has lines which run only now and then: the first of those."""
    compiled_lines: Mapping[str, Mapping[int, SourceLine]] = field(default_factory=dict)
    """By module and address."""
    under_test: Collection[str] = ()
    """The subject's modules."""

    def python_function(self, runner: Node) -> Frame:
        number, functions = int(runner.function.removeprefix("python_")), self.functions
        return functions[number] if number < len(functions) else Frame("python", "later functions")

    def addresses(self) -> dict[str, set[int]]:
        """Return the instructions that ran in each module."""
        found: dict[str, set[int]] = defaultdict(set)
        for node in self.body.walk():
            found[node.binary].update(node.by_address)
        named = ((symbols.module(binary, self.roots), own) for binary, own in found.items())
        return {module: own for module, own in named if module}

    def stripped(self) -> set[str]:
        """The modules that have no symbols for most of what ran in them."""
        balance: Counter[str] = Counter()
        for node in self.body.walk():
            balance[node.binary] += -node.own if node.is_named else node.own
        found = (symbols.module(binary, self.roots) for binary in +balance)
        return set(filter(None, found))


@dataclass(frozen=True)
class Costs:
    """Where the instructions of one call of a series go."""

    instructions: dict[Stack, float]
    calls: dict[Frame, float]
    lines: dict[tuple[Stack, SourceLine | None], float] = field(default_factory=dict)
    """The same instructions, each stack's divided among the lines that pay for it."""
    callers: dict[Frame, SourceLine] = field(default_factory=dict)


def size(body: Node) -> int:
    """The instructions of a body that calls no Python function, without those of frames.c."""
    return sum(node.own for node in body.walk()) - body.own


def cut(profile: Profile, stripped: Collection[str]) -> Costs:
    """Return a profile's costs by function and by line. The `stripped` modules are taken whole."""
    cutter = _Cutter(profile, stripped)
    cutter.visit(profile.body, (), (), {None: 1.0})
    costs = {stack: own / profile.calls for stack, own in cutter.own.items()}
    costs[profile.functions[0],] -= profile.empty
    # Being told apart makes a call from Python to Python dearer. The callers give that back.
    excess, calls = sum(costs.values()) - profile.instructions, cutter.python_calls
    for caller, count in calls.items():
        costs[caller] -= excess * count / calls.total()
    per_call = {frame: count / profile.calls for frame, count in cutter.calls.items()}
    callers = {frame: lines.most_common(1)[0][0] for frame, lines in cutter.callers.items()}
    lines = _by_line(costs, cutter.spots, profile)
    return Costs(costs, per_call, lines, callers)


def _by_line(
    costs: Mapping[Stack, float], spots: Mapping[Stack, Shares], profile: Profile
) -> dict[tuple[Stack, SourceLine | None], float]:
    parts = [
        (stack, spot, cost * share)
        for stack, cost in costs.items()
        for spot, share in _as_shares(spots.get(stack, {})).items()
    ]
    totals = defaultdict[Spot, float](float)
    for _, spot, cost in parts:
        totals[spot] += cost
    places = {spot: _places(profile, spot, total) for spot, total in totals.items()}
    found: dict[tuple[Stack, SourceLine | None], float] = defaultdict(float)
    for stack, spot, cost in parts:
        for place, share in places[spot].items():
            found[stack, place] += cost * share
    return found


def _places(profile: Profile, spot: Spot, cost: float) -> Mapping[SourceLine | None, float]:
    """Return the lines that pay a spot's whole cost, with their shares.

    A Python function's traced lines are of usual calls. The rest goes to its first rare line.
    """
    if not isinstance(spot, Frame):
        return {spot: 1.0}
    lines = profile.python_lines.get(spot, {})
    rare = max(0.0, cost - traced_lines.usual_cost(lines)) if spot in profile.rare_lines else 0.0
    parts = traced_lines.divide(cost - rare, lines)
    if rare:
        parts[profile.rare_lines[spot]] = rare
    if not (parts and cost):
        return {SourceLine(spot.place, spot.line): 1.0}
    return {SourceLine(spot.place, line): part / cost for line, part in parts.items()}


def _as_shares(amounts: Shares) -> Shares:
    total = sum(amounts.values())
    return {spot: amount / total for spot, amount in amounts.items()} if total else {None: 1.0}


class _Cutter:
    def __init__(self, profile: Profile, stripped: Collection[str]) -> None:
        self._profile, self._stripped = profile, stripped
        self._modules = {
            binary: symbols.module(binary, profile.roots)
            for binary in {node.binary for node in profile.body.walk()}
        }
        self.own: dict[Stack, float] = defaultdict(float)
        self.calls: Counter[Frame] = Counter()
        self.python_calls: Counter[Stack] = Counter()
        self.spots: dict[Stack, dict[Spot, float]] = defaultdict(lambda: defaultdict(float))
        self.callers: dict[Frame, Counter[SourceLine]] = defaultdict(Counter)

    def visit(self, node: Node, stack: Stack, payer: Stack, shares: Shares) -> None:
        """Charge the node and all below it.

        `payer` is the stack, or the Python function that the interpreter is on its way to. `shares`
        are the nearest lines of the project that led here.
        """
        before = stack
        lines: Mapping[int, SourceLine] = {}
        if _is_in(node, _HOOK) and not runs_python(node):
            for callee in filter(runs_python, node.callees):
                self.visit(callee, stack, payer, shares)
            return
        if runs_python(node):
            if stack and stack[-1].kind == "python":
                self.python_calls[stack] += node.calls
            stack = payer = self._enter(stack, self._profile.python_function(node), node)
        elif is_in_the_driver(node):
            stack = self._enter(stack, Frame("driver", callee=driver_function(node)), node)
            self._charge(stack, sum(each.own for each in node.walk()), shares)
            return
        elif module := self._modules[node.binary]:
            stack = payer = self._in_module(node, module, stack)
            lines = self._profile.compiled_lines.get(module, {})
        elif node.binary != _STUB and payer == stack and stack[-1].kind != "python":
            if function := self._leads_to(node):
                payer = (*stack, function)
            elif not stack[-1].callee:
                stack = payer = self._enter(stack, _call_out(stack[-1], node), node)
        if stack != before and (stack[-1].is_project or not before):
            shares = self._on_entry(stack[-1], shares, node)
        own = shares
        if payer != stack and payer[-1].is_project:  # the way into a function is its first line's
            own = {SourceLine(payer[-1].place, payer[-1].line): 1.0}
        self._charge(payer, own_instructions(node), _at(node.by_address, lines, own))
        for callee in node.callees:
            self.visit(callee, stack, payer, _at(node.call_sites.get(callee, {}), lines, shares))

    def _on_entry(self, frame: Frame, shares: Shares, node: Node) -> Shares:
        """Note the lines that call a function of the project, and return what pays inside it."""
        for spot, share in shares.items():
            caller = self._profile.python_callers.get(frame) if isinstance(spot, Frame) else spot
            if caller:
                self.callers[frame][caller] += round(node.calls * share)
        return {frame if frame.kind == "python" else None: 1.0}

    def _charge(self, payer: Stack, instructions: float, shares: Shares) -> None:
        self.own[payer] += instructions
        for spot, share in shares.items():
            self.spots[payer][spot] += instructions * share

    def _enter(self, stack: Stack, frame: Frame, node: Node) -> Stack:
        self.calls[frame] += node.calls
        return (*stack, frame)

    def _in_module(self, node: Node, module: str, stack: Stack) -> Stack:
        """A helper is part of whatever called it."""
        name = "" if module in self._stripped else symbols.source_name(node.function, module)
        is_under_test = symbols.is_within(module, self._profile.under_test)
        frame = Frame("native", name or "", module, is_under_test=is_under_test)
        return stack if name is None or frame == stack[-1] else self._enter(stack, frame, node)

    def _leads_to(self, node: Node) -> Frame | None:
        """The dearest Python function that this part of the interpreter runs on every call."""
        runners, waiting = [], [node]
        while waiting:
            if runs_python(each := waiting.pop()):
                runners += [each] * (each.calls >= node.calls)
            elif not self._modules[each.binary]:
                waiting += each.callees
        dearest = max(runners, key=lambda r: sum(each.own for each in r.walk()), default=None)
        return self._profile.python_function(dearest) if dearest else None


def _at(costs: Mapping[int, int], lines: Mapping[int, SourceLine], otherwise: Shares) -> Shares:
    """Return the lines of these addresses. A helper has none, and belongs to whatever called it."""
    if not (lines and any(costs.values())):
        return otherwise
    found: dict[Spot, float] = defaultdict(float)
    for address, cost in costs.items():
        for spot, share in ({lines[address]: 1.0} if address in lines else otherwise).items():
            found[spot] += cost * share
    return _as_shares(found)


def _call_out(caller: Frame, node: Node) -> Frame:
    library = PurePath(node.binary).name
    is_python = "python" in library  # the executable, libpython, or one of Python's own modules
    unnamed = f"an unnamed function of {'CPython' if is_python else library}"
    callee = symbols.plain(node.function) if node.is_named else unnamed
    return caller._replace(kind="cpython" if is_python else "native", callee=callee)


def own_instructions(node: Node) -> int:
    """Those of frames.c are not the series'."""
    return 0 if _is_in(node, _HOOK) else node.own


def is_in_the_driver(node: Node) -> bool:
    return _is_in(node, _DRIVER)


def driver_function(entry: Node) -> str:
    name = re.sub(r"(_v\d+)?(_ptsz|_ptds)?$", "", symbols.plain(entry.function))
    return re.sub(r"^spare_\d+$", "a newer function", name)


def _is_in(node: Node, library: str) -> bool:
    return node.binary.endswith(f"/{library}")


def runs_python(node: Node) -> bool:
    return _is_in(node, _HOOK) and node.function.startswith("python_")
