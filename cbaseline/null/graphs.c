/* Stream capture, and graphs whose nodes are all kernels. */
#include "null.h"
#include <stdlib.h>

MODEL(cuGraphCreate, CUgraph *handle, unsigned flags) {
    REQUIRE(handle && !flags, INVALID_VALUE);
    CREATE(graph, GRAPH, NULL);
    ANSWER(handle, (CUgraph)graph);
}

MODEL(cuStreamBeginCapture, CUstream handle, CUstreamCaptureMode mode) {
    NEED_CONTEXT();
    Object *stream = find(handle, STREAM);
    REQUIRE(stream, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->link, ILLEGAL_STATE);
    return MODEL_OF(cuGraphCreate)((CUgraph *)&stream->link, 0);
}

MODEL(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode) {
    static __thread CUstreamCaptureMode current;
    REQUIRE(mode, INVALID_VALUE);
    CUstreamCaptureMode previous = current;
    current = *mode;
    ANSWER(mode, previous);
}

MODEL(cuStreamEndCapture, CUstream handle, CUgraph *graph) {
    NEED_STREAM(stream, handle);
    REQUIRE(stream->link, ILLEGAL_STATE);
    CUgraph captured = stream->link;
    stream->link = NULL;
    ANSWER(graph, captured);
}

MODEL(cuStreamIsCapturing, CUstream handle, CUstreamCaptureStatus *status) {
    NEED_STREAM(stream, handle);
    ANSWER(status, stream->link ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

MODEL(cuStreamGetCaptureInfo, CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
      CUgraph *graph, const CUgraphNode **last, const CUgraphEdgeData **edges, size_t *count) {
    NEED_STREAM(stream, handle);
    Object *capture = stream->link;
    if (id) *id = (uintptr_t)capture;
    if (graph) *graph = (CUgraph)capture;
    if (last) *last = capture ? (const CUgraphNode *)&capture->link : NULL;
    static const CUgraphEdgeData plain_edge; /* cuda-bindings 13.3 copies one for each node */
    if (edges) *edges = capture ? &plain_edge : NULL;
    if (count) *count = capture && capture->link;
    return MODEL_OF(cuStreamIsCapturing)(handle, status);
}

/* CUDA 12's version, which this cuda.h no longer declares. */
CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **last, size_t *count) {
    return cuStreamGetCaptureInfo_v3(handle, status, id, graph, last, NULL, count);
}

static CUresult add_node(CUgraphNode *handle, Object *graph, const void *kernel) {
    CREATE(node, GRAPH_NODE, graph);
    node->link = (void *)kernel;
    graph->link = node;
    ANSWER(handle, (CUgraphNode)node);
}

CUresult capture_launch(Object *stream, const void *kernel) {
    CUgraphNode node;
    return add_node(&node, stream->link, kernel);
}

#define CHECK_NODE(p)                                                                         \
    check_launch((p)->func ? (void *)(p)->func : (void *)(p)->kern,                           \
                 (unsigned[]){(p)->gridDimX, (p)->gridDimY, (p)->gridDimZ, (p)->blockDimX,    \
                              (p)->blockDimY, (p)->blockDimZ},                                \
                 (p)->kernelParams, (p)->extra)

MODEL(cuGraphAddKernelNode, CUgraphNode *node, CUgraph handle, const CUgraphNode *dependencies,
      size_t count, const CUDA_KERNEL_NODE_PARAMS *params) {
    NEED(graph, handle, GRAPH);
    REQUIRE(params, INVALID_VALUE);
    TRY(CHECK_NODE(params));
    return add_node(node, graph, params->func ? (void *)params->func : (void *)params->kern);
}

MODEL(cuGraphNodeGetType, CUgraphNode handle, CUgraphNodeType *type) {
    NEED(node, handle, GRAPH_NODE);
    ANSWER(type, CU_GRAPH_NODE_TYPE_KERNEL);
}

MODEL(cuGraphGetNodes, CUgraph handle, CUgraphNode *nodes, size_t *count) {
    NEED(graph, handle, GRAPH);
    REQUIRE(count, INVALID_VALUE);
    size_t found = 0;
    for (Object *child = graph->children; child; child = child->next) {
        if (child->kind != GRAPH_NODE || (nodes && found == *count)) continue;
        if (nodes) nodes[found] = (CUgraphNode)child;
        found++;
    }
    ANSWER(count, found);
}

/* A user object runs its destructor when its last reference goes. Graphs hold references. */
MODEL(cuUserObjectCreate, CUuserObject *handle, void *pointer, CUhostFn destructor, unsigned count,
      unsigned flags) {
    REQUIRE(handle && destructor && count, INVALID_VALUE);
    CREATE(user, USER_OBJECT, NULL);
    user->link = pointer;
    user->size = (uintptr_t)destructor;
    user->number = count;
    ANSWER(handle, (CUuserObject)user);
}

MODEL(cuUserObjectRelease, CUuserObject handle, unsigned count) {
    NEED(user, handle, USER_OBJECT);
    REQUIRE(count <= user->number, INVALID_VALUE);
    if (ADD_ATOMICALLY(user->number, -(long long)count) == 0) {
        CUhostFn destructor = (CUhostFn)user->size;
        void *pointer = user->link;
        destroy(user);
        destructor(pointer);
    }
    return CUDA_SUCCESS;
}

static CUresult hold(Object *graph, Object *user, long long count, bool moved) {
    CREATE(reference, REFERENCE, graph);
    reference->link = user;
    reference->number = count;
    if (!moved) ADD_ATOMICALLY(user->number, count);
    return CUDA_SUCCESS;
}

MODEL(cuGraphRetainUserObject, CUgraph handle, CUuserObject object, unsigned count, unsigned flags) {
    NEED(graph, handle, GRAPH);
    NEED(user, object, USER_OBJECT);
    return hold(graph, user, count, flags & CU_GRAPH_USER_OBJECT_MOVE);
}

MODEL(cuGraphReleaseUserObject, CUgraph handle, CUuserObject object, unsigned count) {
    NEED(graph, handle, GRAPH);
    for (Object *child = graph->children; child; child = child->next) {
        if (child->kind != REFERENCE || child->link != object || child->number < count) continue;
        if ((child->number -= count) == 0) destroy(child);
        return MODEL_OF(cuUserObjectRelease)(object, count);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult destroy_graph(void *handle, Kind kind) {
    NEED(graph, handle, kind);
    for (Object *child = graph->children; child; child = child->next)
        if (child->kind == REFERENCE) MODEL_OF(cuUserObjectRelease)(child->link, child->number);
    destroy(graph);
    return CUDA_SUCCESS;
}

MODEL(cuGraphDestroy, CUgraph graph) { return destroy_graph(graph, GRAPH); }

MODEL(cuGraphExecDestroy, CUgraphExec graph) { return destroy_graph(graph, GRAPH_EXEC); }

MODEL(cuGraphInstantiateWithFlags, CUgraphExec *out, CUgraph handle, unsigned long long flags) {
    NEED_CONTEXT();
    NEED(graph, handle, GRAPH);
    CREATE(executable, GRAPH_EXEC, NULL);
    executable->link = graph;
    for (Object *child = graph->children; child; child = child->next)
        if (child->kind == REFERENCE) TRY(hold(executable, child->link, child->number, false));
    ANSWER(out, (CUgraphExec)executable);
}

MODEL(cuGraphInstantiateWithParams, CUgraphExec *out, CUgraph graph,
      CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    REQUIRE(params, INVALID_VALUE);
    params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return MODEL_OF(cuGraphInstantiateWithFlags)(out, graph, params->flags);
}

MODEL(cuGraphLaunch, CUgraphExec handle, CUstream stream_handle) {
    NEED_STREAM(stream, stream_handle);
    NEED(executable, handle, GRAPH_EXEC);
    if (has_contents) note_launch();
    return CUDA_SUCCESS;
}

MODEL(cuGraphUpload, CUgraphExec handle, CUstream stream_handle) {
    NEED_STREAM(stream, stream_handle);
    NEED(executable, handle, GRAPH_EXEC);
    return CUDA_SUCCESS;
}

MODEL(cuGraphExecUpdate, CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo *result) {
    NEED(executable, handle, GRAPH_EXEC);
    NEED(graph, source, GRAPH);
    ANSWER(result, (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS});
}

static CUresult check_member(CUgraphExec handle, CUgraphNode node_handle, const void *params) {
    NEED(executable, handle, GRAPH_EXEC);
    NEED(node, node_handle, GRAPH_NODE);
    REQUIRE(params && node->owner == executable->link, INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuGraphExecKernelNodeSetParams, CUgraphExec graph, CUgraphNode node,
      const CUDA_KERNEL_NODE_PARAMS *params) {
    TRY(check_member(graph, node, params));
    return CHECK_NODE(params);
}

MODEL(cuGraphExecNodeSetParams, CUgraphExec graph, CUgraphNode node, CUgraphNodeParams *params) {
    TRY(check_member(graph, node, params));
    REQUIRE(params->type == CU_GRAPH_NODE_TYPE_KERNEL, INVALID_VALUE);
    return CHECK_NODE(&params->kernel);
}
