/* The shape of a graph: its nodes and edges. A graph counts its executables in `number`, and a clone
 * has the id of its original in `size`. A node has its place in the graph in `number`. */
#include "graphs.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void add_edge(Edges *edges, CUgraphNode node, const CUgraphEdgeData *data) {
    if (edges->count == edges->room) {
        edges->room = edges->room ? 2 * edges->room : 2;
        edges->nodes = resized(edges->nodes, edges->room * sizeof *edges->nodes);
        edges->data = resized(edges->data, edges->room * sizeof *edges->data);
    }
    edges->nodes[edges->count] = node;
    edges->data[edges->count++] = data ? *data : (CUgraphEdgeData){0};
}

size_t place_in(const Edges *edges, CUgraphNode node) {
    size_t place = 0;
    while (place < edges->count && edges->nodes[place] != node) place++;
    return place;
}

void remove_edge(Edges *edges, CUgraphNode node) {
    size_t place = place_in(edges, node), later = --edges->count - place;
    memmove(edges->nodes + place, edges->nodes + place + 1, later * sizeof *edges->nodes);
    memmove(edges->data + place, edges->data + place + 1, later * sizeof *edges->data);
}

void free_edges(Edges *edges) {
    free(edges->nodes);
    free(edges->data);
    *edges = (Edges){0};
}

static void finalise_graph(Object *graph) { free_edges(NODES(graph)); }

CUresult create_graph(Object **out, Object *owner) {
    CREATE(graph, GRAPH, owner);
    graph->data = resized(NULL, sizeof(Edges));
    graph->finalise = finalise_graph;
    ANSWER(out, graph);
}

static void finalise_node(Object *node) {
    release_node(node);
    free_edges(&NODE(node)->before);
    free_edges(&NODE(node)->after);
}

Object *create_node(Object *graph) {
    Object *node = create(GRAPH_NODE, graph);
    if (!node) return NULL;
    node->data = resized(NULL, sizeof(Node));
    NODE(node)->params.type = CU_GRAPH_NODE_TYPE_EMPTY;
    node->finalise = finalise_node;
    node->number = NODES(graph)->count;
    add_edge(NODES(graph), (CUgraphNode)node, NULL);
    return node;
}

static void connect(CUgraphNode from, CUgraphNode to, const CUgraphEdgeData *data) {
    add_edge(&NODE(from)->after, to, data);
    add_edge(&NODE(to)->before, from, data);
}

static void disconnect(CUgraphNode from, CUgraphNode to) {
    remove_edge(&NODE(from)->after, to);
    remove_edge(&NODE(to)->before, from);
}

static void destroy_node(Object *node) {
    Node *own = NODE(node);
    while (own->before.count) disconnect(own->before.nodes[0], (CUgraphNode)node);
    while (own->after.count) disconnect((CUgraphNode)node, own->after.nodes[0]);
    Edges *nodes = NODES(node->owner);
    remove_edge(nodes, (CUgraphNode)node);
    for (size_t place = node->number; place < nodes->count; place++) ((Object *)nodes->nodes[place])->number = place;
    destroy(node);
}

static bool is_member(const Object *graph, CUgraphNode node) {
    return find(node, GRAPH_NODE) && ((Object *)node)->owner == graph;
}

static bool is_plain(const CUgraphEdgeData *data) {
    return !data || memcmp(data, &(CUgraphEdgeData){0}, sizeof *data) == 0;
}

/* Only an edge between two kernels can be of another kind. */
static bool may_connect(CUgraphNodeType from, CUgraphNodeType to, const CUgraphEdgeData *data) {
    if (is_plain(data)) return true;
    bool is_known = data->from_port <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER && !data->to_port &&
                    data->type <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    return is_known && from == CU_GRAPH_NODE_TYPE_KERNEL && (to == from || !data->type);
}

MODEL(cuGraphCreate, CUgraph *handle, unsigned flags) {
    NEED_INIT();
    REQUIRE(handle && !flags, INVALID_VALUE);
    return create_graph((Object **)handle, NULL);
}

MODEL(cuGraphDestroy, CUgraph handle) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(!graph->owner, INVALID_VALUE);
    destroy(graph);
    return CUDA_SUCCESS;
}

MODEL(cuGraphAddNode, CUgraphNode *handle, CUgraph graph_handle, const CUgraphNode *before,
      const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *params) {
    NEED_VALUE(graph, graph_handle, GRAPH);
    REQUIRE(handle && params && (before || !count), INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(is_member(graph, before[i]), INVALID_VALUE);
        REQUIRE(may_connect(NODE(before[i])->params.type, params->type, data ? &data[i] : NULL), INVALID_VALUE);
        REQUIRE(place_in(&(Edges){(CUgraphNode *)before, NULL, i, 0}, before[i]) == i, INVALID_VALUE);
    }
    Object *node = create_node(graph);
    REQUIRE(node, OUT_OF_MEMORY);
    CUresult status = set_node(node, params);
    if (status != CUDA_SUCCESS) {
        destroy_node(node);
        return status;
    }
    for (size_t i = 0; i < count; i++) connect(before[i], (CUgraphNode)node, data ? &data[i] : NULL);
    ANSWER(handle, (CUgraphNode)node);
}

MODEL(cuGraphDestroyNode, CUgraphNode handle) {
    NEED_VALUE(node, handle, GRAPH_NODE);
    REQUIRE(!(node->owner->flags & HAS_MEMORY_NODES), NOT_SUPPORTED);
    destroy_node(node);
    return CUDA_SUCCESS;
}

static CUresult check_pairs(const Object *graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    REQUIRE((from && to) || !count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        REQUIRE(is_member(graph, from[i]) && is_member(graph, to[i]) && from[i] != to[i], INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuGraphAddDependencies, CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
      const CUgraphEdgeData *data, size_t count) {
    NEED_VALUE(graph, handle, GRAPH);
    TRY(check_pairs(graph, from, to, count));
    for (size_t i = 0; i < count; i++) {
        const Node *later = NODE(to[i]);
        const CUgraphEdgeData *own = data ? &data[i] : NULL;
        bool is_new = place_in(&later->before, from[i]) == later->before.count;
        if (!is_new || !may_connect(NODE(from[i])->params.type, later->params.type, own)) {
            while (i--) disconnect(from[i], to[i]);
            return CUDA_ERROR_INVALID_VALUE;
        }
        connect(from[i], to[i], own);
    }
    return CUDA_SUCCESS;
}

MODEL(cuGraphRemoveDependencies, CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
      const CUgraphEdgeData *data, size_t count) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(!(graph->flags & HAS_MEMORY_NODES), NOT_SUPPORTED);
    TRY(check_pairs(graph, from, to, count));
    for (size_t i = 0; i < count; i++) {
        const Edges *before = &NODE(to[i])->before;
        size_t place = place_in(before, from[i]);
        REQUIRE(place < before->count, INVALID_VALUE);
        REQUIRE(!data || !memcmp(&before->data[place], &data[i], sizeof *data), INVALID_VALUE);
        disconnect(from[i], to[i]);
    }
    return CUDA_SUCCESS;
}

/* With no array, only counts. Otherwise fills it, and then clears what is left of it. */
static CUresult list(const Edges *edges, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    REQUIRE(count && (nodes || !data), INVALID_VALUE);
    if (!nodes) ANSWER(count, edges->count);
    REQUIRE(*count, INVALID_VALUE);
    for (size_t i = 0; i < *count; i++) {
        bool is_there = i < edges->count;
        REQUIRE(data || !is_there || is_plain(&edges->data[i]), LOSSY_QUERY);
        nodes[i] = is_there ? edges->nodes[i] : NULL;
        if (data) data[i] = is_there ? edges->data[i] : (CUgraphEdgeData){0};
    }
    ANSWER(count, SMALLER(*count, edges->count));
}

MODEL(cuGraphGetNodes, CUgraph handle, CUgraphNode *nodes, size_t *count) {
    NEED_VALUE(graph, handle, GRAPH);
    return list(NODES(graph), nodes, NULL, count);
}

MODEL(cuGraphGetRootNodes, CUgraph handle, CUgraphNode *nodes, size_t *count) {
    NEED_VALUE(graph, handle, GRAPH);
    Edges roots = {0};
    EACH_NODE(node, graph) if (!NODE(node)->before.count) add_edge(&roots, (CUgraphNode)node, NULL);
    CUresult status = list(&roots, nodes, NULL, count);
    free_edges(&roots);
    return status;
}

MODEL(cuGraphGetEdges, CUgraph handle, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data, size_t *count) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(count && !from == !to, INVALID_VALUE);
    Edges starts = {0}, ends = {0};
    EACH_NODE(node, graph) {
        const Edges *after = &NODE(node)->after;
        for (size_t i = 0; i < after->count; i++) {
            add_edge(&starts, (CUgraphNode)node, NULL);
            add_edge(&ends, after->nodes[i], &after->data[i]);
        }
    }
    list(&starts, from, NULL, &(size_t){*count});
    CUresult status = list(&ends, to, data, count);
    free_edges(&starts);
    free_edges(&ends);
    return status;
}

MODEL(cuGraphNodeGetDependencies, CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    NEED_VALUE(node, handle, GRAPH_NODE);
    return list(&NODE(node)->before, nodes, data, count);
}

MODEL(cuGraphNodeGetDependentNodes, CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    NEED_VALUE(node, handle, GRAPH_NODE);
    return list(&NODE(node)->after, nodes, data, count);
}

static CUresult fill_clone(Object *copy, Object *graph) {
    copy->flags = graph->flags;
    copy->size = graph->id;
    EACH_NODE(node, graph) {
        Object *twin = create_node(copy);
        REQUIRE(twin, OUT_OF_MEMORY);
        TRY(copy_node(twin, node));
    }
    const CUgraphNode *twins = NODES(copy)->nodes;
    EACH_NODE(node, graph) {
        const Edges *before = &NODE(node)->before;
        for (size_t i = 0; i < before->count; i++)
            connect(twins[((Object *)before->nodes[i])->number], twins[node->number], &before->data[i]);
    }
    return hold_user_objects(copy, graph);
}

CUresult clone_graph(Object **copy, Object *graph, Object *owner) {
    TRY(create_graph(copy, owner));
    CUresult status = fill_clone(*copy, graph);
    if (status != CUDA_SUCCESS) destroy(*copy);
    return status;
}

MODEL(cuGraphClone, CUgraph *copy, CUgraph handle) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(copy, INVALID_VALUE);
    REQUIRE(!(graph->flags & (HAS_MEMORY_NODES | HAS_CONDITIONS)), NOT_SUPPORTED);
    return clone_graph((Object **)copy, graph, NULL);
}

MODEL(cuGraphNodeFindInClone, CUgraphNode *found, CUgraphNode handle, CUgraph clone_handle) {
    NEED_VALUE(original, handle, GRAPH_NODE);
    NEED_VALUE(clone, clone_handle, GRAPH);
    EACH_NODE(node, clone) if (NODE(node)->origin == original->id) ANSWER(found, (CUgraphNode)node);
    return CUDA_ERROR_INVALID_VALUE;
}

MODEL(cuGraphDebugDotPrint, CUgraph handle, const char *path, unsigned flags) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(path, INVALID_VALUE);
    FILE *file = fopen(path, "w");
    REQUIRE(file, OPERATING_SYSTEM);
    fputs("digraph dot {\n", file);
    EACH_NODE(node, graph) {
        const Node *own = NODE(node);
        const Object *kernel = own->params.type == CU_GRAPH_NODE_TYPE_KERNEL ? find_kernel(own->params.kernel.func) : NULL;
        fprintf(file, "%lld [label=\"type %d %s\"];\n", node->number, own->params.type, kernel ? name_of(kernel) : "");
        for (size_t i = 0; i < own->after.count; i++)
            fprintf(file, "%lld -> %lld;\n", node->number, ((Object *)own->after.nodes[i])->number);
    }
    fputs("}\n", file);
    return fclose(file) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}
