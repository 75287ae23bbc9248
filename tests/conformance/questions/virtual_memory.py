from tests.conformance.questions import COUNTING, DEVICE, HOST, MIB, NO_DEVICE, PINNED
from tests.conformance.questions.memory import _describe

_UNIT = 2 * MIB
_ON_DEVICE = {"type": PINNED, "location": DEVICE}


def parts(cu):
    for option in (0, 1, 2):
        cu.MemGetAllocationGranularity(..., _ON_DEVICE, option)
    cu.MemGetAllocationGranularity(..., None, 0)
    for size, properties, flags in [
        (0, _ON_DEVICE, 0),
        (MIB, _ON_DEVICE, 0),
        (_UNIT, _ON_DEVICE, 1),
        (1 << 40, _ON_DEVICE, 0),
        (_UNIT, {"location": DEVICE}, 0),
        (_UNIT, {"type": PINNED, "location": NO_DEVICE}, 0),
        (_UNIT, {"type": PINNED}, 0),
    ]:
        cu.MemCreate(..., size, properties, flags)
    handle = cu.MemCreate(..., _UNIT, _ON_DEVICE | {"requestedHandleTypes": 1}, 0)
    cu.MemGetAllocationPropertiesFromHandle(..., handle)
    cu.MemRelease(handle)
    cu.MemRelease(0)
    for size, alignment, flags in [
        (0, 0, 0),
        (100, 0, 0),
        (MIB, 0, 0),
        (_UNIT, 3, 0),
        (_UNIT, 0, 1),
    ]:
        cu.MemAddressReserve(..., size, alignment, 0, flags)
    start = cu.MemAddressReserve(..., 2 * _UNIT, 64 * MIB, 0, 0)
    cu.note("it is aligned", start % (64 * MIB) == 0)
    cu.MemAddressFree(start, _UNIT)
    cu.MemAddressFree(start, 2 * _UNIT)


def mappings(cu):
    start = cu.MemAddressReserve(..., 4 * _UNIT, 0, 0, 0)
    first, second = (cu.MemCreate(..., size, _ON_DEVICE, 0) for size in (_UNIT, 2 * _UNIT))
    access = [{"location": DEVICE, "flags": "MEM_ACCESS_FLAGS_PROT_READWRITE"}]
    cu.MemSetAccess(start, _UNIT, access, 1)
    cu.MemGetAccess(..., DEVICE, start)
    cu.MemUnmap(start, _UNIT)
    cu.MemMap(start, 2 * _UNIT, 0, first, 0)
    cu.MemMap(start, MIB, 0, first, 0)
    cu.MemMap(start, _UNIT, _UNIT, second, 0)
    cu.MemMap(start, _UNIT, 0, first, 1)
    cu.MemMap(start, _UNIT, 0, first, 0)
    cu.MemMap(start, _UNIT, 0, first, 0)
    cu.MemMap(start + _UNIT, 2 * _UNIT, 0, second, 0)
    cu.MemMap(start + 3 * _UNIT, _UNIT, 0, first, 0)
    cu.MemGetAccess(..., DEVICE, start)
    cu.MemSetAccess(start, 4 * _UNIT, [access[0] | {"location": NO_DEVICE}], 1)
    cu.MemSetAccess(start, 4 * _UNIT, access, 1)
    cu.MemGetAccess(..., DEVICE, start + _UNIT)
    cu.MemGetAccess(..., HOST, start)
    _describe(cu, start + (_UNIT + 10))
    cu.MemcpyHtoD(start + (_UNIT - 4), cu.host(COUNTING), 8)
    cu.note_device(start + (_UNIT - 4), 8)
    cu.note_device(start + (4 * _UNIT - 4), 4)
    cu.MemRetainAllocationHandle(..., start + 10)
    cu.MemRetainAllocationHandle(..., cu.MemAlloc(..., 8))
    cu.MemRelease(first)
    cu.MemRelease(first)
    cu.note_device(start + (_UNIT - 4), 4)
    cu.MemFree(start)
    cu.MemAddressFree(start, 4 * _UNIT)
    cu.MemUnmap(start + _UNIT, _UNIT)
    cu.MemUnmap(start, 4 * _UNIT)
    cu.MemAddressFree(start, 4 * _UNIT)
