"""What can be seen of a series without Valgrind: functions, allocations, imports, a profile."""

import collections
import cProfile
import sys
import tempfile
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from cuda_overhead.worker.causes.function_marks import describe
from cuda_overhead.worker.suite.fresh_process import ChildWatch, FreshProcess
from cuda_overhead.worker.suite.runner import Runner
from cuda_overhead.worker.work import allocator, callgrind_marks
from cuda_overhead.worker.work.callgrind_marks import CALLS

_START = "The timed part starts here."


def call(series: Runner) -> dict[str, Any]:
    """Return the allocations of one warm call, their bytes, and the Python functions it runs."""
    with callgrind_marks.checked_body(series) as body:
        # The marks allocate too, and how much depends on what the body left in the free lists.
        both = zip(_allocated(body, CALLS), _allocated(body, 2 * CALLS), strict=True)
        allocated = [(twice - once) / CALLS for once, twice in both]
        calls = python_calls(body)
        del calls[body.__code__]
    # Some builds of Cython modules report their functions too, and others do not.
    functions = [(describe(c), n) for c, n in calls.items() if ".pyx" not in c.co_filename]
    return {"allocated": allocated, "functions": functions}


def python_calls(body: Callable[[], object]) -> collections.Counter[CodeType]:
    """Call the body once, and return how often each Python function ran."""
    calls: collections.Counter[CodeType] = collections.Counter()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            calls[frame.f_code] += 1

    sys.setprofile(note)
    try:
        body()
    finally:
        sys.setprofile(None)
    return calls


def _allocated(body: Callable[[], None], calls: int) -> tuple[int, int]:
    callgrind_marks.mark(body, allocator.library(), (calls, calls))
    return allocator.allocated()


def imports(series: Runner) -> dict[str, Any]:
    """Run the series in one fresh interpreter, and return its time and its log of imports."""
    with series.prepared() as instance:
        assert isinstance(instance, FreshProcess)
        # A collection would be charged to whichever module it happened to strike.
        announce = f"import gc; gc.disable(); print({_START!r}, file=sys.stderr)"
        instance.child_watch = ChildWatch(announce, options=("-X", "importtime"))
        series.timed(instance)
    return {"wall_ns": instance.wall_ns, "log": instance.child_said.partition(_START)[2]}


def profile(series: Runner) -> dict[str, Any]:
    """Run one batch under cProfile. A fresh interpreter is profiled from inside."""
    with series.checked() as instance, tempfile.NamedTemporaryFile() as file:
        if isinstance(instance, FreshProcess):
            start = "import cProfile; _profiler = cProfile.Profile(); _profiler.enable()"
            instance.child_watch = ChildWatch(start, f"_profiler.dump_stats({file.name!r})")
            series.timed(instance)
        else:
            with cProfile.Profile() as profiler:
                series.run(instance, series.operation.calls)
            profiler.dump_stats(file.name)
        return {"profile": file.read().hex()}
