"""Tell the kinds of waste that recur, by the functions of CPython and of Cython that ran."""

import ast
import functools
import re
from collections.abc import Collection, Iterable

from cuda_overhead.model.causes.source_files import SourceFile
from cuda_overhead.model.causes.waste import WasteKind
from cuda_overhead.model.record import Audit

_STARTS: dict[WasteKind, str] = {
    "import": r"_?PyImport_\w+|__Pyx__?Import\w*|import_(from|name)",
    "function": r"_?PyFunction_(New\w*|From\w+)|__Pyx_\w*Function_New",
    "exception": r"_?PyErr_(?!Occurred|CheckSignals)\w+|_?PyTraceBack_\w+|do_raise"
    r"|__Pyx__?(AddTraceback|Raise\w*|\w*Exception\w*|ErrRestore\w*|ErrFetch\w*)",
    "gil": r"PyEval_(Save|Restore)Thread|PyGILState_(Ensure|Release)",
}
_ANY_START = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _STARTS.items()))
RAISES = re.compile(r"_?PyErr_(Set(Object|String|None)|Format\w*)|PyTraceBack_Here")
MAKES_A_CLASS = "PyType_Ready"

_CANNOT_BLOCK = re.compile(r"Get|Query|Is[A-Z]|(Push|Pop|Set)Current|ElapsedTime")
"""The driver functions that only look something up. Even a launch can wait for a full queue."""
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp
"""Before Python 3.12, each is a function."""
_STATEMENTS: dict[WasteKind, tuple[type[ast.AST], ...]] = {
    "import": (ast.Import, ast.ImportFrom),
    "class": (ast.ClassDef,),
    "function": (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp, *_COMPREHENSIONS),
    "exception": (ast.Raise, ast.ExceptHandler),
}


@functools.cache
def started_by(symbol: str) -> WasteKind | None:
    """Return the kind of all that runs inside a function of that name, if it has one."""
    found = _ANY_START.fullmatch(symbol)
    return next(kind for kind in _STARTS if found[kind]) if found else None


def cannot_block(driver_calls: Iterable[str]) -> bool:
    return all(map(_CANNOT_BLOCK.search, driver_calls))


def needless_calls(own: Audit, twin: Audit | None) -> dict[str, float]:
    """Return for each driver function which share of its calls could be left out.

    Those are the calls that the twin does not make. With no twin, they are the lookups that are
    repeated with the same arguments. A layer that takes another way than its twin has none, since
    its calls stand in for the twin's.
    """
    needed = twin.names if twin and set(twin.names) <= set(own.names) else None
    if needed is None:
        firsts = {repr((call.name, call.arguments)): call.name for call in own.calls}
        needed = [name for name in own.names if not cannot_block([name])]
        needed += [name for name in firsts.values() if cannot_block([name])]
    shares = {name: 1 - needed.count(name) / own.names.count(name) for name in own.names}
    return {name: share for name, share in shares.items() if share > 0}


def lines_in_python(
    kind: WasteKind, file: SourceFile, start: int, ran: Collection[int]
) -> list[int]:
    """Return the lines of that kind that ran in the Python function which starts at that line.

    Callgrind tells Python's functions apart, and not their lines.
    """
    function = _functions(file.text).get(start) if kind in _STATEMENTS else None
    inside = (node for part in function.body for node in ast.walk(part)) if function else ()
    lines = (vars(node)["lineno"] for node in inside if isinstance(node, _STATEMENTS[kind]))
    return sorted({line for line in lines if line in ran})


@functools.lru_cache(maxsize=64)
def _functions(source: str) -> dict[int, ast.FunctionDef]:
    """Return the functions by the line at which Python has them start."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # it is for a newer Python than this one
        return {}
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {
        min([each.lineno, *(x.lineno for x in each.decorator_list)]): each for each in functions
    }
