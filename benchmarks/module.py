"""Building and loading the empty kernel, and asking about it."""

from cuda_overhead.suite import (
    KERNEL_NAME,
    Operation,
    Skip,
    compat,
    core,
    driver,
    fixtures,
    gpu,
    loading,
    nvjitlink,
    nvrtc,
    twins,
)

from .nvrtc import _Compilation


class _Loaded(Operation):
    def setup(self) -> None:
        super().setup()
        self.cubin, self.name = fixtures.cubin(), KERNEL_NAME.encode()
        self.module, self.function = fixtures.module(), fixtures.function()


class LoadUnload(_Loaded):
    upstream_id = "module.module_load_unload"
    calls = 32

    def time_c(self, calls: int = 1) -> None:
        twins.module_load_unload(calls, self.cubin)

    def time_bindings(self) -> None:
        _, module = driver.cuModuleLoadData(self.cubin)
        driver.cuModuleUnload(module)


class GetFunction(_Loaded):
    upstream_id = "module.module_get_function"

    def time_c(self, calls: int = 1) -> None:
        twins.module_get_function(calls, self.module, self.name)

    def time_bindings(self) -> None:
        driver.cuModuleGetFunction(self.module, self.name)


class FunctionAttribute(_Loaded):
    upstream_id = "module.func_get_attribute"
    exempt = {"core": "reads a cached value"}

    def setup(self) -> None:
        super().setup()
        self.attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK

    def setup_core(self) -> None:
        self.attributes = compat.need(fixtures.core_kernel(), "attributes")
        self.read = compat.reader(self.attributes, "max_threads_per_block")

    def time_c(self, calls: int = 1) -> None:
        twins.func_get_attribute(calls, self.attribute, self.function)

    def time_bindings(self) -> None:
        driver.cuFuncGetAttribute(self.attribute, self.function)

    def time_core(self) -> None:
        self.read(self.attributes)


class Occupancy(_Loaded):
    calls = 1000

    def setup_core(self) -> None:
        self.occupancy = compat.need(fixtures.core_kernel(), "occupancy")

    def time_c(self, calls: int = 1) -> None:
        twins.occupancy(calls, self.function, 128)

    def time_bindings(self) -> None:
        driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(self.function, 128, 0)

    def time_core(self) -> None:
        self.occupancy.max_active_blocks_per_multiprocessor(128, 0)


class LibraryLoad(_Loaded):
    """Load, get the kernel, unload. Core never unloads a library (cuda-python issue 1670)."""

    calls = 32

    def time_c(self, calls: int = 1) -> None:
        twins.library_load_unload(calls, self.cubin, self.name)

    def time_bindings(self) -> None:
        _, library = driver.cuLibraryLoadData(self.cubin, None, None, 0, None, None, 0)
        driver.cuLibraryGetKernel(library, self.name)
        driver.cuLibraryUnload(library)


class GetKernel(_Loaded):
    calls = 1000

    def setup(self) -> None:
        super().setup()
        self.library = gpu.cu.cuLibraryLoadData(self.cubin, None, None, 0, None, None, 0)
        self.cleanup.callback(gpu.cu.cuLibraryUnload, self.library)

    def setup_core(self) -> None:
        self.library = fixtures.core_code()

    def time_c(self, calls: int = 1) -> None:
        twins.library_get_kernel(calls, self.library, self.name)

    def time_bindings(self) -> None:
        driver.cuLibraryGetKernel(self.library, self.name)

    def time_core(self) -> None:
        self.library.get_kernel(KERNEL_NAME)


class _SetAttribute(_Loaded):
    """Allow dynamic shared memory, as libraries do before a launch. Core has no way to."""

    calls, batches = 1000, 3

    def setup(self) -> None:
        super().setup()
        self.attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


class SetFunctionAttribute(_SetAttribute):
    def setup(self) -> None:
        super().setup()
        module = gpu.cu.cuModuleLoadData(self.cubin)  # the usual one is shared with the launches
        self.cleanup.callback(gpu.cu.cuModuleUnload, module)
        self.function = gpu.cu.cuModuleGetFunction(module, self.name)

    def time_c(self, calls: int = 1) -> None:
        twins.func_set_attribute(calls, self.function, self.attribute, 1024)

    def time_bindings(self) -> None:
        driver.cuFuncSetAttribute(self.function, self.attribute, 1024)


class SetKernelAttribute(_SetAttribute):
    def setup(self) -> None:
        super().setup()
        library = gpu.cu.cuLibraryLoadData(self.cubin, None, None, 0, None, None, 0)
        self.cleanup.callback(gpu.cu.cuLibraryUnload, library)
        self.kernel, self.device = gpu.cu.cuLibraryGetKernel(library, self.name), gpu.device

    def time_c(self, calls: int = 1) -> None:
        twins.kernel_set_attribute(calls, self.attribute, 1024, self.kernel, self.device)

    def time_bindings(self) -> None:
        driver.cuKernelSetAttribute(self.attribute, 1024, self.kernel, self.device)


class ProgramCompile(_Compilation):
    """From source to cubin."""

    def setup(self) -> None:
        super().setup()
        self.source = fixtures.kernel_source().encode()
        self.options = [f"-arch={gpu.arch}".encode()]

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.program = compat.program_arguments(self.source.decode(), gpu.arch)
        self.target = compat.compile_arguments("cubin", gpu.arch)

    def time_c(self, calls: int = 1) -> None:
        twins.nvrtc_compile_to_cubin(calls, self.source, *self.options)

    def time_bindings(self) -> None:
        _, program = nvrtc.nvrtcCreateProgram(self.source, b"kernel.cu", 0, [], [])
        nvrtc.nvrtcCompileProgram(program, 1, self.options)
        _, size = nvrtc.nvrtcGetCUBINSize(program)
        nvrtc.nvrtcGetCUBIN(program, bytes(size))
        nvrtc.nvrtcDestroyProgram(program)

    def time_core(self) -> None:
        program = core.Program(*self.program)
        program.compile(*self.target)
        program.close()


class Link(_Compilation):
    """From PTX to cubin, with nvJitLink."""

    def setup(self) -> None:
        super().setup()
        if "nvjitlink" not in loading.spec.libraries:
            raise Skip("nvJitLink was left out of the pack, and this host does not have it")
        self.ptx, self.option = fixtures.ptx(), f"-arch={gpu.arch}"

    def setup_core(self) -> None:
        gpu.core_device.set_current()
        self.code = compat.ptx_code(fixtures.kernel_source(), gpu.arch, self.ptx)
        self.options = core.LinkerOptions(arch=gpu.arch)

    def time_c(self, calls: int = 1) -> None:
        twins.link(calls, self.ptx, len(self.ptx), self.option.encode())

    def time_bindings(self) -> None:
        linker = nvjitlink.create(1, [self.option])
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, self.ptx, len(self.ptx), "kernel")
        nvjitlink.complete(linker)
        nvjitlink.get_linked_cubin(linker, bytearray(nvjitlink.get_linked_cubin_size(linker)))
        nvjitlink.destroy(linker)

    def time_core(self) -> None:
        linker = core.Linker(self.code, options=self.options)
        linker.link("cubin")
        linker.close()
