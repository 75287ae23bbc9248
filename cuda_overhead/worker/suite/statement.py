"""An operation whose body is a piece of text."""

import builtins
import functools
import textwrap
import types
from typing import Any

from cuda_overhead.worker.suite.operation import Operation


class Statement(Operation):
    """Set-up gives the text, and fills `scope` with the names that the text uses.

    The text is compiled into a method of its own, so nothing stands between the loop and the call.
    A subclass names its layer by `time_<layer> = Statement.run`.
    """

    text: str

    def __init__(self) -> None:
        super().__init__()
        self.scope: dict[str, Any] = {"__builtins__": builtins}

    def compiled(self) -> types.FunctionType:
        """Return the text as a method, which the runner times in place of `run`."""
        return types.FunctionType(_code(self.text), self.scope)

    def run(self) -> None:
        self.compiled()(self)


@functools.cache
def _code(text: str) -> types.CodeType:
    source = f"def statement(self):\n{textwrap.indent(text, '    ')}"
    code: types.CodeType = compile(source, "<statement>", "exec").co_consts[0]
    return code
