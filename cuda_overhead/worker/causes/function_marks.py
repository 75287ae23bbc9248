"""Run a series between Callgrind's marks, so that its Python functions are told apart."""

import contextlib
import ctypes
import functools
import gc
import types
from collections.abc import Callable, Iterator
from typing import Any

from cuda_overhead.worker import speed
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work.callgrind_marks import CALLS, checked_body, mark, warm_loop

MOST_PARTS = 400
"""In one dump, as in cbaseline/counter/frames.c. That file also tells this many functions apart."""


class FunctionMarker:
    def __init__(self, counter_library: str, frames_library: str) -> None:
        """The libraries are made from counter.c and frames.c in cbaseline/counter/."""
        self._callgrind, self._frames = ctypes.PyDLL(counter_library), ctypes.PyDLL(frames_library)

    def count_empty_call(self) -> dict[str, Any]:
        """Count the empty call as `count_by_function` would."""
        return self._mark_by_function(speed.Empty().method, CALLS)

    def count_by_function(self, series: Runner, calls: int) -> dict[str, Any]:
        """Count each function apart. That undoes specialisations, so no plain count may follow."""
        with checked_body(series) as body:
            return self._mark_by_function(body, calls)

    def count_part(self, series: Runner | None, part: int, *, by_function: bool) -> dict[str, Any]:
        """Count a series, or else the empty call, as one part of a dump that comes later."""
        empty = contextlib.nullcontext(speed.Empty().method)
        made: contextlib.AbstractContextManager[Any] = checked_body(series) if series else empty
        with made as body, without_collections():
            run_in_part = self._frames.run_in_part
            run_in_part.restype = ctypes.py_object
            with contextlib.ExitStack() as stack:
                codes = stack.enter_context(self._naming(body)) if by_function else []
                calls = functools.partial(warm_loop(body), body, CALLS, int, int)
                run_in_part(part, ctypes.py_object(calls), self._callgrind.toggle)
            gc.freeze()
        return {"functions": list(map(describe, codes))}

    def dump_parts(self) -> None:
        self._callgrind.dump()

    def _mark_by_function(self, body: Callable[[], None], calls: int) -> dict[str, Any]:
        with self._naming(body) as codes:
            # Callgrind also counts the calls of the warm-up, until it has dumped them once.
            mark(body, self._callgrind, (CALLS, calls))
        return {"calls": calls, "functions": list(map(describe, codes))}

    @contextlib.contextmanager
    def _naming(self, body: Callable[[], None]) -> Iterator[list[types.CodeType]]:
        """Yield the list of the functions that run meanwhile. The Nth runs in python_N."""
        codes = [body.__code__]
        self._frames.name_frames(ctypes.py_object(codes))
        try:
            yield codes
        finally:
            self._frames.name_frames(ctypes.py_object(None))


def describe(code: types.CodeType) -> tuple[str, str, int]:
    """Return a function's name, file and line. A method that has no file gets its class's name."""
    if code.co_filename == "<string>" and (owner := _class_with(code)):
        return f"{owner.__qualname__}.{code.co_name}", "<generated>", 0
    return code.co_qualname, code.co_filename, code.co_firstlineno


def _class_with(code: types.CodeType) -> type | None:
    """Find the class of a method that was made by `exec`, as those of a dataclass are."""
    name = "__new__" if code.co_name == "<lambda>" else code.co_name  # a named tuple's
    waiting, seen = [object], set[int]()
    while waiting:
        if id(kind := waiting.pop()) not in seen:
            seen.add(id(kind))
            method = vars(kind).get(name)
            if getattr(getattr(method, "__func__", method), "__code__", None) is code:
                return kind
            waiting += type.__subclasses__(kind)
    return None


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
