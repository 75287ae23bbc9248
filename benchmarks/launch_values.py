"""Launches as people write them: with plain Python values, which are passed anew each time.

The bindings are told each value's C type. Core takes a Python int for 8 bytes and a Python float
for a double, so a C `int` or `float` must become a NumPy scalar first. That is part of its time.
"""

import ctypes
from typing import Any, ClassVar

from cuda_overhead.suite import Operation, compat, core, driver, fixtures, gpu, numpy, twins, v2

_POINTER, _INT, _FLOAT, _DOUBLE, _LONG = "void *", "int", "float", "double", "long long"
_TYPES_AND_VALUES: dict[str, tuple[Any, float]] = {
    _POINTER: (ctypes.c_void_p, 0x7F0000001000),  # never dereferenced
    _INT: (ctypes.c_int, 1000),
    _FLOAT: (ctypes.c_float, 1.5),
    _DOUBLE: (ctypes.c_double, 1.5),
    _LONG: (ctypes.c_longlong, 1000),
}
_SLOT_BYTES = 8


class _Values(Operation):
    calls, batches = 256, 3
    signature: ClassVar[tuple[str, ...]]

    def setup(self) -> None:
        super().setup()
        self.parameters = ", ".join(self.signature)
        self.kernel = fixtures.function(self.parameters)
        self.types, self.values = zip(*map(_TYPES_AND_VALUES.get, self.signature), strict=True)

    def setup_c(self) -> None:
        self.storage = ctypes.create_string_buffer(_SLOT_BYTES * len(self.values))
        for slot, (kind, value) in enumerate(zip(self.types, self.values, strict=True)):
            kind.from_buffer(self.storage, _SLOT_BYTES * slot).value = value
        self.slots = ctypes.addressof(self.storage), len(self.values), _SLOT_BYTES

    def setup_core(self) -> None:
        kernel = fixtures.core_kernel(self.parameters)
        self.stream, self.config, self.kernel = compat.launch_target(gpu.core_stream, kernel)

    def time_c(self, calls: int = 1) -> None:
        twins.launch_packing(calls, self.kernel, self.stream, *self.slots)

    def time_bindings(self) -> None:
        arguments = self.values, self.types
        driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, 0)

    def time_bindings_v2(self) -> None:
        arguments = self.values, self.types
        v2.launch_kernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, 0)


class Ints2(_Values):
    """2 Python ints, as C ints."""

    signature = (_INT,) * 2

    def time_core(self) -> None:
        a, b = self.values
        core.launch(self.stream, self.config, self.kernel, numpy.int32(a), numpy.int32(b))


class Ints4(_Values):
    """4 Python ints, as C ints."""

    signature = (_INT,) * 4

    def time_core(self) -> None:
        a, b, c, d = self.values
        a, b, c, d = numpy.int32(a), numpy.int32(b), numpy.int32(c), numpy.int32(d)
        core.launch(self.stream, self.config, self.kernel, a, b, c, d)


class Ints8(_Values):
    """8 Python ints, as C ints."""

    signature: ClassVar[tuple[str, ...]] = (_INT,) * 8

    def time_core(self) -> None:
        core.launch(self.stream, self.config, self.kernel, *map(numpy.int32, self.values))


class Ints64(Ints8):
    """64 Python ints, as C ints."""

    signature = (_INT,) * 64
    counted_calls = 32


class Floats2(_Values):
    """2 Python floats, as C floats."""

    signature = (_FLOAT,) * 2

    def time_core(self) -> None:
        a, b = self.values
        core.launch(self.stream, self.config, self.kernel, numpy.float32(a), numpy.float32(b))


class Floats4(_Values):
    """4 Python floats, as C floats."""

    signature = (_FLOAT,) * 4

    def time_core(self) -> None:
        a, b, c, d = self.values
        a, b, c, d = numpy.float32(a), numpy.float32(b), numpy.float32(c), numpy.float32(d)
        core.launch(self.stream, self.config, self.kernel, a, b, c, d)


class Floats8(_Values):
    """8 Python floats, as C floats."""

    signature: ClassVar[tuple[str, ...]] = (_FLOAT,) * 8

    def time_core(self) -> None:
        core.launch(self.stream, self.config, self.kernel, *map(numpy.float32, self.values))


class Floats64(Floats8):
    """64 Python floats, as C floats."""

    signature = (_FLOAT,) * 64
    counted_calls = 32


class _Unconverted8(_Values):
    def time_core(self) -> None:
        a, b, c, d, e, f, g, h = self.values
        core.launch(self.stream, self.config, self.kernel, a, b, c, d, e, f, g, h)


class Doubles8(_Unconverted8):
    """8 Python floats, as doubles. Core takes them as they are."""

    signature = (_DOUBLE,) * 8


class LongLongs8(_Unconverted8):
    """8 Python ints, as long long. Core takes them as they are."""

    signature = (_LONG,) * 8


class Saxpy(_Values):
    """An int, a float and two pointers."""

    signature = _INT, _FLOAT, _POINTER, _POINTER

    def time_core(self) -> None:
        n, a, x, y = self.values
        core.launch(self.stream, self.config, self.kernel, numpy.int32(n), numpy.float32(a), x, y)


class Stencil(_Values):
    """Two pointers, a long long and two doubles."""

    signature = _POINTER, _POINTER, _LONG, _DOUBLE, _DOUBLE

    def time_core(self) -> None:
        old, new, size, dx, dt = self.values
        core.launch(self.stream, self.config, self.kernel, old, new, size, dx, dt)


class Gemm(_Values):
    """Three ints, two floats and three pointers."""

    signature = _INT, _INT, _INT, _FLOAT, _FLOAT, _POINTER, _POINTER, _POINTER

    def time_core(self) -> None:
        m, n, k, alpha, beta, a, b, c = self.values
        m, n, k = numpy.int32(m), numpy.int32(n), numpy.int32(k)
        alpha, beta = numpy.float32(alpha), numpy.float32(beta)
        core.launch(self.stream, self.config, self.kernel, m, n, k, alpha, beta, a, b, c)
