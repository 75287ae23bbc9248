"""The base class of every benchmark."""

import contextlib
from typing import Any, ClassVar, TypeVar

from cuda_overhead.worker import apis
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite import compat
from cuda_overhead.worker.suite.fixtures import gpu

T = TypeVar("T")


class Operation:
    """One job, with a `time_<layer>` method for each layer that can do it.

    Every batch gets a new instance: `setup`, then `setup_<layer>` if there is one, then the timed
    calls, then `teardown`. A layer's set-up replaces the handles with that layer's own objects.
    """

    upstream_id: ClassVar[str | None] = None
    version: ClassVar[int] = 1
    """Raise it when a change alters what is measured. The history starts anew."""
    calls: ClassVar[int] = 2000
    """Calls per batch: about a millisecond's worth, and at least 256 for launches."""
    batches: ClassVar[int] = 7
    """Batches per worker. More of them meet a quiet core more often."""
    counted_calls: ClassVar[int | None] = None
    """Calls per count, if half of a batch would take too long under Valgrind."""
    uncounted: ClassVar[str | None] = None
    """Why its instructions are not counted, if they are not."""
    exempt: ClassVar[str | dict[str, str] | None] = None
    """Why the budget does not judge it, if it does not. A dict gives that for single layers."""
    chosen: ClassVar[tuple[Any, ...]] = ()
    """With `params` as in asv, discovery makes a subclass for each combination, which is this."""
    case: ClassVar[int | None] = None
    """The number of that combination, if a worker cannot find it by name. See parameters.py."""
    made_from: ClassVar[str | None] = None
    """If no file has this operation: the values from which a worker makes it. See snippet.py."""
    wraps: ClassVar[str | None] = None
    """The operation that it puts under a condition. See conditions.py."""
    condition: ClassVar[str | None] = None
    """That condition, as a column's heading."""
    condition_in_words: ClassVar[str | None] = None
    """The same, where there is room for a plain description."""
    is_throughput: ClassVar[bool] = False
    """Its time is the wall time divided by the calls of several threads, and no call's latency."""
    is_hot_loop: ClassVar[bool] = True
    """Its time is the mean of a long loop, with any cost that comes only now and then."""
    margin: ClassVar[float | None] = None
    """The smallest change that a comparison reports, if it is too noisy for the usual 1%."""
    clock_in_c: ClassVar[bool] = False
    """Time a twin from inside, because the way into C would show beside its few calls."""
    runs_last: ClassVar[bool] = False
    """It changes its process for good, by a thread or a large import, so others come first."""
    on_request: ClassVar[bool] = False
    """It is slow, so it runs only if a pattern asks for it."""
    generated: ClassVar[str | None] = None
    """If it is made from a name in an API: what a report calls such names. See generated.py."""
    rounds: ClassVar[int] = 1
    """For asv, which would otherwise call the sampler twice."""
    allows_not_ready: ClassVar[bool] = False
    """Its body may poll for work that has not finished."""

    @classmethod
    def prepare(cls) -> None:
        """Do what is needed once in a process. Under Valgrind, this comes before the slow part."""

    def __init__(self) -> None:
        self.cleanup = contextlib.ExitStack()

    def setup(self) -> None:
        gpu.reset()
        self.stream: Any = gpu.stream

    def setup_bindings_v2(self) -> None:
        """Turn the handles into the plain integers that this API takes."""
        for name, value in list(vars(self).items()):
            if hasattr(value, "getPtr") and hasattr(value, "__int__"):
                setattr(self, name, int(value))

    def quiesce(self) -> None:
        """Leave the GPU idle. This is the last step before the clock starts."""
        gpu.reset()

    def teardown(self) -> None:
        with self.cleanup:
            gpu.reset()
        gpu.unwind()
        gpu.reset()

    def closing(self, resource: T) -> T:
        """Close a cuda.core object at teardown."""
        self.cleanup.callback(resource.close)  # type: ignore[attr-defined]
        return resource

    def completed_event(self, *, timing: bool = False) -> Any:
        flags = apis.driver.CUevent_flags
        event = gpu.cu.cuEventCreate(
            flags.CU_EVENT_DEFAULT if timing else flags.CU_EVENT_DISABLE_TIMING
        )
        self.cleanup.callback(gpu.cu.cuEventDestroy, event)
        gpu.cu.cuEventRecord(event, gpu.stream)
        gpu.cu.cuEventSynchronize(event)
        return event

    def completed_core_event(self, *, timing: bool = False) -> Any:
        event = self.closing(gpu.core_stream.record(options=compat.event_options(timing=timing)))
        event.sync()
        return event

    def completed_cupy_event(self, *, timing: bool = False) -> Any:
        event = gpu.cupy_stream.record(apis.cupy.cuda.Event(disable_timing=not timing))
        event.synchronize()
        return event

    def device_memory(self, size: int) -> Any:
        memory = gpu.cu.cuMemAlloc(size)
        self.cleanup.callback(gpu.cu.cuMemFree, memory)
        return memory

    def pinned_memory(self, size: int) -> Any:
        memory = gpu.cu.cuMemAllocHost(size)
        self.cleanup.callback(gpu.cu.cuMemFreeHost, memory)
        return memory

    def core_buffer(self, size: int) -> Any:
        buffer = gpu.core_device.allocate(size, stream=gpu.core_stream)
        self.cleanup.callback(buffer.close, gpu.core_stream)
        return buffer

    def need_capability(self, major: int) -> None:
        if gpu.capability[0] < major:
            found = "{}.{}".format(*gpu.capability)
            raise Skip(f"needs compute capability {major}.0; this device has {found}")

    def need_pool(self) -> None:
        if gpu.pool is None:
            raise Skip("this device has no memory pools")
