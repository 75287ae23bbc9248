"""Events. Timing is disabled, except where the elapsed time is asked for."""

from cuda_overhead.suite import Operation, compat, cupy, driver, gpu, twins, v2


class CreateDestroy(Operation):
    upstream_id = "event.event_create_destroy"
    calls = 1000

    def setup(self) -> None:
        super().setup()
        self.flags = driver.CUevent_flags.CU_EVENT_DISABLE_TIMING.value

    def setup_core(self) -> None:
        self.device = gpu.core_device
        compat.need(self.device, "create_event")

    def time_c(self, calls: int = 1) -> None:
        twins.event_create_destroy(calls, self.flags)

    def time_bindings(self) -> None:
        _, event = driver.cuEventCreate(self.flags)
        driver.cuEventDestroy(event)

    def time_bindings_v2(self) -> None:
        v2.event_destroy_v2(v2.event_create(self.flags))

    def time_core(self) -> None:
        self.device.create_event().close()

    def time_cupy(self) -> None:
        cupy.cuda.Event(disable_timing=True)


class _CompletedEvent(Operation):
    def setup(self) -> None:
        super().setup()
        self.event = self.completed_event()

    def setup_core(self) -> None:
        self.event, self.stream = self.completed_core_event(), gpu.core_stream

    def setup_cupy(self) -> None:
        self.event, self.stream = self.completed_cupy_event(), gpu.cupy_stream


class Record(_CompletedEvent):
    upstream_id = "event.event_record"

    def time_c(self, calls: int = 1) -> None:
        twins.event_record(calls, self.event, self.stream)

    def time_bindings(self) -> None:
        driver.cuEventRecord(self.event, self.stream)

    def time_bindings_v2(self) -> None:
        v2.event_record(self.event, self.stream)

    def time_core(self) -> None:
        self.stream.record(self.event)

    def time_cupy(self) -> None:
        self.event.record(self.stream)


class Query(_CompletedEvent):
    """Poll an event that has completed."""

    upstream_id = "event.event_query"

    def time_c(self, calls: int = 1) -> None:
        twins.event_query(calls, self.event)

    def time_bindings(self) -> None:
        driver.cuEventQuery(self.event)

    def time_bindings_v2(self) -> None:
        v2.event_query(self.event)

    def time_core(self) -> None:
        self.event.is_done

    def time_cupy(self) -> None:
        self.event.done


class Synchronize(_CompletedEvent):
    """Wait for an event that has completed."""

    upstream_id = "event.event_synchronize"

    def time_c(self, calls: int = 1) -> None:
        twins.event_synchronize(calls, self.event)

    def time_bindings(self) -> None:
        driver.cuEventSynchronize(self.event)

    def time_bindings_v2(self) -> None:
        v2.event_synchronize(self.event)

    def time_core(self) -> None:
        self.event.sync()

    def time_cupy(self) -> None:
        self.event.synchronize()


class ElapsedTime(Operation):
    calls = 500

    def setup(self) -> None:
        super().setup()
        self.start, self.end = (self.completed_event(timing=True) for _ in range(2))

    def setup_core(self) -> None:
        self.start, self.end = (self.completed_core_event(timing=True) for _ in range(2))
        compat.need(self.end, "__sub__")

    def setup_cupy(self) -> None:
        self.start, self.end = (self.completed_cupy_event(timing=True) for _ in range(2))

    def time_c(self, calls: int = 1) -> None:
        twins.event_elapsed_time(calls, self.start, self.end)

    def time_bindings(self) -> None:
        driver.cuEventElapsedTime(self.start, self.end)

    def time_bindings_v2(self) -> None:
        v2.event_elapsed_time_v2(self.start, self.end)

    def time_core(self) -> None:
        self.end - self.start

    def time_cupy(self) -> None:
        cupy.cuda.get_elapsed_time(self.start, self.end)
