import sys
from pathlib import Path

from tests.conformance.driver import Out
from tests.conformance.images import LONG_NAME

_NO_OPTIONS = None, None, 0, None, None, 0
_SMALLEST_PTX = b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k()\n{ ret; }\n"


def _inspect(cu, module):
    cu.ModuleGetFunctionCount(..., module)
    for name in (b"mixed", b"shares", b"bounded", b"clustered"):
        function = cu.ModuleGetFunction(..., module, name)
        for attribute in cu.names_in("CUfunction_attribute", "FUNC_ATTRIBUTE"):
            cu.FuncGetAttribute(..., attribute, function)
    function = cu.ModuleGetFunction(..., module, b"mixed")
    for index in range(5):
        cu.FuncGetParamInfo(function, index, ..., ...)
    name = cu.FuncGetName(Out(shown=False), cu.ModuleGetFunction(..., module, LONG_NAME))
    cu.note("a long name is whole", name == LONG_NAME)
    for name in (b"counters", b"weights", b"start", b"ratio", b"missing", b"empty"):
        address, size = cu.ModuleGetGlobal(..., ..., module, name)
        if address:
            cu.note_device(address, size)


def cubin(cu):
    _inspect(cu, cu.ModuleLoadData(..., cu.images.cubin))


def ptx(cu):
    _inspect(cu, cu.ModuleLoadData(..., cu.images.ptx))


def loading(cu):
    Path("k.cubin").write_bytes(cu.images.cubin)
    for module in (
        cu.ModuleLoad(..., b"k.cubin"),
        cu.ModuleLoadData(..., cu.images.fatbin),
        cu.ModuleLoadFatBinary(..., cu.images.fatbin),
        cu.ModuleLoadDataEx(..., _SMALLEST_PTX, 0, None, None),
    ):
        cu.ModuleGetFunctionCount(..., module)
        cu.ModuleUnload(module)
    cu.ModuleLoad(..., b"missing.cubin")
    cu.ModuleLoadData(..., None)
    cu.ModuleLoadData(None, cu.images.cubin)
    cu.ModuleUnload(None)
    cu.ModuleGetFunction(..., None, b"empty")
    module = cu.ModuleLoadData(..., cu.images.cubin)
    cu.ModuleGetFunction(..., module, b"missing")
    cu.ModuleGetFunction(..., module, None)
    cu.ModuleGetGlobal(None, None, module, b"counters")
    counters, _ = cu.ModuleGetGlobal(..., ..., module, b"counters")
    cu.note_device(counters, 8)
    cu.MemsetD8(counters, 3, 24)
    cu.note_device(counters, 8)
    cu.MemFree(counters)
    functions = cu.ModuleEnumerateFunctions(Out(count=7), 7, module)
    cu.note("all are listed", sorted(cu.FuncGetName(Out(shown=False), f)[:9] for f in functions))
    cu.ModuleEnumerateFunctions(Out(count=7, shown=False), 2, module)


def faulty_images(cu):
    for name, image in {
        "nonsense": b"nonsense, and no code",
        "nothing": b"",
        "PTX with no target": b".version 8.0\n.visible .entry k()\n{ ret; }\n",
        "a program for the host": Path(sys.executable).read_bytes()[: 1 << 20],
        "code for link-time optimisation": b"\xed\x43\x4e\x7f" + bytes(range(60)),
    }.items():
        cu.note("the image is", name)
        address = cu.host(image, 32 << 20)
        cu.ModuleLoadData(..., address)
        if library := cu.LibraryLoadData(..., address, *_NO_OPTIONS):
            cu.LibraryGetKernel(..., library, b"k")
            cu.LibraryGetKernelCount(..., library)
            cu.LibraryGetModule(..., library)


def faulty_code(cu):
    cu.ModuleLoadData(..., _SMALLEST_PTX.replace(b"ret", b"nonsense"))
    cu.ModuleLoadData(..., _SMALLEST_PTX.replace(b"sm_75", b"sm_999"))


def functions(cu):
    module = cu.ModuleLoadData(..., cu.images.cubin)
    function = cu.ModuleGetFunction(..., module, b"shares")
    cu.FuncGetModule(..., function)
    cu.FuncLoad(function)
    cu.FuncIsLoaded(..., function)
    for name, values in [
        ("MAX_DYNAMIC_SHARED_SIZE_BYTES", [100_000, 220_448, 220_449, -1]),
        ("PREFERRED_SHARED_MEMORY_CARVEOUT", [50, 101, -1, -2]),
        ("REQUIRED_CLUSTER_WIDTH", [2, 0]),
        ("NON_PORTABLE_CLUSTER_SIZE_ALLOWED", [1, 5]),
        ("CLUSTER_SCHEDULING_POLICY_PREFERENCE", [2, 3]),
        ("MAX_THREADS_PER_BLOCK", [32]),
    ]:
        for value in values:
            cu.FuncSetAttribute(function, f"FUNC_ATTRIBUTE_{name}", value)
            cu.FuncGetAttribute(..., f"FUNC_ATTRIBUTE_{name}", function)
    clustered = cu.ModuleGetFunction(..., module, b"clustered")
    cu.FuncSetAttribute(clustered, "FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH", 4)
    cu.FuncGetAttribute(..., 99, function)
    cu.FuncSetCacheConfig(function, 1)
    cu.FuncSetCacheConfig(function, 9)
    cu.FuncGetParamInfo(function, 0, ..., None)
    cu.FuncGetAttribute(..., 0, None)
    cu.FuncGetName(..., None)
    cu.FuncGetModule(..., None)
    cu.FuncGetParamInfo(None, 0, ..., ...)


def libraries(cu):
    Path("k.ptx").write_bytes(cu.images.ptx)
    cu.LibraryLoadFromFile(..., b"missing.ptx", *_NO_OPTIONS)
    cu.LibraryLoadData(..., None, *_NO_OPTIONS)
    for library in (
        cu.LibraryLoadFromFile(..., b"k.ptx", *_NO_OPTIONS),
        cu.LibraryLoadData(..., cu.images.fatbin, *_NO_OPTIONS),
    ):
        cu.LibraryGetKernelCount(..., library)
        cu.LibraryGetKernel(..., library, b"missing")
        kernel = cu.LibraryGetKernel(..., library, b"store")
        cu.KernelGetName(..., kernel)
        cu.KernelGetLibrary(..., kernel)
        cu.KernelGetParamInfo(kernel, 1, ..., ...)
        cu.KernelGetParamInfo(kernel, 2, ..., ...)
        function, module = cu.KernelGetFunction(..., kernel), cu.LibraryGetModule(..., library)
        cu.ModuleGetFunction(..., module, b"store")
        cu.FuncGetModule(..., function)
        cu.LibraryGetGlobal(..., ..., library, b"counters")
        cu.ModuleGetGlobal(..., ..., module, b"counters")
        cu.LibraryGetGlobal(..., ..., library, b"missing")
    shared = "FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"
    cu.KernelSetAttribute(shared, 60_000, kernel, 0)
    cu.KernelSetAttribute(shared, 60_000, kernel, 64)
    cu.FuncGetAttribute(..., shared, function)
    cu.FuncSetAttribute(function, shared, 70_000)
    cu.KernelGetAttribute(..., shared, kernel, 0)
    cu.KernelGetAttribute(..., shared, kernel, 64)
    cu.KernelSetCacheConfig(kernel, 1, 0)
    cu.FuncGetAttribute(..., shared, kernel)
    cu.FuncSetAttribute(kernel, shared, 80_000)
    cu.FuncGetName(..., kernel)
    cu.FuncGetParamInfo(kernel, 0, ..., ...)
    cu.LibraryEnumerateKernels(Out(count=7, shown=False), 7, library)
    cu.LibraryEnumerateKernels(Out(count=7, shown=False), 2, library)
    cu.ModuleUnload(module)
    cu.LibraryUnload(library)
    cu.LibraryUnload(None)
    cu.LibraryGetKernel(..., None, b"store")
    cu.KernelGetName(..., None)
    cu.KernelGetFunction(..., None)
    cu.KernelGetLibrary(..., None)
    cu.KernelGetAttribute(..., shared, None, 0)
    cu.KernelGetParamInfo(None, 0, ..., ...)


def linking(cu):
    Path("k.ptx").write_bytes(_SMALLEST_PTX)
    linker, ptx = cu.LinkCreate(0, None, None, ...), cu.images.ptx
    cu.LinkAddData(linker, "JIT_INPUT_PTX", cu.host(ptx), 1 << 15, b"first", 0, None, None)
    cu.LinkAddFile(linker, "JIT_INPUT_PTX", b"k.ptx", 0, None, None)
    image, _ = cu.LinkComplete(linker, ..., Out(shown=False))
    module = cu.ModuleLoadData(..., image)
    cu.ModuleGetFunction(..., module, b"store")
    cu.ModuleGetFunction(..., module, b"k")
    cu.LinkDestroy(linker)
    linker = cu.LinkCreate(0, None, None, ...)
    cu.LinkAddFile(linker, "JIT_INPUT_PTX", b"missing.ptx", 0, None, None)
    cu.LinkAddData(linker, "JIT_INPUT_PTX", None, 0, None, 0, None, None)
    cu.LinkAddData(linker, "JIT_INPUT_PTX", b"nonsense", 9, None, 0, None, None)
    cu.LinkDestroy(None)
