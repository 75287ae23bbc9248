"""What the user's source says about a sampled place: its loops, and the expression that ran."""

import ast
import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence

from cuda_overhead.model.causes.stacks import NamedStack, StackFrame

ReadLines = Callable[[str], Sequence[str]]
"""Returns the lines of the file at a path, or none."""
_LOOPS = (
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class UsersSource:
    def __init__(self, read_lines: ReadLines) -> None:
        self.lines = read_lines
        self._tree = functools.cache(self._parse)
        self.nodes_around = functools.cache(self._nodes_around)

    def text(self, frame: StackFrame) -> str:
        lines = self.lines(frame.path) if frame.is_python else ()
        return "".join(lines[frame.line - 1 : frame.line]).strip()

    def is_in_a_loop(self, stack: NamedStack) -> bool:
        """Return whether any of the user's lines in the stack stands inside a loop."""
        return any(self._stands_in_a_loop(frame) for frame in stack if frame.is_users_line)

    def _stands_in_a_loop(self, frame: StackFrame) -> bool:
        inside_out = reversed(self.nodes_around(frame))
        nearest = next((node for node in inside_out if isinstance(node, _LOOPS + _SCOPES)), None)
        return isinstance(nearest, _LOOPS)

    def _nodes_around(self, frame: StackFrame) -> list[ast.AST]:
        """Return the nodes that hold the frame's place, from the outermost to the innermost."""
        return list(_holding(self._tree(frame.path), (frame.line, frame.column)))

    def _parse(self, path: str) -> ast.Module:
        """A file may have changed since it ran, or be for a newer Python."""
        unreadable = contextlib.suppress(SyntaxError, ValueError, RecursionError)
        with unreadable, warnings.catch_warnings(action="ignore"):
            return ast.parse("".join(self.lines(path)))
        return ast.Module([], [])


def _holding(root: ast.AST, place: tuple[int, int]) -> Iterator[ast.AST]:
    def holds(node: ast.AST) -> bool:
        if not isinstance(node, ast.stmt | ast.expr):  # such as a keyword, or an `except` clause
            return any(map(holds, ast.iter_child_nodes(node)))
        end = node.end_lineno or 0, node.end_col_offset or 0
        return (node.lineno, node.col_offset) <= place < end

    node: ast.AST | None = root
    while node and (node := next(filter(holds, ast.iter_child_nodes(node)), None)):
        yield node
