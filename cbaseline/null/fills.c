/* Fills, of one row or of several. */
#include "null.h"

CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill) {
    size_t element = fill->elementSize, row = element * fill->width;
    REQUIRE((element == 1 || element == 2 || element == 4) && !(fill->dst & (element - 1)), INVALID_VALUE);
    REQUIRE(fill->height == 1 || (fill->pitch >= row && fill->pitch % element == 0), INVALID_VALUE);
    REQUIRE(find_memory(fill->dst, (fill->height - 1) * fill->pitch + row), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill) {
    TRY(check_fill(fill)); /* a graph's memory may have been freed since */
    for (size_t y = 0; y < fill->height; y++)
        TRY(fill_contents(fill->dst + y * fill->pitch, fill->value, fill->elementSize, fill->width));
    return CUDA_SUCCESS;
}

static inline CUresult fill(CUdeviceptr to, size_t pitch, unsigned value, unsigned element, size_t width, size_t height,
                            CUstream handle) {
    NEED_STREAM(stream, handle);
    if (RARELY(!width || !height)) return CUDA_SUCCESS;
    CUDA_MEMSET_NODE_PARAMS_v2 whole = {to, pitch, value, element, width, height, NULL};
    if (RARELY(stream->link)) return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMSET, .memset = whole});
    return RARELY(has_contents) ? run_fill(&whole) : check_fill(&whole);
}

#define FILLS(bits, Value)                                                                                         \
    MODEL(cuMemsetD##bits##Async, CUdeviceptr to, Value value, size_t count, CUstream stream) {                    \
        return fill(to, 0, value, sizeof value, count, 1, stream);                                                 \
    }                                                                                                              \
    MODEL(cuMemsetD##bits, CUdeviceptr to, Value value, size_t count) {                                            \
        return MODEL_OF(cuMemsetD##bits##Async)(to, value, count, NULL);                                           \
    }                                                                                                              \
    MODEL(cuMemsetD2D##bits##Async, CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height,        \
          CUstream stream) {                                                                                       \
        return fill(to, pitch, value, sizeof value, width, height, stream);                                        \
    }                                                                                                              \
    MODEL(cuMemsetD2D##bits, CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height) {             \
        return MODEL_OF(cuMemsetD2D##bits##Async)(to, pitch, value, width, height, NULL);                          \
    }

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
