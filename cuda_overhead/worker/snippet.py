"""The user's own statement as an operation, for `cuda-overhead timeit` and what it saves."""

import ast
import builtins
import gc
import linecache
import os
import sys
import types
from typing import Any, ClassVar

from cuda_overhead.worker.fixtures import gpu
from cuda_overhead.worker.statement import Statement

SET_UP_FILE, STATEMENT_FILE = "<setup>", "<statement>"


class Snippet(Statement):
    """As in Python's timeit, the statement sees the names of the set-up, and may rebind them.

    The set-up runs once in each process, since it may import a library or compile a kernel.
    """

    setup_text: ClassVar[str] = ""
    folder: ClassVar[str | None] = None
    """The working directory, if that is not the workspace."""
    import_path: ClassVar[tuple[str, ...]] = ()
    """Folders to import from, after the build under test."""
    allows_not_ready = True
    _names: ClassVar[dict[str, Any]]
    _context: ClassVar[Any]
    _code: ClassVar[types.CodeType]

    @classmethod
    def prepare(cls) -> None:
        if "_code" in vars(cls):
            return
        sys.path[1:1] = cls.import_path
        if cls.folder:
            os.chdir(cls.folder)
            sys.dont_write_bytecode = True  # nothing is to be left among the user's files
        cls._names = {"__builtins__": builtins, "__name__": "__timeit__"}
        exec(
            compile(_shown_in_tracebacks(cls.setup_text, SET_UP_FILE), SET_UP_FILE, "exec"),
            cls._names,
        )
        gc.collect()  # or the set-up's objects would soon set off a full collection
        cls._context = gpu.cu.cuCtxGetCurrent()
        cls._code = _as_method(_shown_in_tracebacks(cls.text, STATEMENT_FILE))

    def compiled(self) -> types.FunctionType:
        return types.FunctionType(self._code, self._names)

    def setup(self) -> None:
        """The reference workload shares the process, and leaves its own context current."""
        gpu.cu.cuCtxSetCurrent(self._context)

    def quiesce(self) -> None:
        if int(gpu.cu.cuCtxGetCurrent()):
            gpu.cu.cuCtxSynchronize()

    def teardown(self) -> None:
        self.quiesce()


def _shown_in_tracebacks(text: str, file: str) -> str:
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    return text


def _as_method(text: str) -> types.CodeType:
    """Return the code of a method with that body, in which every name that it binds is global."""

    def compiled(body: list[ast.stmt]) -> types.CodeType:
        (method,) = (module := ast.parse("def statement(_operation): pass")).body
        assert isinstance(method, ast.FunctionDef)
        method.body = body or method.body
        constants = compile(ast.fix_missing_locations(module), STATEMENT_FILE, "exec").co_consts
        return next(each for each in constants if isinstance(each, types.CodeType))

    body = ast.parse(text, STATEMENT_FILE).body
    plain = compiled(body)
    annotated = {
        n.target.id
        for n in ast.walk(ast.Module(body, []))
        if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)
    }
    bound = sorted({*plain.co_varnames[1:], *plain.co_cellvars} - annotated)
    return compiled([ast.Global(bound), *body]) if bound else plain
