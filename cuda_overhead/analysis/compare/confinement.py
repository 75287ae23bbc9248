"""Whether a change of source is confined to the bodies of functions.

Such a change can affect only a process that runs one of those functions. Any other change is one to
code that runs at import, and can reach anything.
"""

import bisect
import re
from itertools import takewhile

from cuda_overhead.analysis.causes import outline
from cuda_overhead.analysis.causes.outline import FunctionKey, SourceStatement
from cuda_overhead.analysis.causes.source_diff import ChangedFunction, SourceDiff
from cuda_overhead.model.causes.source_files import SourceFile

_WITH_FUNCTIONS = (".py", ".pyx", ".pxi")
"""In C++ a function can also run as a module loads, and a .pxd file declares what others import."""
_VERSION_FILE = "_version.py"
"""A checkout's build writes the commit's hash into it."""
_PLAIN_DECORATOR = re.compile(r"\d+ @(property|staticmethod|classmethod)")
_PLAIN_SIGNATURE = re.compile(r"[^(]*\([^()]*\)[^(]*")
"""It calls nothing to make its default values."""
_C_FUNCTION = re.compile(r"\d+ cp?def")
_DIRECTIVE = re.compile(r"(?m)^\s*#\s*(?:cython|distutils)\s*:.*")


def is_version_file(name: str) -> bool:
    return name.endswith(f"/{_VERSION_FILE}")


def changed_bodies(diff: SourceDiff) -> list[ChangedFunction] | None:
    """Return the changed and the new functions, or None if anything else has changed."""
    for old, new in diff.changed_files():
        if not (old and new and old.name == new.name and new.name.endswith(_WITH_FUNCTIONS)):
            return None
        before, after = (_code(diff.outline(file)[outline.OUTSIDE]) for file in (old, new))
        if before != after and not is_version_file(new.name):
            return None
    functions = list(diff.changed_functions())
    return functions if all(map(_is_confined, functions)) else None


def files_changed_throughout(diff: SourceDiff, functions: list[ChangedFunction]) -> set[str]:
    """Return the files in which a function may behave otherwise, though its own text is the same.

    The compiler can fold a C function into its callers. A directive in a comment changes how all
    is compiled. And a function that moves among the import's statements may replace another.
    """
    found = {
        function.new_file.name
        for function in functions
        if function.new_file and _C_FUNCTION.match(_heading(function.whole.new)[-1].code)
    }
    for old, new in diff.changed_files():
        assert old
        assert new
        has_moved = not _places(diff, old).items() <= _places(diff, new).items()
        if has_moved or _DIRECTIVE.findall(old.text) != _DIRECTIVE.findall(new.text):
            found.add(new.name)
    return found


def _places(diff: SourceDiff, file: SourceFile) -> dict[FunctionKey, tuple[int, int]]:
    """Return for each function how many of the import's statements precede it, and its indent."""
    functions, lines = dict(diff.outline(file)), file.text.split("\n")
    outside = [statement.first for statement in functions.pop(outline.OUTSIDE)]
    starts = {key: statements[0].first for key, statements in functions.items()}
    return {
        key: (bisect.bisect(outside, start), len(lines[start - 1]) - len(lines[start - 1].lstrip()))
        for key, start in starts.items()
    }


def _is_confined(function: ChangedFunction) -> bool:
    """A removed function leaves nothing to watch, and its callers may now find another."""
    old, new = (_code(_heading(statements)) for statements in function.whole)
    if old or not new:
        return old == new
    *decorators, signature = new
    is_special = function.name.endswith("__")  # it changes its class without ever being called
    is_plain = all(map(_PLAIN_DECORATOR.fullmatch, decorators))
    return is_plain and not is_special and bool(_PLAIN_SIGNATURE.fullmatch(signature))


def _heading(statements: list[SourceStatement]) -> list[SourceStatement]:
    """Return a function's decorators and signature, which run when it is defined."""
    decorators = list(takewhile(lambda statement: statement.is_decorator, statements))
    return statements[: len(decorators) + 1]


def _code(statements: list[SourceStatement]) -> list[str]:
    return [statement.code for statement in statements]
