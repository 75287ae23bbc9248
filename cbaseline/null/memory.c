/* Device memory is a range of addresses. Copies move no bytes, unless it `has_contents`. */
#include "null.h"
#include <pthread.h>
#include <stdlib.h>

/* It owns all host memory. A search by address must see every thread's, so this has a lock. */
static Object pinned;
static pthread_mutex_t pinned_lock = PTHREAD_MUTEX_INITIALIZER;

/* The host can read and write managed memory, so that is host memory with a flag, as is a host pool's. */
enum { MANAGED = 1, POOLED };
/* A pool's flags. */
enum { DEVICE_POOL, HOST_POOL, MANAGED_POOL };

static CUresult allocate_on_host(void **pointer, size_t size, unsigned flags);

static bool is_managed(const Object *memory) {
    return memory && memory->kind == HOST_MEMORY && memory->flags == MANAGED;
}

static CUdeviceptr address_of(const Object *memory) {
    if (memory->kind == HOST_MEMORY) return (CUdeviceptr)memory->data;
    return window_of(memory);
}

static bool holds(const Object *memory, CUdeviceptr pointer, size_t size) {
    CUdeviceptr offset = pointer - address_of(memory);
    return offset < memory->size && size <= memory->size - offset;
}

static Object *find_host_memory(CUdeviceptr pointer, size_t size) {
    pthread_mutex_lock(&pinned_lock);
    Object *memory = pinned.children;
    while (memory && !holds(memory, pointer, size)) memory = memory->next;
    pthread_mutex_unlock(&pinned_lock);
    return memory;
}

void spoil_host_memory(CUdeviceptr pointer) {
    pthread_mutex_lock(&pinned_lock);
    for (Object *memory = pinned.children; memory; memory = memory->next)
        if (pointer ? holds(memory, pointer, 0) : is_managed(memory)) spoil(memory->data, memory->size);
    pthread_mutex_unlock(&pinned_lock);
}

void note_launch(void) {
    spoil_device_memory();
    spoil_host_memory(0);
}

static inline CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return has_contents ? copy_contents(to, from, size) : CUDA_SUCCESS;
}

static Object *find_memory(CUdeviceptr pointer, size_t size) {
    if (in_device_range(pointer)) {
        Object *memory = window_owner(pointer);
        if (memory->kind != DEVICE_MEMORY) return find_mapping(pointer, size);
        return holds(memory, pointer, size) ? memory : NULL;
    }
    return find_host_memory(pointer, size);
}

bool is_device_memory(CUdeviceptr pointer, size_t size) {
    if (in_device_range(pointer)) return find_memory(pointer, size);
    return is_managed(find_host_memory(pointer, size));
}

static bool is_host_memory(const void *pointer) {
    return pointer && !in_device_range((CUdeviceptr)pointer);
}

static CUresult release(CUdeviceptr pointer, Kind kind) {
    NEED_CONTEXT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(memory && address_of(memory) == pointer, INVALID_VALUE);
    bool is_on_host = memory->kind == HOST_MEMORY;
    REQUIRE((is_on_host && memory->flags ? DEVICE_MEMORY : memory->kind) == kind, INVALID_VALUE);
    if (is_on_host) pthread_mutex_lock(&pinned_lock);
    destroy(memory);
    if (is_on_host) pthread_mutex_unlock(&pinned_lock);
    return CUDA_SUCCESS;
}

MODEL(cuMemAlloc, CUdeviceptr *pointer, size_t size) {
    NEED_CONTEXT();
    REQUIRE(pointer && size, INVALID_VALUE);
    REQUIRE(size <= WINDOW, OUT_OF_MEMORY);
    CREATE(memory, DEVICE_MEMORY, NULL);
    memory->size = size;
    ANSWER(pointer, address_of(memory));
}

MODEL(cuMemFree, CUdeviceptr pointer) { return release(pointer, DEVICE_MEMORY); }

MODEL(cuMemAllocAsync, CUdeviceptr *pointer, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    return MODEL_OF(cuMemAlloc)(pointer, size);
}

MODEL(cuMemAllocFromPoolAsync, CUdeviceptr *pointer, size_t size, CUmemoryPool pool_handle,
      CUstream handle) {
    NEED(pool, pool_handle, POOL);
    if (pool->flags == DEVICE_POOL) return MODEL_OF(cuMemAllocAsync)(pointer, size, handle);
    NEED_STREAM(stream, handle);
    return allocate_on_host((void **)pointer, size, pool->flags == MANAGED_POOL ? MANAGED : POOLED);
}

MODEL(cuMemFreeAsync, CUdeviceptr pointer, CUstream handle) {
    NEED_STREAM(stream, handle);
    return release(pointer, DEVICE_MEMORY);
}

static CUresult allocate_on_host(void **pointer, size_t size, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(pointer && size, INVALID_VALUE);
    void *data = malloc(size);
    REQUIRE(data, OUT_OF_MEMORY);
    pthread_mutex_lock(&pinned_lock);
    Object *memory = create(HOST_MEMORY, &pinned);
    if (memory) memory->size = size, memory->data = data, memory->flags = flags;
    else free(data);
    pthread_mutex_unlock(&pinned_lock);
    REQUIRE(memory, OUT_OF_MEMORY);
    ANSWER(pointer, data);
}

MODEL(cuMemAllocHost, void **pointer, size_t size) { return allocate_on_host(pointer, size, 0); }

MODEL(cuMemAllocManaged, CUdeviceptr *pointer, size_t size, unsigned flags) {
    REQUIRE(pointer, INVALID_VALUE);
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE);
    void *data;
    TRY(allocate_on_host(&data, size, MANAGED));
    ANSWER(pointer, (CUdeviceptr)data);
}

/* Allocations are not added up, since threads would have to share the sum. */
MODEL(cuMemGetInfo, size_t *unused, size_t *total) {
    NEED_CONTEXT();
    if (unused) *unused = WINDOW;
    if (total) *total = WINDOW;
    return CUDA_SUCCESS;
}

MODEL(cuMemGetAddressRange, CUdeviceptr *base, size_t *size, CUdeviceptr pointer) {
    NEED_CONTEXT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(memory, NOT_FOUND);
    if (memory->kind == MAPPING) return unmodelled("the address range of a mapping");
    if (base) *base = address_of(memory);
    if (size) *size = memory->size;
    return CUDA_SUCCESS;
}

MODEL(cuMemHostAlloc, void **pointer, size_t size, unsigned flags) {
    return MODEL_OF(cuMemAllocHost)(pointer, size);
}

MODEL(cuMemFreeHost, void *pointer) { return release((CUdeviceptr)pointer, HOST_MEMORY); }

static Object *default_pools[MANAGED_POOL + 1];

__attribute__((constructor)) static void make_default_pools(void) {
    for (int kind = DEVICE_POOL; kind <= MANAGED_POOL; kind++)
        (default_pools[kind] = create(POOL, NULL))->flags = kind;
}

static unsigned kind_of_pool(CUmemLocation location, CUmemAllocationType type) {
    if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) return MANAGED_POOL;
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? DEVICE_POOL : HOST_POOL;
}

MODEL(cuMemPoolCreate, CUmemoryPool *handle, const CUmemPoolProps *properties) {
    NEED_INIT();
    REQUIRE(handle && properties && properties->allocType, INVALID_VALUE);
    if (properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE) NEED_DEVICE(properties->location.id);
    CREATE(pool, POOL, NULL);
    pool->flags = kind_of_pool(properties->location, properties->allocType);
    ANSWER(handle, (CUmemoryPool)pool);
}

MODEL(cuMemPoolDestroy, CUmemoryPool handle) {
    NEED(pool, handle, POOL);
    REQUIRE(pool != default_pools[pool->flags], INVALID_VALUE);
    return destroy_handle(handle, POOL);
}

MODEL(cuDeviceGetDefaultMemPool, CUmemoryPool *handle, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(handle, (CUmemoryPool)default_pools[DEVICE_POOL]);
}

MODEL(cuDeviceGetMemPool, CUmemoryPool *handle, CUdevice device) {
    return MODEL_OF(cuDeviceGetDefaultMemPool)(handle, device);
}

MODEL(cuMemGetMemPool, CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    REQUIRE(location, INVALID_VALUE);
    NEED_DEVICE(location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : 0);
    ANSWER(handle, (CUmemoryPool)default_pools[kind_of_pool(*location, type)]);
}

MODEL(cuMemPoolSetAttribute, CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    NEED(pool, handle, POOL);
    REQUIRE(value, INVALID_VALUE);
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return unmodelled("this pool attribute");
    pool->number = *(long long *)value;
    return CUDA_SUCCESS;
}

MODEL(cuMemPoolGetAttribute, CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    NEED(pool, handle, POOL);
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return unmodelled("this pool attribute");
    ANSWER((long long *)value, pool->number);
}

/* The one device can reach every pool already. */
MODEL(cuMemPoolSetAccess, CUmemoryPool handle, const CUmemAccessDesc *access, size_t count) {
    NEED(pool, handle, POOL);
    REQUIRE(access && count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) NEED_DEVICE(access[i].location.id);
    return CUDA_SUCCESS;
}

MODEL(cuMemcpyHtoD, CUdeviceptr to, const void *from, size_t size) {
    NEED_CONTEXT();
    REQUIRE(is_device_memory(to, size) && is_host_memory(from), INVALID_VALUE);
    return copy(to, (CUdeviceptr)from, size);
}

MODEL(cuMemcpyDtoH, void *to, CUdeviceptr from, size_t size) {
    NEED_CONTEXT();
    REQUIRE(is_device_memory(from, size) && is_host_memory(to), INVALID_VALUE);
    return copy((CUdeviceptr)to, from, size);
}

MODEL(cuMemcpyDtoD, CUdeviceptr to, CUdeviceptr from, size_t size) {
    NEED_CONTEXT();
    REQUIRE(is_device_memory(to, size) && is_device_memory(from, size), INVALID_VALUE);
    return copy(to, from, size);
}

MODEL(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(is_host_memory((void *)to) || is_device_memory(to, size), INVALID_VALUE);
    REQUIRE(is_host_memory((void *)from) || is_device_memory(from, size), INVALID_VALUE);
    return copy(to, from, size);
}

MODEL(cuMemcpy, CUdeviceptr to, CUdeviceptr from, size_t size) {
    return MODEL_OF(cuMemcpyAsync)(to, from, size, NULL);
}

MODEL(cuMemcpyHtoDAsync, CUdeviceptr to, const void *from, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    return MODEL_OF(cuMemcpyHtoD)(to, from, size);
}

MODEL(cuMemcpyDtoHAsync, void *to, CUdeviceptr from, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    return MODEL_OF(cuMemcpyDtoH)(to, from, size);
}

MODEL(cuMemcpyDtoDAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    return MODEL_OF(cuMemcpyDtoD)(to, from, size);
}

static inline CUresult fill(CUdeviceptr pointer, unsigned value, size_t width, size_t count,
                            CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(pointer % width == 0 && find_memory(pointer, width * count), INVALID_VALUE);
    return has_contents ? fill_contents(pointer, value, width, count) : CUDA_SUCCESS;
}

MODEL(cuMemsetD8Async, CUdeviceptr pointer, unsigned char value, size_t size, CUstream handle) {
    return fill(pointer, value, sizeof value, size, handle);
}

MODEL(cuMemsetD32Async, CUdeviceptr pointer, unsigned value, size_t count, CUstream handle) {
    return fill(pointer, value, sizeof value, count, handle);
}

MODEL(cuMemsetD32, CUdeviceptr pointer, unsigned value, size_t count) {
    return fill(pointer, value, sizeof value, count, NULL);
}

MODEL(cuMemsetD8, CUdeviceptr pointer, unsigned char value, size_t size) {
    return MODEL_OF(cuMemsetD8Async)(pointer, value, size, NULL);
}

/* `memory` is NULL for pageable host memory, whose attributes are empty. */
static CUresult describe(void *out, CUpointer_attribute attribute, const Object *memory,
                         CUdeviceptr pointer) {
    bool host = memory && memory->kind == HOST_MEMORY;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: ANSWER((CUcontext *)out, memory ? primary_context : NULL);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        if (host && !is_managed(memory)) ANSWER((unsigned *)out, CU_MEMORYTYPE_HOST);
        ANSWER((unsigned *)out, memory ? CU_MEMORYTYPE_DEVICE : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: ANSWER((CUdeviceptr *)out, memory ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: ANSWER((CUdeviceptr *)out, host ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        ANSWER((unsigned long long *)out, memory ? memory - objects + 1 : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: ANSWER((bool *)out, is_managed(memory));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: ANSWER((int *)out, memory ? 0 : CU_DEVICE_INVALID);
    default: return unmodelled("this pointer attribute");
    }
}

MODEL(cuPointerGetAttribute, void *out, CUpointer_attribute attribute, CUdeviceptr pointer) {
    NEED_INIT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(memory, INVALID_VALUE);
    return describe(out, attribute, memory, pointer);
}

MODEL(cuPointerGetAttributes, unsigned count, CUpointer_attribute *attributes, void **out,
      CUdeviceptr pointer) {
    NEED_INIT();
    REQUIRE(count && attributes && out, INVALID_VALUE);
    Object *memory = find_memory(pointer, 0);
    for (unsigned i = 0; i < count; i++) TRY(describe(out[i], attributes[i], memory, pointer));
    return CUDA_SUCCESS;
}
