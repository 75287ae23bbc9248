"""Tell a program's start-up and its compiling from its steady part."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

from cuda_overhead.analysis.causes import attribution
from cuda_overhead.analysis.causes.attribution import Spent
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.model.causes.stacks import OWN_CODE, StackFrame

Phase = Literal["steady", "start-up", "compiling"]

_COMPILER_FILE = re.compile(r"lib(nvrtc|nvJitLink|nvvm|nvidia-(ptxjit|nvvm|gpucomp)).*|ptxas|nvcc")
_COMPILER_FUNCTION = re.compile(r"(.*\.)?\w*?(\b|_)compile(_(for|with|or|using|and)_\w+)?")
"""Not `compile_wrapper` and the like, which stay on the stack while the compiled code runs."""
_LOADS_CODE = re.compile(r"cu(ModuleLoad|LibraryLoad|Link)\w*")
_STARTS_THE_DRIVER = re.compile(r"cuInit|cuDevicePrimaryCtx(Retain|Release)|cuCtx(Create|Destroy)")
_RUNS_A_MODULE = "_load_unlocked"
"""importlib's. An import that finds its module loaded, or none at all, does not get there."""
_LAUNCHES = re.compile(r"cu(Graph)?Launch\w*")
_MOST_LAUNCH_SAMPLES_IN_A_SET_UP = 2


def by_phase(spent: Sequence[Spent], source: UsersSource) -> dict[Phase, list[Spent]]:
    groups = attribution.grouped(spent, _phase_by_stack)
    set_up = _set_up_sites(steady := groups.get("steady", []), source)

    def is_set_up(each: Spent) -> bool:
        return bool(each.site and each.site.place in set_up and not source.is_in_a_loop(each.stack))

    return {
        "steady": [each for each in steady if not is_set_up(each)],
        "start-up": [*groups.get("start-up", []), *filter(is_set_up, steady)],
        "compiling": groups.get("compiling", []),
    }


def _phase_by_stack(spent: Spent) -> Phase:
    """Only what lies inside the user's line counts, since their whole program may be an import."""
    stack, inside, function = spent.stack, spent.from_site, spent.driver_function or ""
    if any(frame.function == _RUNS_A_MODULE for frame in inside):
        return "start-up"
    if _LOADS_CODE.fullmatch(function) or any(map(_compiles, inside)):
        return "compiling"
    is_python = any(attribution.kind_of(frame) == "interpreter" for frame in stack)
    is_before_or_after_python = not any(frame.is_python for frame in stack) and (
        is_python or any(frame.function == "exit" for frame in stack)
    )
    loads_a_library = any(frame.function == "dlopen" for frame in inside)
    is_start_up = is_before_or_after_python or loads_a_library or _STARTS_THE_DRIVER.match(function)
    return "start-up" if is_start_up else "steady"


def _compiles(frame: StackFrame) -> bool:
    if not frame.is_python:
        return bool(_COMPILER_FILE.fullmatch(PurePath(frame.file).name))
    return frame.owner not in (None, OWN_CODE) and bool(
        _COMPILER_FUNCTION.fullmatch(frame.function)
    )


def _set_up_sites(spent: Sequence[Spent], source: UsersSource) -> set[tuple[str, int]]:
    """Return the lines that were over before the user's first loop reached the driver.

    A line that launches kernels itself is left out, because it may be a library's whole loop.
    """
    in_loops = (each for each in spent if each.driver_function and source.is_in_a_loop(each.stack))
    loops_start = attribution.total(in_loops).first_tick
    outside = (each for each in spent if not source.is_in_a_loop(each.stack))
    found = set()
    for site, own in attribution.by_site(outside).items():
        launches = attribution.total(s for s in own if _LAUNCHES.fullmatch(s.driver_function or ""))
        is_early = attribution.total(own).last_tick < loops_start < math.inf
        if is_early and launches.samples <= _MOST_LAUNCH_SAMPLES_IN_A_SET_UP:
            found.add(site)
    return found
