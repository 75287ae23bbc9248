"""Launches with each option of core's LaunchConfig, and on a stream of another library's."""

from typing import Any, ClassVar

from cuda_overhead.suite import compat, core, driver, fixtures, gpu, twins

from .launch import _Launch


class _Foreign:
    """A stream as another library offers it."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


class ForeignStream(_Launch):
    """The stream is an object with `__cuda_stream__`."""

    batches = 3

    def setup(self) -> None:
        super().setup()
        self.foreign = _Foreign(int(self.stream))

    def setup_core(self) -> None:
        self.cleanup.enter_context(compat.foreign_streams_allowed())
        self.arguments = compat.launch_arguments(self.foreign, fixtures.core_kernel())

    def time_c(self, calls: int = 1) -> None:
        twins.launch_packed(calls, self.kernel, self.stream, 0)

    def time_bindings(self) -> None:
        _, stream = self.foreign.__cuda_stream__()
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0)

    def time_core(self) -> None:
        core.launch(*self.arguments)


class _WithOption(_Launch):
    """Every layer builds its config on every call, as in launch.ExRebuiltConfig."""

    batches = 3
    option: ClassVar[tuple[str, Any]]
    """Its name in the newest core, and its value."""

    def setup_core(self) -> None:
        parts = compat.launch_with_new_config(gpu.core_stream, fixtures.core_kernel())
        self.before, self.keywords, self.after = parts
        self.keywords[compat.launch_option(self.option[0])] = self.option[1]

    def time_core(self) -> None:
        core.launch(self.before, core.LaunchConfig(**self.keywords), *self.after)


class SharedMemory(_WithOption):
    """Dynamic shared memory, which is a field of the config and no attribute."""

    option = "shmem_size", 1024

    def time_c(self, calls: int = 1) -> None:
        twins.launch_with_shared_memory(calls, self.kernel, self.stream, 1024)

    def time_bindings(self) -> None:
        config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream, config.sharedMemBytes = self.stream, 1024
        driver.cuLaunchKernelEx(config, self.kernel, 0, 0)


class _WithAttribute(_WithOption):
    attribute: ClassVar[tuple[str, str]]
    """The end of its ID's name, and its field in the union of values."""
    value: Any = 1

    def setup(self) -> None:
        super().setup()
        self.id = getattr(driver.CUlaunchAttributeID, f"CU_LAUNCH_ATTRIBUTE_{self.attribute[0]}")
        self.field = self.attribute[1]

    def time_c(self, calls: int = 1) -> None:
        twins.launch_with_attribute(calls, self.kernel, self.stream, self.id, self.value % 2**32)

    def time_bindings(self) -> None:
        attribute = driver.CUlaunchAttribute()
        attribute.id = self.id
        setattr(attribute.value, self.field, self.value)
        config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream, config.attrs, config.numAttrs = self.stream, [attribute], 1
        driver.cuLaunchKernelEx(config, self.kernel, 0, 0)


class Cooperative(_WithAttribute):
    option, attribute = ("is_cooperative", True), ("COOPERATIVE", "cooperative")


class Priority(_WithAttribute):
    option, attribute, value = ("priority", -1), ("PRIORITY", "priority"), -1


class _FromHopper(_WithAttribute):
    def setup(self) -> None:
        self.need_capability(9)
        super().setup()


class Overlapping(_FromHopper):
    """Programmatic stream serialization, which lets a kernel start before the last has ended."""

    option = "programmatic_stream_serialization", True
    attribute = "PROGRAMMATIC_STREAM_SERIALIZATION", "programmaticStreamSerializationAllowed"


class ClusterPolicy(_FromHopper):
    option = "cluster_scheduling_policy_preference", "SPREAD"
    attribute = "CLUSTER_SCHEDULING_POLICY_PREFERENCE", "clusterSchedulingPolicyPreference"

    def setup(self) -> None:
        super().setup()
        self.value = driver.CUclusterSchedulingPolicy.CU_CLUSTER_SCHEDULING_POLICY_SPREAD


class Cluster(_FromHopper):
    """A cluster of one block."""

    option, attribute = ("cluster", 1), ("CLUSTER_DIMENSION", "clusterDim")

    def time_c(self, calls: int = 1) -> None:
        twins.launch_in_cluster(calls, self.kernel, self.stream)

    def time_bindings(self) -> None:
        attribute = driver.CUlaunchAttribute()
        attribute.id, size = self.id, attribute.value.clusterDim
        size.x = size.y = size.z = 1
        config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream, config.attrs, config.numAttrs = self.stream, [attribute], 1
        driver.cuLaunchKernelEx(config, self.kernel, 0, 0)
