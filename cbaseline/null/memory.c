/* Device memory. An allocation is a range of addresses, and has bytes only as contents.c gives it any. */
#include "null.h"

/* Smaller allocations are not added up, since threads would have to share the sum. */
enum { LEAST_COUNTED = 2 << 20, PITCH = 512 };
static long long taken;

bool take_device_memory(long long size) {
    if (ADD_ATOMICALLY(taken, size) <= (long long)TOTAL_MEMORY || size < 0) return true;
    ADD_ATOMICALLY(taken, -size);
    return false;
}

CUdeviceptr address_of(const Object *memory) {
    if (memory->kind == HOST_MEMORY) return (CUdeviceptr)memory->data;
    return memory->kind == MAPPING ? window_of(memory->owner) + memory->number : window_of(memory);
}

Object *find_memory(CUdeviceptr pointer, size_t size) {
    Object *memory = window_owner(pointer);
    if (!memory) return find_host_memory(pointer, size);
    if (RARELY(memory->kind != DEVICE_MEMORY)) return find_mapping(pointer, size);
    size_t offset = pointer % WINDOW;
    return offset < memory->size && size <= memory->size - offset ? memory : NULL;
}

static void finalise_memory(Object *memory) {
    if (memory->size >= LEAST_COUNTED) take_device_memory(-(long long)memory->size);
    drop_contents(memory);
}

CUresult allocate_on_device(Object **out, size_t size) {
    bool is_counted = size >= LEAST_COUNTED;
    if (RARELY(is_counted)) REQUIRE(size <= TOTAL_MEMORY && take_device_memory(size), OUT_OF_MEMORY);
    CREATE(memory, DEVICE_MEMORY, NULL);
    memory->size = size;
    if (RARELY(is_counted || has_contents)) memory->finalise = finalise_memory;
    *out = memory;
    return CUDA_SUCCESS;
}

CUresult free_memory(Object *memory) {
    if (RARELY(has_contents) && memory->link) note_pool_use(memory->link, -(long long)memory->size);
    if (RARELY(memory->kind == HOST_MEMORY)) {
        destroy_host_memory(memory);
    } else if (RARELY(memory->flags & OF_A_GRAPH) && memory->extra) {
        REQUIRE(!(memory->flags & IS_FREED), INVALID_VALUE);
        memory->flags |= IS_FREED;
    } else {
        destroy(memory);
    }
    return CUDA_SUCCESS;
}

/* The allocation that starts here, if cuMemFree may free it. */
static Object *freeable(CUdeviceptr pointer) {
    Object *memory = find_memory(pointer, 0);
    if (!memory || address_of(memory) != pointer) return NULL;
    if (memory->kind == DEVICE_MEMORY) return memory->owner ? NULL : memory;
    return memory->kind == HOST_MEMORY && (memory->link || memory->flags & MANAGED) ? memory : NULL;
}

MODEL(cuMemAlloc, CUdeviceptr *pointer, size_t size) {
    NEED_CONTEXT();
    REQUIRE(pointer && size, INVALID_VALUE);
    NEED_NO_CAPTURE();
    Object *memory;
    TRY(allocate_on_device(&memory, size));
    ANSWER(pointer, window_of(memory));
}

MODEL(cuMemAllocPitch, CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height, unsigned element) {
    REQUIRE(pitch && (element == 4 || element == 8 || element == 16), INVALID_VALUE);
    REQUIRE(width <= TOTAL_MEMORY && height <= TOTAL_MEMORY / LARGER(width, 1), OUT_OF_MEMORY);
    *pitch = ROUNDED_UP(width, PITCH);
    return MODEL_OF(cuMemAlloc)(pointer, *pitch * height);
}

MODEL(cuMemFree, CUdeviceptr pointer) {
    NEED_INIT();
    if (RARELY(!pointer)) return CUDA_SUCCESS;
    NEED_NO_CAPTURE();
    Object *memory = freeable(pointer);
    REQUIRE(memory, INVALID_VALUE);
    return free_memory(memory);
}

MODEL(cuMemFreeAsync, CUdeviceptr pointer, CUstream handle) {
    NEED_STREAM(stream, handle);
    if (RARELY(!pointer)) return CUDA_SUCCESS;
    if (RARELY(stream->link))
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {pointer}});
    NEED_NO_CAPTURE();
    Object *memory = freeable(pointer);
    REQUIRE(memory, INVALID_VALUE);
    REQUIRE(memory->kind == DEVICE_MEMORY || memory->link, NOT_SUPPORTED);
    return free_memory(memory);
}

MODEL(cuMemGetInfo, size_t *unused, size_t *total) {
    NEED_CONTEXT();
    IF_ASKED(unused, TOTAL_MEMORY - taken);
    IF_ASKED(total, TOTAL_MEMORY);
    return CUDA_SUCCESS;
}

MODEL(cuMemGetAddressRange, CUdeviceptr *base, size_t *size, CUdeviceptr pointer) {
    NEED_CONTEXT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(memory, NOT_FOUND);
    IF_ASKED(base, address_of(memory));
    IF_ASKED(size, memory->size);
    return CUDA_SUCCESS;
}
