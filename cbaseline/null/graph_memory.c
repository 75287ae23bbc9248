/* What a graph allocates. Such memory has its address from the moment that its node is made, and is
 * marked as freed whenever it is not allocated. Its `extra` counts the nodes that name it. */
#include "graphs.h"

enum { CHUNK = 32 << 20 };
static size_t reserved, most_reserved, most_used;

Object *graph_allocation(CUdeviceptr pointer) {
    Object *memory = window_owner(pointer);
    bool is_one = memory && memory->kind == DEVICE_MEMORY && memory->flags & OF_A_GRAPH;
    return is_one && pointer == window_of(memory) ? memory : NULL;
}

CUresult plan_allocation(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params) {
    const CUmemPoolProps *pool = &params->poolProps;
    REQUIRE(params->bytesize && pool->allocType && !pool->handleTypes, INVALID_VALUE);
    REQUIRE(params->accessDescs || !params->accessDescCount, INVALID_VALUE);
    if (pool->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || pool->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return unmodelled("a graph's allocation of managed or host memory");
    REQUIRE(check_location(pool->location) == CUDA_SUCCESS, INVALID_VALUE);
    Object *memory;
    TRY(allocate_on_device(&memory, params->bytesize));
    memory->flags = OF_A_GRAPH | IS_FREED;
    params->dptr = window_of(memory);
    return CUDA_SUCCESS;
}

void hold_allocation(CUdeviceptr pointer, int change) {
    Object *memory = graph_allocation(pointer);
    memory->extra = (char *)memory->extra + change;
    if (!memory->extra && memory->flags & IS_FREED) destroy(memory);
}

CUresult run_allocation(CUdeviceptr pointer, bool may_replace) {
    Object *memory = graph_allocation(pointer);
    REQUIRE(memory->flags & IS_FREED || may_replace, INVALID_VALUE);
    memory->flags &= ~IS_FREED;
    return CUDA_SUCCESS;
}

static bool is_allocated(const Object *memory) {
    return memory->kind == DEVICE_MEMORY && (memory->flags & (OF_A_GRAPH | IS_FREED)) == OF_A_GRAPH;
}

static size_t allocated_bytes(void) {
    size_t bytes = 0;
    for (const Object *each = objects; each < objects_end(); each++) bytes += is_allocated(each) ? each->size : 0;
    return bytes;
}

/* The device keeps memory for graphs until it is trimmed. That is followed only for a user's program. */
CUresult reserve_for_graph(const Object *graph) {
    if (!has_contents) return CUDA_SUCCESS;
    size_t bytes = allocated_bytes();
    EACH_NODE(node, graph) {
        const CUgraphNodeParams *params = &NODE(node)->params;
        if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !is_allocated(graph_allocation(params->alloc.dptr)))
            bytes += params->alloc.bytesize;
    }
    reserved = LARGER(reserved, ROUNDED_UP(bytes, CHUNK));
    most_reserved = LARGER(most_reserved, reserved);
    most_used = LARGER(most_used, reserved);
    return CUDA_SUCCESS;
}

MODEL(cuDeviceGraphMemTrim, CUdevice device) {
    NEED_DEVICE(device);
    if (reserved) reserved = ROUNDED_UP(allocated_bytes(), CHUNK);
    return CUDA_SUCCESS;
}

MODEL(cuDeviceGetGraphMemAttribute, CUdevice device, CUgraphMem_attribute attribute, void *value) {
    NEED_DEVICE(device);
    if (!has_contents) return unmodelled("the use of memory by graphs while calls are timed");
    switch (attribute) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT:
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: ANSWER((cuuint64_t *)value, reserved);
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: ANSWER((cuuint64_t *)value, most_used);
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: ANSWER((cuuint64_t *)value, most_reserved);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

MODEL(cuDeviceSetGraphMemAttribute, CUdevice device, CUgraphMem_attribute attribute, void *value) {
    NEED_DEVICE(device);
    REQUIRE(value && *(cuuint64_t *)value == 0, INVALID_VALUE);
    if (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) most_used = reserved;
    else if (attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) most_reserved = reserved;
    else return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}
