"""Split a source file into its functions and their statements, without comments or docstrings.

C and C++ are parsed by tree-sitter. Python and Cython are split by their indents, since no parser
takes both together with the templates that some files are generated from.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

_PYTHON_LIKE = (".py", ".pyx", ".pxd", ".pxi", ".in")
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_LONG_STRING = "|".join(rf"{quotes}(?:\\.|[^\\])*?{quotes}" for quotes in ('"""', "'''"))
_PYTHON_TOKEN = re.compile(
    rf"(?P<comment>#[^\n]*|\{{\{{(?:if|elif|else|endif)\b.*?\}}\}})"
    rf"|{_LONG_STRING}|{_STRING}|\\\n|[^\n#\"'\\()\[\]{{}}]+|.",
    re.DOTALL,
)
_DOCSTRING = re.compile(rf"[rRuU]?(?:{_LONG_STRING}|{_STRING})", re.DOTALL)
_STRING_OR_BLANKS = re.compile(rf"({_LONG_STRING}|{_STRING})|\s+", re.DOTALL)
_PYTHON_HEADER = re.compile(
    r"(?:c?p?def +(?:\w+ +)*)?class +(?P<type>\w+)|(?:async +)?def +(?P<function>\w+)"
    r"|cp?def [^=]*?(?P<c_function>\w+)\(.*:$",
    re.DOTALL,
)
_PYTHON_WITHOUT_CODE = re.compile(r"(else|try|finally):$|pass$|global |nonlocal |cdef[ :][^=]*$")
_C_WITHOUT_CODE = re.compile(r"#.*|[{}();, ]*(else|try|do)?[{} ]*")


class SourceStatement(NamedTuple):
    first: int
    last: int
    code: str
    """Its text without blanks, but with its depth in Python. It is equal where the meaning is."""
    has_code: bool
    """Otherwise no instruction belongs to it, as with `else:` or a declaration."""

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    @property
    def is_decorator(self) -> bool:
        return self.code.startswith("0 @")


class FunctionKey(NamedTuple):
    name: str
    """With its class. It is empty for all that lies outside the functions."""
    overload: int = 0
    """Tells a setter from its getter, or a C++ overload from another."""


Outline = dict[FunctionKey, list[SourceStatement]]
OUTSIDE = FunctionKey("")


def of(name: str, text: str) -> Outline:
    return _of_python(text) if name.endswith(_PYTHON_LIKE) else _of_c(text)


@dataclass
class _Builder:
    outline: Outline = field(default_factory=lambda: {OUTSIDE: []})
    _seen: Counter[str] = field(default_factory=Counter)

    def start(self, name: str) -> list[SourceStatement]:
        key = FunctionKey(name, self._seen[name])
        self._seen[name] += 1
        return self.outline.setdefault(key, [])


class _Block(NamedTuple):
    """A class or a function that is open."""

    indent: int
    name: str
    statements: list[SourceStatement]


def _of_python(text: str) -> Outline:
    found = _Builder()
    blocks, decorators = [_Block(-1, "", found.outline[OUTSIDE])], []
    for first, last, indent, code in _logical_lines(text):
        while indent <= blocks[-1].indent:
            blocks.pop()
        if code.startswith("@"):  # it belongs to the function or the class that follows
            decorators.append(SourceStatement(first, last, f"0 {_without_blanks(code)}", False))
            continue
        if header := _PYTHON_HEADER.match(code):
            name = f"{blocks[-1].name}.{header[header.lastgroup or 0]}".lstrip(".")
            statements = blocks[-1].statements if header["type"] else found.start(name)
            blocks.append(_Block(indent, name, statements))
        has_code = not (header or _PYTHON_WITHOUT_CODE.match(code))
        plain = f"{indent - blocks[-1].indent} {_without_blanks(code)}"
        blocks[-1].statements.extend([*decorators, SourceStatement(first, last, plain, has_code)])
        decorators.clear()
    return found.outline


def _without_blanks(code: str) -> str:
    """Blanks inside a string have a meaning, so they stay."""
    has_string = '"' in code or "'" in code
    return _STRING_OR_BLANKS.sub(r"\1", code) if has_string else "".join(code.split())


def _logical_lines(text: str) -> Iterator[tuple[int, int, int, str]]:
    """Yield each statement's first and last line, its indent and its text."""
    parts, depth, first, line = list[str](), 0, 1, 1
    for token in _PYTHON_TOKEN.finditer(f"{text}\n"):
        word = token[0]
        if word == "\n" and depth <= 0:
            whole = "".join(parts)
            if (code := whole.strip()) and not _DOCSTRING.fullmatch(code):
                yield first, line, len(whole) - len(whole.lstrip()), code
            parts, depth, first = [], 0, line + 1
        elif not token["comment"]:
            parts.append(word)
            depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        line += word.count("\n")


def _of_c(text: str) -> Outline:
    """Outline C or C++ source, taking each line as a statement.

    A function starts at the first line of its signature. A lambda is part of what holds it.
    """
    source = bytearray(text.encode())
    tree = Parser(Language(tree_sitter_cpp.language())).parse(bytes(source))
    found = _Builder()
    owners: dict[int, tuple[list[SourceStatement], bool]] = {}
    """By row, from 0: the statements of the function that has it, and whether it is in the body."""
    for function in _outermost(tree.root_node, "function_definition"):
        if body := function.child_by_field_name("body"):  # one that is `= default` has none
            statements = found.start(_c_function_name(function))
            first_code_row = (body.named_children or [body])[0].start_point.row
            for row in range(function.start_point.row, function.end_point.row + 1):
                owners[row] = statements, row >= first_code_row
    for comment in _outermost(tree.root_node, "comment"):
        place = slice(comment.start_byte, comment.end_byte)
        source[place] = re.sub(rb"[^\n]", b" ", source[place])
    for row, line in enumerate(source.decode().split("\n")):
        if code := line.strip():
            statements, is_in_body = owners.get(row, (found.outline[OUTSIDE], False))
            has_code = is_in_body and not _C_WITHOUT_CODE.fullmatch(code)
            statements.append(SourceStatement(row + 1, row + 1, _without_blanks(code), has_code))
    return found.outline


def _outermost(root: Node, kind: str) -> Iterator[Node]:
    """Yield the nodes of that kind in their order, but none that lies inside another of them."""
    waiting = [root]
    while waiting:
        if (node := waiting.pop()).type == kind:
            yield node
        else:
            waiting += reversed(node.children)


def _c_function_name(function: Node) -> str:
    declarator = function.child_by_field_name("declarator") or function
    call = next(_outermost(declarator, "function_declarator"), None)
    name = (call and call.child_by_field_name("declarator")) or declarator
    return (name.text or b"").decode()
