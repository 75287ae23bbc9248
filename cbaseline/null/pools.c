/* Memory pools. A pool's `data` is a Pool. Its use is added up only for a user's program, because
 * threads that are being timed would have to share the sum. */
#define _GNU_SOURCE
#include "null.h"
#include <pthread.h>
#include <sys/mman.h>

enum { CHUNK = 32 << 20, PLACES = CU_MEM_LOCATION_TYPE_HOST_NUMA + 1 };

typedef struct {
    CUmemPoolProps properties;
    int reuses[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]; /* by attribute */
    cuuint64_t threshold, used, most_used, reserved, most_reserved;
    unsigned completions_at_last_use;
    CUmemAccess_flags device_access;
    bool is_default;
} Pool;

#define POOL_OF(object) ((Pool *)(object)->data)

/* By whether they are managed, and by the type of their place. */
static Object *default_pools[2][PLACES], *chosen_pools[2][PLACES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_managed(const CUmemPoolProps *properties) {
    return properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
}

static bool is_on_host(const CUmemPoolProps *properties) {
    return is_managed(properties) || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
}

static Object *create_pool(CUmemPoolProps properties, bool is_default) {
    Object *pool = create(POOL, NULL);
    if (!pool) return NULL;
    pool->data = resized(NULL, sizeof(Pool));
    pool->flags = is_on_host(&properties) || properties.maxSize;
    *POOL_OF(pool) = (Pool){properties, {0, 1, 1, 1}, .is_default = is_default,
                            .device_access = is_on_host(&properties) ? 0 : CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return pool;
}

__attribute__((constructor)) static void make_default_pools(void) {
    for (int managed = 0; managed < 2; managed++) {
        for (int place = 0; place < PLACES; place++) {
            CUmemAllocationType type = managed ? CU_MEM_ALLOCATION_TYPE_MANAGED : CU_MEM_ALLOCATION_TYPE_PINNED;
            CUmemPoolProps properties = {.allocType = type, .location = {place, 0}};
            chosen_pools[managed][place] = default_pools[managed][place] = create_pool(properties, true);
        }
    }
}

static CUresult check_kind(const CUmemLocation *location, CUmemAllocationType type) {
    NEED_INIT();
    REQUIRE(location && (type == CU_MEM_ALLOCATION_TYPE_PINNED || type == CU_MEM_ALLOCATION_TYPE_MANAGED), INVALID_VALUE);
    if (type == CU_MEM_ALLOCATION_TYPE_MANAGED && location->type == CU_MEM_LOCATION_TYPE_NONE) return CUDA_SUCCESS;
    REQUIRE((int)location->type < PLACES && check_location(*location) == CUDA_SUCCESS, INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuMemPoolCreate, CUmemoryPool *handle, const CUmemPoolProps *properties) {
    REQUIRE(handle && properties, INVALID_VALUE);
    TRY(check_kind(&properties->location, properties->allocType));
    REQUIRE(!(properties->handleTypes && properties->location.type == CU_MEM_LOCATION_TYPE_HOST), INVALID_VALUE);
    REQUIRE(!(is_managed(properties) && (properties->handleTypes || properties->maxSize)), INVALID_VALUE);
    Object *pool = create_pool(*properties, false);
    REQUIRE(pool, OUT_OF_MEMORY);
    ANSWER(handle, (CUmemoryPool)pool);
}

MODEL(cuMemPoolDestroy, CUmemoryPool handle) {
    NEED_VALUE(pool, handle, POOL);
    const Pool *own = POOL_OF(pool);
    REQUIRE(!own->is_default, INVALID_VALUE);
    int managed = is_managed(&own->properties), place = own->properties.location.type;
    if (chosen_pools[managed][place] == pool) chosen_pools[managed][place] = default_pools[managed][place];
    destroy(pool);
    return CUDA_SUCCESS;
}

MODEL(cuMemGetDefaultMemPool, CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    TRY(check_kind(location, type));
    ANSWER(handle, (CUmemoryPool)default_pools[type == CU_MEM_ALLOCATION_TYPE_MANAGED][location->type]);
}

MODEL(cuMemGetMemPool, CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type) {
    TRY(check_kind(location, type));
    ANSWER(handle, (CUmemoryPool)chosen_pools[type == CU_MEM_ALLOCATION_TYPE_MANAGED][location->type]);
}

MODEL(cuMemSetMemPool, CUmemLocation *location, CUmemAllocationType type, CUmemoryPool handle) {
    TRY(check_kind(location, type));
    NEED_VALUE(pool, handle, POOL);
    const CUmemPoolProps *properties = &POOL_OF(pool)->properties;
    REQUIRE(properties->allocType == type && properties->location.type == location->type, INVALID_VALUE);
    chosen_pools[is_managed(properties)][location->type] = pool;
    return CUDA_SUCCESS;
}

#define OF_DEVICE(device) &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ALLOCATION_TYPE_PINNED

MODEL(cuDeviceGetDefaultMemPool, CUmemoryPool *handle, CUdevice device) {
    NEED_DEVICE(device);
    return MODEL_OF(cuMemGetDefaultMemPool)(handle, OF_DEVICE(device));
}

MODEL(cuDeviceGetMemPool, CUmemoryPool *handle, CUdevice device) {
    return MODEL_OF(cuMemGetMemPool)(handle, OF_DEVICE(device));
}

MODEL(cuDeviceSetMemPool, CUdevice device, CUmemoryPool handle) {
    return MODEL_OF(cuMemSetMemPool)(OF_DEVICE(device), handle);
}

static void trim(Pool *own, cuuint64_t kept) {
    own->reserved = LARGER(ROUNDED_UP(own->used, CHUNK), ROUNDED_UP(SMALLER(own->reserved, kept), CHUNK));
}

/* At each wait for the device, a pool gives back what it holds over its threshold. */
static void catch_up(Pool *own) {
    if (own->completions_at_last_use != completions) trim(own, own->threshold);
    own->completions_at_last_use = completions;
}

/* A pool may have been destroyed before what it gave out is freed. */
void note_pool_use(Object *pool, long long size) {
    if (pool->kind != POOL) return;
    Pool *own = POOL_OF(pool);
    pthread_mutex_lock(&lock);
    catch_up(own);
    own->used += LARGER(size, -(long long)own->used);
    own->reserved = LARGER(own->reserved, ROUNDED_UP(own->used, CHUNK));
    own->most_used = LARGER(own->most_used, own->used);
    own->most_reserved = LARGER(own->most_reserved, own->reserved);
    pthread_mutex_unlock(&lock);
}

__attribute__((noinline)) static CUresult capture_allocation(CUdeviceptr *pointer, size_t size, const Pool *own,
                                                             Object *stream) {
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = {own->properties, .bytesize = size}};
    params.alloc.poolProps.handleTypes = 0;
    TRY(capture_node(stream, &params));
    ANSWER(pointer, params.alloc.dptr);
}

/* A pool's `flags` are set if it is on the host or has a limit. */
static CUresult allocate_from(CUdeviceptr *pointer, size_t size, Object *pool, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(pointer, INVALID_VALUE);
    if (RARELY(!size)) ANSWER(pointer, 0);
    const Pool *own = POOL_OF(pool);
    if (RARELY(stream->link)) return capture_allocation(pointer, size, own, stream);
    NEED_NO_CAPTURE();
    if (RARELY(pool->flags) && own->properties.maxSize)
        REQUIRE(size <= ROUNDED_UP(own->properties.maxSize, CHUNK) - own->used, OUT_OF_MEMORY);
    Object *memory;
    if (RARELY(pool->flags) && is_on_host(&own->properties))
        TRY(allocate_on_host(&memory, size, is_managed(&own->properties) ? MANAGED : 0));
    else TRY(allocate_on_device(&memory, size));
    memory->link = pool;
    if (RARELY(has_contents)) note_pool_use(pool, size);
    ANSWER(pointer, address_of(memory));
}

MODEL(cuMemAllocAsync, CUdeviceptr *pointer, size_t size, CUstream stream) {
    return allocate_from(pointer, size, chosen_pools[0][CU_MEM_LOCATION_TYPE_DEVICE], stream);
}

MODEL(cuMemAllocFromPoolAsync, CUdeviceptr *pointer, size_t size, CUmemoryPool handle, CUstream stream) {
    NEED_VALUE(pool, handle, POOL);
    return allocate_from(pointer, size, pool, stream);
}

MODEL(cuMemPoolTrimTo, CUmemoryPool handle, size_t kept) {
    NEED_VALUE(pool, handle, POOL);
    trim(POOL_OF(pool), kept);
    return CUDA_SUCCESS;
}

MODEL(cuMemPoolSetAttribute, CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    NEED_VALUE(pool, handle, POOL);
    REQUIRE(value && attribute, INVALID_VALUE);
    Pool *own = POOL_OF(pool);
    catch_up(own);
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) own->reuses[attribute] = *(int *)value != 0;
    else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) own->threshold = *(cuuint64_t *)value;
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && !*(cuuint64_t *)value) own->most_used = own->used;
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && !*(cuuint64_t *)value) own->most_reserved = own->reserved;
    else return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

MODEL(cuMemPoolGetAttribute, CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    NEED_VALUE(pool, handle, POOL);
    REQUIRE(attribute && attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH, INVALID_VALUE);
    Pool *own = POOL_OF(pool);
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) ANSWER((int *)value, own->reuses[attribute]);
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) ANSWER((cuuint64_t *)value, own->threshold);
    if (!has_contents) return unmodelled("the use of a pool while calls are timed");
    catch_up(own);
    const cuuint64_t sums[] = {own->reserved, own->most_reserved, own->used, own->most_used};
    ANSWER((cuuint64_t *)value, sums[attribute - CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT]);
}

MODEL(cuMemPoolSetAccess, CUmemoryPool handle, const CUmemAccessDesc *access, size_t count) {
    NEED_VALUE(pool, handle, POOL);
    REQUIRE(access && count, INVALID_VALUE);
    Pool *own = POOL_OF(pool);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(access[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        NEED_DEVICE(access[i].location.id);
        REQUIRE(is_on_host(&own->properties) || access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, INVALID_DEVICE);
        own->device_access = access[i].flags;
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemPoolGetAccess, CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location) {
    NEED_VALUE(pool, handle, POOL);
    REQUIRE(location && check_location(*location) == CUDA_SUCCESS, INVALID_VALUE);
    const Pool *own = POOL_OF(pool);
    if (location->type == CU_MEM_LOCATION_TYPE_DEVICE) ANSWER(flags, own->device_access);
    ANSWER(flags, is_on_host(&own->properties) && !is_managed(&own->properties) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0);
}

/* The file stands for the pool, and holds nothing. Importing it is not modelled. */
MODEL(cuMemPoolExportToShareableHandle, void *out, CUmemoryPool handle, CUmemAllocationHandleType type,
      unsigned long long flags) {
    NEED_VALUE(pool, handle, POOL);
    REQUIRE(out && !flags && type & POOL_OF(pool)->properties.handleTypes, INVALID_VALUE);
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) return unmodelled("this type of handle");
    REQUIRE((*(int *)out = memfd_create("pool", MFD_CLOEXEC)) >= 0, OPERATING_SYSTEM);
    return CUDA_SUCCESS;
}
