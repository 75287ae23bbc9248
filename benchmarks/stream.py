"""Streams: non-blocking, and idle."""

from cuda_overhead.suite import Operation, compat, core, cupy, driver, gpu, twins, v2

from .event import _CompletedEvent


class CreateDestroy(Operation):
    upstream_id = "stream.stream_create_destroy"
    calls = 256

    def setup(self) -> None:
        super().setup()
        self.flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING.value

    def setup_core(self) -> None:
        self.device = gpu.core_device

    def time_c(self, calls: int = 1) -> None:
        twins.stream_create_destroy(calls, self.flags)

    def time_bindings(self) -> None:
        _, stream = driver.cuStreamCreate(self.flags)
        driver.cuStreamDestroy(stream)

    def time_bindings_v2(self) -> None:
        v2.stream_destroy_v2(v2.stream_create(self.flags))

    def time_core(self) -> None:
        self.device.create_stream().close()

    def time_cupy(self) -> None:
        cupy.cuda.Stream(non_blocking=True)


class _IdleStream(Operation):
    def setup_core(self) -> None:
        self.stream = gpu.core_stream

    def setup_cupy(self) -> None:
        self.stream = gpu.cupy_stream


class Query(_IdleStream):
    upstream_id = "stream.stream_query"

    def time_c(self, calls: int = 1) -> None:
        twins.stream_query(calls, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamQuery(self.stream)

    def time_bindings_v2(self) -> None:
        v2.stream_query(self.stream)

    def time_cupy(self) -> None:
        self.stream.done


class Synchronize(_IdleStream):
    upstream_id = "stream.stream_synchronize"

    def time_c(self, calls: int = 1) -> None:
        twins.stream_synchronize(calls, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamSynchronize(self.stream)

    def time_bindings_v2(self) -> None:
        v2.stream_synchronize(self.stream)

    def time_core(self) -> None:
        self.stream.sync()

    def time_cupy(self) -> None:
        self.stream.synchronize()


class WaitEvent(_CompletedEvent):
    """Order a stream after an event that has completed on it."""

    def time_c(self, calls: int = 1) -> None:
        twins.stream_wait_event(calls, self.stream, self.event)

    def time_bindings(self) -> None:
        driver.cuStreamWaitEvent(self.stream, self.event, 0)

    def time_bindings_v2(self) -> None:
        v2.stream_wait_event(self.stream, self.event, 0)

    def time_core(self) -> None:
        self.stream.wait(self.event)

    def time_cupy(self) -> None:
        self.stream.wait_event(self.event)


class WrapForeign(Operation):
    """Make a stream object from another library's handle. In C the handle is the stream."""

    calls = 256

    def setup(self) -> None:
        super().setup()
        self.handle = int(self.stream)

    def setup_core(self) -> None:
        gpu.core_device.set_current()

    def time_c(self, calls: int = 1) -> None:
        twins.stream_from_handle(calls, self.handle)

    def time_bindings(self) -> None:
        driver.CUstream(self.handle)

    def time_core(self) -> None:
        core.Stream.from_handle(self.handle)

    def time_cupy(self) -> None:
        cupy.cuda.ExternalStream(self.handle)


class GetDevice(_IdleStream):
    """Core gives a Device object."""

    def setup_core(self) -> None:
        super().setup_core()
        compat.need(self.stream, "device")

    def time_c(self, calls: int = 1) -> None:
        twins.stream_get_device(calls, self.stream)

    def time_bindings(self) -> None:
        driver.cuStreamGetDevice(self.stream)

    def time_core(self) -> None:
        self.stream.device


class GetPointer(Operation):
    """The address of a handle, which is how a library passes one on to C."""

    calls, batches = 4000, 3

    def time_c(self, calls: int = 1) -> None:
        twins.stream_address(calls, self.stream)

    def time_bindings(self) -> None:
        self.stream.getPtr()


class RecordNewEvent(Operation):
    """Record a new event with timing, and drop it. Core takes the flags as options."""

    calls = 500

    def setup(self) -> None:
        super().setup()
        self.flags = driver.CUevent_flags.CU_EVENT_DEFAULT.value

    def setup_core(self) -> None:
        self.stream, self.options = gpu.core_stream, compat.event_options(timing=True)

    def time_c(self, calls: int = 1) -> None:
        twins.stream_record_new_event(calls, self.stream, self.flags)

    def time_bindings(self) -> None:
        _, event = driver.cuEventCreate(self.flags)
        driver.cuEventRecord(event, self.stream)
        driver.cuEventDestroy(event)

    def time_core(self) -> None:
        self.stream.record(options=self.options).close()
