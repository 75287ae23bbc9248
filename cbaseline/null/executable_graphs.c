/* An executable graph has a clone of its graph in `link`, and its flags of instantiation. While the
 * graph that it was made from exists, `extra` is that graph and `size` its id. */
#include "graphs.h"

#define TYPE(name) CU_GRAPH_NODE_TYPE_##name
#define UPDATE(result) CU_GRAPH_EXEC_UPDATE_##result

/* Lists the nodes so that each follows those that it depends on. Those of a cycle are left out. */
static Edges in_order(const Object *graph) {
    Edges order = {0};
    EACH_NODE(node, graph) if (!(NODE(node)->waiting = NODE(node)->before.count)) add_edge(&order, (CUgraphNode)node, NULL);
    for (size_t done = 0; done < order.count; done++) {
        const Edges *after = &NODE(order.nodes[done])->after;
        for (size_t i = 0; i < after->count; i++)
            if (!--NODE(after->nodes[i])->waiting) add_edge(&order, after->nodes[i], NULL);
    }
    return order;
}

static bool runs_on_the_device_alone(CUgraphNodeType type) {
    return type == TYPE(KERNEL) || type == TYPE(MEMCPY) || type == TYPE(MEMSET) || type == TYPE(GRAPH) ||
           type == TYPE(EMPTY) || type == TYPE(CONDITIONAL);
}

static CUgraphInstantiateResult check_structure(const Object *graph, bool on_the_device, CUgraphNode *at_fault) {
    Edges order = in_order(graph);
    bool has_cycle = order.count < NODES(graph)->count;
    free_edges(&order);
    if (has_cycle) {
        EACH_NODE(node, graph) if (NODE(node)->waiting) *at_fault = (CUgraphNode)node;
        return CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    }
    for (const Object *child = graph->children; child; child = child->next)
        if (child->kind == CONDITION && !child->flags) return CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED;
    EACH_NODE(node, graph) {
        CUgraphNodeType type = NODE(node)->params.type;
        if (on_the_device && !runs_on_the_device_alone(type))
            return *at_fault = (CUgraphNode)node, CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED;
        Object **inner;
        for (size_t i = 0, count = graphs_in(node, &inner); i < count; i++) {
            CUgraphInstantiateResult result = check_structure(inner[i], on_the_device || type == TYPE(CONDITIONAL), at_fault);
            if (result) return result;
        }
    }
    return CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

static void finalise_executable(Object *executable) {
    Object *source = find(executable->extra, GRAPH);
    if (source && source->id == executable->size) source->number--;
}

MODEL(cuGraphInstantiateWithParams, CUgraphExec *out, CUgraph handle, CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    NEED_CONTEXT();
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(out && params, INVALID_VALUE);
    REQUIRE(!graph->owner, NOT_SUPPORTED);
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    params->hErrNode_out = NULL;
    REQUIRE(params->flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, INVALID_VALUE);
    bool for_the_device = params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    REQUIRE(!(for_the_device && params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH), INVALID_VALUE);
    REQUIRE(!(for_the_device && !NODES(graph)->count), INVALID_VALUE);
    REQUIRE(!(graph->number && graph->flags & (HAS_MEMORY_NODES | HAS_CONDITIONS)), NOT_SUPPORTED);
    REQUIRE(!(params->result_out = check_structure(graph, for_the_device, &params->hErrNode_out)), INVALID_VALUE);
    CREATE(executable, GRAPH_EXEC, NULL);
    CUresult status = clone_graph((Object **)&executable->link, graph, executable);
    if (status != CUDA_SUCCESS) return destroy(executable), status;
    executable->flags = params->flags & ~(CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    executable->extra = graph;
    executable->size = graph->id;
    executable->finalise = finalise_executable;
    graph->number++;
    *out = (CUgraphExec)executable;
    bool uploads = params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    return uploads ? MODEL_OF(cuGraphUpload)(*out, params->hUploadStream) : CUDA_SUCCESS;
}

MODEL(cuGraphInstantiateWithFlags, CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    REQUIRE(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD), INVALID_VALUE);
    return MODEL_OF(cuGraphInstantiateWithParams)(out, graph, &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags});
}

MODEL(cuGraphExecDestroy, CUgraphExec handle) {
    NEED_VALUE(executable, handle, GRAPH_EXEC);
    destroy(executable);
    return CUDA_SUCCESS;
}

MODEL(cuGraphExecGetFlags, CUgraphExec handle, cuuint64_t *flags) {
    NEED_VALUE(executable, handle, GRAPH_EXEC);
    ANSWER(flags, executable->flags);
}

/* Only a kernel decides whether a conditional body runs, so all that the body could write is spoilt. */
static void spoil_what_it_could_write(const Object *node) {
    const CUgraphNodeParams *params = &NODE(node)->params;
    const CUDA_MEMCPY3D *copy = &params->memcpy.copyParams;
    spoil_device_memory();
    if (params->type == TYPE(KERNEL)) spoil_what_it_reaches(&params->kernel);
    if (params->type == TYPE(MEMSET)) spoil_host_memory(params->memset.dst);
    if (params->type == TYPE(MEMCPY))
        spoil_host_memory(copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (CUdeviceptr)copy->dstHost : copy->dstDevice);
    Object **inner;
    for (size_t i = 0, count = graphs_in(node, &inner); i < count; i++)
        EACH_NODE(each, inner[i]) spoil_what_it_could_write(each);
}

static CUresult replay(const Object *graph, unsigned flags, Object *stream);

static CUresult run_node(const Object *node, unsigned flags, Object *stream) {
    const CUgraphNodeParams *params = &NODE(node)->params;
    Object *found;
    if (NODE(node)->is_disabled) return CUDA_SUCCESS;
    switch (params->type) {
    case TYPE(KERNEL):
    case TYPE(CONDITIONAL):
        if (has_contents) spoil_what_it_could_write(node);
        break;
    case TYPE(MEMCPY): return has_contents ? run_copy(&params->memcpy.copyParams) : CUDA_SUCCESS;
    case TYPE(MEMSET): return has_contents ? run_fill(&params->memset) : CUDA_SUCCESS;
    case TYPE(GRAPH): return replay((Object *)params->graph.graph, flags, stream);
    case TYPE(HOST): run_host_function(stream, params->host.fn, params->host.userData); break;
    case TYPE(EVENT_RECORD):
        if ((found = find(params->eventRecord.event, EVENT))) record_event(found, stream);
        break;
    case TYPE(MEM_ALLOC):
        return run_allocation(params->alloc.dptr, flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    case TYPE(MEM_FREE): return free_memory(graph_allocation(params->free.dptr));
    default: break;
    }
    return CUDA_SUCCESS;
}

static CUresult replay(const Object *graph, unsigned flags, Object *stream) {
    Edges order = in_order(graph);
    CUresult status = CUDA_SUCCESS;
    for (size_t i = 0; i < order.count && status == CUDA_SUCCESS; i++)
        status = run_node((Object *)order.nodes[i], flags, stream);
    free_edges(&order);
    return status;
}

MODEL(cuGraphUpload, CUgraphExec handle, CUstream stream_handle) {
    NEED_VALUE(executable, handle, GRAPH_EXEC);
    NEED_STREAM(stream, stream_handle);
    if (RARELY(stream->link)) return refuse_while_capturing(stream);
    const Object *graph = executable->link;
    return RARELY(graph->flags & HAS_MEMORY_NODES) ? reserve_for_graph(graph) : CUDA_SUCCESS;
}

static void destroy_holder(void *holder) { destroy(holder); }

/* A replay that a host function has held up keeps the graph's user objects until it ends. */
static CUresult hold_until_it_ends(const Object *graph, Object *stream) {
    Object *holder;
    TRY(create_graph(&holder, NULL));
    TRY(hold_user_objects(holder, graph));
    run_host_function(stream, destroy_holder, holder);
    return CUDA_SUCCESS;
}

MODEL(cuGraphLaunch, CUgraphExec handle, CUstream stream_handle) {
    TRY(MODEL_OF(cuGraphUpload)(handle, stream_handle));
    const Object *executable = (Object *)handle, *graph = executable->link;
    if (!RARELY(has_contents || graph->flags & HAS_HOST_WORK)) return CUDA_SUCCESS;
    NEED_STREAM(stream, stream_handle);
    TRY(replay(graph, executable->flags, stream));
    return host_functions_running ? hold_until_it_ends(graph, stream) : CUDA_SUCCESS;
}

/* Updates */

static bool is_one_row(const CUDA_MEMCPY3D *copy) { return copy->Height == 1 && copy->Depth == 1; }

static bool is_on_the_device(CUmemorytype type, CUdeviceptr pointer) {
    return type == CU_MEMORYTYPE_ARRAY || (type != CU_MEMORYTYPE_HOST && in_device_range(pointer));
}

static bool may_replace(const CUgraphNodeParams *old, const CUgraphNodeParams *new) {
    if (old->type == TYPE(MEMSET)) {
        const CUDA_MEMSET_NODE_PARAMS_v2 *a = &old->memset, *b = &new->memset;
        return (a->height == 1 && b->height == 1) || (a->height == b->height && a->width == b->width && a->pitch == b->pitch);
    }
    if (old->type != TYPE(MEMCPY)) return true;
    const CUDA_MEMCPY3D *a = &old->memcpy.copyParams, *b = &new->memcpy.copyParams;
    bool is_same_shape = a->WidthInBytes == b->WidthInBytes && a->Height == b->Height && a->Depth == b->Depth;
    return (is_same_shape || (is_one_row(a) && is_one_row(b))) &&
           is_on_the_device(a->srcMemoryType, a->srcDevice) == is_on_the_device(b->srcMemoryType, b->srcDevice) &&
           is_on_the_device(a->dstMemoryType, a->dstDevice) == is_on_the_device(b->dstMemoryType, b->dstDevice);
}

typedef CUgraphExecUpdateResultInfo Difference;
static Difference difference(const Object *old, const Object *new);

/* The nodes of two graphs are paired by their order of running, in which each has its `place`. */
static Edges placed_in_order(const Object *graph) {
    Edges order = in_order(graph);
    for (size_t i = 0; i < order.count; i++) NODE(order.nodes[i])->place = i;
    return order;
}

static Difference difference_in_edges(const Node *old, CUgraphNode node) {
    const Node *new = NODE(node);
    if (old->before.count != new->before.count || old->after.count != new->after.count)
        return (Difference){UPDATE(ERROR_TOPOLOGY_CHANGED), node, NULL};
    for (size_t i = 0; i < old->before.count; i++)
        if (NODE(old->before.nodes[i])->place != NODE(new->before.nodes[i])->place)
            return (Difference){UPDATE(ERROR_TOPOLOGY_CHANGED), node, new->before.nodes[i]};
    return (Difference){0};
}

static Difference difference_in_work(CUgraphNode old, CUgraphNode new) {
    if (NODE(old)->params.type != NODE(new)->params.type) return (Difference){UPDATE(ERROR_NODE_TYPE_CHANGED), new, NULL};
    Object **olds, **news;
    size_t count = graphs_in((Object *)old, &olds);
    if (count != graphs_in((Object *)new, &news) || !may_replace(&NODE(old)->params, &NODE(new)->params))
        return (Difference){UPDATE(ERROR_PARAMETERS_CHANGED), new, NULL};
    Difference found = {0};
    for (size_t i = 0; i < count && !found.result; i++) found = difference(olds[i], news[i]);
    return found;
}

static Difference difference(const Object *old, const Object *new) {
    Edges olds = placed_in_order(old), news = placed_in_order(new);
    Difference found = {0};
    if (olds.count != news.count || news.count != NODES(new)->count) found.result = UPDATE(ERROR_TOPOLOGY_CHANGED);
    for (size_t i = 0; i < news.count && !found.result; i++) found = difference_in_edges(NODE(olds.nodes[i]), news.nodes[i]);
    for (size_t i = news.count; i && !found.result; i--) found = difference_in_work(olds.nodes[i - 1], news.nodes[i - 1]);
    free_edges(&olds);
    free_edges(&news);
    return found;
}

/* An executable's nodes go on being named by those of the graph that it was first made from. */
static void keep_identities(const Object *old, const Object *new) {
    Edges twins = in_order(old), nodes = in_order(new);
    for (size_t place = 0; place < nodes.count; place++) {
        const Object *twin = (Object *)twins.nodes[place], *node = (Object *)nodes.nodes[place];
        NODE(node)->origin = NODE(twin)->origin;
        NODE(node)->is_disabled = NODE(twin)->is_disabled;
        Object **olds, **news;
        graphs_in(node, &news);
        for (size_t i = 0, count = graphs_in(twin, &olds); i < count; i++) keep_identities(olds[i], news[i]);
    }
    free_edges(&twins);
    free_edges(&nodes);
}

MODEL(cuGraphExecUpdate, CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo *result) {
    NEED_VALUE(executable, handle, GRAPH_EXEC);
    NEED_VALUE(graph, source, GRAPH);
    Object *old = executable->link, *new;
    Difference found = difference(old, graph);
    IF_ASKED(result, found);
    REQUIRE(!found.result, GRAPH_EXEC_UPDATE_FAILURE);
    TRY(clone_graph(&new, graph, executable));
    keep_identities(old, new);
    executable->link = new;
    destroy(old);
    return CUDA_SUCCESS;
}

static Object *copy_within(const Object *graph, const Object *original) {
    const Edges *nodes = NODES(graph);
    if ((size_t)original->number < nodes->count && NODE(nodes->nodes[original->number])->origin == original->id)
        return (Object *)nodes->nodes[original->number];
    EACH_NODE(node, graph) {
        Object **inner, *found = NODE(node)->origin == original->id ? node : NULL;
        for (size_t i = 0, count = graphs_in(node, &inner); i < count && !found; i++) found = copy_within(inner[i], original);
        if (found) return found;
    }
    return NULL;
}

#define NEED_COPY(name, handle, node_handle)                  \
    NEED_VALUE(executable, handle, GRAPH_EXEC);               \
    NEED_VALUE(original, node_handle, GRAPH_NODE);            \
    Object *name = copy_within(executable->link, original); \
    REQUIRE(name, INVALID_VALUE)

MODEL(cuGraphExecNodeSetParams, CUgraphExec handle, CUgraphNode node_handle, CUgraphNodeParams *params) {
    NEED_COPY(node, handle, node_handle);
    const CUgraphNodeParams *old = &NODE(node)->params;
    REQUIRE(params && params->type == old->type && may_replace(old, params), INVALID_VALUE);
    if (params->type == TYPE(GRAPH)) {
        NEED_VALUE(child, params->graph.graph, GRAPH);
        REQUIRE(!difference((Object *)old->graph.graph, child).result, GRAPH_EXEC_UPDATE_FAILURE);
    }
    return MODEL_OF(cuGraphNodeSetParams)((CUgraphNode)node, params);
}

static bool can_be_disabled(const Object *node) { return NODE(node)->params.type <= TYPE(MEMSET); }

MODEL(cuGraphNodeSetEnabled, CUgraphExec handle, CUgraphNode node_handle, unsigned is_enabled) {
    NEED_COPY(node, handle, node_handle);
    REQUIRE(can_be_disabled(node), INVALID_VALUE);
    NODE(node)->is_disabled = !is_enabled;
    return CUDA_SUCCESS;
}

MODEL(cuGraphNodeGetEnabled, CUgraphExec handle, CUgraphNode node_handle, unsigned *is_enabled) {
    NEED_COPY(node, handle, node_handle);
    REQUIRE(can_be_disabled(node), INVALID_VALUE);
    ANSWER(is_enabled, !NODE(node)->is_disabled);
}
