"""Split a source file into its functions and their statements, without comments or docstrings.

Python, Cython and C++ have no parser in common, and all that is needed is where a function is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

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
_C_COMMENT_OR_STRING = re.compile(rf"/\*.*?\*/|//[^\n]*|{_STRING}", re.DOTALL)
_C_FUNCTION = re.compile(r"(operator\s*(?:\(\))?[^\s(]*|[\w:~]+)\s*\(")
_C_NO_FUNCTION = ("__attribute__", "__declspec", "alignas", "decltype")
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

    A function starts at the first line of its signature.
    """
    found, depth = _Builder(), 0
    waiting: list[SourceStatement] = []
    function: list[SourceStatement] | None = None
    signature = ""
    lines = zip(_blanked(text, "").split("\n"), _blanked(text, '""').split("\n"), strict=True)
    for number, (code, shape) in enumerate(lines, 1):
        if not (code := code.strip()):
            continue
        statement = SourceStatement(
            number, number, "".join(code.split()), not _C_WITHOUT_CODE.fullmatch(code)
        )
        if function is None:
            waiting.append(statement._replace(has_code=False))
            signature += "" if code.startswith("#") else f" {shape}"
            if "{" in shape and (name := _c_function_name(signature.partition("{")[0])):
                function, depth = found.start(name), 0
            if function is not None or code.startswith("#") or re.search("[;{}]", shape):
                (found.outline[OUTSIDE] if function is None else function).extend(waiting)
                waiting, signature = [], ""
        else:
            function.append(statement)
        depth += shape.count("{") - shape.count("}")
        if depth <= 0:
            function = None
    return found.outline


def _blanked(text: str, string: str) -> str:
    """Return C without its comments, and with `string`, if that is given, for each string."""

    def replacement(match: re.Match[str]) -> str:
        is_comment = match[0].startswith("/")
        return (
            ("" if is_comment else string) + "\n" * match[0].count("\n")
            if is_comment or string
            else match[0]
        )

    return _C_COMMENT_OR_STRING.sub(replacement, text)


def _c_function_name(signature: str) -> str | None:
    if re.match(r"\s*(namespace|struct|class|enum|union)\b[^(]*$|[^(]*[^=!<>]=[^=(]", signature):
        return None
    return next(
        (name for name in _C_FUNCTION.findall(signature) if name not in _C_NO_FUNCTION), None
    )
