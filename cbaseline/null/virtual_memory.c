/* Reservations, physical allocations, and the mappings between them.
 *
 * A reservation owns its mappings. A mapping's `number` is its offset, and its `link` is the
 * allocation, whose `number` counts handles and whose `flags` counts mappings. */
#include "null.h"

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
    if (!allocation->number && !allocation->flags) destroy(allocation);
}

static CUresult check_properties(const CUmemAllocationProp *properties) {
    REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    REQUIRE(properties->location.type != CU_MEM_LOCATION_TYPE_INVALID, INVALID_VALUE);
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return unmodelled("virtual memory on the host");
    NEED_DEVICE(properties->location.id);
    return CUDA_SUCCESS;
}

MODEL(cuMemGetAllocationGranularity, size_t *granularity, const CUmemAllocationProp *properties,
      CUmemAllocationGranularity_flags option) {
    TRY(check_properties(properties));
    ANSWER(granularity, GRANULARITY);
}

MODEL(cuMemCreate, CUmemGenericAllocationHandle *handle, size_t size,
      const CUmemAllocationProp *properties, unsigned long long flags) {
    TRY(check_properties(properties));
    REQUIRE(handle && size && is_granular(size) && !flags, INVALID_VALUE);
    CREATE(allocation, PHYSICAL_MEMORY, NULL);
    allocation->size = size;
    allocation->number = 1;
    ANSWER(handle, (uintptr_t)allocation);
}

MODEL(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle *handle, void *pointer) {
    NEED_INIT();
    Object *mapping = find_mapping((CUdeviceptr)pointer, 0);
    REQUIRE(handle && mapping, INVALID_VALUE);
    Object *allocation = mapping->link;
    allocation->number++;
    ANSWER(handle, (uintptr_t)allocation);
}

MODEL(cuMemRelease, CUmemGenericAllocationHandle handle) {
    NEED_INIT();
    Object *allocation = find((void *)handle, PHYSICAL_MEMORY);
    REQUIRE(allocation && allocation->number, INVALID_VALUE);
    allocation->number--;
    destroy_if_unused(allocation);
    return CUDA_SUCCESS;
}

/* The address that is asked for is a hint, which a driver may ignore. */
MODEL(cuMemAddressReserve, CUdeviceptr *pointer, size_t size, size_t alignment, CUdeviceptr hint,
      unsigned long long flags) {
    NEED_INIT();
    REQUIRE(pointer && size && is_granular(size) && !flags, INVALID_VALUE);
    REQUIRE((alignment & (alignment - 1)) == 0, INVALID_VALUE);
    if (size > WINDOW || alignment > WINDOW) return unmodelled("a reservation of over 1 GiB");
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
    REQUIRE(range && allocation && allocation->number && !offset && !flags, INVALID_VALUE);
    REQUIRE(size && size <= allocation->size && is_granular(pointer | size), INVALID_VALUE);
    for (size_t at = 0; at < size; at += GRANULARITY)
        REQUIRE(!mapping_at(range, pointer % WINDOW + at), INVALID_VALUE);
    CREATE(mapping, MAPPING, range);
    mapping->number = pointer % WINDOW;
    mapping->size = size;
    mapping->link = allocation;
    allocation->flags++;
    return CUDA_SUCCESS;
}

MODEL(cuMemUnmap, CUdeviceptr pointer, size_t size) {
    NEED_INIT();
    Object *first = find_mapping(pointer, size);
    REQUIRE(first && size, INVALID_VALUE);
    Object *range = first->owner;
    size_t start = pointer % WINDOW, end = start + size;
    Object *last = mapping_at(range, end - 1);
    REQUIRE((size_t)first->number == start && last->number + last->size == end, INVALID_VALUE);
    while (start < end) {
        Object *mapping = mapping_at(range, start), *allocation = mapping->link;
        start += mapping->size;
        destroy(mapping);
        allocation->flags--;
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
        NEED_DEVICE(access[i].location.id);
    }
    return CUDA_SUCCESS;
}
