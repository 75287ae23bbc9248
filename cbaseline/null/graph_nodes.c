/* What each kind of node holds. The functions for one kind are short forms of cuGraphAddNode and
 * cuGraphNodeSetParams. A condition is owned by its graph, and has `flags` set once a node uses it. */
#include "graphs.h"
#include <stdlib.h>
#include <string.h>

#define TYPE(name) CU_GRAPH_NODE_TYPE_##name

size_t graphs_in(const Object *node, Object ***graphs) {
    CUgraphNodeParams *params = &NODE(node)->params;
    *graphs = (Object **)(params->type == TYPE(GRAPH) ? &params->graph.graph : params->conditional.phGraph_out);
    return params->type == TYPE(GRAPH) ? 1 : params->type == TYPE(CONDITIONAL) ? params->conditional.size : 0;
}

static CUdeviceptr allocation_of(const CUgraphNodeParams *params) {
    return params->type == TYPE(MEM_ALLOC) ? params->alloc.dptr : params->type == TYPE(MEM_FREE) ? params->free.dptr : 0;
}

void release_node(Object *node) {
    Node *own = NODE(node);
    if (allocation_of(&own->params)) hold_allocation(allocation_of(&own->params), -1);
    free(own->owned);
    own->owned = NULL;
    own->params.type = TYPE(EMPTY);
}

/* Returns a copy of a launch's arguments: their addresses, and then their values. */
static void **copied_arguments(const Object *kernel, const CUDA_KERNEL_NODE_PARAMS_v3 *launch) {
    const Signature *signature = kernel->data;
    if (!kernel->number) return NULL;
    size_t start = ROUNDED_UP(kernel->number * sizeof(void *), 16);
    void **addresses = resized(NULL, start + signature->bytes);
    const char *packed = packed_arguments(launch->extra);
    for (int i = 0; i < kernel->number; i++) {
        Parameter parameter = signature->parameters[i];
        addresses[i] = (char *)addresses + start + parameter.offset;
        memcpy(addresses[i], packed ? packed + parameter.offset : launch->kernelParams[i], parameter.size);
    }
    return addresses;
}

/* Gives the node these parameters, with its own copy of what they point to but for graphs. */
static void keep(Object *node, CUgraphNodeParams params) {
    void *owned = NULL;
    Object *kernel = params.type == TYPE(KERNEL) ? find_kernel(params.kernel.func) : NULL;
    if (kernel) {
        params.kernel.kernelParams = owned = copied_arguments(kernel, &params.kernel);
        params.kernel.extra = NULL;
    } else if (params.type == TYPE(CONDITIONAL)) {
        params.conditional.phGraph_out = owned = resized(NULL, params.conditional.size * sizeof(CUgraph));
    } else if (params.type == TYPE(MEM_ALLOC) && params.alloc.accessDescCount) {
        size_t bytes = params.alloc.accessDescCount * sizeof *params.alloc.accessDescs;
        params.alloc.accessDescs = owned = memcpy(resized(NULL, bytes), params.alloc.accessDescs, bytes);
    }
    if (allocation_of(&params)) hold_allocation(allocation_of(&params), 1);
    release_node(node);
    NODE(node)->params = params;
    NODE(node)->owned = owned;
}

CUresult copy_node(Object *copy, const Object *node) {
    keep(copy, NODE(node)->params);
    NODE(copy)->origin = node->id;
    Object **graphs, **copies;
    graphs_in(copy, &copies);
    for (size_t i = 0, count = graphs_in(node, &graphs); i < count; i++) TRY(clone_graph(&copies[i], graphs[i], copy));
    return CUDA_SUCCESS;
}

static void mark_graphs_around(Object *node, unsigned flags) {
    for (Object *around = node->owner; around; around = around->owner)
        if (around->kind == GRAPH) around->flags |= flags;
}

static CUresult set_kernel(Object *node, CUgraphNodeParams params) {
    CUDA_KERNEL_NODE_PARAMS_v3 *launch = &params.kernel;
    Object *kernel = launch->func ? find(launch->func, FUNCTION) : find(launch->kern, KERNEL);
    REQUIRE(kernel, INVALID_HANDLE);
    REQUIRE(launch->func = (CUfunction)function_of(kernel), OUT_OF_MEMORY);
    launch->kern = ((Object *)launch->func)->link;
    launch->ctx = launch->ctx ? launch->ctx : current_context;
    TRY(check_launch(launch));
    keep(node, params);
    return CUDA_SUCCESS;
}

static CUresult set_child(Object *node, CUgraphNodeParams params) {
    NEED_VALUE(child, params.graph.graph, GRAPH);
    REQUIRE(child != node->owner, INVALID_VALUE);
    Object *earlier = node->children;
    if (params.graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE) {
        REQUIRE(!child->owner, INVALID_VALUE);
        REQUIRE(!(child->flags & HAS_CONDITIONS), NOT_SUPPORTED);
        adopt(node, child);
    } else {
        REQUIRE(!(child->flags & (HAS_MEMORY_NODES | HAS_CONDITIONS)), NOT_SUPPORTED);
        TRY(clone_graph((Object **)&params.graph.graph, child, node));
    }
    mark_graphs_around(node, child->flags);
    if (earlier) destroy(earlier);
    keep(node, params);
    return CUDA_SUCCESS;
}

static CUresult set_conditional(Object *node, CUgraphNodeParams *params) {
    CUDA_CONDITIONAL_NODE_PARAMS *given = &params->conditional;
    NEED_VALUE(condition, (void *)given->handle, CONDITION);
    const Object *around = node->owner;
    while (around && around != condition->owner) around = around->owner;
    REQUIRE(around && !condition->flags && given->ctx == condition->link, INVALID_VALUE);
    unsigned most = given->type == CU_GRAPH_COND_TYPE_IF ? 2 : given->type == CU_GRAPH_COND_TYPE_WHILE ? 1 : ~0u;
    REQUIRE(given->type <= CU_GRAPH_COND_TYPE_SWITCH && given->size && given->size <= most, INVALID_VALUE);
    keep(node, *params);
    given->phGraph_out = NODE(node)->params.conditional.phGraph_out;
    for (unsigned i = 0; i < given->size; i++) TRY(create_graph((Object **)&given->phGraph_out[i], node));
    condition->flags = true;
    mark_graphs_around(node, HAS_CONDITIONS);
    return CUDA_SUCCESS;
}

/* An allocation is freed once, and not by a graph at all if the graph that makes it frees it. */
static CUresult plan_free(Object *node, CUdeviceptr pointer) {
    Object *memory = graph_allocation(pointer);
    REQUIRE(memory, INVALID_VALUE);
    EACH_NODE(other, node->owner)
        REQUIRE(NODE(other)->params.type != TYPE(MEM_FREE) || NODE(other)->params.free.dptr != pointer, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult set_node(Object *node, CUgraphNodeParams *params) {
    switch (params->type) {
    case TYPE(KERNEL): return set_kernel(node, *params);
    case TYPE(GRAPH): return set_child(node, *params);
    case TYPE(CONDITIONAL): return set_conditional(node, params);
    case TYPE(EMPTY): break;
    case TYPE(MEMCPY):
        REQUIRE(params->memcpy.copyParams.WidthInBytes, INVALID_VALUE);
        TRY(check_copy(&params->memcpy.copyParams));
        break;
    case TYPE(MEMSET):
        REQUIRE(params->memset.width && params->memset.height, INVALID_VALUE);
        TRY(check_fill(&params->memset));
        break;
    case TYPE(HOST):
        REQUIRE(params->host.fn, INVALID_VALUE);
        mark_graphs_around(node, HAS_HOST_WORK);
        break;
    case TYPE(EVENT_RECORD):
    case TYPE(WAIT_EVENT):
        REQUIRE(find(params->eventRecord.event, EVENT), INVALID_VALUE);
        mark_graphs_around(node, HAS_HOST_WORK);
        break;
    case TYPE(MEM_ALLOC):
    case TYPE(MEM_FREE):
        REQUIRE(!node->owner->owner, NOT_SUPPORTED);
        TRY(params->type == TYPE(MEM_ALLOC) ? plan_allocation(&params->alloc) : plan_free(node, params->free.dptr));
        mark_graphs_around(node, HAS_MEMORY_NODES | HAS_HOST_WORK);
        break;
    case TYPE(EXT_SEMAS_SIGNAL):
    case TYPE(EXT_SEMAS_WAIT):
    case TYPE(BATCH_MEM_OP): return unmodelled("a node for external semaphores or for a batch of memory operations");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    keep(node, *params);
    return CUDA_SUCCESS;
}

MODEL(cuGraphConditionalHandleCreate, CUgraphConditionalHandle *handle, CUgraph graph_handle, CUcontext context,
      unsigned first_value, unsigned flags) {
    NEED_VALUE(graph, graph_handle, GRAPH);
    REQUIRE(find(context, CONTEXT), INVALID_CONTEXT);
    REQUIRE(handle && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT, INVALID_VALUE);
    CREATE(condition, CONDITION, graph);
    condition->link = context;
    ANSWER(handle, (uintptr_t)condition);
}

MODEL(cuGraphNodeGetType, CUgraphNode handle, CUgraphNodeType *type) {
    NEED_VALUE(node, handle, GRAPH_NODE);
    ANSWER(type, NODE(node)->params.type);
}

MODEL(cuGraphNodeSetParams, CUgraphNode handle, CUgraphNodeParams *params) {
    NEED_VALUE(node, handle, GRAPH_NODE);
    REQUIRE(params && params->type == NODE(node)->params.type, INVALID_VALUE);
    REQUIRE(!allocation_of(&NODE(node)->params) && params->type != TYPE(CONDITIONAL), NOT_SUPPORTED);
    return set_node(node, params);
}

/* The short forms. Each makes the general parameters of its own. */

static CUgraphNodeParams *of_kernel(CUgraphNodeParams *out, const CUDA_KERNEL_NODE_PARAMS *given) {
    _Static_assert(sizeof *given == sizeof out->kernel, "the two versions have the same fields");
    out->type = TYPE(KERNEL);
    return given ? memcpy(&out->kernel, given, sizeof *given), out : NULL;
}

static CUgraphNodeParams *of_copy(CUgraphNodeParams *out, const CUDA_MEMCPY3D *given) {
    out->type = TYPE(MEMCPY);
    return given ? out->memcpy.copyParams = *given, out : NULL;
}

static CUgraphNodeParams *of_fill(CUgraphNodeParams *out, const CUDA_MEMSET_NODE_PARAMS *given) {
    out->type = TYPE(MEMSET);
    return given ? memcpy(&out->memset, given, sizeof *given), out : NULL;
}

static CUgraphNodeParams *of_host(CUgraphNodeParams *out, const CUDA_HOST_NODE_PARAMS *given) {
    out->type = TYPE(HOST);
    return given ? memcpy(&out->host, given, sizeof *given), out : NULL;
}

#define FROM(kind, given) of_##kind(&(CUgraphNodeParams){0}, given)
#define WITH(type, field, value) (&(CUgraphNodeParams){TYPE(type), .field = {value}})
#define PLACE CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count
#define ADD(params) return MODEL_OF(cuGraphAddNode)(node, graph, before, NULL, count, params)
#define SET(params) return MODEL_OF(cuGraphNodeSetParams)(node, params)
#define SET_IN_EXECUTABLE(params) return MODEL_OF(cuGraphExecNodeSetParams)(graph, node, params)
#define NEED_PARAMS(name, handle, kind)                                   \
    NEED_VALUE(node_, handle, GRAPH_NODE);                                \
    REQUIRE(out && NODE(node_)->params.type == TYPE(kind), INVALID_VALUE); \
    const CUgraphNodeParams *name = &NODE(node_)->params
#define GET(kind, field)              \
    NEED_PARAMS(params, node, kind); \
    memcpy(out, &params->field, sizeof *out); \
    return CUDA_SUCCESS

MODEL(cuGraphAddEmptyNode, PLACE) { ADD(&(CUgraphNodeParams){.type = TYPE(EMPTY)}); }

MODEL(cuGraphAddKernelNode, PLACE, const CUDA_KERNEL_NODE_PARAMS *given) { ADD(FROM(kernel, given)); }
MODEL(cuGraphKernelNodeGetParams, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out) { GET(KERNEL, kernel); }
MODEL(cuGraphKernelNodeSetParams, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given) { SET(FROM(kernel, given)); }
MODEL(cuGraphExecKernelNodeSetParams, CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given) {
    SET_IN_EXECUTABLE(FROM(kernel, given));
}

MODEL(cuGraphAddMemcpyNode, PLACE, const CUDA_MEMCPY3D *given, CUcontext context) { ADD(FROM(copy, given)); }
MODEL(cuGraphMemcpyNodeGetParams, CUgraphNode node, CUDA_MEMCPY3D *out) { GET(MEMCPY, memcpy.copyParams); }
MODEL(cuGraphMemcpyNodeSetParams, CUgraphNode node, const CUDA_MEMCPY3D *given) { SET(FROM(copy, given)); }
MODEL(cuGraphExecMemcpyNodeSetParams, CUgraphExec graph, CUgraphNode node, const CUDA_MEMCPY3D *given, CUcontext context) {
    SET_IN_EXECUTABLE(FROM(copy, given));
}

MODEL(cuGraphAddMemsetNode, PLACE, const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context) { ADD(FROM(fill, given)); }
MODEL(cuGraphMemsetNodeGetParams, CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *out) { GET(MEMSET, memset); }
MODEL(cuGraphMemsetNodeSetParams, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given) { SET(FROM(fill, given)); }
MODEL(cuGraphExecMemsetNodeSetParams, CUgraphExec graph, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *given,
      CUcontext context) {
    SET_IN_EXECUTABLE(FROM(fill, given));
}

MODEL(cuGraphAddHostNode, PLACE, const CUDA_HOST_NODE_PARAMS *given) { ADD(FROM(host, given)); }
MODEL(cuGraphHostNodeGetParams, CUgraphNode node, CUDA_HOST_NODE_PARAMS *out) { GET(HOST, host); }
MODEL(cuGraphHostNodeSetParams, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given) { SET(FROM(host, given)); }
MODEL(cuGraphExecHostNodeSetParams, CUgraphExec graph, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *given) {
    SET_IN_EXECUTABLE(FROM(host, given));
}

MODEL(cuGraphAddChildGraphNode, PLACE, CUgraph child) { ADD(WITH(GRAPH, graph, child)); }
MODEL(cuGraphChildGraphNodeGetGraph, CUgraphNode node, CUgraph *out) { GET(GRAPH, graph.graph); }
MODEL(cuGraphExecChildGraphNodeSetParams, CUgraphExec graph, CUgraphNode node, CUgraph child) {
    SET_IN_EXECUTABLE(WITH(GRAPH, graph, child));
}

MODEL(cuGraphAddEventRecordNode, PLACE, CUevent event) { ADD(WITH(EVENT_RECORD, eventRecord, event)); }
MODEL(cuGraphEventRecordNodeGetEvent, CUgraphNode node, CUevent *out) { GET(EVENT_RECORD, eventRecord.event); }
MODEL(cuGraphEventRecordNodeSetEvent, CUgraphNode node, CUevent event) { SET(WITH(EVENT_RECORD, eventRecord, event)); }
MODEL(cuGraphExecEventRecordNodeSetEvent, CUgraphExec graph, CUgraphNode node, CUevent event) {
    SET_IN_EXECUTABLE(WITH(EVENT_RECORD, eventRecord, event));
}

MODEL(cuGraphAddEventWaitNode, PLACE, CUevent event) { ADD(WITH(WAIT_EVENT, eventWait, event)); }
MODEL(cuGraphEventWaitNodeGetEvent, CUgraphNode node, CUevent *out) { GET(WAIT_EVENT, eventWait.event); }
MODEL(cuGraphEventWaitNodeSetEvent, CUgraphNode node, CUevent event) { SET(WITH(WAIT_EVENT, eventWait, event)); }
MODEL(cuGraphExecEventWaitNodeSetEvent, CUgraphExec graph, CUgraphNode node, CUevent event) {
    SET_IN_EXECUTABLE(WITH(WAIT_EVENT, eventWait, event));
}

MODEL(cuGraphAddMemAllocNode, PLACE, CUDA_MEM_ALLOC_NODE_PARAMS *given) {
    REQUIRE(given, INVALID_VALUE);
    CUgraphNodeParams params = {.type = TYPE(MEM_ALLOC)};
    memcpy(&params.alloc, given, sizeof *given);
    TRY(MODEL_OF(cuGraphAddNode)(node, graph, before, NULL, count, &params));
    given->dptr = params.alloc.dptr;
    return CUDA_SUCCESS;
}
MODEL(cuGraphMemAllocNodeGetParams, CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *out) { GET(MEM_ALLOC, alloc); }

MODEL(cuGraphAddMemFreeNode, PLACE, CUdeviceptr pointer) { ADD(WITH(MEM_FREE, free, pointer)); }
MODEL(cuGraphMemFreeNodeGetParams, CUgraphNode node, CUdeviceptr *out) { GET(MEM_FREE, free.dptr); }
