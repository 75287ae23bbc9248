import threading

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import waiting_for


def properties(cu):
    cu.StreamCreate(..., 2)
    cu.StreamCreate(None, 0)
    made = [cu.StreamCreateWithPriority(..., 1, priority) for priority in (-100, -2, 100)]
    for stream in (cu.StreamCreate(..., 0), *made, None, "STREAM_LEGACY", "STREAM_PER_THREAD"):
        cu.StreamGetFlags(stream, ...)
        cu.StreamGetPriority(stream, ...)
        cu.StreamGetId(stream, ...)
        cu.StreamGetCtx(stream, ...)
        cu.StreamGetCtx_v2(stream, ..., ...)
        cu.StreamGetGreenCtx(stream, ...)
        cu.StreamGetDevice(stream, ...)
        cu.StreamSynchronize(stream)
        cu.StreamQuery(stream)
    cu.StreamGetFlags(made[0], None)
    cu.StreamGetCtx_v2(made[0], None, ...)
    cu.StreamGetCtx_v2(made[0], None, None)
    cu.StreamDestroy(made[0])
    cu.StreamDestroy(None)
    cu.StreamDestroy("STREAM_PER_THREAD")
    cu.CtxSetCurrent(None)
    cu.StreamQuery(made[1])
    cu.StreamGetCtx(made[1], ...)
    cu.StreamDestroy(made[1])


def attributes(cu):
    stream, other, memory = cu.StreamCreate(..., 0), cu.StreamCreate(..., 0), cu.MemAlloc(..., 4096)
    window = {"base_ptr": memory, "num_bytes": 4096, "hitRatio": 0.5, "hitProp": 2, "missProp": 1}
    for name, kind, values in [
        ("PRIORITY", "int", [-1, -100]),
        ("SYNCHRONIZATION_POLICY", "int", [3, 0, 9]),
        ("MEM_SYNC_DOMAIN", "int", [1, 9]),
        ("MEM_SYNC_DOMAIN_MAP", "CUlaunchMemSyncDomainMap", [{"default_": 1}, {"remote": 99}]),
        ("ACCESS_POLICY_WINDOW", "CUaccessPolicyWindow", [window, window | {"num_bytes": 1 << 40}]),
        ("COOPERATIVE", "int", [1]),
    ]:
        attribute = f"LAUNCH_ATTRIBUTE_{name}"
        cu.StreamGetAttribute(stream, attribute, Out(kind))
        for value in values:
            cu.StreamSetAttribute(stream, attribute, Pointer(kind, value))
            cu.StreamGetAttribute(stream, attribute, Out(kind))
        cu.StreamCopyAttributes(other, stream)
        cu.StreamGetAttribute(other, attribute, Out(kind))
    cu.StreamGetPriority(stream, ...)
    cu.StreamGetPriority(other, ...)


def values(cu):
    memory = cu.MemAlloc(..., 16)
    cu.MemsetD8(memory, 0, 16)
    cu.StreamWriteValue32(None, memory, 0x01020304, 0)
    cu.StreamWriteValue64(None, memory + 8, 0x05060708090A, 0)
    cu.StreamWriteValue32(None, memory + 1, 1, 0)
    cu.StreamWriteValue64(None, memory + 4, 1, 0)
    cu.StreamWriteValue32(None, memory, 1, 64)
    cu.note_device(memory, 16)


def events(cu):
    stream = cu.StreamCreate(..., 0)
    for flags in (16, "EVENT_INTERPROCESS", "EVENT_INTERPROCESS|EVENT_DISABLE_TIMING"):
        cu.EventCreate(..., flags)
    cu.EventCreate(None, 0)
    start, end = cu.EventCreate(..., 0), cu.EventCreate(..., "EVENT_BLOCKING_SYNC")
    untimed = cu.EventCreate(..., "EVENT_DISABLE_TIMING")
    cu.EventQuery(start)
    cu.EventSynchronize(start)
    cu.StreamWaitEvent(stream, start, 0)
    cu.EventElapsedTime(..., start, end)
    for event in (start, end, untimed):
        cu.EventRecord(event, stream)
        cu.EventSynchronize(event)
        cu.EventQuery(event)
    cu.note("time goes forward", cu.EventElapsedTime(Out(shown=False), start, end) > 0)
    cu.note("or backward", cu.EventElapsedTime(Out(shown=False), end, start) < 0)
    cu.EventElapsedTime(..., start, untimed)
    cu.EventElapsedTime(None, start, end)
    for flags in (0, 1, 2):
        cu.EventRecordWithFlags(start, stream, flags)
        cu.StreamWaitEvent(stream, start, flags)
    cu.EventDestroy(start)
    cu.EventDestroy(None)
    cu.EventQuery(None)
    cu.EventSynchronize(None)
    cu.EventRecord(None, stream)
    cu.StreamWaitEvent(stream, None, 0)


def host_functions(cu):
    stream, calls = cu.StreamCreate(..., 0), []

    def called(*arguments):
        is_apart = threading.current_thread() is not threading.main_thread()
        calls.append([int(cu.ffi.cast("long", arguments[-1])), is_apart])

    cu.LaunchHostFunc(stream, called, 1)
    cu.StreamAddCallback(stream, called, 2, 0)
    cu.StreamSynchronize(stream)
    cu.note("the calls, and whether each had another thread", calls)
    cu.LaunchHostFunc(stream, None, None)
    cu.StreamAddCallback(stream, called, None, 1)
    before, after, may_end = cu.EventCreate(..., 0), cu.EventCreate(..., 0), threading.Event()
    idle = cu.StreamCreate(..., 1)
    cu.EventRecord(before, stream)
    cu.EventSynchronize(before)
    cu.LaunchHostFunc(stream, waiting_for(may_end), None)
    cu.EventRecord(after, stream)
    cu.StreamQuery(stream)
    cu.StreamSynchronize(idle)
    cu.StreamQuery(idle)
    cu.StreamWaitEvent(idle, after, 0)
    cu.StreamQuery(idle)
    cu.EventQuery(before)
    cu.EventQuery(after)
    cu.EventElapsedTime(Out(shown=False), before, after)
    may_end.set()
    cu.EventSynchronize(after)
    cu.StreamQuery(stream)
