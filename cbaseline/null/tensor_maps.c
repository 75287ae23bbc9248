#include "null.h"
#include <string.h>

static CUresult encode(CUtensorMap *map, cuuint32_t rank, cuuint32_t lowest_rank, void *tensor,
                       const cuuint64_t *shape, const cuuint64_t *strides,
                       const cuuint32_t *element_strides) {
    NEED_CONTEXT();
    REQUIRE(map && shape && element_strides && rank >= lowest_rank && rank <= 5, INVALID_VALUE);
    REQUIRE((uintptr_t)tensor % 16 == 0 && is_device_memory((CUdeviceptr)tensor, 1), INVALID_VALUE);
    for (cuuint32_t i = 0; i < rank; i++) {
        REQUIRE(shape[i] && element_strides[i] && element_strides[i] <= 8, INVALID_VALUE);
        REQUIRE(i == 0 || (strides && strides[i - 1] % 16 == 0), INVALID_VALUE);
    }
    memset((void *)map, 0, sizeof *map);
    return CUDA_SUCCESS;
}

MODEL(cuTensorMapEncodeTiled, CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
      void *tensor, const cuuint64_t *shape, const cuuint64_t *strides, const cuuint32_t *box,
      const cuuint32_t *element_strides, CUtensorMapInterleave interleave,
      CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    REQUIRE(box, INVALID_VALUE);
    return encode(map, rank, 1, tensor, shape, strides, element_strides);
}

MODEL(cuTensorMapEncodeIm2col, CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
      void *tensor, const cuuint64_t *shape, const cuuint64_t *strides, const int *lower,
      const int *upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *element_strides,
      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    REQUIRE(lower && upper, INVALID_VALUE);
    return encode(map, rank, 3, tensor, shape, strides, element_strides);
}

MODEL(cuTensorMapEncodeIm2colWide, CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
      void *tensor, const cuuint64_t *shape, const cuuint64_t *strides, int lower, int upper,
      cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *element_strides,
      CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    return encode(map, rank, 3, tensor, shape, strides, element_strides);
}
