"""The source of the C twins, and which of them an operation runs."""

import functools
import inspect
import re
import textwrap
from pathlib import Path

from cuda_overhead.worker.suite.operation import Operation

_DEFINITION = re.compile(r"^(?:TWIN\((\w+)|static\b[^(;=]*\b(\w+)\()", re.MULTILINE)
_BRACES = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]""", re.DOTALL)


class TwinSources:
    """The C twins of one folder of benchmarks. The files are read when they are first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def called_in(self, python: str) -> str:
        """Return the C code of the twins that this Python calls, each after its helpers."""
        names = dict.fromkeys(re.findall(r"\btwins\.(\w+)", python))
        return "\n\n".join(self._code[name] for name in names if name in self._code)

    def calls(self, operation: type[Operation], function: str) -> bool:
        """Return whether the operation's twin calls the C function of that name."""
        body = getattr(operation, "time_c", None)
        code = self.called_in(python_source(body)) if body else ""
        return bool(re.search(rf"\b{re.escape(function)}\s*\(", code))

    @functools.cached_property
    def _code(self) -> dict[str, str]:
        files = sorted(self._folder.glob("*.c"))
        return {
            k: v for file in files for k, v in _twins_in(file.read_text("utf-8", "replace")).items()
        }


@functools.cache
def python_source(function: object) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function)).strip()  # type: ignore[arg-type]
    except (OSError, TypeError):  # made by exec or functools.partial
        return ""


def _twins_in(text: str) -> dict[str, str]:
    twins, helpers = dict[str, str](), dict[str, str]()
    for match in _DEFINITION.finditer(text):
        code = _through_braces(text[match.start() :])
        if match[2]:
            helpers[match[2]] = code
            continue
        for name, helper in reversed(helpers.items()):  # C defines a function before its users
            if re.search(rf"\b{name}\(", code):
                code = f"{helper}\n\n{code}"
        twins[match[1]] = code
    return twins


def _through_braces(text: str) -> str:
    depth = 0
    for token in _BRACES.finditer(text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[0] == "}" and depth == 0:
            return text[: token.end()]
    return text
