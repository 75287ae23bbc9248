"""The run-time compiler. Each operation includes destroying the program."""

import ctypes
from typing import ClassVar

from cuda_overhead.suite import Operation, compat, core, fixtures, gpu, nvrtc, twins


class _Create(Operation):
    count: ClassVar[int] = 0

    def setup(self) -> None:
        super().setup()
        self.source = fixtures.kernel_source().encode()
        self.headers = [b"// empty\n"] * self.count
        self.names = [b"header_%d.h" % index for index in range(self.count)]

    def setup_c(self) -> None:
        strings = ctypes.c_char_p * self.count
        self.arrays = strings(*self.headers), strings(*self.names)
        self.addresses = tuple(map(ctypes.addressof, self.arrays))

    def time_c(self, calls: int = 1) -> None:
        twins.nvrtc_create(calls, self.source, self.count, *self.addresses)

    def time_bindings(self) -> None:
        _, program = nvrtc.nvrtcCreateProgram(
            self.source, b"kernel.cu", self.count, self.headers, self.names
        )
        nvrtc.nvrtcDestroyProgram(program)


class CreateProgram(_Create):
    upstream_id = "nvrtc.nvrtc_create_program"
    calls = 256

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.program = compat.program_arguments(self.source.decode(), gpu.arch)

    def time_core(self) -> None:
        core.Program(*self.program).close()


class Create100Headers(_Create):
    upstream_id = "nvrtc.nvrtc_create_program_100_headers"
    calls, count = 32, 100


class _Compilation(Operation):
    calls, batches = 1, 1
    uncounted = "nearly all of its instructions are the compiler's"
    exempt = "the compiler's noise dwarfs the budget"
    margin = 0.05


class CompileProgram(_Compilation):
    """Without fetching the result. Core always fetches it: see module.ProgramCompile."""

    upstream_id = "nvrtc.nvrtc_compile_program"
    version = 2

    def setup(self) -> None:
        super().setup()
        self.source = fixtures.kernel_source().encode()
        self.options = [b"--fmad=false", f"--gpu-architecture={gpu.arch}".encode()]

    def time_c(self, calls: int = 1) -> None:
        twins.nvrtc_compile(calls, self.source, *self.options)

    def time_bindings(self) -> None:
        _, program = nvrtc.nvrtcCreateProgram(self.source, b"kernel.cu", 0, [], [])
        nvrtc.nvrtcCompileProgram(program, 2, self.options)
        nvrtc.nvrtcDestroyProgram(program)
