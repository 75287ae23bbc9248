/* What the files about graphs share. */
#ifndef GRAPHS_H
#define GRAPHS_H

#include "null.h"

/* Nodes in order, each with the data of the edge that leads to it. The driver hands out both arrays. */
typedef struct {
    CUgraphNode *nodes;
    CUgraphEdgeData *data;
    size_t count, room;
} Edges;

void add_edge(Edges *edges, CUgraphNode node, const CUgraphEdgeData *data);
/* Returns the node's place, or `count` if it is not there. */
size_t place_in(const Edges *edges, CUgraphNode node);
void remove_edge(Edges *edges, CUgraphNode node);
void free_edges(Edges *edges);

/* The `data` of a graph is the Edges of its nodes, and that of a node is this. A graph owns its nodes,
 * and a node owns the graphs inside it. */
typedef struct {
    CUgraphNodeParams params;
    Edges before, after;
    void *owned; /* what `params` points to */
    unsigned long long origin; /* the id of the node that it is a copy of */
    size_t waiting, place; /* while a graph is put in order, and while it is compared */
    bool is_disabled, is_marked;
} Node;

#define NODES(graph) ((Edges *)(graph)->data)
#define NODE(object) ((Node *)((Object *)(object))->data)
#define EACH_NODE(name, graph)                                                        \
    for (Object **at_ = (Object **)NODES(graph)->nodes, *name;                        \
         at_ < (Object **)NODES(graph)->nodes + NODES(graph)->count && (name = *at_); at_++)

/* A graph's `flags`. They say what it holds, or what a graph inside it does. */
enum { HAS_MEMORY_NODES = 1, HAS_CONDITIONS = 2, HAS_HOST_WORK = 4 };

CUresult create_graph(Object **graph, Object *owner);
CUresult clone_graph(Object **copy, Object *graph, Object *owner);
Object *create_node(Object *graph);
/* Checks the parameters, and gives the node a copy. Any outputs are written to `params`. */
CUresult set_node(Object *node, CUgraphNodeParams *params);
/* Gives a new node what another has, with no checks. */
CUresult copy_node(Object *copy, const Object *node);
void release_node(Object *node);
/* The graphs inside a node. */
size_t graphs_in(const Object *node, Object ***graphs);
CUresult hold_user_objects(Object *copy, const Object *graph);

/* graph_memory.c */
CUresult plan_allocation(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params);
Object *graph_allocation(CUdeviceptr pointer);
void hold_allocation(CUdeviceptr pointer, int change);
CUresult reserve_for_graph(const Object *graph);
CUresult run_allocation(CUdeviceptr pointer, bool may_replace);

#endif
