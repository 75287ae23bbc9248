import ctypes

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import DEVICE, HOST, MIB, NO_DEVICE, NUMA

_POINTER_ATTRIBUTES = {
    "CONTEXT": "CUcontext",
    "MEMORY_TYPE": "unsigned",
    "DEVICE_POINTER": "CUdeviceptr",
    "HOST_POINTER": "void *",
    "IS_MANAGED": "unsigned",
    "DEVICE_ORDINAL": "int",
    "SYNC_MEMOPS": "unsigned",
    "RANGE_START_ADDR": "CUdeviceptr",
    "RANGE_SIZE": "size_t",
    "MAPPED": "unsigned",
    "MEMPOOL_HANDLE": "CUmemoryPool",
}


def _describe(cu, address):
    names = [f"POINTER_ATTRIBUTE_{name}" for name in _POINTER_ATTRIBUTES]
    for name, kind in zip(names, _POINTER_ATTRIBUTES.values(), strict=True):
        cu.PointerGetAttribute(Out(kind), name, address)
    outputs = [Out(kind) for kind in _POINTER_ATTRIBUTES.values()]
    cu.PointerGetAttributes(len(names), names, outputs, address)
    cu.MemGetAddressRange(..., ..., address)
    cu.PointerSetAttribute(Pointer("unsigned", 1), "POINTER_ATTRIBUTE_SYNC_MEMOPS", address)
    cu.PointerGetAttribute(Out("unsigned"), "POINTER_ATTRIBUTE_SYNC_MEMOPS", address)


def on_the_device(cu):
    cu.MemAlloc(..., 0)
    cu.MemAlloc(None, 8)
    cu.MemAlloc(..., 1 << 40)
    memory = cu.MemAlloc(..., 100)
    cu.note("it is aligned", memory % 256 == 0)
    _describe(cu, memory + 10)
    cu.MemGetAddressRange(None, None, memory)
    cu.MemGetAddressRange(..., ..., memory + 100)
    cu.PointerGetAttribute(Out("int"), 0, memory)
    cu.PointerGetAttribute(Out("int"), 99, memory)
    cu.PointerGetAttributes(0, None, None, memory)
    cu.PointerSetAttribute(Pointer("unsigned", 1), "POINTER_ATTRIBUTE_IS_MANAGED", memory)
    ids = set()
    for _ in range(3):
        other = cu.MemAlloc(..., 8)
        ids.add(
            cu.PointerGetAttribute(Out("long", shown=False), "POINTER_ATTRIBUTE_BUFFER_ID", other)
        )
        cu.MemFree(other)
    cu.note("ids", len(ids))
    cu.MemFree(memory + 10)
    cu.MemFreeHost(memory)
    cu.MemFree(memory)
    cu.MemFree(memory)
    cu.MemFree(0)
    for width, height, element in [(100, 3, 4), (513, 1, 16), (8, 8, 3), (0, 1, 4), (MIB, MIB, 4)]:
        cu.MemAllocPitch(..., ..., width, height, element)
    cu.MemFree(cu.MemAlloc(..., 2 << 30))
    free, total = cu.MemGetInfo(Out(shown=False), ...)
    cu.note("some is free", 0 < free <= total)
    cu.MemGetInfo(None, None)


def pageable(cu):
    host = cu.host()
    _describe(cu, host)
    cu.MemFree(host)
    cu.MemFreeHost(host)
    cu.MemHostGetFlags(..., host)
    cu.MemHostGetDevicePointer(..., host, 0)
    cu.MemHostUnregister(host)
    cu.PointerGetAttribute(Out("unsigned"), "POINTER_ATTRIBUTE_MEMORY_TYPE", 0)


def pinned(cu):
    cu.MemAllocHost(..., 0)
    cu.MemAllocHost(None, 8)
    cu.MemHostAlloc(..., 8, 8)
    for flags in (0, 1, 2, 4):
        memory = cu.MemHostAlloc(..., 4 * MIB, flags)  # small ones share a block, and its flags
        cu.MemHostGetFlags(..., memory + 1)
        cu.note(
            "the device has the same address",
            cu.MemHostGetDevicePointer(Out(shown=False), memory, 0) == memory,
        )
    memory = cu.MemAllocHost(..., 100)
    _describe(cu, memory + 10)
    cu.MemHostGetDevicePointer(..., memory, 1)
    cu.MemHostRegister(memory, 100, 0)
    cu.MemHostUnregister(memory)
    cu.MemFreeHost(memory + 10)
    cu.MemFreeHost(memory)
    cu.MemFreeHost(memory)
    cu.MemFreeHost(None)
    cu.MemFree(cu.MemAllocHost(..., 100))


def registered(cu):
    host = cu.host()
    cu.MemHostRegister(host, 0, 0)
    cu.MemHostRegister(None, 8, 0)
    cu.MemHostRegister(host, 8, 64)
    cu.MemHostRegister(cu.MemAlloc(..., 4096), 4096, 0)
    cu.MemHostRegister(host, 8192, "MEMHOSTREGISTER_PORTABLE")
    cu.MemHostRegister(host, 8192, 0)
    cu.MemHostRegister(host + 4096, 8192, 0)
    cu.MemHostGetFlags(..., host)
    cu.MemHostGetDevicePointer(..., host + 10, 0)
    _describe(cu, host + 10)
    cu.MemFreeHost(host)
    cu.MemHostUnregister(host + 10)
    cu.MemHostUnregister(host)
    cu.MemHostUnregister(host)
    cu.MemHostUnregister(None)


def managed(cu):
    cu.MemAllocManaged(..., 0, 1)
    cu.MemAllocManaged(..., 8, 0)
    cu.MemAllocManaged(..., 8, "MEM_ATTACH_SINGLE")
    memory, stream = cu.MemAllocManaged(..., 100, "MEM_ATTACH_GLOBAL"), cu.StreamCreate(..., 0)
    _describe(cu, memory + 10)
    ctypes.memset(memory, 7, 8)
    cu.MemsetD8(memory + 2, 9, 2)
    cu.CtxSynchronize()
    cu.note_host(memory, 8)
    for on, address, size, flags in [
        (stream, memory, 0, "SINGLE"),
        (stream, memory, 100, "HOST"),
        (None, memory, 0, "SINGLE"),
        (stream, memory, 50, "GLOBAL"),
        (stream, memory + 10, 0, "GLOBAL"),
        (stream, cu.MemAlloc(..., 8), 0, "GLOBAL"),
    ]:
        cu.StreamAttachMemAsync(on, address, size, f"MEM_ATTACH_{flags}")
    cu.CtxSynchronize()
    cu.MemHostGetFlags(..., memory)
    cu.MemFreeHost(memory)
    cu.MemFree(memory)


def _ranges(cu, address, size, *names):
    for name in names:
        count = 3 if name == "ACCESSED_BY" else 1
        cu.MemRangeGetAttribute(
            Out("int", count), 4 * count, f"MEM_RANGE_ATTRIBUTE_{name}", address, size
        )


def advice_and_moves(cu):
    memory, stream = cu.MemAllocManaged(..., 4 * MIB, 1), cu.StreamCreate(..., 0)
    preferred = [f"PREFERRED_LOCATION{end}" for end in ("", "_TYPE", "_ID")]
    prefetched = [f"LAST_PREFETCH_LOCATION{end}" for end in ("", "_TYPE", "_ID")]
    _ranges(cu, memory, MIB, "READ_MOSTLY", "ACCESSED_BY", *preferred, *prefetched)
    cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_SET_READ_MOSTLY", DEVICE)
    _ranges(cu, memory, 2 * MIB, "READ_MOSTLY")
    _ranges(cu, memory, 4 * MIB, "READ_MOSTLY")
    cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_UNSET_READ_MOSTLY", {})
    _ranges(cu, memory, 2 * MIB, "READ_MOSTLY")
    for place in (DEVICE, HOST, NO_DEVICE, {}):
        cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_SET_PREFERRED_LOCATION", place)
        cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_SET_ACCESSED_BY", place)
        cu.MemPrefetchAsync(memory, 2 * MIB, place, 0, stream)
        cu.StreamSynchronize(stream)
        _ranges(cu, memory, MIB, "ACCESSED_BY", *preferred, *prefetched)
    cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_UNSET_PREFERRED_LOCATION", DEVICE)
    cu.MemAdvise(memory, 2 * MIB, "MEM_ADVISE_UNSET_ACCESSED_BY", DEVICE)
    cu.MemRangeGetAttributes([Out("int"), Out("int", 2)], [4, 8], [2, 3], 2, memory, MIB)
    cu.MemAdvise(memory, MIB, 99, DEVICE)
    cu.MemPrefetchAsync(memory, MIB, DEVICE, 1, stream)
    cu.MemRangeGetAttribute(Out("long"), 8, "MEM_RANGE_ATTRIBUTE_READ_MOSTLY", memory, MIB)
    for address, size in [
        (memory, 0),
        (memory, 64 * MIB),
        (cu.MemAlloc(..., MIB), MIB),
        (cu.host(), 4096),
    ]:
        cu.MemAdvise(address, size, "MEM_ADVISE_SET_READ_MOSTLY", DEVICE)
        cu.MemPrefetchAsync(address, size, DEVICE, 0, stream)
        _ranges(cu, address, size, "READ_MOSTLY")
    halves = [memory, memory + 2 * MIB], [2 * MIB] * 2, 2
    for on in (stream, None):
        cu.MemPrefetchBatchAsync(*halves, [DEVICE, HOST], [0, 1], 2, 0, on)
        cu.MemDiscardBatchAsync(*halves, 0, on)
        cu.MemDiscardAndPrefetchBatchAsync(*halves, [DEVICE], [0], 1, 0, on)
    cu.StreamSynchronize(stream)
    _ranges(cu, memory + 2 * MIB, MIB, prefetched[0])
    # What is then read back of a NUMA node depends on the host.
    for place in (NUMA, {"type": "MEM_LOCATION_TYPE_HOST_NUMA_CURRENT"}):
        cu.MemAdvise(memory, MIB, "MEM_ADVISE_SET_PREFERRED_LOCATION", place)
        cu.MemAdvise(memory, MIB, "MEM_ADVISE_SET_ACCESSED_BY", place)
        cu.MemPrefetchAsync(memory, MIB, place, 0, stream)
    for advice in ("SET_READ_MOSTLY", "UNSET_READ_MOSTLY", "UNSET_PREFERRED_LOCATION"):
        for place in (HOST, NO_DEVICE, {}):
            cu.MemAdvise(memory, MIB, f"MEM_ADVISE_{advice}", place)
