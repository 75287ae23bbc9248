"""Divide one series' instructions among the places of the subject's source, each with its kind.

A place is a compiled line, a Python function, or a stripped module's calls of one function. It pays
for all that it calls outside the subject. The driver's own work, and the body's, are at no place.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cuda_overhead.analysis.causes import boundary, symbols
from cuda_overhead.analysis.causes.boundary import Frame, Profile
from cuda_overhead.analysis.causes.waste import kinds
from cuda_overhead.analysis.work.callgrind import Node
from cuda_overhead.model.causes.source_files import SourceFile, SourceLine
from cuda_overhead.model.causes.waste import WasteKind, WastePlace

LEAST_INSTRUCTIONS = 20
"""A place that costs a call less is left out."""
_INTERPRETER = "_PyEval_EvalFrameDefault"
_TYPE_SLOT = re.compile(r"(.*)\.tp_(new|dealloc)\w*")
_OF_A_PYTHON_CLASS = {"object_new": ("", "new"), "subtype_dealloc": ("", "dealloc")}
_GENERAL = re.compile(
    r"_PyObject_FastCall|0x|__[Pp]yx|_?PyObject_(Vectorcall|Call|MakeTpCall)"
    r"|\w*vectorcall|_Py_Dealloc|(type|cfunction)_call"
)
"""The names that only say that something is called."""


@dataclass(frozen=True)
class Surroundings:
    """What dividing a profile needs beside it."""

    packages: Mapping[str, str]
    """The subject's modules, each with its package."""
    files: Mapping[str, SourceFile]
    python_lines: Mapping[str, list[int]]
    """Those that the series runs, by file."""
    needless_calls: Mapping[str, float]


class _Payer(NamedTuple):
    """The code of the subject that pays for what is running."""

    frame: Frame
    line: SourceLine | None = None
    kind: WasteKind = "other"
    callee: str = ""


_Shares = Mapping[_Payer, float]


@dataclass
class _Inside:
    """What a call does before it comes back into the subject's own functions."""

    symbols: set[str] = field(default_factory=set)
    python: list[Frame] = field(default_factory=list)
    made: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    """The types whose objects it makes and drops. Any class of Python code is named ""."""

    @property
    def definition(self) -> WasteKind | None:
        """The kind of a call that is itself an import, or makes a class or a function."""
        started = set() if self.python else set(map(kinds.started_by, self.symbols))
        if "import" in started:
            return "import"
        if kinds.MAKES_A_CLASS in self.symbols:
            return "class"
        return "function" if "function" in started else None


def of_profile(profile: Profile, around: Surroundings) -> tuple[tuple[WastePlace, float], ...]:
    """Return each place with its instructions in one call."""
    walker = _Walker(profile, around)
    walker.visit(profile.body, {}, below_compiled=False)
    # Telling Python's functions apart makes their calls dearer, so the whole is scaled back.
    told_apart = boundary.size(profile.body) / profile.calls - profile.empty
    factor = min(1.0, profile.instructions / told_apart) if told_apart > 0 else 1.0
    by_callee = defaultdict[WastePlace, Counter[str]](Counter)
    for payer, cost in walker.with_whole_lines():
        by_callee[_place(payer, around)][payer.callee] += round(cost)
    found = []
    for place, costs in by_callee.items():
        callee, most = costs.most_common(1)[0]
        named = callee if callee and (2 * most > costs.total() or place.kind == "driver") else None
        if (instructions := round(costs.total() * factor / profile.calls)) >= LEAST_INSTRUCTIONS:
            found.append((replace(place, callee=named), float(instructions)))
    return tuple(found)


def _place(payer: _Payer, around: Surroundings) -> WastePlace:
    frame, kind = payer.frame, payer.kind
    package = next(
        p for module, p in around.packages.items() if symbols.is_within(frame.place, [module])
    )
    if payer.line:
        return WastePlace(kind, package, frame.function, *payer.line)
    if frame.kind == "python":
        file, ran = around.files.get(frame.place), around.python_lines.get(frame.place, ())
        line, *more = (file and kinds.lines_in_python(kind, file, frame.line, ran)) or [frame.line]
        return WastePlace(kind, package, frame.function, frame.place, line, other_lines=tuple(more))
    function = f"{frame.function} in {frame.place}" if frame.function else frame.place
    is_apart = kind == "driver" or (kind == "other" and not frame.function)
    return WastePlace(
        kind, package, function, callee=payer.callee if is_apart and payer.callee else None
    )


class _Walker:
    def __init__(self, profile: Profile, around: Surroundings) -> None:
        self._profile, self._needless = profile, around.needless_calls
        self._stripped = profile.stripped()
        self._compiled = functools.cache(self._compiled_function)
        self._raises = any(kinds.RAISES.fullmatch(_symbol(node)) for node in profile.body.walk())
        self._costs: dict[_Payer, float] = defaultdict(float)
        self._whole_lines: dict[SourceLine | None, WasteKind] = {}

    def with_whole_lines(self) -> Iterator[tuple[_Payer, float]]:
        """Yield the costs. A compiled line that imports or defines something does nothing else."""
        for payer, cost in self._costs.items():
            kind = self._whole_lines.get(payer.line) if payer.line else None
            yield payer._replace(kind=kind or payer.kind), cost

    def visit(self, node: Node, payers: _Shares, *, below_compiled: bool) -> None:
        """Charge the node and all below it. `payers` share what is not the subject's own code."""
        if _is_nvidias(node):
            return
        if frame := self._own_function(node):
            self._visit_own(node, frame, below_compiled=below_compiled)
            return
        if kind := self._started_by(node):
            payers = _marked(payers, kind)
        self._charge(payers, boundary.own_instructions(node))
        for callee in node.callees:
            self.visit(callee, payers, below_compiled=below_compiled)

    def _visit_own(self, node: Node, frame: Frame, *, below_compiled: bool) -> None:
        is_python = frame.kind == "python"
        base = _Payer(frame, kind="python" if is_python and below_compiled else "other")
        lines = {} if is_python else self._profile.compiled_lines.get(frame.place, {})
        running = list(_interpreting(node)) if is_python else [node]
        own = sum(map(boundary.own_instructions, running))
        self._charge(_at(node.by_address, lines, base), own)
        calls = {c: self._inside(c) for each in running for c in each.callees if c not in running}
        at_calls = {c: _at(node.call_sites.get(c, {}), lines, base) for c in calls}
        makers = {name: at_calls[c] for c, inside in calls.items() for name in inside.made}
        dropped = {name for inside in calls.values() for name in inside.dropped if name in makers}
        for callee, inside in calls.items():
            payers = _with_callee(at_calls[callee], self._name_of_call(callee, inside))
            if self._charge_needless_call(callee, payers):
                continue
            if kind := inside.definition:
                payers = _marked(payers, kind)
                self._whole_lines |= {payer.line: kind for payer in payers}
            elif kinds.started_by(_symbol(callee)) == "gil":
                called = _driver_calls(node)
                payers = _marked(payers, "gil") if called and kinds.cannot_block(called) else payers
            elif inside.python and not is_python:
                ours = next((each for each in inside.python if each.is_project), None)
                payers = {_Payer(ours, kind="python"): 1.0} if ours else _marked(payers, "python")
            elif names := dropped & (inside.made | inside.dropped):
                payers = _marked(makers[min(names)], "object")
            self.visit(callee, payers, below_compiled=below_compiled or not is_python)

    def _charge_needless_call(self, callee: Node, payers: _Shares) -> bool:
        """Charge all of a call whose only job is a needless driver call, with its wrappers."""
        if not self._needless:
            return False
        nodes = list(callee.walk())
        names = _driver_calls(callee)
        if len(names) != 1 or (name := names.pop()) not in self._needless:
            return False
        if not all(name in each.function for each in filter(self._is_named_code, nodes)):
            return False
        cost, share = sum(map(boundary.own_instructions, nodes)), self._needless[name]
        self._charge(_with_callee(_marked(payers, "driver"), name), share * cost)
        return True

    def _is_named_code(self, node: Node) -> bool:
        frame = self._own_function(node)
        return bool(frame and (frame.function or frame.kind == "python"))

    def _started_by(self, node: Node) -> WasteKind | None:
        kind = kinds.started_by(_symbol(node))
        return None if kind == "gil" or (kind == "exception" and not self._raises) else kind

    def _inside(self, call: Node) -> _Inside:
        found, waiting = _Inside(), [call]
        while waiting:
            node = waiting.pop()
            if boundary.runs_python(node) and node.calls >= call.calls:
                found.python.append(self._profile.python_function(node))
            if _is_nvidias(node) or self._own_function(node):
                continue
            found.symbols.add(symbol := _symbol(node))
            if slot := self._slot(node):
                (found.made if slot[1] == "new" else found.dropped).add(slot[0])
            if kinds.started_by(symbol) != "import":
                waiting += node.callees
        return found

    def _slot(self, node: Node) -> tuple[str, str] | None:
        """Return the type and "new" or "dealloc", if the node makes or drops an object."""
        if not node.function.startswith("__pyx_tp_"):
            return _OF_A_PYTHON_CLASS.get(node.function)
        module = symbols.module(node.binary, self._profile.roots) or ""
        found = _TYPE_SLOT.fullmatch(symbols.source_name(node.function, module) or "")
        return (found[1], found[2]) if found else None

    def _name_of_call(self, callee: Node, inside: _Inside) -> str:
        """Return the dearest named function that a call leads to, past Cython's helpers."""
        if inside.python:
            return inside.python[0].function
        while callee.callees and _GENERAL.match(callee.function):
            callee = max(callee.callees, key=lambda each: sum(n.own for n in each.walk()))
        return "" if _GENERAL.match(callee.function) else _symbol(callee)

    def _own_function(self, node: Node) -> Frame | None:
        """Return the subject's function that the node is. A helper is part of its caller."""
        if boundary.runs_python(node):
            function = self._profile.python_function(node)
            return function if function.is_project else None
        frame, is_helper = self._compiled(node.function, node.binary)
        lines = self._profile.compiled_lines.get(frame.place, {}) if frame and is_helper else {}
        is_in_source = not node.function.startswith("__") and not lines.keys().isdisjoint(
            node.by_address
        )
        return frame if not is_helper or is_in_source else None

    def _compiled_function(self, symbol: str, binary: str) -> tuple[Frame | None, bool]:
        """Return a function of the subject's modules, and whether its name is that of a helper."""
        module = symbols.module(binary, self._profile.roots)
        if not (module and symbols.is_within(module, self._profile.under_test)):
            return None, False
        name = "" if module in self._stripped else symbols.source_name(symbol, module)
        frame = Frame(
            "native",
            symbols.plain(symbol).partition("<")[0] if name is None else name,
            module,
            is_under_test=True,
        )
        return frame, name is None or bool(_TYPE_SLOT.fullmatch(name))

    def _charge(self, payers: _Shares, instructions: float) -> None:
        for payer, share in payers.items():
            self._costs[payer] += instructions * share


def _interpreting(runner: Node) -> Iterator[Node]:
    """Yield the nodes from a Python function's runner down to the loop that interprets it."""
    yield (node := runner)
    while node.function != _INTERPRETER and node.callees:
        yield (node := node.callees[0])


def _is_nvidias(node: Node) -> bool:
    """What the driver, the runtime and the compilers do is not the subject's to save."""
    return node.binary.rpartition("/")[2].startswith(("libcu", "libnv"))


def _driver_calls(node: Node) -> set[str]:
    if boundary.is_in_the_driver(node):
        return {boundary.driver_function(node)}
    return set[str]().union(*map(_driver_calls, node.callees))


def _symbol(node: Node) -> str:
    return symbols.plain(node.function)


def _at(costs: Mapping[int, int], lines: Mapping[int, SourceLine], payer: _Payer) -> _Shares:
    """Return the payer once for each line that these addresses have, with that line's share."""
    if not (lines and (total := sum(costs.values()))):
        return {payer: 1.0}
    found: dict[_Payer, float] = defaultdict(float)
    for address, cost in costs.items():
        found[payer._replace(line=lines.get(address))] += cost / total
    return found


def _marked(payers: _Shares, kind: WasteKind) -> _Shares:
    """The outermost kind stands, so an exception inside an import is part of the import."""
    return {
        payer._replace(kind=kind) if payer.kind in ("other", "python") else payer: share
        for payer, share in payers.items()
    }


def _with_callee(payers: _Shares, callee: str) -> _Shares:
    return {payer._replace(callee=callee): share for payer, share in payers.items()}
