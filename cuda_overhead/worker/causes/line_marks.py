"""Run a series under Callgrind in rounds, so that the lines of its Python functions are told apart.

A dump takes far longer than a line does. So each round counts one line of every function, and there
are only as many dumps as the longest function has lines, however often those run.
"""

import collections
import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any

from cuda_overhead.worker.causes.function_marks import MOST_PARTS, describe, without_collections
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work.callgrind_marks import checked_body

_FIRST_CALLS = 4
"""So many calls are traced to see whether all run the same lines."""


class LineMarker:
    def __init__(self, counter_library: str, frames_library: str) -> None:
        """The libraries are made from counter.c and frames.c in cbaseline/counter/."""
        self._callgrind = ctypes.PyDLL(counter_library)
        self._count_lines = ctypes.PyDLL(frames_library).count_lines
        self._count_lines.restype = ctypes.py_object

    def count_idle_lines(self) -> dict[str, Any]:
        """Count lines that do next to nothing as `count_by_line` would."""
        return self._count(_idle_lines, {}, 1, 1)

    def count_by_line(
        self, series: Runner, lines: dict[str, list[int]], calls: int, most_calls: int
    ) -> dict[str, Any]:
        """Count each line of the body, and of the functions in the files that `lines` has.

        Any other function is part of the line that calls it. `lines` are those that many calls are
        known to run. One that only some calls run is counted over `calls` calls, or over
        fewer if all such lines would take more than `most_calls`.
        """
        with checked_body(series) as body:
            return self._count(body, lines, calls, most_calls)

    def _count(
        self, body: Callable[[], None], lines: Mapping[str, list[int]], calls: int, most_calls: int
    ) -> dict[str, Any]:
        with without_collections():
            plan = _Plan(body, lines, min(calls, most_calls))
            rounds = list(plan.rounds(most_calls))
            warm_up = [1] + [0] * len(plan.codes)
            table = warm_up + [number for count, chosen in rounds for number in (count, *chosen)]
            self._count_lines(
                ctypes.py_object(body),
                ctypes.py_object(plan.codes),
                (ctypes.c_int * len(table))(*table),
                1 + len(rounds),
                self._callgrind.toggle,
                self._callgrind.dump,
            )
        return {
            "functions": list(map(describe, plan.codes)),
            "rounds": rounds,
            "runs": [[(line, n / plan.calls) for line, n in own.items()] for own in plan.runs],
            "callers": [(callee, *caller) for callee, caller in plan.callers.items()],
        }


class _Plan:
    """The lines that are to be counted, found by tracing some calls of the body."""

    def __init__(
        self, body: Callable[[], None], known: Mapping[str, list[int]], most_calls: int
    ) -> None:
        self.codes: list[CodeType] = []
        self.runs: list[collections.Counter[int]] = []
        """How often each line of each of those ran."""
        self.callers: dict[int, tuple[int, int]] = {}
        """For a function's place in `codes`: the place and the line of its first caller there."""
        self.calls = 0
        self._files, self._places = known.keys(), dict[int, int]()
        self._add(body.__code__)
        self._trace(body, 1)
        self._in_first_call = {place: own.copy() for place, own in enumerate(self.runs)}
        self._trace(body, _FIRST_CALLS - 1)
        both = zip(self.codes, self.runs, strict=True)
        met = {(code.co_filename, n) for code, own in both for n in (code.co_firstlineno, *own)}
        lacks_some = any((file, n) not in met for file, lines in known.items() for n in lines)
        if lacks_some or any(self._lines(are_regular=False)):
            self._trace(body, most_calls - self.calls)

    def rounds(self, most_calls: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield each round's number of calls, and its line or 0 for each function."""
        regular, others = (
            list(itertools.zip_longest(*self._lines(are_regular=kind), fillvalue=0))
            for kind in (True, False)
        )
        yield from ((1, chosen) for chosen in regular)
        for chosen in others:
            yield min(self.calls, max(_FIRST_CALLS, most_calls // len(others))), chosen

    def _lines(self, *, are_regular: bool) -> list[list[int]]:
        """Return each function's lines that every call runs equally often, or else its others."""

        def is_regular(place: int, line: int) -> bool:
            in_first_call = self._in_first_call.get(place, collections.Counter())[line]
            return self.runs[place][line] == self.calls * in_first_call

        return [
            [line for line in own if is_regular(place, line) == are_regular]
            for place, own in enumerate(self.runs)
        ]

    def _trace(self, body: Callable[[], None], calls: int) -> None:
        sys.settrace(self._on_call)
        try:
            for _ in range(calls):
                body()
                self.calls += 1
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
