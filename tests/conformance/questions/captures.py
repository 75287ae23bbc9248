import threading

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import DEVICE, GLOBAL, RELAXED, function


def _status(cu, stream):
    cu.StreamIsCapturing(stream, ...)


def _last_nodes(cu, stream):
    nodes = Out(shown=False)
    *_, count = cu.StreamGetCaptureInfo(stream, ..., ..., ..., nodes, None, ...)
    found = [cu.handle(nodes.raw[0][index]) for index in range(count)]
    cu.note("the next node follows", found)
    return found


def _shape(cu, graph):
    if not graph:
        return []
    nodes, count = cu.GraphGetNodes(graph, Out(count=8), Out(given=8))
    for node in nodes[:count]:
        cu.GraphNodeGetType(node, ...)
        cu.GraphNodeGetDependencies(node, Out(count=2), None, Out(given=2))
    return nodes[:count]


def work(cu):
    stream, event = cu.StreamCreate(..., 1), cu.EventCreate(..., 0)
    memory, pinned, store = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 8), function(cu, b"store")
    cu.MemsetD8(pinned, 0, 8)
    cu.CtxSynchronize()
    cu.StreamEndCapture(stream, ...)
    cu.StreamGetCaptureInfo(stream, ..., None, None, None, None, None)
    cu.StreamBeginCapture(stream, 9)
    cu.StreamBeginCapture(None, GLOBAL)
    cu.StreamBeginCapture(stream, GLOBAL)
    cu.StreamBeginCapture(stream, GLOBAL)
    _last_nodes(cu, stream)
    cu.LaunchKernel(
        store, 1, 1, 1, 1, 1, 1, 0, stream, [Pointer("long", memory), Pointer("int", 7)], None
    )
    cu.MemsetD16Async(memory, 0x102, 4, stream)
    cu.MemcpyDtoHAsync(pinned, memory, 4, stream)
    cu.MemcpyAsync(pinned + 4, memory, 2, stream)
    cu.MemcpyAsync(pinned, memory, 0, stream)
    cu.LaunchHostFunc(stream, lambda _: None, None)
    cu.EventRecordWithFlags(event, stream, "EVENT_RECORD_EXTERNAL")
    cu.StreamWaitEvent(stream, event, "EVENT_WAIT_EXTERNAL")
    _last_nodes(cu, stream)
    graph = cu.StreamEndCapture(stream, ...)
    _status(cu, stream)
    kernel, fill, first, second, *_ = _shape(cu, graph)
    cu.GraphKernelNodeGetParams(kernel, ...)
    cu.GraphMemsetNodeGetParams(fill, ...)
    cu.GraphMemcpyNodeGetParams(first, ...)
    cu.GraphMemcpyNodeGetParams(second, ...)
    cu.note_host(pinned, 8)
    cu.GraphLaunch(cu.GraphInstantiateWithFlags(..., graph, 0), stream)
    cu.StreamSynchronize(stream)
    cu.note_host(pinned, 8)
    cu.StreamBeginCapture("STREAM_PER_THREAD", RELAXED)
    cu.MemFreeAsync(cu.MemAllocAsync(..., 64, "STREAM_PER_THREAD"), "STREAM_PER_THREAD")
    _shape(cu, cu.StreamEndCapture("STREAM_PER_THREAD", ...))
    cu.StreamBeginCapture(stream, GLOBAL)
    cu.StreamEndCapture(stream, None)
    _status(cu, stream)


def across_streams(cu):
    first, second, third = (cu.StreamCreate(..., 1) for _ in range(3))
    event, earlier, memory = cu.EventCreate(..., 2), cu.EventCreate(..., 2), cu.MemAlloc(..., 8)
    cu.EventRecord(earlier, third)

    def fork():
        cu.StreamBeginCapture(first, GLOBAL)
        cu.MemsetD8Async(memory, 1, 8, first)
        cu.EventRecord(event, first)
        cu.StreamWaitEvent(second, event, 0)
        cu.MemsetD8Async(memory, 2, 4, second)

    def end():
        _shape(cu, cu.StreamEndCapture(first, ...))
        _status(cu, first)
        _status(cu, second)

    fork()
    _last_nodes(cu, second)
    cu.MemsetD8Async(memory + 4, 3, 4, first)
    cu.EventRecord(event, second)
    cu.StreamWaitEvent(first, event, 0)
    _last_nodes(cu, first)
    cu.MemsetD8Async(memory, 4, 8, first)
    end()
    cu.EventQuery(event)
    cu.StreamWaitEvent(third, event, 0)
    fork()
    end()
    fork()
    cu.StreamEndCapture(second, ...)
    _status(cu, first)
    end()
    fork()
    cu.StreamWaitEvent(first, earlier, 0)
    end()
    fork()
    cu.StreamBeginCapture(third, GLOBAL)
    cu.StreamWaitEvent(third, event, 0)
    cu.StreamEndCapture(third, ...)
    end()
    fork()
    cu.StreamWaitEvent(None, event, 0)
    end()


def into_a_graph(cu):
    stream, graph, memory = cu.StreamCreate(..., 1), cu.GraphCreate(..., 0), cu.MemAlloc(..., 8)
    a, b = (cu.GraphAddEmptyNode(..., graph, None, 0) for _ in range(2))
    stranger = cu.GraphAddEmptyNode(..., cu.GraphCreate(..., 0), None, 0)
    cu.StreamUpdateCaptureDependencies(stream, [a], None, 1, 0)
    cu.StreamBeginCaptureToGraph(stream, None, None, None, 0, GLOBAL)
    cu.StreamBeginCaptureToGraph(stream, graph, [a], None, 1, GLOBAL)
    _last_nodes(cu, stream)
    for nodes, flags in [([b], 0), ([b], 0), ([b], 1), ([], 1), ([a], 2), ([a], 1)]:
        cu.StreamUpdateCaptureDependencies(stream, nodes, None, len(nodes), flags)
        _last_nodes(cu, stream)
    cu.MemsetD8Async(memory, 1, 8, stream)
    _shape(cu, cu.StreamEndCapture(stream, ...))
    cu.StreamBeginCaptureToGraph(stream, graph, [stranger], None, 1, GLOBAL)
    _status(cu, stream)


def forbidden_calls(cu):
    stream, idle, event = cu.StreamCreate(..., 1), cu.StreamCreate(..., 1), cu.EventCreate(..., 0)
    captured, memory, managed = (
        cu.EventCreate(..., 0),
        cu.MemAlloc(..., 8),
        cu.MemAllocManaged(..., 8, 1),
    )
    executable, host = cu.GraphInstantiateWithFlags(..., cu.GraphCreate(..., 0), 0), cu.host()
    cu.EventRecord(event, idle)
    cu.CtxSynchronize()
    calls = [
        lambda: cu.StreamSynchronize(stream),
        lambda: cu.StreamQuery(stream),
        lambda: cu.StreamSynchronize(idle),
        lambda: cu.StreamQuery(idle),
        lambda: cu.EventSynchronize(event),
        lambda: cu.EventQuery(event),
        lambda: cu.EventQuery(captured),
        lambda: cu.EventSynchronize(captured),
        lambda: cu.EventElapsedTime(..., event, captured),
        cu.CtxSynchronize,
        lambda: cu.MemAlloc(..., 8),
        lambda: cu.MemAllocHost(..., 8),
        lambda: cu.MemAllocManaged(..., 8, 1),
        lambda: cu.MemAllocAsync(..., 8, idle),
        lambda: cu.MemFree(spare),
        lambda: cu.MemHostRegister(cu.host(), 4096, 0),
        lambda: cu.MemcpyHtoD(memory, host, 8),
        lambda: cu.MemcpyHtoDAsync(memory, host, 8, stream),
        lambda: cu.MemsetD8Async(memory, 1, 1 << 30, stream),
        lambda: cu.MemFreeAsync(spare, stream),
        lambda: cu.MemPrefetchAsync(managed, 8, DEVICE, 0, stream),
        lambda: cu.StreamAttachMemAsync(stream, managed, 0, 1),
        lambda: cu.StreamAddCallback(stream, lambda *_: None, None, 0),
        lambda: cu.GraphLaunch(executable, stream),
        lambda: cu.GraphUpload(executable, stream),
        lambda: cu.ModuleLoadData(..., cu.images.cubin),
    ]
    for mode in (GLOBAL, RELAXED):
        for call in calls:
            cu.is_quiet = True
            spare = cu.MemAlloc(..., 8)
            cu.StreamBeginCapture(stream, mode)
            cu.EventRecord(captured, stream)
            cu.is_quiet = False
            call()
            cu.StreamEndCapture(stream, None)
        cu.note("those were in the mode", mode)


def once_invalid(cu):
    blocking, memory = cu.StreamCreate(..., 0), cu.MemAlloc(..., 8)
    cu.StreamBeginCapture(blocking, RELAXED)
    _status(cu, None)
    _status(cu, blocking)
    cu.MemsetD8Async(memory, 1, 8, None)
    _status(cu, blocking)
    cu.StreamGetCaptureInfo(blocking, ..., None, None, None, None, None)
    cu.MemsetD8Async(memory, 1, 8, blocking)
    cu.EventRecord(cu.EventCreate(..., 0), blocking)
    cu.StreamSynchronize(blocking)
    cu.StreamEndCapture(blocking, ...)
    cu.MemsetD8Async(memory, 1, 8, None)
    cu.StreamBeginCapture(blocking, GLOBAL)
    cu.StreamDestroy(blocking)
    cu.MemAlloc(..., 8)
    _status(cu, None)


def threads(cu):
    stream, context = cu.StreamCreate(..., 1), cu.CtxGetCurrent(...)

    def elsewhere(call):
        thread = threading.Thread(target=lambda: (cu.CtxSetCurrent(context), call()))
        thread.start()
        thread.join()

    for mode in (GLOBAL, "STREAM_CAPTURE_MODE_THREAD_LOCAL", RELAXED):
        cu.StreamBeginCapture(stream, mode)
        elsewhere(lambda: cu.MemAlloc(..., 8))
        cu.StreamEndCapture(stream, None)
        cu.StreamBeginCapture(stream, mode)
        elsewhere(lambda: cu.StreamEndCapture(stream, None))
        _status(cu, stream)
        cu.StreamEndCapture(stream, None)
    cu.ThreadExchangeStreamCaptureMode(Out(given=RELAXED))
    cu.StreamBeginCapture(stream, GLOBAL)
    cu.MemAlloc(..., 8)
    cu.StreamEndCapture(stream, None)
    cu.ThreadExchangeStreamCaptureMode(Out(given=GLOBAL))
