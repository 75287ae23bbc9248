"""The runtime API, through cuda.bindings.runtime. Core has no counterpart of its own."""

from cuda_overhead.suite import Operation, runtime, twins


class GetDevice(Operation):
    calls = 4000

    def time_c(self, calls: int = 1) -> None:
        twins.runtime_get_device(calls)

    def time_bindings(self) -> None:
        runtime.cudaGetDevice()


class SetDevice(Operation):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_set_device(calls)

    def time_bindings(self) -> None:
        runtime.cudaSetDevice(0)


class _OnStream(Operation):
    calls = 1000

    def setup(self) -> None:
        super().setup()
        self.stream = runtime.cudaStream_t(int(self.stream))


class StreamQuery(_OnStream):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_stream_query(calls, self.stream)

    def time_bindings(self) -> None:
        runtime.cudaStreamQuery(self.stream)


class EventRecord(_OnStream):
    def setup(self) -> None:
        super().setup()
        self.event = runtime.cudaEvent_t(int(self.completed_event()))

    def time_c(self, calls: int = 1) -> None:
        twins.runtime_event_record(calls, self.event, self.stream)

    def time_bindings(self) -> None:
        runtime.cudaEventRecord(self.event, self.stream)


class MallocFreeAsync(_OnStream):
    calls = 500

    def setup(self) -> None:
        super().setup()
        self.need_pool()

    def time_c(self, calls: int = 1) -> None:
        twins.runtime_malloc_free_async(calls, 1024, self.stream)

    def time_bindings(self) -> None:
        _, memory = runtime.cudaMallocAsync(1024, self.stream)
        runtime.cudaFreeAsync(memory, self.stream)


class _OnEvent(_OnStream):
    batches = 3

    def setup(self) -> None:
        super().setup()
        self.event = runtime.cudaEvent_t(int(self.completed_event()))


class EventQuery(_OnEvent):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_event_query(calls, self.event)

    def time_bindings(self) -> None:
        runtime.cudaEventQuery(self.event)


class EventSynchronize(_OnEvent):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_event_synchronize(calls, self.event)

    def time_bindings(self) -> None:
        runtime.cudaEventSynchronize(self.event)


class EventCreateDestroy(_OnEvent):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_event_create_destroy(calls)

    def time_bindings(self) -> None:
        _, event = runtime.cudaEventCreateWithFlags(runtime.cudaEventDisableTiming)
        runtime.cudaEventDestroy(event)


class StreamSynchronize(_OnEvent):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_stream_synchronize(calls, self.stream)

    def time_bindings(self) -> None:
        runtime.cudaStreamSynchronize(self.stream)


class StreamWaitEvent(_OnEvent):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_stream_wait_event(calls, self.stream, self.event)

    def time_bindings(self) -> None:
        runtime.cudaStreamWaitEvent(self.stream, self.event, 0)


class DeviceAttribute(_OnEvent):
    def setup(self) -> None:
        super().setup()
        self.attribute = runtime.cudaDeviceAttr.cudaDevAttrComputeCapabilityMajor

    def time_c(self, calls: int = 1) -> None:
        twins.runtime_device_get_attribute(calls, self.attribute)

    def time_bindings(self) -> None:
        runtime.cudaDeviceGetAttribute(self.attribute, 0)


class _OnMemory(_OnStream):
    calls, batches = 256, 3

    def setup(self) -> None:
        super().setup()
        self.memory = int(self.device_memory(8))


class PointerAttributes(_OnMemory):
    """It has no twin: the runtime inside the bindings makes other driver calls than the twins'."""

    def time_bindings(self) -> None:
        runtime.cudaPointerGetAttributes(self.memory)


class CopyAsync(_OnMemory):
    """From pinned memory to the device."""

    def setup(self) -> None:
        super().setup()
        self.host, self.kind = self.pinned_memory(8), runtime.cudaMemcpyKind.cudaMemcpyHostToDevice

    def time_c(self, calls: int = 1) -> None:
        twins.runtime_copy_async(calls, self.memory, self.host, 8, self.kind, self.stream)

    def time_bindings(self) -> None:
        runtime.cudaMemcpyAsync(self.memory, self.host, 8, self.kind, self.stream)


class MemsetAsync(_OnMemory):
    def time_c(self, calls: int = 1) -> None:
        twins.runtime_memset_async(calls, self.memory, 8, self.stream)

    def time_bindings(self) -> None:
        runtime.cudaMemsetAsync(self.memory, 0, 8, self.stream)
