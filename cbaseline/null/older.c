/* The versions of functions that programs built for an earlier CUDA call, where they differ from
 * today's. Each calls today's entry point, and so is traced under its name. */
#include "null.h"

#define OLDER(symbol, ...) CUresult older_##symbol(__VA_ARGS__)

OLDER(cuGetProcAddress, const char *name, void **function, int version, cuuint64_t flags) {
    TRY(cuGetProcAddress(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

OLDER(cuCtxCreate_v2, CUcontext *context, unsigned flags, CUdevice device) { return cuCtxCreate(context, NULL, flags, device); }

OLDER(cuCtxCreate_v3, CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, &(CUctxCreateParams){affinities, count, NULL}, flags, device);
}

OLDER(cuStreamBeginCapture, CUstream stream) { return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL); }

OLDER(cuStreamGetCaptureInfo, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
    return cuStreamGetCaptureInfo(stream, status, id, NULL, NULL, NULL, NULL);
}

OLDER(cuStreamGetCaptureInfo_v2, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
      const CUgraphNode **nodes, size_t *count) {
    return cuStreamGetCaptureInfo(stream, status, id, graph, nodes, NULL, count);
}

OLDER(cuStreamUpdateCaptureDependencies, CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags) {
    return cuStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags);
}

static CUmemLocation location_of(CUdevice device) {
    return (CUmemLocation){device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

OLDER(cuMemPrefetchAsync, CUdeviceptr pointer, size_t size, CUdevice device, CUstream stream) {
    return cuMemPrefetchAsync(pointer, size, location_of(device), 0, stream);
}

OLDER(cuMemAdvise, CUdeviceptr pointer, size_t size, CUmem_advise advice, CUdevice device) {
    return cuMemAdvise(pointer, size, advice, location_of(device));
}

OLDER(cuMemcpyBatchAsync, CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *attributes,
      size_t *starts, size_t attribute_count, size_t *at_fault, CUstream stream) {
    IF_ASKED(at_fault, SIZE_MAX);
    return cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, attribute_count, stream);
}

OLDER(cuGraphAddNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count, CUgraphNodeParams *params) {
    return cuGraphAddNode(node, graph, before, NULL, count, params);
}

OLDER(cuGraphGetEdges, CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
    return cuGraphGetEdges(graph, from, to, NULL, count);
}

OLDER(cuGraphNodeGetDependencies, CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return cuGraphNodeGetDependencies(node, nodes, NULL, count);
}

OLDER(cuGraphNodeGetDependentNodes, CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return cuGraphNodeGetDependentNodes(node, nodes, NULL, count);
}

OLDER(cuGraphAddDependencies, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return cuGraphAddDependencies(graph, from, to, NULL, count);
}

OLDER(cuGraphRemoveDependencies, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return cuGraphRemoveDependencies(graph, from, to, NULL, count);
}

OLDER(cuGraphInstantiate_v2, CUgraphExec *out, CUgraph graph, CUgraphNode *at_fault, char *log, size_t log_bytes) {
    IF_ASKED(at_fault, NULL);
    if (log && log_bytes) *log = '\0';
    return cuGraphInstantiateWithFlags(out, graph, 0);
}

OLDER(cuGraphInstantiate, CUgraphExec *out, CUgraph graph, CUgraphNode *at_fault, char *log, size_t log_bytes) {
    return older_cuGraphInstantiate_v2(out, graph, at_fault, log, log_bytes);
}

OLDER(cuGraphExecUpdate, CUgraphExec executable, CUgraph graph, CUgraphNode *at_fault, CUgraphExecUpdateResult *result) {
    CUgraphExecUpdateResultInfo info = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    CUresult status = cuGraphExecUpdate(executable, graph, &info);
    IF_ASKED(at_fault, info.errorNode);
    IF_ASKED(result, info.result);
    return status;
}

/* The first version of a kernel node's parameters is the start of the second. */
typedef union {
    CUDA_KERNEL_NODE_PARAMS second;
    CUDA_KERNEL_NODE_PARAMS_v1 first;
} KernelNode;

static const CUDA_KERNEL_NODE_PARAMS *extended(KernelNode *room, const CUDA_KERNEL_NODE_PARAMS_v1 *given) {
    return given ? room->first = *given, &room->second : NULL;
}

OLDER(cuGraphAddKernelNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count,
      const CUDA_KERNEL_NODE_PARAMS_v1 *given) {
    return cuGraphAddKernelNode(node, graph, before, count, extended(&(KernelNode){0}, given));
}

OLDER(cuGraphKernelNodeSetParams, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given) {
    return cuGraphKernelNodeSetParams(node, extended(&(KernelNode){0}, given));
}

OLDER(cuGraphExecKernelNodeSetParams, CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given) {
    return cuGraphExecKernelNodeSetParams(graph, node, extended(&(KernelNode){0}, given));
}

OLDER(cuGraphKernelNodeGetParams, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *out) {
    KernelNode found;
    TRY(cuGraphKernelNodeGetParams(node, &found.second));
    ANSWER(out, found.first);
}
