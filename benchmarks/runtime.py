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
