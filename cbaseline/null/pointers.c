/* What the driver knows of an address. */
#include "null.h"

#define ATTRIBUTE(name) CU_POINTER_ATTRIBUTE_##name

/* `memory` is NULL for pageable host memory, whose attributes are empty. */
static CUresult describe(void *out, CUpointer_attribute attribute, const Object *memory, CUdeviceptr pointer) {
    bool on_host = memory && memory->kind == HOST_MEMORY, is_mapping = memory && memory->kind == MAPPING;
    bool is_managed = on_host && memory->flags & MANAGED;
    bool has_context = memory && !memory->link && !(memory->flags & OF_A_GRAPH);
    const Object *range = is_mapping ? memory->owner : memory;
    switch (attribute) {
    case ATTRIBUTE(CONTEXT): ANSWER((CUcontext *)out, has_context ? memory->context : NULL);
    case ATTRIBUTE(MEMORY_TYPE):
        ANSWER((unsigned *)out, !memory ? 0 : on_host && !is_managed ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case ATTRIBUTE(DEVICE_POINTER): ANSWER((CUdeviceptr *)out, memory ? pointer : 0);
    case ATTRIBUTE(HOST_POINTER): ANSWER((CUdeviceptr *)out, on_host || !memory ? pointer : 0);
    case ATTRIBUTE(BUFFER_ID): ANSWER((unsigned long long *)out, memory ? memory->id : 0);
    case ATTRIBUTE(IS_MANAGED): ANSWER((unsigned *)out, is_managed);
    case ATTRIBUTE(DEVICE_ORDINAL): ANSWER((int *)out, memory ? 0 : CU_DEVICE_INVALID);
    case ATTRIBUTE(SYNC_MEMOPS): ANSWER((unsigned *)out, memory && !is_mapping && memory->flags & (SYNCS_COPIES | MANAGED));
    case ATTRIBUTE(RANGE_START_ADDR): ANSWER((CUdeviceptr *)out, range ? address_of(range) : 0);
    case ATTRIBUTE(RANGE_SIZE): ANSWER((size_t *)out, range ? range->size : 0);
    case ATTRIBUTE(MAPPED): ANSWER((unsigned *)out, memory != NULL);
    case ATTRIBUTE(MEMPOOL_HANDLE): ANSWER((CUmemoryPool *)out, memory && !is_mapping ? memory->link : NULL);
    default:
        REQUIRE(attribute && attribute <= ATTRIBUTE(IS_HW_DECOMPRESS_CAPABLE), INVALID_VALUE);
        return unmodelled("this pointer attribute");
    }
}

MODEL(cuPointerGetAttribute, void *out, CUpointer_attribute attribute, CUdeviceptr pointer) {
    NEED_INIT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(memory && (attribute != ATTRIBUTE(HOST_POINTER) || memory->kind == HOST_MEMORY), INVALID_VALUE);
    return describe(out, attribute, memory, pointer);
}

MODEL(cuPointerGetAttributes, unsigned count, CUpointer_attribute *attributes, void **out, CUdeviceptr pointer) {
    NEED_INIT();
    REQUIRE(count && attributes && out, INVALID_VALUE);
    Object *memory = find_memory(pointer, 0);
    for (unsigned i = 0; i < count; i++) TRY(describe(out[i], attributes[i], memory, pointer));
    return CUDA_SUCCESS;
}

MODEL(cuPointerSetAttribute, const void *value, CUpointer_attribute attribute, CUdeviceptr pointer) {
    NEED_INIT();
    Object *memory = find_memory(pointer, 0);
    REQUIRE(value && memory && attribute == ATTRIBUTE(SYNC_MEMOPS), INVALID_VALUE);
    REQUIRE(memory->kind != MAPPING, NOT_SUPPORTED);
    memory->flags = (memory->flags & ~SYNCS_COPIES) | (*(const unsigned *)value ? SYNCS_COPIES : 0);
    return CUDA_SUCCESS;
}
