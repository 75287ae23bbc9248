"""The current context and its device."""

from cuda_overhead.suite import Operation, compat, core, cupy, driver, gpu, twins, v2


class _OnDevice(Operation):
    calls = 4000

    def setup(self) -> None:
        super().setup()
        self.device, self.context = gpu.device, gpu.context

    def setup_core(self) -> None:
        self.device = gpu.core_device

    def setup_cupy(self) -> None:
        self.device = cupy.cuda.Device(0)


class GetCurrent(_OnDevice):
    upstream_id = "ctx_device.ctx_get_current"
    exempt = dict.fromkeys(("core", "cupy"), "finds the device, not the context")

    def time_c(self, calls: int = 1) -> None:
        twins.ctx_get_current(calls)

    def time_bindings(self) -> None:
        driver.cuCtxGetCurrent()

    def time_bindings_v2(self) -> None:
        v2.ctx_get_current()

    def time_core(self) -> None:
        core.Device()

    def time_cupy(self) -> None:
        cupy.cuda.Device()


class SetCurrent(_OnDevice):
    upstream_id = "ctx_device.ctx_set_current"

    def time_c(self, calls: int = 1) -> None:
        twins.ctx_set_current(calls, self.context)

    def time_bindings(self) -> None:
        driver.cuCtxSetCurrent(self.context)

    def time_bindings_v2(self) -> None:
        v2.ctx_set_current(self.context)

    def time_core(self) -> None:
        self.device.set_current()

    def time_cupy(self) -> None:
        self.device.use()


class GetDevice(_OnDevice):
    """The ordinal of the current context's device."""

    upstream_id = "ctx_device.ctx_get_device"

    def time_c(self, calls: int = 1) -> None:
        twins.ctx_get_device(calls)

    def time_bindings(self) -> None:
        driver.cuCtxGetDevice()

    def time_bindings_v2(self) -> None:
        v2.ctx_get_device()

    def time_core(self) -> None:
        core.Device().device_id

    def time_cupy(self) -> None:
        cupy.cuda.get_device_id()


class DeviceGet(_OnDevice):
    upstream_id = "ctx_device.device_get"

    def time_c(self, calls: int = 1) -> None:
        twins.device_get(calls)

    def time_bindings(self) -> None:
        driver.cuDeviceGet(0)

    def time_bindings_v2(self) -> None:
        v2.device_get(0)

    def time_core(self) -> None:
        core.Device(0)

    def time_cupy(self) -> None:
        cupy.cuda.Device(0)


class DeviceAttribute(_OnDevice):
    """Core and CuPy give the whole compute capability."""

    def setup(self) -> None:
        super().setup()
        self.attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR

    def time_c(self, calls: int = 1) -> None:
        twins.device_get_attribute(calls, self.attribute, self.device)

    def time_bindings(self) -> None:
        driver.cuDeviceGetAttribute(self.attribute, self.device)

    def time_bindings_v2(self) -> None:
        v2.device_get_attribute(self.attribute, self.device)

    def time_core(self) -> None:
        self.device.compute_capability

    def time_cupy(self) -> None:
        self.device.compute_capability


class CapabilityMajor(DeviceAttribute):
    """Core reads the one attribute from the device's properties."""

    upstream_id = "ctx_device.device_get_attribute"
    batches = 3
    time_bindings_v2 = time_cupy = None  # type: ignore[assignment]

    def setup_core(self) -> None:
        self.properties = gpu.core_device.properties
        compat.need(self.properties, "compute_capability_major")

    def time_core(self) -> None:
        self.properties.compute_capability_major


class PrimaryRetain(_OnDevice):
    """Retain and release, while the worker holds an outer retain."""

    upstream_id = "ctx_device.device_primary_ctx_retain"
    calls = 2000

    def time_c(self, calls: int = 1) -> None:
        twins.primary_ctx_retain(calls, self.device)

    def time_bindings(self) -> None:
        driver.cuDevicePrimaryCtxRetain(self.device)
        driver.cuDevicePrimaryCtxRelease(self.device)


class PushPop(_OnDevice):
    """Push the context that is already current, and pop it, as a library does around its work."""

    calls = 2000

    def time_c(self, calls: int = 1) -> None:
        twins.ctx_push_pop(calls, self.context)

    def time_bindings(self) -> None:
        driver.cuCtxPushCurrent(self.context)
        driver.cuCtxPopCurrent()


class Properties(_OnDevice):
    """Core goes through `device.properties` on every call, where CapabilityMajor keeps that."""

    batches = 3

    def setup(self) -> None:
        super().setup()
        self.attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT

    def setup_core(self) -> None:
        super().setup_core()
        compat.need(self.device.properties, "multiprocessor_count")

    def time_c(self, calls: int = 1) -> None:
        twins.device_get_attribute(calls, self.attribute, self.device)

    def time_bindings(self) -> None:
        driver.cuDeviceGetAttribute(self.attribute, self.device)

    def time_core(self) -> None:
        self.device.properties.multiprocessor_count
