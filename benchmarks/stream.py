"""Streams: non-blocking, and idle."""

from cuda_overhead.suite import Operation, core, cupy, driver, gpu, twins, v2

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

    def time_bindings(self) -> None:
        driver.CUstream(self.handle)

    def time_core(self) -> None:
        core.Stream.from_handle(self.handle)

    def time_cupy(self) -> None:
        cupy.cuda.ExternalStream(self.handle)
