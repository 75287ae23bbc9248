import os

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import DEVICE, HOST, MANAGED, MIB, NO_DEVICE, NUMA, PINNED
from tests.conformance.questions.memory import _describe


def _use(cu, pool):
    for name in ("RESERVED_MEM_CURRENT", "RESERVED_MEM_HIGH", "USED_MEM_CURRENT", "USED_MEM_HIGH"):
        cu.MemPoolGetAttribute(pool, f"MEMPOOL_ATTR_{name}", Out("cuuint64_t"))


def use(cu):
    pool, stream = cu.DeviceGetDefaultMemPool(..., 0), cu.StreamCreate(..., 0)
    _use(cu, pool)
    cu.MemAllocAsync(..., 0, stream)
    cu.MemAllocAsync(None, 8, stream)
    small, large = cu.MemAllocAsync(..., 1000, stream), cu.MemAllocAsync(..., 40 * MIB, stream)
    _describe(cu, small + 10)
    _use(cu, pool)
    cu.MemFreeAsync(small + 10, stream)
    cu.MemFreeAsync(large, stream)
    _use(cu, pool)
    cu.MemFreeAsync(small, stream)
    cu.StreamSynchronize(stream)
    _use(cu, pool)
    for name in ("RESERVED_MEM_HIGH", "USED_MEM_HIGH", "USED_MEM_CURRENT"):
        for value in (1, 0):
            cu.MemPoolSetAttribute(pool, f"MEMPOOL_ATTR_{name}", Pointer("cuuint64_t", value))
    cu.MemPoolSetAttribute(pool, "MEMPOOL_ATTR_RELEASE_THRESHOLD", Pointer("cuuint64_t", 1 << 30))
    cu.MemFreeAsync(cu.MemAllocFromPoolAsync(..., 40 * MIB, pool, stream), stream)
    cu.StreamSynchronize(stream)
    _use(cu, pool)
    for kept in (MIB, 0):
        cu.MemPoolTrimTo(pool, kept)
        _use(cu, pool)
    cu.MemFree(cu.MemAllocAsync(..., 8, stream))
    cu.MemFreeAsync(0, stream)
    cu.MemFreeAsync(cu.MemAlloc(..., 8), stream)
    cu.MemFreeAsync(cu.MemAllocManaged(..., 8, 1), stream)
    cu.MemFreeAsync(cu.MemAllocHost(..., 8), stream)
    cu.MemAllocAsync(..., 1 << 40, stream)


def settings(cu):
    default = cu.DeviceGetMemPool(..., 0)
    pool = cu.MemPoolCreate(..., {"allocType": PINNED, "location": DEVICE, "maxSize": 2 * MIB})
    for attribute in (1, 2, 3):
        cu.MemPoolGetAttribute(pool, attribute, Out("int"))
        for value in (0, 5):
            cu.MemPoolSetAttribute(pool, attribute, Pointer("int", value))
            cu.MemPoolGetAttribute(pool, attribute, Out("int"))
    cu.MemPoolGetAttribute(pool, "MEMPOOL_ATTR_RELEASE_THRESHOLD", Out("cuuint64_t"))
    cu.MemPoolGetAttribute(pool, 99, Out("cuuint64_t"))
    cu.MemPoolGetAttribute(None, 1, Out("int"))
    cu.DeviceSetMemPool(0, pool)
    cu.DeviceSetMemPool(64, pool)
    cu.DeviceSetMemPool(0, None)
    cu.DeviceGetMemPool(..., 0)
    cu.DeviceGetMemPool(..., 64)
    cu.DeviceGetDefaultMemPool(..., 0)
    cu.DeviceGetDefaultMemPool(..., 64)
    memory = cu.MemAllocAsync(..., 3 * MIB, None)
    cu.PointerGetAttribute(Out("CUmemoryPool"), "POINTER_ATTRIBUTE_MEMPOOL_HANDLE", memory)
    cu.MemAllocAsync(..., 64 * MIB, None)
    cu.MemAllocFromPoolAsync(..., 8, None, None)
    cu.MemPoolDestroy(pool)
    cu.DeviceGetMemPool(..., 0)
    cu.MemFreeAsync(memory, None)
    cu.MemPoolDestroy(default)
    cu.MemPoolDestroy(None)


def kinds(cu):
    for kind in (PINNED, MANAGED, 0):
        for place in (DEVICE, HOST, NUMA, {}, NO_DEVICE):
            cu.MemGetDefaultMemPool(..., place, kind)
            cu.MemPoolCreate(..., {"allocType": kind, "location": place, "handleTypes": 1})
            cu.MemPoolCreate(..., {"allocType": kind, "location": place, "maxSize": 64 * MIB})
            if not (pool := cu.MemPoolCreate(..., {"allocType": kind, "location": place})):
                continue
            cu.MemSetMemPool(place, kind, pool)
            cu.MemGetMemPool(..., place, kind)
            cu.MemPoolGetAccess(..., pool, DEVICE)
            cu.MemPoolGetAccess(..., pool, HOST)
            for flags in (0, 3):
                cu.MemPoolSetAccess(pool, [{"location": DEVICE, "flags": flags}], 1)
                cu.MemPoolGetAccess(..., pool, DEVICE)
            memory = cu.MemAllocFromPoolAsync(..., 100, pool, None)
            cu.StreamSynchronize(None)
            attributes = [
                f"POINTER_ATTRIBUTE_{n}"
                for n in ("MEMORY_TYPE", "IS_MANAGED", "DEVICE_ORDINAL", "HOST_POINTER")
            ]
            cu.PointerGetAttributes(
                4, attributes, [Out("int"), Out("int"), Out("int"), Out("void *")], memory
            )
            cu.MemFreeAsync(memory, None)
    default = cu.DeviceGetDefaultMemPool(..., 0)
    cu.MemSetMemPool(HOST, PINNED, default)
    cu.MemPoolSetAccess(default, [{"location": NO_DEVICE, "flags": 3}], 1)
    cu.MemPoolGetAccess(..., default, NO_DEVICE)


def sharing(cu):
    for handle_types in (0, 1):
        properties = {"allocType": PINNED, "location": DEVICE, "handleTypes": handle_types}
        pool = cu.MemPoolCreate(..., properties)
        for kind, flags in [(1, 0), (1, 1), (0, 0)]:
            file = cu.MemPoolExportToShareableHandle(Out("int", shown=False), pool, kind, flags)
            cu.note("it is an open file", file > 2 and bool(os.fstat(file)))
