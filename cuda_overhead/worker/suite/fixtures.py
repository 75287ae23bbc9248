"""The GPU, its streams and the kernels. A stream lasts one batch, and the rest last the worker."""

import contextlib
import ctypes
import functools
import hashlib
import os
import threading
from pathlib import Path
from typing import Any

from cuda_overhead.worker import apis, loading
from cuda_overhead.worker.errors import Checked, Skip
from cuda_overhead.worker.suite import compat

KERNEL_NAME = "kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LAUNCHES_PER_STREAM = 1000
"""Before a GPU is timed. With fewer, launch.Empty alone read up to 10% above a whole run's."""


def kernel_source(parameters: str = "") -> str:
    """Return a kernel that does nothing. A parameter of type `Bytes<N>` is a struct of N bytes."""
    struct = "template <int N> struct Bytes { char data[N]; };\n" if "Bytes<" in parameters else ""
    return f'{struct}extern "C" __global__ void {KERNEL_NAME}({parameters}) {{}}\n'


class Gpu(threading.local):
    """Device 0 of CUDA_VISIBLE_DEVICES, and its primary context. Each thread opens its own."""

    def open(self) -> None:
        self.cu = cu = Checked(apis.driver)
        cu.cuInit(0)
        self.device = cu.cuDeviceGet(0)
        self.context = cu.cuDevicePrimaryCtxRetain(self.device)
        cu.cuCtxSetCurrent(self.context)
        self.capability = (
            self.attribute("COMPUTE_CAPABILITY_MAJOR"),
            self.attribute("COMPUTE_CAPABILITY_MINOR"),
        )
        self.pool = None
        if self.attribute("MEMORY_POOLS_SUPPORTED"):
            # Some cuda.core releases raise this threshold when first used. At the default of 0,
            # every synchronisation empties the pool, so the layers would meet different pools.
            self.pool = cu.cuDeviceGetMemPool(self.device)
            self.keep_in_pool(2**64 - 1)

    def keep_in_pool(self, size: int) -> None:
        """Set the release threshold of the device's pool."""
        threshold = apis.driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self.cu.cuMemPoolSetAttribute(self.pool, threshold, apis.driver.cuuint64_t(size))

    def reset(self) -> None:
        """Leave the primary context current, the GPU idle and every queue empty."""
        self.cu.cuCtxSetCurrent(self.context)
        self.cu.cuCtxSynchronize()

    def unwind(self) -> None:
        """Undo what would outlast a batch: its streams, and the context stack.

        A stream's past changes what it costs: after one allocation, a wait takes 70% longer.
        """
        made = vars(self)
        made.pop("cupy_stream", None)
        if "core_stream" in made:
            self._end_capture(self.core_stream.handle)
            made.pop("core_stream").close()
        if "stream" in made:
            self._end_capture(self.stream)
            self.cu.cuStreamDestroy(made.pop("stream"))
        # Some cuda.core releases push on every `set_current`.
        while int(self.cu.cuCtxGetCurrent()):
            self.cu.cuCtxPopCurrent()

    def _end_capture(self, stream: Any) -> None:
        if int(self.cu.cuStreamIsCapturing(stream)):  # a body failed half way
            apis.driver.cuStreamEndCapture(stream)

    def attribute(self, name: str) -> int:
        attribute = getattr(apis.driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self.cu.cuDeviceGetAttribute(attribute, self.device))

    @property
    def own_arch(self) -> int:
        """The device's architecture, such as 90 for sm_90."""
        major, minor = self.capability
        return 10 * major + minor

    @functools.cached_property
    def arch(self) -> str:
        """What NVRTC compiles for: the device's architecture, or the nearest that it knows."""
        supported = Checked(apis.nvrtc).nvrtcGetSupportedArchs()
        not_newer = (number for number in supported if number <= self.own_arch)
        return f"sm_{max(not_newer, default=min(supported))}"

    @property
    def is_known_to_nvrtc(self) -> bool:
        return self.arch == f"sm_{self.own_arch}"

    @functools.cached_property
    def stream(self) -> Any:
        return self.cu.cuStreamCreate(apis.driver.CUstream_flags.CU_STREAM_NON_BLOCKING)

    @functools.cached_property
    def core_device(self) -> Any:
        device = apis.core.Device(0)
        device.set_current()
        return device

    @functools.cached_property
    def core_stream(self) -> Any:
        return self.core_device.create_stream(options=apis.core.StreamOptions(nonblocking=True))

    @functools.cached_property
    def cupy_stream(self) -> Any:
        return apis.cupy.cuda.Stream(non_blocking=True)


gpu = Gpu()


@functools.cache
def cubin(parameters: str = "") -> bytes:
    """Return the empty kernel, compiled. Keeping it on disk saves each worker half a second."""
    source = kernel_source(parameters)
    compilers = Checked(apis.nvrtc).nvrtcVersion(), gpu.is_known_to_nvrtc or _driver_identity()
    key = hashlib.sha256(repr((source, gpu.own_arch, compilers)).encode()).hexdigest()
    path = Path(loading.spec.cubin_cache, key[:32])
    kept = path.read_bytes() if path.is_file() else b""
    if _checksum(code := kept[_CHECKSUM_BYTES:]) != kept[:_CHECKSUM_BYTES]:  # missing or damaged
        code = _compile(source, "CUBIN") if gpu.is_known_to_nvrtc else _compile_by_driver(source)
        partial = path.with_name(f".partial-{os.getpid()}-{threading.get_ident()}")
        partial.write_bytes(_checksum(code) + code)
        partial.replace(path)
    return code


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(code).digest()


def _driver_identity() -> tuple[int, bytes]:
    return gpu.cu.cuDriverGetVersion(), gpu.cu.cuDeviceGetName(256, gpu.device).partition(b"\0")[0]


def _compile_by_driver(source: str) -> bytes:
    """Make a cubin for a device that NVRTC does not know: the driver compiles NVRTC's PTX.

    Loading the PTX itself would put that compilation into the time of every load.
    """
    code = _compile(source, "PTX")
    if int(gpu.arch.removeprefix("sm_")) > gpu.own_arch:  # an empty kernel runs on any device
        code = code.replace(f".target {gpu.arch}".encode(), b".target sm_%d" % gpu.own_arch)
    linker = gpu.cu.cuLinkCreate(0, [], [])
    try:
        kind = apis.driver.CUjitInputType.CU_JIT_INPUT_PTX
        gpu.cu.cuLinkAddData(linker, kind, code, len(code), b"kernel.ptx", 0, [], [])
        address, size = gpu.cu.cuLinkComplete(linker)
        return ctypes.string_at(int(address), size)
    finally:
        gpu.cu.cuLinkDestroy(linker)


@functools.cache
def ptx() -> bytes:
    return _compile(kernel_source(), "PTX")


def _compile(source: str, output: str) -> bytes:
    """Compile the source with NVRTC. `output` is CUBIN or PTX."""
    compiler = Checked(apis.nvrtc)
    program = compiler.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    try:
        compiler.nvrtcCompileProgram(program, 1, [f"-arch={gpu.arch}".encode()])
        code = b" " * getattr(compiler, f"nvrtcGet{output}Size")(program)
        getattr(compiler, f"nvrtcGet{output}")(program, code)
        return bytes(code)
    finally:
        compiler.nvrtcDestroyProgram(program)


@functools.cache
def module(parameters: str = "") -> Any:
    return gpu.cu.cuModuleLoadData(cubin(parameters))


@functools.cache
def function(parameters: str = "") -> Any:
    """Return the CUfunction of an empty kernel with these C parameters."""
    return gpu.cu.cuModuleGetFunction(module(parameters), KERNEL_NAME.encode())


def use_every_channel() -> None:
    """Bring a GPU's context to the state of a long run. cbaseline/glue/channels.c says why."""
    kernel = 0
    with contextlib.suppress(Skip):  # a build with no NVRTC module has no series that launches
        kernel = function()
    apis.twins.use_every_channel(_LAUNCHES_PER_STREAM, kernel)


@functools.cache
def core_code(parameters: str = "") -> Any:
    gpu.core_device.set_current()
    target = "cubin" if gpu.is_known_to_nvrtc else "ptx"
    return compat.object_code(kernel_source(parameters), gpu.arch, target, cubin(parameters))


@functools.cache
def core_kernel(parameters: str = "") -> Any:
    return core_code(parameters).get_kernel(KERNEL_NAME)


@functools.cache
def cupy_kernel(parameters: str = "") -> Any:
    module = apis.cupy.cuda.Module()
    module.load(cubin(parameters))
    return module.get_function(KERNEL_NAME)
