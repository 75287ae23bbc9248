"""What may surround a call besides a hot loop. thread_conditions.py has those with threads."""

from collections.abc import Callable
from typing import Any, ClassVar

from cuda_overhead.worker import apis, speed
from cuda_overhead.worker.suite import discovery, fixtures
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.fresh_process import FreshProcess
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.runner import Runner

Reply = dict[str, Any]
"""The fields of the host's Batch."""


class Condition(Operation):
    """Goes before an operation among a class's bases, and reuses its set-up, bodies and twin.

    A condition that only prepares the GPU overrides `quiesce`, and sets `is_hot_loop` and not
    `clock_in_c`, as `AfterKernel` does. One that times its calls in another way overrides `batch`.
    """

    heading: ClassVar[str]
    description: ClassVar[str | None] = None
    """For the dashboard, if the heading is too short to be clear. Both take the parameters."""
    clock_in_c, is_hot_loop = True, False
    revision: ClassVar[int] = 0
    """Raise it when the method changes. `version` is this plus the wrapped operation's."""

    def __init_subclass__(cls) -> None:
        plain = (
            k for k in cls.__mro__ if issubclass(k, Operation) and not issubclass(k, Condition)
        )
        if not discovery.layers(wrapped := next(plain)):
            return
        if issubclass(wrapped, FreshProcess) or discovery.parameter_lists(wrapped):
            raise TypeError(f"{wrapped.__name__} has params or a fresh process, so no condition")
        cls.wraps = f"{wrapped.__module__.partition('.')[2]}.{wrapped.__name__}"
        cls.upstream_id, cls.exempt = None, "the budget is for a hot loop"
        cls.uncounted = f"its instructions are those of {cls.wraps}"
        cls.version = wrapped.version + cls.revision
        cls.condition = cls.heading.format(*cls.chosen) if cls.chosen else cls.heading
        words = cls.description or cls.heading
        cls.condition_in_words = words.format(*cls.chosen) if cls.chosen else words

    @classmethod
    def batch(cls, series: Runner) -> Reply:
        """Time one batch, unless the condition is a hot loop."""
        raise NotImplementedError


class AfterKernel(Condition):
    """A kernel has run in the context, and only its stream was synchronised."""

    heading, description = "kernel", "In a loop, after a kernel has run"
    batches, clock_in_c, is_hot_loop = 3, False, True

    def quiesce(self) -> None:
        super().quiesce()
        # Its own stream, because the layers' streams must have the same past.
        stream = gpu.cu.cuStreamCreate(apis.driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        self.cleanup.callback(gpu.cu.cuStreamDestroy, stream)
        gpu.cu.cuLaunchKernel(fixtures.function(), 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)
        gpu.cu.cuStreamSynchronize(stream)


_SOURCE = "".join(
    f"def f{n}(a, b={n}):\n    return {{k: [a * x + b for x in range(k)] for k in a if k > {n}}}\n"
    for n in range(8)
)


def disturb() -> None:
    """Spend about half a millisecond in Python's compiler, which shares no code with any call."""
    compile(_SOURCE, "unrelated", "exec")


class Cold(Condition):
    """Each call is timed alone, after unrelated Python work that is not timed."""

    heading, margin = "cold", 0.1
    description = "One cold call, between other Python work"
    calls, batches = 6, 3
    EMPTY_CALLS, SETTLING_CALLS, WARM_UP_LOOPS = 2, 2, 12

    @classmethod
    def batch(cls, series: Runner) -> Reply:
        with series.checked() as instance, series.timer(instance) as timer:
            for _ in range(cls.WARM_UP_LOOPS):  # as in a program that has run for a while
                timer(2)
                series.time_nothing(timer)
            # The first ones also pay for whatever the worker did before.
            _disturbed(lambda: timer(1), cls.SETTLING_CALLS)
            calls = _disturbed(lambda: timer(1), cls.calls)
            return calls | {
                "timer": _disturbed(lambda: series.time_nothing(timer), cls.EMPTY_CALLS)
            }


def _disturbed(time_one: Callable[[], int], count: int) -> Reply:
    slices_ns, probes_ns = [], [speed.warm_probe_ns()]
    for _ in range(count):
        disturb()
        slices_ns.append(time_one())
        probes_ns.append(speed.warm_probe_ns())
    return {"slices_ns": slices_ns, "probes_ns": probes_ns}
