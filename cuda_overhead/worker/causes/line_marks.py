"""Run a series under Callgrind in rounds, so that the lines of its Python functions are told apart.

A dump takes far longer than a line does. So each round counts one line of every function, and there
are only as many dumps as the longest function has lines, however often those run.
"""

import collections
import ctypes
import itertools
import sys
from collections.abc import Callable, Collection
from types import CodeType, FrameType
from typing import Any

from cuda_overhead.worker.causes.function_marks import MOST_PARTS, describe, without_collections
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work.callgrind_marks import checked_body

_PLANNED_CALLS = 12
"""So many calls are traced to find the lines. It is a multiple of the shortest periods."""


class LineMarker:
    def __init__(self, counter_library: str, frames_library: str) -> None:
        """The libraries are made from counter.c and frames.c in cbaseline/counter/."""
        self._callgrind = ctypes.PyDLL(counter_library)
        self._count_lines = ctypes.PyDLL(frames_library).count_lines
        self._count_lines.restype = ctypes.py_object

    def count_idle_lines(self) -> dict[str, Any]:
        """Count lines that do next to nothing as `count_by_line` would."""
        return self._count(_idle_lines, ())

    def count_by_line(self, series: Runner, files: list[str]) -> dict[str, Any]:
        """Count each line of the body, and of the functions in these files.

        Any other function is part of the line that calls it.
        """
        with checked_body(series) as body:
            return self._count(body, set(files))

    def _count(self, body: Callable[[], None], files: Collection[str]) -> dict[str, Any]:
        with without_collections():
            plan = _Plan(body, files)
            calls = 1 if plan.are_calls_alike else _PLANNED_CALLS
            rounds = list(itertools.zip_longest(*plan.runs, fillvalue=0))
            table = [0] * len(plan.codes) + list(itertools.chain(*rounds))
            self._count_lines(
                ctypes.py_object(body),
                ctypes.py_object(plan.codes),
                (ctypes.c_int * len(table))(*table),
                1 + len(rounds),
                calls,
                self._callgrind.toggle,
                self._callgrind.dump,
            )
        return {
            "functions": list(map(describe, plan.codes)),
            "calls": calls,
            "runs": [[(line, n / _PLANNED_CALLS) for line, n in own.items()] for own in plan.runs],
            "callers": [(callee, *caller) for callee, caller in plan.callers.items()],
        }


class _Plan:
    """The functions whose lines are to be counted, found by tracing some calls of the body."""

    def __init__(self, body: Callable[[], None], files: Collection[str]) -> None:
        self.codes: list[CodeType] = []
        self.runs: list[collections.Counter[int]] = []
        """How often each line of each of those ran."""
        self.callers: dict[int, tuple[int, int]] = {}
        """For a function's place in `codes`: the place and the line of its first caller there."""
        self._files, self._places = files, dict[int, int]()
        self._add(body.__code__)
        self._trace(body, 1)
        first = [own.copy() for own in self.runs]
        self._trace(body, _PLANNED_CALLS - 1)
        repeated = [{line: n * _PLANNED_CALLS for line, n in own.items()} for own in first]
        self.are_calls_alike = self.runs == repeated
        """One call runs each line as often as the mean of them all does."""

    def _trace(self, body: Callable[[], None], calls: int) -> None:
        sys.settrace(self._on_call)
        try:
            for _ in range(calls):
                body()
        finally:
            sys.settrace(None)

    def _add(self, code: CodeType) -> None:
        self._places[id(code)] = len(self.codes)
        self.codes.append(code)
        self.runs.append(collections.Counter())

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        is_new = code.co_filename in self._files and id(code) not in self._places
        if is_new and len(self.codes) < MOST_PARTS:
            self._add(code)
            caller = frame.f_back
            while caller and id(caller.f_code) not in self._places:
                caller = caller.f_back
            if caller:
                place = self._places[id(caller.f_code)]
                self.callers[self._places[id(code)]] = place, caller.f_lineno
        return self._on_line if id(code) in self._places else None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self.runs[self._places[id(frame.f_code)]][frame.f_lineno] += 1
        return self._on_line


def _idle_lines() -> None:
    _ = None
    _ = None
