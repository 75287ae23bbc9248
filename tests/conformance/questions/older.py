"""The symbols that programs built for an earlier CUDA call, and those for per-thread streams."""

from tests.conformance.driver import Out
from tests.conformance.questions import GLOBAL, function, sizes

_PLACE = "CUgraphNode *, CUgraph, CUgraphNode *"


def contexts_and_memory(cu):
    look_up = cu.older("cuGetProcAddress", "char *, void **, int, cuuint64_t")
    for name, version in [(b"cuInit", 11030), (b"cuStreamGetDevice", 11030)]:
        look_up(name, ..., version, 0)
    cu.older("cuCtxCreate_v2", "CUcontext *, unsigned, int")(..., 0, 0)
    cu.older("cuCtxPopCurrent", "CUcontext *")(...)
    context = cu.older("cuCtxCreate_v3", "CUcontext *, void *, int, unsigned, int")(
        ..., None, 0, 0, 0
    )
    cu.older("cuCtxDestroy", "CUcontext")(context)
    cu.older("cuDeviceGetUuid", "CUuuid *, int")(..., 0)
    stream, memory = cu.StreamCreate(..., 0), cu.MemAllocManaged(..., 4096, 1)
    for device in (0, -1):
        cu.older("cuMemPrefetchAsync", "CUdeviceptr, size_t, int, CUstream")(
            memory, 4096, device, stream
        )
        cu.older("cuMemAdvise", "CUdeviceptr, size_t, int, int")(
            memory, 4096, "MEM_ADVISE_SET_PREFERRED_LOCATION", device
        )
        cu.MemRangeGetAttribute(
            Out("int"), 4, "MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION", memory, 4096
        )
    types = "CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, size_t *, size_t"
    types += ", size_t *, CUstream"
    cu.older("cuMemcpyBatchAsync", types)(
        [memory], [memory + 64], [8], 1, [{"srcAccessOrder": 1}], [0], 1, Out(shown=False), stream
    )
    cu.StreamSynchronize(stream)
    cu.older("cuStreamDestroy", "CUstream")(stream)


def graphs(cu):
    graph, kernel = cu.GraphCreate(..., 0), sizes(func=function(cu))
    launch = "CUDA_KERNEL_NODE_PARAMS_v1 *"
    first = cu.older("cuGraphAddKernelNode", f"{_PLACE}, size_t, {launch}")(
        ..., graph, None, 0, kernel
    )
    cu.older("cuGraphKernelNodeSetParams", f"CUgraphNode, {launch}")(
        first, kernel | {"gridDimX": 3}
    )
    cu.older("cuGraphKernelNodeGetParams", f"CUgraphNode, {launch}")(first, ...)
    add = cu.older("cuGraphAddNode", f"{_PLACE}, size_t, CUgraphNodeParams *")
    second = add(..., graph, [first], 1, {"type": "GRAPH_NODE_TYPE_EMPTY"})
    for change in ("Remove", "Add"):
        cu.older(f"cuGraph{change}Dependencies", "CUgraph, CUgraphNode *, CUgraphNode *, size_t")(
            graph, [first], [second], 1
        )
        cu.older("cuGraphGetEdges", "CUgraph, CUgraphNode *, CUgraphNode *, size_t *")(
            graph, Out(count=1), Out(count=1), Out(given=1)
        )
    for name, node in [("Dependencies", second), ("DependentNodes", first)]:
        cu.older(f"cuGraphNodeGet{name}", "CUgraphNode, CUgraphNode *, size_t *")(
            node, Out(count=1), Out(given=1)
        )
    for symbol in ("cuGraphInstantiate", "cuGraphInstantiate_v2"):
        executable, _ = cu.older(symbol, "CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t")(
            ..., graph, ..., None, 0
        )
    cu.older("cuGraphExecKernelNodeSetParams", f"CUgraphExec, CUgraphNode, {launch}")(
        executable, first, kernel
    )
    cu.older("cuGraphExecUpdate", "CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *")(
        executable, graph, ..., ...
    )
    stream, status = cu.StreamCreate(..., 1), "CUstream, CUstreamCaptureStatus *, cuuint64_t *"
    cu.older("cuStreamBeginCapture", "CUstream")(stream)
    cu.older("cuStreamGetCaptureInfo", status)(stream, ..., ...)
    cu.older("cuStreamUpdateCaptureDependencies", "CUstream, CUgraphNode *, size_t, unsigned")(
        stream, None, 0, 1
    )
    cu.older("cuStreamGetCaptureInfo_v2", f"{status}, CUgraph *, void *, size_t *")(
        stream, ..., ..., ..., None, ...
    )
    cu.StreamEndCapture(stream, ...)


def per_thread_streams(cu):
    memory, empty = cu.MemAlloc(..., 8), function(cu)
    cu.older("cuMemsetD8_v2_ptds", "CUdeviceptr, unsigned char, size_t")(memory, 1, 8)
    cu.older("cuStreamBeginCapture_v2_ptsz", "CUstream, int")(None, GLOBAL)
    cu.older("cuMemsetD8Async_ptsz", "CUdeviceptr, unsigned char, size_t, CUstream")(
        memory, 2, 8, None
    )
    cu.older("cuLaunchKernelEx_ptsz", "CUlaunchConfig *, CUfunction, void *, void *")(
        sizes(), empty, None, None
    )
    cu.GraphGetNodes(cu.StreamEndCapture("STREAM_PER_THREAD", ...), None, ...)
    cu.note_device(memory, 8)
