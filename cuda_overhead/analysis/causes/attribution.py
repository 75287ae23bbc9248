"""Say who spent each sampled stack's time: the driver, the runtime, a package or the user's code.

`profile`, `timeit` and `why` all start from `attributed`. docs/method/sampling.md has the rules.
"""

import functools
import itertools
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, TypeVar

from cuda_overhead.analysis.causes import symbols
from cuda_overhead.analysis.intervals import COVERAGE
from cuda_overhead.model.causes.stacks import (
    DRIVER,
    OWN_CODE,
    RUNTIME,
    WAITING,
    NamedStack,
    StackFrame,
    Weight,
)

UNNAMED_DRIVER_FUNCTION = "a private function"
_Kind = Literal["driver", "runtime", "interpreter", "sampler", "other"]
_FILES: dict[_Kind, re.Pattern[str]] = {
    "driver": re.compile(r"lib(cuda|nvidia-(?!ml)[\w-]+)\.so.*"),
    "runtime": re.compile(r"libcudart(-\w+)?\.so.*"),
    "interpreter": re.compile(r"(lib)?python[\d.]*t?(\.so.*)?"),
    "sampler": re.compile(r"libcuda_overhead_stacks\.so"),
}
_LINKED_IN_RUNTIME = re.compile(r"libcudart_static_\w+|__cudart\d+|cuda[A-Z]\w+")
_DRIVER_FUNCTION = re.compile(r"(?:undeclared_)?(cu[A-Z]\w+?)(?:_v\d+)?(?:_pt(?:sz|ds))?")
_WAITS_FOR_THE_GPU = re.compile(r"(?i)Synchronize|Block_?(Host_?)?Until_?(Ready|Done)")
_GIVES_WAY = ("sched_yield", "nanosleep", "clock_nanosleep", "usleep", "poll")
_LEAST_POLLING_SHARE, _LEAST_POLLS = 0.1, 3
_Z = statistics.NormalDist().inv_cdf((1 + COVERAGE) / 2)

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Spent:
    """The samples of one stack, and who spent them."""

    stack: NamedStack
    weight: Weight
    package: str
    """An import name, or one of DRIVER, WAITING, RUNTIME and OWN_CODE."""
    spender: StackFrame | None
    """The innermost frame that is the package's."""
    driver_function: str | None = None

    @functools.cached_property
    def from_site(self) -> NamedStack:
        """The stack from the user's innermost line on, or all of it if it has none."""
        own = (depth for depth, frame in enumerate(self.stack) if frame.is_users_line)
        return self.stack[max(own, default=0) :]

    @property
    def site(self) -> StackFrame | None:
        """The innermost line of the user's own files."""
        return next((frame for frame in self.from_site[:1] if frame.is_users_line), None)


def attributed(weights: Mapping[NamedStack, Weight]) -> list[Spent]:
    polling = _polling_loops(weights)
    return [_spent(stack, weight, polling) for stack, weight in weights.items()]


def total(spent: Iterable[Spent]) -> Weight:
    return functools.reduce(Weight.plus, (each.weight for each in spent), Weight())


def grouped(spent: Iterable[Spent], key: Callable[[Spent], _Key | None]) -> dict[_Key, list[Spent]]:
    """Return the dearest group first, and leave out what has no key."""
    groups = defaultdict(list)
    for each in spent:
        if (found := key(each)) is not None:
            groups[found].append(each)
    return dict(sorted(groups.items(), key=lambda group: -sum(s.weight.ticks for s in group[1])))


def by_site(spent: Iterable[Spent]) -> dict[tuple[str, int], list[Spent]]:
    return grouped(spent, lambda each: each.site.place if each.site else None)


def ticks_by_package(spent: Iterable[Spent]) -> dict[str, float]:
    groups = grouped(spent, lambda each: each.package)
    return {package: total(own).ticks for package, own in groups.items()}


def margin(share: float, samples: float) -> float:
    """Return how far a sampled share may be off to either side, by Agresti and Coull's interval."""
    count = samples + _Z**2
    middle = (min(share, 1.0) * samples + _Z**2 / 2) / count
    return _Z * math.sqrt(middle * (1 - middle) / count)


@functools.lru_cache(maxsize=2**16)
def kind_of(frame: StackFrame) -> _Kind:
    if frame.is_python:
        return "other"
    name = PurePath(frame.path).name
    by_file = next((kind for kind, names in _FILES.items() if names.fullmatch(name)), None)
    return by_file or ("runtime" if _LINKED_IN_RUNTIME.fullmatch(frame.function) else "other")


def queues_for_the_gil(stack: NamedStack) -> bool:
    """The GIL is the only condition variable that the interpreter itself waits on."""
    return any(
        callee.function.startswith("pthread_cond_") and kind_of(caller) == "interpreter"
        for caller, callee in itertools.pairwise(stack)
    )


@functools.lru_cache(maxsize=2**16)
def name_of(frame: StackFrame) -> str:
    """Return a function as its source names it. Where that is unknown, return its module."""
    if frame.is_python:
        return frame.function
    if kind_of(frame) == "driver" and (found := _DRIVER_FUNCTION.fullmatch(frame.function)):
        return found[1]
    module = symbols.module(f"/{frame.file}", ["/"]) if frame.owner else None
    is_cython = module and frame.function.startswith("__pyx_")
    in_source = symbols.source_name(frame.function, module) if module and is_cython else None
    return in_source or frame.function or module or PurePath(frame.file).name


def visible(spent: Spent) -> Iterator[StackFrame]:
    """Yield the frames that are worth drawing, outermost first.

    Of the interpreter, those are only the functions that compiled code calls. A run of frames with
    no name is one frame, and the driver's insides are none.
    """
    start = next((n for n, frame in enumerate(spent.stack) if frame.is_python), 0)
    last = None
    for frame in spent.stack[start:]:
        kind = kind_of(frame)
        if kind == "interpreter":
            is_called = last and not last.is_python and kind_of(last) != "interpreter"
            is_shown = is_called and frame.function.lstrip("_").startswith("Py")
        else:
            is_shown = bool(frame.function) or not (last and last.path == frame.path)
        if is_shown:
            yield (last := frame)
        if kind == "sampler" and frame.function != "run_thread":
            return  # its wrapper has the name of the call, and the rest is the sampler's own


def _spent(stack: NamedStack, weight: Weight, polling: set[StackFrame]) -> Spent:
    """The innermost frame that has an owner decides. What serves any caller is its caller's."""
    is_asleep = weight.is_asleep
    for depth, frame in reversed(list(enumerate(stack))):
        if kind_of(frame) == "driver":
            inside = _driver_call(stack[: depth + 1])
            names = (_DRIVER_FUNCTION.fullmatch(each.function) for each in inside)
            name = next((found[1] for found in names if found), UNNAMED_DRIVER_FUNCTION)
            waits = is_asleep or _WAITS_FOR_THE_GPU.search(name) or not polling.isdisjoint(inside)
            return Spent(stack, weight, WAITING if waits else DRIVER, inside[0], name)
        if package := RUNTIME if kind_of(frame) == "runtime" else frame.owner:
            in_libraries = (each.function for each in stack if each.owner != OWN_CODE)
            waits = is_asleep and any(map(_WAITS_FOR_THE_GPU.search, in_libraries))
            return Spent(stack, weight, WAITING if waits else package, frame)
    return Spent(stack, weight, OWN_CODE, None)


def _driver_call(stack: NamedStack) -> Sequence[StackFrame]:
    """Return the driver's frames since it was last entered. The stack ends in the driver."""
    inside: list[StackFrame] = []
    for frame in reversed(stack):
        if kind_of(frame) == "driver":
            inside.append(frame)
        elif frame.owner or frame.is_python or kind_of(frame) == "runtime":
            break
    return inside[::-1]


def _polling_loops(weights: Mapping[NamedStack, Weight]) -> set[StackFrame]:
    """Return the driver's inner functions that wait for the GPU.

    A launch waits when the queue is full, and a copy waits for the kernels before it. The driver
    spins there, in functions that have no name. They give themselves away by how much of their time
    goes into yielding the core, or into a helper that reads the clock.
    """
    samples, polls = defaultdict[StackFrame, float](float), defaultdict[StackFrame, float](float)
    for stack, weight in weights.items():
        depths = [depth for depth, frame in enumerate(stack) if kind_of(frame) == "driver"]
        for frame in {stack[depth] for depth in depths}:
            samples[frame] += weight.samples
        if len(depths) > 2 and (callees := stack[depths[-1] + 1 :]):
            if callees[0].function in _GIVES_WAY:
                polls[stack[depths[-1]]] += weight.samples
            elif callees[0].function == "clock_gettime":
                polls[stack[depths[-2]]] += weight.samples
    return {
        frame
        for frame, count in polls.items()
        if count >= max(_LEAST_POLLS, _LEAST_POLLING_SHARE * samples[frame])
    }
