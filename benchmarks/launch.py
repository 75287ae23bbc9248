"""Launches of one thread of a kernel that does nothing."""

import ctypes
from typing import Any, ClassVar

from cuda_overhead.suite import Operation, compat, core, driver, fixtures, gpu, numpy, twins, v2

from .tensormap import _TiledTensor


class _Launch(Operation):
    calls = 256
    count: ClassVar[int] = 0
    c_type: ClassVar[str] = "void *"
    ctypes_type: ClassVar[Any] = ctypes.c_void_p

    def setup(self) -> None:
        super().setup()
        self.parameters = ", ".join([self.c_type] * self.count)
        self.kernel = fixtures.function(self.parameters)
        self.storage = (self.ctypes_type * self.count)()


class _Packing(_Launch):
    """Every layer builds the argument array on every call."""

    def setup_c(self) -> None:
        self.values = ctypes.addressof(self.storage), self.count, ctypes.sizeof(self.ctypes_type)

    def setup_bindings(self) -> None:
        self.arguments: Any = (self.python_values(), (self.ctypes_type,) * self.count)

    def setup_core(self) -> None:
        kernel = fixtures.core_kernel(self.parameters)
        self.arguments = compat.launch_arguments(gpu.core_stream, kernel, *self.core_values())

    def python_values(self) -> tuple[Any, ...]:
        return tuple(self.storage)

    def core_values(self) -> tuple[Any, ...]:
        """NumPy scalars are how core is told a C type. It would pass a plain int as a pointer."""
        return tuple(numpy.ctypeslib.as_array(self.storage))

    def time_c(self, calls: int = 1) -> None:
        twins.launch_packing(calls, self.kernel, self.stream, *self.values)

    def time_bindings(self) -> None:
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, self.arguments, 0)

    def time_core(self) -> None:
        core.launch(*self.arguments)


class _Pointers(_Packing):
    """Together these give the cost per argument."""

    def setup(self) -> None:
        super().setup()
        self.pointers = tuple(range(0x1000, 0x1000 + 8 * self.count, 8))  # never dereferenced

    def setup_bindings(self) -> None:
        super().setup_bindings()
        if not self.count:
            self.arguments = 0

    def setup_bindings_v2(self) -> None:
        self.setup_bindings()
        super().setup_bindings_v2()

    def setup_cupy(self) -> None:
        self.kernel, self.stream = fixtures.cupy_kernel(self.parameters), gpu.cupy_stream

    def python_values(self) -> tuple[Any, ...]:
        return self.pointers

    def core_values(self) -> tuple[Any, ...]:
        return self.pointers

    def time_bindings_v2(self) -> None:
        v2.launch_kernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, self.arguments, 0)

    def time_cupy(self) -> None:
        self.kernel((1,), (1,), self.pointers, stream=self.stream)


class Empty(_Pointers):
    upstream_id = "launch.launch_empty_kernel"


class Args1(_Pointers):
    count = 1


class Args4(_Pointers):
    count = 4


class Args16(_Pointers):
    count = 16


class Args64(_Pointers):
    count, batches, counted_calls = 64, 3, 32


class Args256(_Pointers):
    count, batches, counted_calls = 256, 2, 16


class Args512(_Pointers):
    count, batches, counted_calls = 512, 2, 16


class _DevicePointers(_Packing):
    """The bindings get what cuMemAlloc returns, with no types. Core gets addresses."""

    batches = 3

    def setup(self) -> None:
        super().setup()
        first = int(self.device_memory(4 * self.count))
        self.pointers = tuple(range(first, first + 4 * self.count, 4))

    def setup_bindings(self) -> None:
        self.pointers = tuple(map(driver.CUdeviceptr, self.pointers))
        self.types = (None,) * self.count

    def setup_core(self) -> None:
        self.target = compat.launch_arguments(
            gpu.core_stream, fixtures.core_kernel(self.parameters)
        )

    def time_bindings(self) -> None:
        arguments = self.pointers, self.types
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, 0)

    def time_core(self) -> None:
        core.launch(*self.target, *self.pointers)


class DevicePointers1(_DevicePointers):
    """The bindings get a CUdeviceptr, where Args1 gives them an int."""

    upstream_id = "launch.launch_small_kernel"
    count = 1

    def setup_core(self) -> None:
        super().setup_core()
        self.target += self.pointers  # nobody unpacks a single argument, and it would cost 130 ns

    def time_core(self) -> None:
        core.launch(*self.target)


class DevicePointers16(_DevicePointers):
    """The bindings get CUdeviceptr objects, where Args16 gives them ints."""

    upstream_id = "launch.launch_16_args"
    count = 16


class DevicePointers256(_DevicePointers):
    """The bindings get CUdeviceptr objects, where Args256 gives them ints."""

    upstream_id = "launch.launch_256_args"
    count, counted_calls = 256, 16


class DevicePointers512(_DevicePointers):
    """The bindings get CUdeviceptr objects, where Args512 gives them ints."""

    upstream_id = "launch.launch_512_args"
    count, counted_calls = 512, 16


class _Scalars512(_Packing):
    """Both Python layers get the same objects, and C the same values."""

    version = 2
    count, batches, counted_calls = 512, 3, 16
    scalar: ClassVar[float]

    def setup(self) -> None:
        super().setup()
        self.storage[:] = self.python_values()

    def python_values(self) -> tuple[Any, ...]:
        return (self.scalar,) * self.count

    def core_values(self) -> tuple[Any, ...]:
        return self.python_values()


class _NarrowInts512(_Scalars512):
    """Core passes a plain int as 8 bytes, so it cannot be given what the bindings are."""

    exempt = {"core": "needs NumPy scalars, not plain ints"}

    def core_values(self) -> tuple[Any, ...]:
        return tuple(numpy.ctypeslib.as_array(self.storage))


class Bools512(_Scalars512):
    """512 Python bools."""

    upstream_id = "launch.launch_512_bools"
    c_type, ctypes_type = "bool", ctypes.c_bool
    scalar = True


class Bytes512(_NarrowInts512):
    """512 signed chars: Python ints for the bindings, and NumPy scalars for core."""

    upstream_id = "launch.launch_512_bytes"
    c_type, ctypes_type = "signed char", ctypes.c_byte
    scalar = 127


class Ints512(_NarrowInts512):
    """512 C ints: Python ints for the bindings, and NumPy scalars for core."""

    upstream_id = "launch.launch_512_ints"
    c_type, ctypes_type = "int", ctypes.c_int
    scalar = 123


class LongLongs512(_Scalars512):
    """512 large Python ints, as long long."""

    upstream_id = "launch.launch_512_longlongs"
    c_type, ctypes_type = "long long", ctypes.c_longlong
    scalar = 2**63 - 2  # a large int takes longer to convert than a small one


class Doubles512(_Scalars512):
    """512 Python floats, as double."""

    upstream_id = "launch.launch_512_doubles"
    c_type, ctypes_type = "double", ctypes.c_double
    scalar = 1.2345


class NumpyScalars16(_Packing):
    """Core reads a NumPy scalar's type itself. The bindings have to be told."""

    count, c_type, ctypes_type = 16, "float", ctypes.c_float

    def python_values(self) -> tuple[Any, ...]:
        return self.core_values()


class Buffers16(_Packing):
    """Each layer passes its own kind of memory object."""

    count = 16

    def setup_bindings(self) -> None:
        self.arguments = ((self.device_memory(1024),) * self.count, (None,) * self.count)

    def core_values(self) -> tuple[Any, ...]:
        return (self.core_buffer(1024),) * self.count


class _Blob(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char * 2048),)


class Struct2048(_Packing):
    """One struct by value. Core takes no structs."""

    upstream_id = "launch.launch_2048b"
    count, c_type, ctypes_type = 1, "Bytes<2048>", _Blob
    time_core = None  # type: ignore[assignment]

    def setup_bindings(self) -> None:
        self.arguments = (self.python_values(), (None,))


class _Packed(_Launch):
    """Every layer passes an argument array that was built beforehand."""

    def setup(self) -> None:
        super().setup()
        first = ctypes.addressof(self.storage)
        self.array = (ctypes.c_void_p * self.count)(*range(first, first + 8 * self.count, 8))
        self.arguments = ctypes.addressof(self.array)

    def time_c(self, calls: int = 1) -> None:
        twins.launch_packed(calls, self.kernel, self.stream, self.arguments)

    def time_bindings(self) -> None:
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, self.arguments, 0)

    def time_bindings_v2(self) -> None:
        v2.launch_kernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, self.arguments, 0)


class Packed16(_Packed):
    """16 arguments that were packed beforehand. The launch gets the address of their array."""

    count = 16


class Packed512(_Packed):
    """512 arguments that were packed beforehand. The launch gets the address of their array."""

    count = 512


class _PackedArray(_Packed):
    batches = 3
    time_bindings_v2 = None  # type: ignore[assignment]

    def setup_bindings(self) -> None:
        self.arguments = self.array  # type: ignore[assignment]


class PackedArray16(_PackedArray):
    """The bindings get the ctypes array itself, where Packed16 gives them its address."""

    upstream_id = "launch.launch_16_args_pre_packed"
    count = 16


class PackedArray512(_PackedArray):
    """The bindings get the ctypes array itself, where Packed512 gives them its address."""

    upstream_id = "launch.launch_512_args_pre_packed"
    count = 512


class ExReusedConfig(_Launch):
    """cuLaunchKernelEx, with a config that was built beforehand."""

    def setup_bindings(self) -> None:
        self.config = config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream = self.stream

    def setup_core(self) -> None:
        self.arguments = compat.launch_arguments(gpu.core_stream, fixtures.core_kernel())

    def time_c(self, calls: int = 1) -> None:
        twins.launch_reused_config(calls, self.kernel, self.stream)

    def time_bindings(self) -> None:
        driver.cuLaunchKernelEx(self.config, self.kernel, 0, 0)

    def time_core(self) -> None:
        core.launch(*self.arguments)


class ExRebuiltConfig(_Launch):
    """cuLaunchKernelEx, with a new config for every call."""

    def setup_core(self) -> None:
        parts = compat.launch_with_new_config(gpu.core_stream, fixtures.core_kernel())
        self.before, self.shape, self.after = parts

    def time_c(self, calls: int = 1) -> None:
        twins.launch_rebuilt_config(calls, self.kernel, self.stream)

    def time_bindings(self) -> None:
        config = driver.CUlaunchConfig()
        config.gridDimX = config.gridDimY = config.gridDimZ = 1
        config.blockDimX = config.blockDimY = config.blockDimZ = 1
        config.hStream = self.stream
        driver.cuLaunchKernelEx(config, self.kernel, 0, 0)

    def time_core(self) -> None:
        core.launch(self.before, core.LaunchConfig(**self.shape), *self.after)


class TensorMaps3(_TiledTensor):
    """Encode three tensor maps, then launch a kernel that takes them."""

    calls, batches = 256, 3
    parameters = ", ".join(["Bytes<128>"] * 3)

    def setup(self) -> None:
        super().setup()
        self.kernel = fixtures.function(self.parameters)

    def setup_core(self) -> None:
        super().setup_core()
        kernel = fixtures.core_kernel(self.parameters)
        self.target = compat.launch_arguments(gpu.core_stream, kernel)

    def time_c(self, calls: int = 1) -> None:
        twins.tensor_maps_then_launch(calls, self.tensor, self.kernel, self.stream)

    def time_bindings(self) -> None:
        _, a = driver.cuTensorMapEncodeTiled(*self.description)
        _, b = driver.cuTensorMapEncodeTiled(*self.description)
        _, c = driver.cuTensorMapEncodeTiled(*self.description)
        arguments = (a, b, c), (None, None, None)
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, 0)

    def time_core(self) -> None:
        a = self.view.as_tensor_map(self.box)
        b = self.view.as_tensor_map(self.box)
        c = self.view.as_tensor_map(self.box)
        core.launch(*self.target, a, b, c)
