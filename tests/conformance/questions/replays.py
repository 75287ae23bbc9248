import ctypes

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import function, row_copy, row_fill, sizes


def _fill_and_copy(cu, memory, pinned, value, **fill):
    graph, context = cu.GraphCreate(..., 0), cu.CtxGetCurrent(...)
    copy = cu.GraphAddMemcpyNode(..., graph, None, 0, row_copy(pinned, memory, 4, "HOST"), context)
    fill = cu.GraphAddMemsetNode(..., graph, None, 0, row_fill(memory, value, 4, **fill), context)
    cu.GraphAddDependencies(graph, [fill], [copy], None, 1)
    return graph, fill, copy


def _replay(cu, executable, pinned):
    ctypes.memset(pinned, 0, 8)
    cu.GraphLaunch(executable, None)
    cu.CtxSynchronize()
    cu.note_host(pinned, 8)


def flags(cu):
    graph = cu.GraphCreate(..., 0)
    for has_node in (False, True):
        if has_node:
            cu.GraphAddKernelNode(..., graph, None, 0, sizes(func=function(cu)))
        for given in (0, 1, 2, 4, 5, 8, 16):
            if executable := cu.GraphInstantiateWithFlags(..., graph, given):
                cu.GraphExecGetFlags(executable, ...)
    executable, _ = cu.GraphInstantiateWithParams(..., graph, Out(given={"flags": 2}))
    cu.GraphExecGetFlags(executable, ...)
    cu.GraphUpload(executable, None)
    cu.GraphDestroy(graph)
    cu.GraphLaunch(executable, None)
    cu.GraphExecDestroy(executable)
    cu.GraphInstantiateWithFlags(..., None, 0)
    cu.GraphLaunch(None, None)
    cu.GraphUpload(None, None)
    cu.GraphExecDestroy(None)


def single_nodes(cu):
    memory, pinned, context = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 8), cu.CtxGetCurrent(...)
    graph, fill, copy = _fill_and_copy(cu, memory, pinned, 1)
    executable = cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphMemsetNodeSetParams(fill, row_fill(memory, 2, 4))
    _replay(cu, executable, pinned)
    cu.GraphExecMemsetNodeSetParams(executable, fill, row_fill(memory, 3, 8), context)
    cu.GraphExecMemcpyNodeSetParams(executable, copy, row_copy(pinned, memory, 6, "HOST"), context)
    _replay(cu, executable, pinned)
    cu.GraphExecMemsetNodeSetParams(
        executable, fill, row_fill(memory, 3, 4, height=2, pitch=16), context
    )
    cu.GraphExecMemcpyNodeSetParams(executable, copy, row_copy(memory + 32, memory, 4), context)
    cu.GraphExecMemsetNodeSetParams(executable, copy, row_fill(memory, 3, 8), context)
    general = {"type": "GRAPH_NODE_TYPE_MEMSET", "memset": row_fill(memory, 4, 2, ctx=context)}
    cu.GraphExecNodeSetParams(executable, fill, general)
    for is_enabled in (0, 1):
        cu.GraphNodeSetEnabled(executable, fill, is_enabled)
        cu.GraphNodeGetEnabled(executable, fill, ...)
        _replay(cu, executable, pinned)
    later = cu.GraphAddMemsetNode(..., graph, None, 0, row_fill(memory, 1, 4), context)
    cu.GraphExecNodeSetParams(executable, later, general)
    cu.GraphNodeGetEnabled(executable, later, ...)


def other_nodes(cu):
    memory, pinned, calls = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 8), []
    first, second, start = (cu.EventCreate(..., 0) for _ in range(3))

    def called(argument):
        calls.append(int(cu.ffi.cast("long", argument)))

    graph = cu.GraphCreate(..., 0)
    child = cu.GraphAddChildGraphNode(..., graph, None, 0, _fill_and_copy(cu, memory, pinned, 1)[0])
    host = cu.GraphAddHostNode(..., graph, [child], 1, {"fn": called, "userData": 1})
    record = cu.GraphAddEventRecordNode(..., graph, [host], 1, first)
    wait = cu.GraphAddEventWaitNode(..., graph, None, 0, start)
    executable = cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.EventRecord(start, None)
    _replay(cu, executable, pinned)
    cu.EventElapsedTime(Out(shown=False), start, first)
    cu.GraphExecChildGraphNodeSetParams(executable, child, _fill_and_copy(cu, memory, pinned, 2)[0])
    cu.GraphExecChildGraphNodeSetParams(executable, child, cu.GraphCreate(..., 0))
    cu.GraphExecHostNodeSetParams(executable, host, {"fn": called, "userData": 2})
    cu.GraphExecEventRecordNodeSetEvent(executable, record, second)
    cu.GraphExecEventWaitNodeSetEvent(executable, wait, first)
    cu.GraphNodeSetEnabled(executable, host, 0)
    _replay(cu, executable, pinned)
    cu.EventElapsedTime(Out(shown=False), start, second)
    cu.note("the host was called with", calls)


def kernels(cu):
    pinned, graph = cu.MemAllocHost(..., 8), cu.GraphCreate(..., 0)
    given = sizes(
        func=function(cu, b"store"), kernelParams=[Pointer("long", pinned), Pointer("int", 7)]
    )
    node = cu.GraphAddKernelNode(..., graph, None, 0, given)
    executable = cu.GraphInstantiateWithFlags(..., graph, 0)
    _replay(cu, executable, pinned)
    cu.GraphExecKernelNodeSetParams(executable, node, sizes(func=function(cu)))
    _replay(cu, executable, pinned)
    cu.GraphExecKernelNodeSetParams(executable, node, given | {"blockDimX": 2000})


def updates(cu):
    memory, pinned = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 8)
    first, fill, _ = _fill_and_copy(cu, memory, pinned, 1)
    executable = cu.GraphInstantiateWithFlags(..., first, 0)

    def update(graph):
        cu.GraphExecUpdate(executable, graph, Out(after_an_error=True))

    second, other_fill, other_copy = _fill_and_copy(cu, memory, pinned, 2)
    update(second)
    _replay(cu, executable, pinned)
    cu.GraphNodeGetEnabled(executable, fill, ...)
    cu.GraphNodeGetEnabled(executable, other_fill, ...)
    update(_fill_and_copy(cu, memory, pinned, 3, height=2, pitch=16)[0])
    cu.GraphRemoveDependencies(second, [other_fill], [other_copy], None, 1)
    update(second)
    update(cu.GraphCreate(..., 0))
    graph = cu.GraphCreate(..., 0)
    cu.GraphAddEmptyNode(..., graph, [cu.GraphAddEmptyNode(..., graph, None, 0)], 1)
    update(graph)
    cu.GraphExecUpdate(executable, None, ...)
    cu.GraphExecUpdate(executable, first, None)
