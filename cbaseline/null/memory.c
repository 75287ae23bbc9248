/* Device memory is a range of addresses with nothing behind it, so copies move no bytes. */
#include "null.h"
#include <pthread.h>
#include <stdlib.h>

/* It owns all host memory. A search by address must see every thread's, so this has a lock. */
static Object pinned;
static pthread_mutex_t pinned_lock = PTHREAD_MUTEX_INITIALIZER;

/* The host can read and write managed memory, so that is host memory with this flag. */
enum { MANAGED = 1 };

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
    REQUIRE((is_managed(memory) ? DEVICE_MEMORY : memory->kind) == kind, INVALID_VALUE);
    bool is_on_host = memory->kind == HOST_MEMORY;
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
    return MODEL_OF(cuMemAllocAsync)(pointer, size, handle);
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

static Object *default_pool;

__attribute__((constructor)) static void make_default_pool(void) {
    default_pool = create(POOL, NULL);
}

MODEL(cuDeviceGetDefaultMemPool, CUmemoryPool *handle, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(handle, (CUmemoryPool)default_pool);
}

MODEL(cuDeviceGetMemPool, CUmemoryPool *handle, CUdevice device) {
    return MODEL_OF(cuDeviceGetDefaultMemPool)(handle, device);
}

MODEL(cuMemGetMemPool, CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    REQUIRE(location, INVALID_VALUE);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return unmodelled("cuMemGetMemPool for host or managed memory");
    return MODEL_OF(cuDeviceGetDefaultMemPool)(handle, location->id);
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

MODEL(cuMemcpyHtoD, CUdeviceptr to, const void *from, size_t size) {
    NEED_CONTEXT();
    REQUIRE(is_device_memory(to, size) && is_host_memory(from), INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuMemcpyDtoH, void *to, CUdeviceptr from, size_t size) {
    return MODEL_OF(cuMemcpyHtoD)(from, to, size);
}

MODEL(cuMemcpyDtoD, CUdeviceptr to, CUdeviceptr from, size_t size) {
    NEED_CONTEXT();
    REQUIRE(is_device_memory(to, size) && is_device_memory(from, size), INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(is_host_memory((void *)to) || is_device_memory(to, size), INVALID_VALUE);
    REQUIRE(is_host_memory((void *)from) || is_device_memory(from, size), INVALID_VALUE);
    return CUDA_SUCCESS;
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

MODEL(cuMemsetD8Async, CUdeviceptr pointer, unsigned char value, size_t size, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(find_memory(pointer, size), INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuMemsetD32Async, CUdeviceptr pointer, unsigned value, size_t count, CUstream handle) {
    REQUIRE(pointer % sizeof value == 0, INVALID_VALUE);
    return MODEL_OF(cuMemsetD8Async)(pointer, 0, count * sizeof value, handle);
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
