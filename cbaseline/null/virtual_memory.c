/* Reservations, physical allocations, and the mappings between them.
 *
 * A reservation owns its mappings. A mapping's `number` is its offset, its `flags` the device's access,
 * and its `link` the allocation. That has an Allocation in `extra`, and contents as device memory has. */
#include "null.h"
#include <stdlib.h>

typedef struct {
    CUmemAllocationProp properties;
    long handles, mappings;
} Allocation;

#define ALLOCATION(object) ((Allocation *)(object)->extra)

enum { GRANULARITY = 2 << 20 };

static bool is_granular(size_t size) { return size % GRANULARITY == 0; }

static Object *find_reservation(CUdeviceptr pointer, size_t size) {
    Object *range = window_owner(pointer);
    if (!range || range->kind != RESERVATION) return NULL;
    size_t offset = pointer % WINDOW;
    return offset < range->size && size <= range->size - offset ? range : NULL;
}

static Object *mapping_at(const Object *range, size_t offset) {
    for (Object *mapping = range->children; mapping; mapping = mapping->next)
        if (offset - mapping->number < mapping->size) return mapping;
    return NULL;
}

Object *find_mapping(CUdeviceptr pointer, size_t size) {
    Object *range = find_reservation(pointer, size);
    if (!range) return NULL;
    size_t start = pointer % WINDOW;
    for (size_t offset = start; offset < start + size;) {
        Object *mapping = mapping_at(range, offset);
        if (!mapping) return NULL;
        offset = mapping->number + mapping->size;
    }
    return mapping_at(range, start);
}

static void destroy_if_unused(Object *allocation) {
    if (ALLOCATION(allocation)->handles || ALLOCATION(allocation)->mappings) return;
    if (has_contents) take_device_memory(-(long long)allocation->size);
    drop_contents(allocation);
    free(allocation->extra);
    destroy(allocation);
}

static CUresult check_properties(const CUmemAllocationProp *properties) {
    NEED_INIT();
    REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    TRY(check_location(properties->location));
    /* The host could read such memory at its address, and a window has no pages. */
    return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? CUDA_SUCCESS : unmodelled("virtual memory on the host");
}

MODEL(cuMemGetAllocationGranularity, size_t *granularity, const CUmemAllocationProp *properties,
      CUmemAllocationGranularity_flags option) {
    REQUIRE(properties && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, INVALID_VALUE);
    ANSWER(granularity, GRANULARITY);
}

MODEL(cuMemCreate, CUmemGenericAllocationHandle *handle, size_t size,
      const CUmemAllocationProp *properties, unsigned long long flags) {
    TRY(check_properties(properties));
    REQUIRE(handle && size && is_granular(size) && !flags, INVALID_VALUE);
    if (properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) return unmodelled("this type of handle");
    REQUIRE(size <= TOTAL_MEMORY && (!has_contents || take_device_memory(size)), OUT_OF_MEMORY);
    CREATE(allocation, PHYSICAL_MEMORY, NULL);
    allocation->size = size;
    allocation->extra = resized(NULL, sizeof(Allocation));
    *ALLOCATION(allocation) = (Allocation){*properties, 1, 0};
    ANSWER(handle, (uintptr_t)allocation);
}

MODEL(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle *handle, void *pointer) {
    NEED_INIT();
    Object *mapping = find_mapping((CUdeviceptr)pointer, 0);
    REQUIRE(handle && mapping, INVALID_VALUE);
    Object *allocation = mapping->link;
    ALLOCATION(allocation)->handles++;
    ANSWER(handle, (uintptr_t)allocation);
}

MODEL(cuMemRelease, CUmemGenericAllocationHandle handle) {
    NEED_INIT();
    Object *allocation = find((void *)handle, PHYSICAL_MEMORY);
    REQUIRE(allocation && ALLOCATION(allocation)->handles, INVALID_VALUE);
    ALLOCATION(allocation)->handles--;
    destroy_if_unused(allocation);
    return CUDA_SUCCESS;
}

/* The address that is asked for is a hint, which a driver may ignore. */
MODEL(cuMemAddressReserve, CUdeviceptr *pointer, size_t size, size_t alignment, CUdeviceptr hint,
      unsigned long long flags) {
    NEED_INIT();
    REQUIRE(pointer && size && is_granular(size) && !flags, INVALID_VALUE);
    REQUIRE((alignment & (alignment - 1)) == 0, INVALID_VALUE);
    if (size > WINDOW || alignment > WINDOW) return unmodelled("a reservation of over 256 GiB");
    CREATE(range, RESERVATION, NULL);
    range->size = size;
    ANSWER(pointer, window_of(range));
}

MODEL(cuMemAddressFree, CUdeviceptr pointer, size_t size) {
    NEED_INIT();
    Object *range = find_reservation(pointer, size);
    REQUIRE(range && size == range->size && !range->children, INVALID_VALUE);
    destroy(range);
    return CUDA_SUCCESS;
}

MODEL(cuMemMap, CUdeviceptr pointer, size_t size, size_t offset,
      CUmemGenericAllocationHandle handle, unsigned long long flags) {
    NEED_INIT();
    Object *range = find_reservation(pointer, size);
    Object *allocation = find((void *)handle, PHYSICAL_MEMORY);
    REQUIRE(range && allocation && ALLOCATION(allocation)->handles && !flags, INVALID_VALUE);
    REQUIRE(!offset && size == allocation->size, NOT_SUPPORTED);
    REQUIRE(is_granular(pointer), INVALID_VALUE);
    for (size_t at = 0; at < size; at += GRANULARITY)
        REQUIRE(!mapping_at(range, pointer % WINDOW + at), INVALID_VALUE);
    CREATE(mapping, MAPPING, range);
    mapping->number = pointer % WINDOW;
    mapping->size = size;
    mapping->link = allocation;
    ALLOCATION(allocation)->mappings++;
    return CUDA_SUCCESS;
}

MODEL(cuMemUnmap, CUdeviceptr pointer, size_t size) {
    NEED_INIT();
    Object *range = size ? find_reservation(pointer, size) : NULL;
    REQUIRE(range && is_granular(pointer | size), INVALID_VALUE);
    size_t start = pointer % WINDOW, end = start + size;
    const Object *first = mapping_at(range, start), *last = mapping_at(range, end - 1);
    REQUIRE((!first || (size_t)first->number == start) && (!last || last->number + last->size == end), INVALID_VALUE);
    for (Object *next, *mapping = range->children; mapping; mapping = next) {
        Object *allocation = mapping->link;
        next = mapping->next;
        if (mapping->number - start >= size) continue;
        destroy(mapping);
        ALLOCATION(allocation)->mappings--;
        destroy_if_unused(allocation);
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemSetAccess, CUdeviceptr pointer, size_t size, const CUmemAccessDesc *access,
      size_t count) {
    NEED_INIT();
    REQUIRE(size && find_mapping(pointer, size) && access && count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(access[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        REQUIRE(access[i].location.id == 0, INVALID_VALUE);
        for (size_t at = 0; at < size; at += GRANULARITY) find_mapping(pointer + at, 0)->flags = access[i].flags;
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemGetAccess, unsigned long long *flags, const CUmemLocation *location, CUdeviceptr pointer) {
    NEED_INIT();
    const Object *mapping = find_mapping(pointer, 0);
    REQUIRE(mapping && location && check_location(*location) == CUDA_SUCCESS, INVALID_VALUE);
    ANSWER(flags, mapping->flags);
}

MODEL(cuMemGetAllocationPropertiesFromHandle, CUmemAllocationProp *properties, CUmemGenericAllocationHandle handle) {
    NEED_VALUE(allocation, (void *)handle, PHYSICAL_MEMORY);
    ANSWER(properties, ALLOCATION(allocation)->properties);
}
