from tests.conformance.driver import Out
from tests.conformance.questions import starts_itself


def facts(cu):
    """cbaseline/null/device.json is made of these answers."""
    cu.DeviceGetName(Out(count=64), 64, 0)
    cu.DeviceTotalMem(..., 0)
    cu.CtxGetStreamPriorityRange(..., ...)
    for attribute in cu.names_in("CUdevice_attribute", "DEVICE_ATTRIBUTE"):
        cu.DeviceGetAttribute(..., attribute, 0)
    for limit in cu.names_in("CUlimit", "LIMIT"):
        cu.CtxGetLimit(..., limit)


def identity(cu):
    cu.DriverGetVersion(...)
    cu.DriverGetVersion(None)
    cu.DeviceGetCount(...)
    cu.DeviceGetCount(None)
    cu.ModuleGetLoadingMode(...)
    for device in (0, 64, -1):
        cu.DeviceGet(..., device)
        cu.DeviceGetName(Out(count=64, shown=False), 64, device)
        cu.DeviceGetUuid(..., device)
        cu.DeviceTotalMem(Out(shown=False), device)
        cu.DeviceGetAttribute(..., "DEVICE_ATTRIBUTE_WARP_SIZE", device)
        cu.DeviceComputeCapability(..., ..., device)
        cu.DeviceCanAccessPeer(..., 0, device)
        cu.DeviceGetPCIBusId(Out(count=32, shown=False), 32, device)
    cu.note("a name is cut to", len(cu.DeviceGetName(Out(count=64, shown=False), 4, 0)))
    cu.DeviceGetName(None, 64, 0)
    cu.DeviceGetAttribute(..., 0, 0)
    cu.DeviceGetAttribute(..., 9999, 0)
    cu.DeviceGetAttribute(None, "DEVICE_ATTRIBUTE_WARP_SIZE", 0)
    address = cu.DeviceGetPCIBusId(Out(count=32, shown=False), 32, 0)
    cu.note("a bus id has a length of", len(address))
    cu.DeviceGetByPCIBusId(..., cu.host(address))
    cu.DeviceGetByPCIBusId(..., b"ffff:ff:1f.0")
    cu.DeviceGetByPCIBusId(..., b"nonsense")


def statuses(cu):
    for status in cu.header.api.enums["CUresult"]:
        cu.GetErrorName(status.removeprefix("CUDA_"), ...)
    cu.GetErrorName(12345, ...)
    cu.GetErrorString(12345, ...)
    text = cu.GetErrorString("ERROR_NOT_READY", Out(shown=False))
    cu.note("a status is described in words", b" " in text)


def lookup(cu):
    for name, version, flags in [
        (b"cuInit", 13000, 0),
        (b"cuInit", 13000, 1),
        (b"cuInit", 13000, 2),
        (b"cuInit", 13000, 64),
        (b"cuInit", 1000, 0),
        (b"cuInit", 99000, 0),
        (b"cuMemAlloc", 2000, 0),
        (b"cuMemAlloc", 3020, 0),
        (b"cuMemAlloc", 13000, 0),
        (b"cuMemAlloc_v2", 13000, 0),
        (b"cuStreamQuery", 13000, 0),
        (b"cuStreamQuery", 13000, 1),
        (b"cuStreamQuery", 13000, 2),
        (b"cuStreamGetDevice", 12000, 0),
        (b"cuCtxCreate", 11000, 0),
        (b"cuCtxCreate", 11040, 0),
        (b"cuCtxCreate", 13000, 0),
        (b"cuNothingOfTheKind", 13000, 0),
    ]:
        cu.GetProcAddress(name, ..., version, flags, ...)
    cu.GetExportTable(..., {"bytes": [b"x"] * 16})
    cu.GetExportTable(None, None)


def _what_needs_little(cu):
    cu.DeviceGetCount(...)
    cu.DeviceGet(..., 0)
    cu.DeviceGetAttribute(..., "DEVICE_ATTRIBUTE_WARP_SIZE", 0)
    cu.CtxGetCurrent(...)
    cu.CtxGetDevice(...)
    cu.CtxSynchronize()
    cu.CtxGetStreamPriorityRange(..., ...)
    cu.CtxPopCurrent(...)
    cu.StreamCreate(..., 0)
    cu.StreamQuery(None)
    cu.EventCreate(..., 0)
    cu.MemAlloc(..., 8)
    cu.MemAllocAsync(..., 8, None)
    cu.MemAllocHost(..., 8)
    cu.MemFree(0)
    cu.MemFreeHost(None)
    cu.MemGetInfo(Out(shown=False), Out(shown=False))
    cu.GraphCreate(..., 0)
    cu.DeviceGetDefaultMemPool(..., 0)
    cu.ModuleLoadData(..., cu.images.cubin)
    return cu.LibraryLoadData(..., cu.images.cubin, None, None, 0, None, None, 0)


@starts_itself
def before_a_context(cu):
    cu.DriverGetVersion(...)
    cu.GetErrorName(1, ...)
    _what_needs_little(cu)
    cu.Init(1)
    cu.Init(0)
    cu.Init(0)
    library = _what_needs_little(cu)
    kernel = cu.LibraryGetKernel(..., library, b"store")
    cu.KernelGetName(..., kernel)
    cu.KernelGetParamInfo(kernel, 0, ..., ...)
    cu.KernelGetAttribute(..., "FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK", kernel, 0)
    cu.KernelGetFunction(..., kernel)
    cu.LibraryGetModule(..., library)
    cu.LibraryGetGlobal(..., ..., library, b"counters")
    cu.OccupancyMaxActiveBlocksPerMultiprocessor(..., kernel, 32, 0)
