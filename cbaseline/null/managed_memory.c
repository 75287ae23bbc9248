/* Advice on managed memory, and moves of it. Nothing moves, but each page remembers what it was told.
 * The pages are in the allocation's `extra`. */
#include "null.h"
#include <string.h>

enum { PAGE = 4096 };

typedef struct {
    unsigned char is_read_mostly, accessed_by_device, accessed_by_host;
    unsigned char preferred, last_prefetch; /* a CUmemLocationType. Each type has only one place. */
} Page;

typedef struct {
    Page *first;
    size_t count;
} Pages;

static CUresult find_pages(Pages *pages, CUdeviceptr pointer, size_t size) {
    NEED_CONTEXT();
    Object *memory = size ? find_host_memory(pointer, size) : NULL;
    REQUIRE(memory && memory->flags & MANAGED, INVALID_VALUE);
    if (!memory->extra) memory->extra = resized(NULL, (memory->size / PAGE + 1) * sizeof(Page));
    size_t offset = pointer - address_of(memory);
    *pages = (Pages){(Page *)memory->extra + offset / PAGE, (offset + size - 1) / PAGE - offset / PAGE + 1};
    return CUDA_SUCCESS;
}

static CUresult set_field(Pages pages, size_t field, unsigned char value) {
    for (size_t i = 0; i < pages.count; i++) ((unsigned char *)&pages.first[i])[field] = value;
    return CUDA_SUCCESS;
}

/* Returns what all the pages have, or 0 if they differ. */
static unsigned char common_field(Pages pages, size_t field) {
    unsigned char value = ((unsigned char *)pages.first)[field];
    for (size_t i = 1; i < pages.count; i++)
        if (((unsigned char *)&pages.first[i])[field] != value) return 0;
    return value;
}

#define SET(field, value) set_field(pages, offsetof(Page, field), value)
#define COMMON(field) common_field(pages, offsetof(Page, field))

static CUmemLocationType place_of(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT ? CU_MEM_LOCATION_TYPE_HOST_NUMA : location.type;
}

MODEL(cuMemAdvise, CUdeviceptr pointer, size_t size, CUmem_advise advice, CUmemLocation location) {
    Pages pages;
    TRY(find_pages(&pages, pointer, size));
    REQUIRE(location.type, INVALID_VALUE);
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: return SET(is_read_mostly, true);
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: return SET(is_read_mostly, false);
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: return SET(preferred, 0);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        REQUIRE(check_location(location) == CUDA_SUCCESS, INVALID_VALUE);
        return SET(preferred, place_of(location));
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        REQUIRE(check_location(location) == CUDA_SUCCESS, INVALID_VALUE);
        REQUIRE(location.type <= CU_MEM_LOCATION_TYPE_HOST, INVALID_VALUE);
        if (location.type == CU_MEM_LOCATION_TYPE_HOST) return SET(accessed_by_host, advice == CU_MEM_ADVISE_SET_ACCESSED_BY);
        return SET(accessed_by_device, advice == CU_MEM_ADVISE_SET_ACCESSED_BY);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

MODEL(cuMemPrefetchAsync, CUdeviceptr pointer, size_t size, CUmemLocation location, unsigned flags, CUstream handle) {
    NEED_STREAM(stream, handle);
    Pages pages;
    TRY(find_pages(&pages, pointer, size));
    REQUIRE(!flags, INVALID_VALUE);
    TRY(check_location(location));
    if (stream->link) return refuse_while_capturing(stream);
    return SET(last_prefetch, place_of(location));
}

MODEL(cuMemPrefetchBatchAsync, CUdeviceptr *pointers, size_t *sizes, size_t count, CUmemLocation *locations,
      size_t *starts, size_t location_count, unsigned long long flags, CUstream stream) {
    REQUIRE(pointers && sizes && locations && starts && !flags && (uintptr_t)stream > 1, INVALID_VALUE);
    REQUIRE(location_count && location_count <= count && starts[0] == 0, INVALID_VALUE);
    for (size_t i = 0, at = 0; i < count; i++) {
        at += at + 1 < location_count && starts[at + 1] == i;
        TRY(MODEL_OF(cuMemPrefetchAsync)(pointers[i], sizes[i], locations[at], 0, stream));
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemDiscardBatchAsync, CUdeviceptr *pointers, size_t *sizes, size_t count, unsigned long long flags,
      CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(pointers && sizes && count && !flags && stream != &legacy_stream, INVALID_VALUE);
    if (stream->link) return refuse_while_capturing(stream);
    for (size_t i = 0; i < count; i++) {
        Pages pages;
        TRY(find_pages(&pages, pointers[i], sizes[i]));
        if (has_contents) spoil((void *)pointers[i], sizes[i], false);
    }
    return CUDA_SUCCESS;
}

MODEL(cuMemDiscardAndPrefetchBatchAsync, CUdeviceptr *pointers, size_t *sizes, size_t count, CUmemLocation *locations,
      size_t *starts, size_t location_count, unsigned long long flags, CUstream stream) {
    TRY(MODEL_OF(cuMemPrefetchBatchAsync)(pointers, sizes, count, locations, starts, location_count, flags, stream));
    return MODEL_OF(cuMemDiscardBatchAsync)(pointers, sizes, count, flags, stream);
}

MODEL(cuStreamAttachMemAsync, CUstream handle, CUdeviceptr pointer, size_t size, unsigned flags) {
    NEED_STREAM(stream, handle);
    Object *memory = find_host_memory(pointer, 0);
    REQUIRE(memory && memory->flags & MANAGED && address_of(memory) == pointer, INVALID_VALUE);
    REQUIRE(!size || size == memory->size, INVALID_VALUE);
    bool is_single = flags == CU_MEM_ATTACH_SINGLE && stream != &legacy_stream;
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || is_single, INVALID_VALUE);
    return stream->link ? refuse_while_capturing(stream) : CUDA_SUCCESS;
}

static int as_device(CUmemLocationType place) {
    return !place ? CU_DEVICE_INVALID : place == CU_MEM_LOCATION_TYPE_DEVICE ? 0 : CU_DEVICE_CPU;
}

static int as_id(CUmemLocationType place) { return place == CU_MEM_LOCATION_TYPE_HOST_NUMA ? 0 : as_device(place); }

MODEL(cuMemRangeGetAttribute, void *out, size_t bytes, CUmem_range_attribute attribute, CUdeviceptr pointer,
      size_t size) {
    Pages pages;
    TRY(find_pages(&pages, pointer, size));
    int *value = out;
    REQUIRE(value && bytes && bytes % sizeof *value == 0, INVALID_VALUE);
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
        int *end = value + bytes / sizeof *value;
        if (COMMON(accessed_by_device)) *value++ = 0;
        if (COMMON(accessed_by_host) && value < end) *value++ = CU_DEVICE_CPU;
        while (value < end) *value++ = CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    }
    REQUIRE(bytes == sizeof *value, INVALID_VALUE);
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: ANSWER(value, COMMON(is_read_mostly));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: ANSWER(value, as_device(COMMON(preferred)));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: ANSWER(value, COMMON(preferred));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: ANSWER(value, as_id(COMMON(preferred)));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: ANSWER(value, as_device(COMMON(last_prefetch)));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: ANSWER(value, COMMON(last_prefetch));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: ANSWER(value, as_id(COMMON(last_prefetch)));
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

MODEL(cuMemRangeGetAttributes, void **out, size_t *bytes, CUmem_range_attribute *attributes, size_t count,
      CUdeviceptr pointer, size_t size) {
    REQUIRE(out && bytes && attributes && count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) TRY(MODEL_OF(cuMemRangeGetAttribute)(out[i], bytes[i], attributes[i], pointer, size));
    return CUDA_SUCCESS;
}
