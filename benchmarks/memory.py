"""Allocations of 1 KiB, and copies and fills of 8 bytes."""

import ctypes
from typing import Any

from cuda_overhead.suite import Operation, compat, core, cupy, driver, gpu, numpy, twins, v2


class AllocFree(Operation):
    """With no stream of the caller's. Core always uses a pool: PoolAllocFree is its fair pair."""

    upstream_id = "memory.mem_alloc_free"
    exempt = dict.fromkeys(("core", "cupy"), "allocates from a pool, and C does not")
    calls = 256

    def setup(self) -> None:
        super().setup()
        # Otherwise each call maps and unmaps a 2 MiB block, unless something else holds one.
        self.device_memory(1024)

    def setup_core(self) -> None:
        self.device = gpu.core_device
        self.stream = self.device.default_stream

    def time_c(self, calls: int = 1) -> None:
        twins.alloc_free(calls, 1024)

    def time_bindings(self) -> None:
        _, memory = driver.cuMemAlloc(1024)
        driver.cuMemFree(memory)

    def time_bindings_v2(self) -> None:
        v2.mem_free_v2(v2.mem_alloc_v2(1024))

    def time_core(self) -> None:
        self.device.allocate(1024, stream=self.stream).close()

    def time_cupy(self) -> None:
        cupy.cuda.alloc(1024)


class _Pooled(Operation):
    calls = 500

    def setup(self) -> None:
        super().setup()
        self.need_pool()
        self.pool = gpu.pool

    def setup_core(self) -> None:
        self.device, self.stream = gpu.core_device, gpu.core_stream
        self.pool = self.device.memory_resource


class AllocFreeAsync(_Pooled):
    upstream_id = "memory.mem_alloc_async_free_async"

    def setup_cupy(self) -> None:
        self.cleanup.enter_context(gpu.cupy_stream)

    def time_c(self, calls: int = 1) -> None:
        twins.alloc_free_async(calls, 1024, self.stream)

    def time_bindings(self) -> None:
        _, memory = driver.cuMemAllocAsync(1024, self.stream)
        driver.cuMemFreeAsync(memory, self.stream)

    def time_bindings_v2(self) -> None:
        v2.mem_free_async(v2.mem_alloc_async(1024, self.stream), self.stream)

    def time_core(self) -> None:
        self.device.allocate(1024, stream=self.stream).close(self.stream)

    def time_cupy(self) -> None:
        cupy.cuda.malloc_async(1024)


class PoolAllocFree(_Pooled):
    """From the device's pool, named in the call."""

    pool: Any

    def time_c(self, calls: int = 1) -> None:
        twins.pool_alloc_free(calls, 1024, self.pool, self.stream)

    def time_bindings(self) -> None:
        _, memory = driver.cuMemAllocFromPoolAsync(1024, self.pool, self.stream)
        driver.cuMemFreeAsync(memory, self.stream)

    def time_bindings_v2(self) -> None:
        v2.mem_free_async(v2.mem_alloc_from_pool_async(1024, self.pool, self.stream), self.stream)

    def time_core(self) -> None:
        self.pool.allocate(1024, stream=self.stream).close(self.stream)


class PoolKeeping(_Pooled):
    """Allocate, free and synchronise, with a pool that keeps its memory."""

    calls, batches = 256, 3
    threshold = 2**64 - 1
    pool: Any

    def setup(self) -> None:
        super().setup()
        self.cleanup.callback(gpu.keep_in_pool, 2**64 - 1)
        gpu.keep_in_pool(self.threshold)

    def setup_core(self) -> None:
        super().setup_core()
        gpu.keep_in_pool(self.threshold)  # core raises a threshold of zero when it meets the pool

    def setup_cupy(self) -> None:
        self.stream = self.cleanup.enter_context(gpu.cupy_stream)

    def time_c(self, calls: int = 1) -> None:
        twins.pool_alloc_free_synchronize(calls, 1024, self.pool, self.stream)

    def time_bindings(self) -> None:
        _, memory = driver.cuMemAllocFromPoolAsync(1024, self.pool, self.stream)
        driver.cuMemFreeAsync(memory, self.stream)
        driver.cuStreamSynchronize(self.stream)

    def time_core(self) -> None:
        self.pool.allocate(1024, stream=self.stream).close(self.stream)
        self.stream.sync()

    def time_cupy(self) -> None:
        cupy.cuda.malloc_async(1024)
        self.stream.synchronize()


class PoolReleasing(PoolKeeping):
    """The same at the driver's default release threshold of zero, which empties it every time."""

    exempt = "the driver's noise dwarfs the budget"
    calls, batches = 8, 2
    threshold, clock_in_c = 0, True


class PinnedAllocFree(Operation):
    exempt = {"cupy": "allocates from a pool, and C does not"}
    calls = 128

    def setup(self) -> None:
        super().setup()
        self.pinned_memory(1024)  # holds the block, as in AllocFree

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.resource = compat.need(core, "LegacyPinnedMemoryResource")()

    def time_c(self, calls: int = 1) -> None:
        twins.pinned_alloc_free(calls, 1024)

    def time_bindings(self) -> None:
        _, memory = driver.cuMemAllocHost(1024)
        driver.cuMemFreeHost(memory)

    def time_bindings_v2(self) -> None:
        v2.mem_free_host(v2.mem_alloc_host_v2(1024))

    def time_core(self) -> None:
        self.resource.allocate(1024).close()

    def time_cupy(self) -> None:
        cupy.cuda.alloc_pinned_memory(1024)


class _Copy(Operation):
    """Synchronous. Core copies on a stream and then waits for it."""

    calls = 256

    def setup(self) -> None:
        super().setup()
        self.memory, self.other = self.device_memory(8), self.device_memory(8)
        self.pageable = ctypes.create_string_buffer(8)
        self.host: Any = ctypes.addressof(self.pageable)

    def setup_core(self) -> None:
        self.memory, self.other = self.core_buffer(8), self.core_buffer(8)
        self.stream = gpu.core_device.default_stream


class _HostCopy(_Copy):
    def setup_core(self) -> None:
        super().setup_core()
        self.host = compat.buffer_wrapper()(self.host, 8)


class CopyHtoD(_HostCopy):
    """From pinned memory, so that the copy has ended when the call returns."""

    version = 2

    def setup(self) -> None:
        super().setup()
        # A pageable copy returns early, and the next call's Python would run while it finishes.
        self.host = self.pinned_memory(8)

    def time_c(self, calls: int = 1) -> None:
        twins.copy_htod(calls, self.memory, self.host, 8)

    def time_bindings(self) -> None:
        driver.cuMemcpyHtoD(self.memory, self.host, 8)

    def time_core(self) -> None:
        self.memory.copy_from(self.host, stream=self.stream)
        self.stream.sync()


class CopyDtoH(_HostCopy):
    """To pageable memory, given by its address."""

    def time_c(self, calls: int = 1) -> None:
        twins.copy_dtoh(calls, self.host, self.memory, 8)

    def time_bindings(self) -> None:
        driver.cuMemcpyDtoH(self.host, self.memory, 8)

    def time_core(self) -> None:
        self.memory.copy_to(self.host, stream=self.stream)
        self.stream.sync()


class _ArrayCopy(_Copy):
    """The bindings find an array's address through the buffer protocol. Core takes no arrays."""

    batches = 3

    def setup_bindings(self) -> None:
        self.host = numpy.zeros(8, numpy.uint8)


class CopyFromArray(_ArrayCopy):
    """From a NumPy array in pageable memory."""

    upstream_id = "memory.memcpy_htod"
    exempt = "the overhead hides behind the last copy"

    def time_c(self, calls: int = 1) -> None:
        twins.copy_htod(calls, self.memory, self.host, 8)

    def time_bindings(self) -> None:
        driver.cuMemcpyHtoD(self.memory, self.host, 8)


class CopyToArray(_ArrayCopy):
    """To a NumPy array in pageable memory."""

    upstream_id = "memory.memcpy_dtoh"

    def time_c(self, calls: int = 1) -> None:
        twins.copy_dtoh(calls, self.host, self.memory, 8)

    def time_bindings(self) -> None:
        driver.cuMemcpyDtoH(self.host, self.memory, 8)


class CopyDtoD(_Copy):
    """The driver does not wait for this kind of copy, so neither does core."""

    upstream_id = "memory.memcpy_dtod"

    def time_c(self, calls: int = 1) -> None:
        twins.copy_dtod(calls, self.other, self.memory, 8)

    def time_bindings(self) -> None:
        driver.cuMemcpyDtoD(self.other, self.memory, 8)

    def time_core(self) -> None:
        self.memory.copy_to(self.other, stream=self.stream)


class _AsyncCopy(Operation):
    """On a stream. Host memory is pinned."""

    calls = 256
    from_host = to_host = False

    def setup(self) -> None:
        super().setup()
        self.source = self.pinned_memory(8) if self.from_host else self.device_memory(8)
        self.target = self.pinned_memory(8) if self.to_host else self.device_memory(8)

    def setup_core(self) -> None:
        self.stream = gpu.core_stream
        self.source = self.as_buffer(self.source, on_host=self.from_host)
        self.target = self.as_buffer(self.target, on_host=self.to_host)

    def as_buffer(self, memory: Any, *, on_host: bool) -> Any:
        return compat.buffer_wrapper()(memory, 8) if on_host else self.core_buffer(8)

    def time_c(self, calls: int = 1) -> None:
        twins.copy_async(calls, self.target, self.source, 8, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemcpyAsync(self.target, self.source, 8, self.stream)

    def time_core(self) -> None:
        self.source.copy_to(self.target, stream=self.stream)


class CopyHtoDAsync(_AsyncCopy):
    from_host = True


class CopyDtoHAsync(_AsyncCopy):
    to_host = True


class CopyDtoDAsync(_AsyncCopy):
    pass


class _DirectedCopy(_AsyncCopy):
    """With the driver's function for one direction. Core always calls cuMemcpyAsync."""

    batches = 3
    time_core = None  # type: ignore[assignment]


class DirectedHtoDAsync(_DirectedCopy):
    from_host = True

    def time_c(self, calls: int = 1) -> None:
        twins.copy_htod_async(calls, self.target, self.source, 8, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemcpyHtoDAsync(self.target, self.source, 8, self.stream)


class DirectedDtoHAsync(_DirectedCopy):
    to_host = True

    def time_c(self, calls: int = 1) -> None:
        twins.copy_dtoh_async(calls, self.target, self.source, 8, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemcpyDtoHAsync(self.target, self.source, 8, self.stream)


class DirectedDtoDAsync(_DirectedCopy):
    def time_c(self, calls: int = 1) -> None:
        twins.copy_dtod_async(calls, self.target, self.source, 8, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemcpyDtoDAsync(self.target, self.source, 8, self.stream)


class _Fill(Operation):
    calls = 256

    def setup(self) -> None:
        super().setup()
        self.memory = self.device_memory(8)

    def setup_core(self) -> None:
        self.memory, self.stream = self.core_buffer(8), gpu.core_stream
        compat.need(self.memory, "fill")

    def time_core(self) -> None:
        self.memory.fill(0, stream=self.stream)


class Memset(_Fill):
    """On the default stream."""

    def setup_core(self) -> None:
        super().setup_core()
        self.stream = gpu.core_device.default_stream

    def time_c(self, calls: int = 1) -> None:
        twins.memset_sync(calls, self.memory, 8)

    def time_bindings(self) -> None:
        driver.cuMemsetD8(self.memory, 0, 8)


class MemsetAsync(_Fill):
    def time_c(self, calls: int = 1) -> None:
        twins.memset_async(calls, self.memory, 8, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemsetD8Async(self.memory, 0, 8, self.stream)


class Memset32Async(_Fill):
    """With a pattern of four bytes."""

    batches = 3

    def setup_core(self) -> None:
        super().setup_core()
        self.pattern = (1).to_bytes(4, "little")

    def time_c(self, calls: int = 1) -> None:
        twins.memset_32_async(calls, self.memory, 2, self.stream)

    def time_bindings(self) -> None:
        driver.cuMemsetD32Async(self.memory, 1, 2, self.stream)

    def time_core(self) -> None:
        self.memory.fill(self.pattern, stream=self.stream)


class AddressRange(Operation):
    """The start and size of the allocation that holds a pointer."""

    batches = 3

    def setup(self) -> None:
        super().setup()
        self.memory = self.device_memory(1024)

    def time_c(self, calls: int = 1) -> None:
        twins.address_range(calls, self.memory)

    def time_bindings(self) -> None:
        driver.cuMemGetAddressRange(self.memory)
