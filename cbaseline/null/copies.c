/* Copies. The general one has three dimensions. A plain one goes a shorter way unless it is captured. */
#include "null.h"

#define HOST CU_MEMORYTYPE_HOST
#define ON_DEVICE CU_MEMORYTYPE_DEVICE
#define ANYWHERE CU_MEMORYTYPE_UNIFIED

static inline bool is_reachable(CUmemorytype type, CUdeviceptr pointer, size_t size) {
    if (type == ON_DEVICE || in_device_range(pointer)) return find_memory(pointer, size);
    return pointer;
}

/* One end of a general copy, in rows of `pitch` bytes and layers of `height` rows. */
typedef struct {
    CUdeviceptr start;
    size_t pitch, height;
} End;

static CUresult find_end(End *end, const CUDA_MEMCPY3D *copy, bool is_source) {
#define FIELD(name) (is_source ? copy->src##name : copy->dst##name)
    CUmemorytype type = FIELD(MemoryType);
    size_t x = FIELD(XInBytes), y = FIELD(Y), z = FIELD(Z), depth = SIZE_MAX;
    *end = (End){type == HOST ? (CUdeviceptr)FIELD(Host) : FIELD(Device), FIELD(Pitch), FIELD(Height)};
    REQUIRE(type >= HOST && type <= ANYWHERE, INVALID_VALUE);
    if (type == CU_MEMORYTYPE_ARRAY) {
        NEED_VALUE(array, FIELD(Array), ARRAY);
        end->start = window_of(array);
        end->pitch = array_extent(array, &end->height, &depth);
    } else {
        if (!end->pitch) end->pitch = x + copy->WidthInBytes;
        if (!end->height || copy->Depth + z == 1) end->height = y + copy->Height;
        if (copy->Depth + z == 1 && copy->Height + y == 1) end->pitch = x + copy->WidthInBytes;
    }
#undef FIELD
    REQUIRE(x + copy->WidthInBytes <= end->pitch && y + copy->Height <= end->height, INVALID_VALUE);
    REQUIRE(end->start && z + copy->Depth <= depth, INVALID_VALUE);
    end->start += (z * end->height + y) * end->pitch + x;
    size_t size = ((copy->Depth - 1) * end->height + copy->Height - 1) * end->pitch + copy->WidthInBytes;
    REQUIRE(type == CU_MEMORYTYPE_ARRAY || is_reachable(type, end->start, size), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static bool is_empty(const CUDA_MEMCPY3D *copy) { return !(copy->WidthInBytes && copy->Height && copy->Depth); }

CUresult check_copy(const CUDA_MEMCPY3D *copy) {
    End end;
    REQUIRE(!is_empty(copy), INVALID_VALUE);
    TRY(find_end(&end, copy, true));
    return find_end(&end, copy, false);
}

CUresult run_copy(const CUDA_MEMCPY3D *copy) {
    End from, to;
    TRY(find_end(&from, copy, true));
    TRY(find_end(&to, copy, false));
    for (size_t z = 0; has_contents && z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            TRY(copy_contents(to.start + (z * to.height + y) * to.pitch, from.start + (z * from.height + y) * from.pitch,
                              copy->WidthInBytes));
    return CUDA_SUCCESS;
}

MODEL(cuMemcpy3DAsync, const CUDA_MEMCPY3D *copy, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(copy, INVALID_VALUE);
    if (is_empty(copy)) return CUDA_SUCCESS;
    if (!stream->link) return run_copy(copy);
    return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyParams = *copy}});
}

MODEL(cuMemcpy3D, const CUDA_MEMCPY3D *copy) { return MODEL_OF(cuMemcpy3DAsync)(copy, NULL); }

MODEL(cuMemcpy2DAsync, const CUDA_MEMCPY2D *flat, CUstream stream) {
    REQUIRE(flat, INVALID_VALUE);
#define SAME(name) .src##name = flat->src##name, .dst##name = flat->dst##name
    CUDA_MEMCPY3D copy = {SAME(XInBytes), SAME(Y), SAME(MemoryType), SAME(Host), SAME(Device), SAME(Array), SAME(Pitch),
                          .WidthInBytes = flat->WidthInBytes, .Height = flat->Height, .Depth = 1};
    return MODEL_OF(cuMemcpy3DAsync)(&copy, stream);
}

MODEL(cuMemcpy2D, const CUDA_MEMCPY2D *flat) { return MODEL_OF(cuMemcpy2DAsync)(flat, NULL); }
MODEL(cuMemcpy2DUnaligned, const CUDA_MEMCPY2D *flat) { return MODEL_OF(cuMemcpy2DAsync)(flat, NULL); }

/* An array's end of such a copy is given by its handle, and an offset. */
__attribute__((noinline)) static CUresult copy_row(CUmemorytype to_type, CUdeviceptr to, size_t to_offset,
                                                   CUmemorytype from_type, CUdeviceptr from, size_t from_offset,
                                                   size_t size, CUstream stream) {
#define END(end, type, address, offset)                                                              \
    .end##MemoryType = type, .end##XInBytes = offset, .end##Host = type == HOST ? (void *)address : NULL, \
    .end##Array = type == CU_MEMORYTYPE_ARRAY ? (CUarray)address : NULL,                              \
    .end##Device = type == ON_DEVICE || type == ANYWHERE ? address : 0
    CUDA_MEMCPY3D copy = {END(src, from_type, from, from_offset), END(dst, to_type, to, to_offset),
                          .WidthInBytes = size, .Height = 1, .Depth = 1};
    return MODEL_OF(cuMemcpy3DAsync)(&copy, stream);
}

static inline CUresult copy(CUmemorytype to_type, CUdeviceptr to, CUmemorytype from_type, CUdeviceptr from, size_t size,
                            CUstream handle) {
    NEED_STREAM(stream, handle);
    if (RARELY(stream->link || !size)) return copy_row(to_type, to, 0, from_type, from, 0, size, handle);
    REQUIRE(is_reachable(to_type, to, size) && is_reachable(from_type, from, size), INVALID_VALUE);
    return RARELY(has_contents) ? copy_contents(to, from, size) : CUDA_SUCCESS;
}

MODEL(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(ANYWHERE, to, ANYWHERE, from, size, stream);
}

MODEL(cuMemcpyHtoDAsync, CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy(ON_DEVICE, to, HOST, (CUdeviceptr)from, size, stream);
}

MODEL(cuMemcpyDtoHAsync, void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(HOST, (CUdeviceptr)to, ON_DEVICE, from, size, stream);
}

MODEL(cuMemcpyDtoDAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy(ON_DEVICE, to, ON_DEVICE, from, size, stream);
}

MODEL(cuMemcpyPeerAsync, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size,
      CUstream stream) {
    return MODEL_OF(cuMemcpyDtoDAsync)(to, from, size, stream);
}

MODEL(cuMemcpy, CUdeviceptr to, CUdeviceptr from, size_t size) { return MODEL_OF(cuMemcpyAsync)(to, from, size, NULL); }
MODEL(cuMemcpyHtoD, CUdeviceptr to, const void *from, size_t size) { return MODEL_OF(cuMemcpyHtoDAsync)(to, from, size, NULL); }
MODEL(cuMemcpyDtoH, void *to, CUdeviceptr from, size_t size) { return MODEL_OF(cuMemcpyDtoHAsync)(to, from, size, NULL); }
MODEL(cuMemcpyDtoD, CUdeviceptr to, CUdeviceptr from, size_t size) { return MODEL_OF(cuMemcpyDtoDAsync)(to, from, size, NULL); }
MODEL(cuMemcpyPeer, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size) {
    return MODEL_OF(cuMemcpyDtoD)(to, from, size);
}

MODEL(cuMemcpyBatchAsync, CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *attributes,
      size_t *starts, size_t attribute_count, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(to && from && sizes && attributes && starts && stream != &legacy_stream, INVALID_VALUE);
    REQUIRE(attribute_count && attribute_count <= count && starts[0] == 0, INVALID_VALUE);
    for (size_t i = 0; i < attribute_count; i++) REQUIRE(attributes[i].srcAccessOrder, INVALID_VALUE);
    if (stream->link) return refuse_while_capturing(stream);
    for (size_t i = 0; i < count; i++) TRY(MODEL_OF(cuMemcpyAsync)(to[i], from[i], sizes[i], handle));
    return CUDA_SUCCESS;
}

#define IN_ARRAY(array, offset) CU_MEMORYTYPE_ARRAY, (CUdeviceptr)array, offset

MODEL(cuMemcpyHtoAAsync, CUarray to, size_t offset, const void *from, size_t size, CUstream stream) {
    return copy_row(IN_ARRAY(to, offset), HOST, (CUdeviceptr)from, 0, size, stream);
}

MODEL(cuMemcpyAtoHAsync, void *to, CUarray from, size_t offset, size_t size, CUstream stream) {
    return copy_row(HOST, (CUdeviceptr)to, 0, IN_ARRAY(from, offset), size, stream);
}

MODEL(cuMemcpyHtoA, CUarray to, size_t offset, const void *from, size_t size) {
    return MODEL_OF(cuMemcpyHtoAAsync)(to, offset, from, size, NULL);
}

MODEL(cuMemcpyAtoH, void *to, CUarray from, size_t offset, size_t size) {
    return MODEL_OF(cuMemcpyAtoHAsync)(to, from, offset, size, NULL);
}

MODEL(cuMemcpyDtoA, CUarray to, size_t offset, CUdeviceptr from, size_t size) {
    return copy_row(IN_ARRAY(to, offset), ON_DEVICE, from, 0, size, NULL);
}

MODEL(cuMemcpyAtoD, CUdeviceptr to, CUarray from, size_t offset, size_t size) {
    return copy_row(ON_DEVICE, to, 0, IN_ARRAY(from, offset), size, NULL);
}

MODEL(cuMemcpyAtoA, CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
    return copy_row(IN_ARRAY(to, to_offset), IN_ARRAY(from, from_offset), size, NULL);
}
