from tests.conformance.driver import Out
from tests.conformance.questions import starts_itself


@starts_itself
def primary(cu):
    cu.Init(0)
    cu.DevicePrimaryCtxGetState(0, ..., ...)
    cu.DevicePrimaryCtxRelease(0)
    cu.DevicePrimaryCtxSetFlags(0, "CTX_SCHED_YIELD")
    cu.DevicePrimaryCtxSetFlags(0, 1 << 20)
    cu.DevicePrimaryCtxRetain(..., 64)
    context = cu.DevicePrimaryCtxRetain(..., 0)
    cu.DevicePrimaryCtxRetain(..., 0)
    cu.DevicePrimaryCtxGetState(0, ..., ...)
    cu.CtxGetCurrent(...)
    cu.CtxSetCurrent(context)
    cu.CtxGetFlags(...)
    cu.CtxDestroy(context)
    memory = cu.MemAlloc(..., 8)
    cu.DevicePrimaryCtxRelease(0)
    cu.DevicePrimaryCtxGetState(0, ..., ...)
    cu.DevicePrimaryCtxRelease(0)
    cu.DevicePrimaryCtxGetState(0, ..., ...)
    cu.CtxGetCurrent(...)
    cu.CtxSynchronize()
    cu.CtxGetDevice(...)
    cu.MemAlloc(..., 8)
    cu.StreamCreate(..., 0)
    cu.DevicePrimaryCtxRetain(..., 0)
    cu.CtxSynchronize()
    cu.MemGetAddressRange(..., ..., memory)
    cu.DevicePrimaryCtxReset(0)
    cu.DevicePrimaryCtxGetState(0, ..., ...)
    cu.DevicePrimaryCtxRelease(0)


def stack(cu):
    first = cu.CtxGetCurrent(...)
    cu.CtxCreate(..., None, 3, 0)
    cu.CtxCreate(..., None, 0, 64)
    second = cu.CtxCreate(..., None, "CTX_SCHED_BLOCKING_SYNC", 0)
    cu.CtxGetCurrent(...)
    cu.CtxGetFlags(...)
    cu.CtxGetId(None, ...)
    cu.CtxGetId(second, ...)
    cu.CtxGetId(first, ...)
    cu.CtxPushCurrent(None)
    for context in (first, first, first, second):
        cu.CtxPushCurrent(context)
    cu.CtxSetCurrent(first)
    for _ in range(7):
        cu.CtxPopCurrent(...)
    cu.CtxSetCurrent(None)
    cu.CtxPushCurrent(first)
    cu.CtxPushCurrent(second)
    cu.CtxSetCurrent(None)
    cu.CtxGetCurrent(...)
    cu.CtxGetDevice_v2(..., second)
    cu.CtxSynchronize_v2(second)
    cu.CtxGetApiVersion(second, ...)
    cu.CtxPushCurrent(second)
    stream, event, memory = cu.StreamCreate(..., 0), cu.EventCreate(..., 0), cu.MemAlloc(..., 8)
    cu.CtxPopCurrent(None)
    cu.StreamGetCtx(stream, ...)
    cu.PointerGetAttribute(Out("CUcontext"), "POINTER_ATTRIBUTE_CONTEXT", memory)
    cu.EventRecord(event, None)
    cu.EventRecord(event, stream)
    cu.StreamWaitEvent(None, event, 0)
    cu.MemcpyPeer(cu.MemAlloc(..., 8), first, memory, second, 8)
    cu.MemcpyPeerAsync(cu.MemAlloc(..., 8), first, memory, second, 8, None)
    cu.CtxSynchronize()
    cu.CtxPushCurrent(second)
    cu.CtxDestroy(second)
    cu.CtxGetCurrent(...)
    cu.MemGetAddressRange(..., ..., memory)
    cu.CtxDestroy(None)


def settings(cu):
    cu.CtxGetFlags(...)
    cu.CtxSetFlags("CTX_SCHED_SPIN")
    cu.CtxGetFlags(...)
    cu.CtxSetFlags(1 << 20)
    cu.CtxGetCacheConfig(...)
    cu.CtxSetCacheConfig("FUNC_CACHE_PREFER_L1")
    cu.CtxGetCacheConfig(...)
    cu.CtxSetCacheConfig(9)
    for limit, value in [
        ("STACK_SIZE", 2048),
        ("PRINTF_FIFO_SIZE", 4 << 20),
        ("MALLOC_HEAP_SIZE", 16 << 20),
        ("DEV_RUNTIME_SYNC_DEPTH", 4),
        ("DEV_RUNTIME_PENDING_LAUNCH_COUNT", 4096),
        ("MAX_L2_FETCH_GRANULARITY", 32),
    ]:
        cu.CtxSetLimit(f"LIMIT_{limit}", value)
        cu.CtxGetLimit(..., f"LIMIT_{limit}")
    cu.CtxGetLimit(..., 99)
    cu.CtxSetLimit(99, 1)
    cu.CtxGetStreamPriorityRange(None, None)
    cu.CtxGetDevice(...)
    cu.CtxGetDevice(None)
    cu.CtxGetCurrent(None)
