"""The user's own statement as an operation, for `cuda-overhead timeit` and what it saves."""

import ast
import builtins
import gc
import json
import linecache
import os
import sys
import types
from collections.abc import Sequence
from typing import Any, ClassVar

from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.statement import Statement

SET_UP_FILE, STATEMENT_FILE = "<setup>", "<statement>"
LAYER = "python"
_MODULE = "__timeit__"
_IN_A_FRESH_PROCESS = f"""\
_at, _folders, sys.dont_write_bytecode, _setup, _text = eval(sys.stdin.buffer.read())
sys.path[_at:_at] = _folders
sys.modules[{_MODULE!r}] = _module = type(sys)({_MODULE!r})
exec(compile(_setup, {SET_UP_FILE!r}, "exec"), vars(_module))
_code = compile(_text, {STATEMENT_FILE!r}, "exec")
"""


class _UsersCode(Operation):
    text: str
    setup_text: ClassVar[str] = ""
    folder: ClassVar[str | None] = None
    """The working directory, if that is not the workspace."""
    import_path: ClassVar[Sequence[str]] = ()
    """Folders to import from, after the build under test."""
    prefers_installed: ClassVar[bool] = False
    """The side is an environment, so those folders come after its own packages."""

    @classmethod
    def _enter_folder(cls) -> int:
        """Return where in sys.path the user's folders belong."""
        if cls.folder:
            os.chdir(cls.folder)
            sys.dont_write_bytecode = True  # nothing is to be left among the user's files
        return sys.maxsize if cls.prefers_installed else 1


class FreshSnippet(_UsersCode, FreshProcess):
    """A statement that does its work only once. Each time is that of a new interpreter's call."""

    def run_statement(self) -> None:
        folders = self._enter_folder(), self.import_path, sys.dont_write_bytecode
        # The texts go through the child's input, since anyone can read its command line.
        given = ascii((*folders, self.setup_text, self.text))
        self._run_child(_IN_A_FRESH_PROCESS, "", "exec(_code, vars(_module))", os.environ, given)


class Snippet(_UsersCode, Statement):
    """As in Python's timeit, the statement sees the names of the set-up, and may rebind them.

    The set-up runs once in each process, since it may import a library or compile a kernel.
    """

    allows_not_ready = True
    _names: ClassVar[dict[str, Any]]
    _context: ClassVar[Any]
    _code: ClassVar[types.CodeType]

    @classmethod
    def prepare(cls) -> None:
        if "_code" in vars(cls):
            return
        at = cls._enter_folder()
        sys.path[at:at] = cls.import_path
        if not cls.prefers_installed:  # a child Python finds the working directory by itself
            os.environ["PYTHONPATH"] = ":".join([os.environ["PYTHONPATH"], *cls.import_path[1:]])
        # A real module, since dataclasses and pickle look a class's module up by its name.
        sys.modules[_MODULE] = module = types.ModuleType(_MODULE)
        cls._names = vars(module)
        cls._names["__builtins__"] = builtins
        setup_text = _shown_in_tracebacks(cls.setup_text, SET_UP_FILE)
        exec(compile(setup_text, SET_UP_FILE, "exec"), cls._names)
        gc.collect()  # or the set-up's objects would soon set off a full collection
        cls._context = gpu.cu.cuCtxGetCurrent()
        cls._code = as_method(_shown_in_tracebacks(cls.text, STATEMENT_FILE))

    def compiled(self) -> types.FunctionType:
        return types.FunctionType(self._code, self._names)

    def setup(self) -> None:
        """Make the set-up's context current again, since the reference workload leaves its own."""
        gpu.cu.cuCtxSetCurrent(self._context)

    def quiesce(self) -> None:
        if int(gpu.cu.cuCtxGetCurrent()):
            gpu.cu.cuCtxSynchronize()

    def teardown(self) -> None:
        self.quiesce()


def base_and_body(*, is_fresh: bool) -> tuple[type[Operation], str]:
    """Return the class that a statement's operation derives from, and the method that runs it."""
    return (FreshSnippet, "run_statement") if is_fresh else (Snippet, "run")


def from_values(values: str) -> type[Operation]:
    """Make an operation from its attributes as JSON. "is_fresh" among them chooses the base.

    The host and the workers both call this, so the user's code, which may be secret, is in no file.
    """
    attributes = json.loads(values)
    base, body = base_and_body(is_fresh=attributes.pop("is_fresh"))
    own = {"made_from": values, f"time_{LAYER}": getattr(base, body)}
    return type("Statement", (base,), attributes | own)


def _shown_in_tracebacks(text: str, file: str) -> str:
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    return text


class _WithoutAnnotations(ast.NodeTransformer):
    """A global name may have no annotation in a function. Those of a class make its fields."""

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        return node


def as_method(text: str) -> types.CodeType:
    """Return the code of a method with that body, in which every name that it binds is global."""

    def compiled(body: list[ast.stmt]) -> types.CodeType:
        (method,) = (module := ast.parse("def statement(_operation): pass")).body
        assert isinstance(method, ast.FunctionDef)
        method.body = body or method.body
        constants = compile(ast.fix_missing_locations(module), STATEMENT_FILE, "exec").co_consts
        return next(each for each in constants if isinstance(each, types.CodeType))

    body = _WithoutAnnotations().visit(ast.parse(text, STATEMENT_FILE)).body
    plain = compiled(body)
    bound = sorted({*plain.co_varnames[1:], *plain.co_cellvars})
    return compiled([ast.Global(bound), *body]) if bound else plain
