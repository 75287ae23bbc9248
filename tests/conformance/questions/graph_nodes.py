import threading
import time

from tests.conformance.driver import Out, Pointer
from tests.conformance.questions import (
    DEVICE,
    MIB,
    NO_DEVICE,
    PINNED,
    function,
    row_copy,
    row_fill,
    sizes,
    waiting_for,
)


def _nothing(_):
    pass


def _place(cu):
    """Return the first arguments for adding a root to a new graph."""
    return ..., cu.GraphCreate(..., 0), None, 0


def kernels(cu):
    place, memory = _place(cu), cu.MemAlloc(..., 4)
    given = sizes(
        2, 3, func=function(cu, b"store"), kernelParams=[Pointer("long", memory), Pointer("int", 7)]
    )
    node = cu.GraphAddKernelNode(*place, given)
    cu.GraphNodeGetType(node, ...)
    cu.GraphKernelNodeGetParams(node, read := Out())
    cu.note("its second argument", cu.ffi.cast("int *", read.raw.kernelParams[1])[0])
    library = cu.LibraryLoadData(..., cu.images.cubin, None, None, 0, None, None, 0)
    kernel = cu.LibraryGetKernel(..., library, b"empty")
    cu.KernelGetFunction(..., kernel)
    for changed in (sizes(kern=kernel), sizes(5, func=kernel), sizes(func=function(cu))):
        cu.GraphKernelNodeSetParams(node, changed)
        cu.GraphKernelNodeGetParams(node, ...)
    for fault in ({"func": None}, {"gridDimX": 0}, {"blockDimX": 2000}, {"kernelParams": None}):
        cu.GraphAddKernelNode(*place, given | fault)
    cu.GraphAddKernelNode(*place, None)
    cu.GraphMemsetNodeGetParams(node, ...)
    cu.GraphMemsetNodeSetParams(node, row_fill(memory, 1, 4))


def copies_and_fills(cu):
    place, context = _place(cu), cu.CtxGetCurrent(...)
    memory, pinned = cu.MemAlloc(..., 64), cu.MemAllocHost(..., 64)
    copy, fill = row_copy(memory, pinned, 8, source_type="HOST"), row_fill(memory, 1, 4)
    node = cu.GraphAddMemcpyNode(*place, copy, context)
    cu.GraphMemcpyNodeGetParams(node, ...)
    cu.GraphMemcpyNodeSetParams(node, row_copy(memory, memory + 32, 16))
    cu.GraphMemcpyNodeGetParams(node, ...)
    cu.GraphMemcpyNodeSetParams(node, row_copy(memory, pinned, 4, "UNIFIED", "UNIFIED"))
    cu.GraphMemcpyNodeGetParams(node, ...)
    for fault in (
        {"WidthInBytes": 0},
        {"WidthInBytes": 65},
        {"dstDevice": 0},
        {"srcHost": cu.host()},
    ):
        cu.GraphAddMemcpyNode(*place, copy | fault, context)
    cu.GraphAddMemcpyNode(*place, copy, None)
    node = cu.GraphAddMemsetNode(*place, fill, context)
    cu.GraphMemsetNodeGetParams(node, ...)
    cu.GraphMemsetNodeSetParams(node, fill | {"elementSize": 2, "height": 2, "pitch": 16})
    cu.GraphMemsetNodeGetParams(node, ...)
    for fault in (
        {"width": 0},
        {"height": 0},
        {"width": 65},
        {"elementSize": 3},
        {"value": 256},
        {"height": 2},
    ):
        cu.GraphAddMemsetNode(*place, fill | fault, context)
    cu.GraphAddMemsetNode(*place, fill, None)
    general = {"type": "GRAPH_NODE_TYPE_MEMSET", "memset": fill | {"ctx": context}}
    cu.GraphAddNode(..., place[1], [node], None, 1, general)
    cu.GraphNodeSetParams(node, general)
    cu.GraphMemsetNodeGetParams(node, ...)
    cu.GraphNodeSetParams(node, {"type": "GRAPH_NODE_TYPE_EMPTY"})
    cu.GraphAddNode(..., place[1], None, None, 0, {"type": 99})


def others(cu):
    place, first, second = _place(cu), cu.EventCreate(..., 0), cu.EventCreate(..., 2)
    node = cu.GraphAddHostNode(*place, {"fn": _nothing, "userData": cu.host()})
    cu.GraphHostNodeGetParams(node, ...)
    cu.GraphHostNodeSetParams(node, {"fn": _nothing})
    cu.GraphHostNodeGetParams(node, ...)
    cu.GraphAddHostNode(*place, {})
    for kind in ("Record", "Wait"):
        node = getattr(cu, f"GraphAddEvent{kind}Node")(*place, first)
        cu.GraphNodeGetType(node, ...)
        getattr(cu, f"GraphEvent{kind}NodeSetEvent")(node, second)
        getattr(cu, f"GraphEvent{kind}NodeGetEvent")(node, ...)
        getattr(cu, f"GraphAddEvent{kind}Node")(*place, None)
    inner = _place(cu)
    cu.GraphAddEmptyNode(*inner)
    node = cu.GraphAddChildGraphNode(*place, inner[1])
    cu.GraphAddEmptyNode(*inner)
    child = cu.GraphChildGraphNodeGetGraph(node, ...)
    cu.GraphGetNodes(child, None, ...)
    cu.GraphInstantiateWithFlags(..., child, 0)
    cu.GraphAddChildGraphNode(*place, None)
    moved = {"graph": inner[1], "ownership": "GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE"}
    node = cu.GraphAddNode(
        ..., place[1], None, None, 0, {"type": "GRAPH_NODE_TYPE_GRAPH", "graph": moved}
    )
    cu.GraphChildGraphNodeGetGraph(node, ...)
    cu.GraphDestroy(inner[1])


def conditions(cu):
    graph, context = cu.GraphCreate(..., 0), cu.CtxGetCurrent(...)

    def add(handle, kind, size, to=graph):
        condition = {
            "handle": handle,
            "type": f"GRAPH_COND_TYPE_{kind}",
            "size": size,
            "ctx": context,
        }
        params = Out(
            given={"type": "GRAPH_NODE_TYPE_CONDITIONAL", "conditional": condition}, shown=False
        )
        node, _ = cu.GraphAddNode(..., to, None, None, 0, params)
        return node and cu.handle(params.raw.conditional.phGraph_out[0])

    cu.GraphConditionalHandleCreate(..., graph, context, 0, 2)
    cu.GraphConditionalHandleCreate(..., graph, None, 0, 0)
    handle = cu.GraphConditionalHandleCreate(..., graph, context, 0, 1)
    cu.GraphInstantiateWithParams(..., graph, Out(given={}, after_an_error=True))
    for kind, size in [("IF", 0), ("IF", 3), ("WHILE", 2)]:
        add(handle, kind, size)
    add(handle, "IF", 1, cu.GraphCreate(..., 0))
    body = add(handle, "IF", 2)
    add(handle, "IF", 1)
    add(cu.GraphConditionalHandleCreate(..., graph, context, 0, 1), "SWITCH", 3, body)
    cu.GraphAddKernelNode(..., body, None, 0, sizes(func=function(cu)))
    cu.GraphClone(..., graph)
    cu.GraphAddChildGraphNode(*_place(cu), graph)
    executable = cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphLaunch(executable, None)
    cu.CtxSynchronize()
    cu.GraphExecDestroy(executable)
    cu.GraphAddHostNode(..., body, None, 0, {"fn": _nothing})
    cu.GraphInstantiateWithParams(..., graph, Out(given={}, after_an_error=True))


def _memory_of_graphs(cu):
    for name in ("USED_MEM_CURRENT", "USED_MEM_HIGH", "RESERVED_MEM_CURRENT", "RESERVED_MEM_HIGH"):
        cu.DeviceGetGraphMemAttribute(0, f"GRAPH_MEM_ATTR_{name}", Out("cuuint64_t"))


def allocations(cu):
    place, wanted = (
        _place(cu),
        {"poolProps": {"allocType": PINNED, "location": DEVICE}, "bytesize": MIB},
    )
    graph = place[1]
    for fault in (
        {"bytesize": 0},
        {"poolProps": {"location": DEVICE}},
        {"poolProps": {"allocType": PINNED, "location": NO_DEVICE}},
    ):
        cu.GraphAddMemAllocNode(*place, wanted | fault)
    node, _ = cu.GraphAddMemAllocNode(*place, made := Out(given=wanted, shown=False))
    memory = cu.handle(made.raw.dptr)
    read = cu.GraphMemAllocNodeGetParams(node, Out(shown=False))
    cu.note("it has", [read["poolProps"], read["bytesize"], read["dptr"]])
    fill = cu.GraphAddMemsetNode(
        ..., graph, [node], 1, row_fill(memory, 6, 4), cu.CtxGetCurrent(...)
    )
    cu.GraphDestroyNode(fill)
    cu.GraphRemoveDependencies(graph, [node], [fill], None, 1)
    cu.GraphClone(..., graph)
    cu.GraphAddChildGraphNode(*_place(cu), graph)
    _memory_of_graphs(cu)
    executable = cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphLaunch(executable, None)
    cu.note_device(memory, 4)
    _memory_of_graphs(cu)
    cu.GraphLaunch(executable, None)
    cu.MemFreeAsync(memory, None)
    cu.GraphLaunch(executable, None)
    other = _place(cu)
    cu.GraphAddMemFreeNode(*other, cu.MemAlloc(..., 8))
    cu.GraphMemFreeNodeGetParams(cu.GraphAddMemFreeNode(*other, memory), ...)
    cu.GraphAddMemFreeNode(*other, memory)
    cu.GraphLaunch(cu.GraphInstantiateWithFlags(..., other[1], 0), None)
    cu.GraphExecDestroy(executable)
    executable = cu.GraphInstantiateWithFlags(
        ..., graph, "GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH"
    )
    cu.GraphLaunch(executable, None)
    cu.GraphLaunch(executable, None)
    cu.CtxSynchronize()
    cu.MemFree(memory)
    _memory_of_graphs(cu)
    cu.DeviceGraphMemTrim(0)
    _memory_of_graphs(cu)
    for name, value in [
        ("USED_MEM_HIGH", 1),
        ("USED_MEM_CURRENT", 0),
        ("USED_MEM_HIGH", 0),
        ("RESERVED_MEM_HIGH", 0),
    ]:
        cu.DeviceSetGraphMemAttribute(0, f"GRAPH_MEM_ATTR_{name}", Pointer("cuuint64_t", value))
    _memory_of_graphs(cu)
    cu.DeviceGraphMemTrim(64)


def user_objects(cu):
    destroyed = []

    def create(count=1, flags=1):
        return cu.UserObjectCreate(..., None, destroyed.append, count, flags)

    def note_destroyed():
        time.sleep(0.2)  # a GPU's driver runs destructors on a thread of its own
        cu.note("destroyed", len(destroyed))

    create(0)
    create(1, 0)
    user = create(2)
    cu.UserObjectRetain(user, 1)
    cu.UserObjectRetain(user, 0)
    cu.UserObjectRelease(user, 0)
    cu.UserObjectRelease(user, 2)
    note_destroyed()
    graph = cu.GraphCreate(..., 0)
    cu.GraphRetainUserObject(graph, user, 1, 2)
    cu.GraphRetainUserObject(graph, user, 2, 0)
    cu.GraphReleaseUserObject(graph, user, 2)
    cu.GraphRetainUserObject(graph, user, 1, "GRAPH_USER_OBJECT_MOVE")
    clone, executable = cu.GraphClone(..., graph), cu.GraphInstantiateWithFlags(..., graph, 0)
    cu.GraphDestroy(graph)
    cu.GraphDestroy(clone)
    note_destroyed()
    cu.GraphExecDestroy(executable)
    note_destroyed()
    cu.UserObjectRetain(None, 1)
    place, may_end = _place(cu), threading.Event()
    cu.GraphRetainUserObject(place[1], create(), 1, "GRAPH_USER_OBJECT_MOVE")
    cu.GraphAddHostNode(*place, {"fn": waiting_for(may_end)})
    executable = cu.GraphInstantiateWithFlags(..., place[1], 0)
    cu.GraphDestroy(place[1])
    cu.GraphLaunch(executable, None)
    threading.Timer(1, may_end.set).start()
    note_destroyed()
    cu.GraphExecDestroy(executable)
    cu.note("none goes before its replay has ended", may_end.is_set() or len(destroyed) == 1)
    cu.CtxSynchronize()
    note_destroyed()
