"""Whether a change of source is confined to the bodies of functions.

Such a change can affect only a process that runs one of those functions. Any other change is one to
code that runs at import, and can reach anything.
"""

import re
from itertools import takewhile

from cuda_overhead.analysis import outline
from cuda_overhead.analysis.outline import Statement
from cuda_overhead.analysis.source_diff import ChangedFunction, SourceDiff

_WITH_FUNCTIONS = (".py", ".pyx", ".pxi")
"""In C++ a function can also run as a module loads, and a .pxd file declares what others import."""
_VERSION_FILE = "_version.py"
"""A checkout's build writes the commit's hash into it."""
_PLAIN_DECORATOR = re.compile(r"\d+ @(property|staticmethod|classmethod)")
_PLAIN_SIGNATURE = re.compile(r"[^(]*\([^()]*\)[^(]*")
"""It calls nothing to make its default values."""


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


def _is_confined(function: ChangedFunction) -> bool:
    """A removed function leaves nothing to watch, and its callers may now find another."""
    old, new = (_code(_heading(statements)) for statements in function.whole)
    if old or not new:
        return old == new
    *decorators, signature = new
    is_special = function.name.endswith("__")  # it changes its class without ever being called
    is_plain = all(map(_PLAIN_DECORATOR.fullmatch, decorators))
    return is_plain and not is_special and bool(_PLAIN_SIGNATURE.fullmatch(signature))


def _heading(statements: list[Statement]) -> list[Statement]:
    """Return a function's decorators and signature, which run when it is defined."""
    decorators = list(takewhile(lambda statement: statement.is_decorator, statements))
    return statements[: len(decorators) + 1]


def _code(statements: list[Statement]) -> list[str]:
    return [statement.code for statement in statements]
