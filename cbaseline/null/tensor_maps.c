/* Tensor maps are checked, and hold nothing. */
#include "null.h"
#include <string.h>

static CUresult encode(CUtensorMap *map, cuuint32_t rank, cuuint32_t lowest_rank, void *tensor,
                       const cuuint64_t *shape, const cuuint64_t *strides,
                       const cuuint32_t *element_strides) {
    NEED_CONTEXT();
    REQUIRE(map && shape && element_strides && rank >= lowest_rank && rank <= 5, INVALID_VALUE);
    REQUIRE((uintptr_t)tensor % 16 == 0, INVALID_VALUE);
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
    REQUIRE(box && rank <= 5, INVALID_VALUE);
    for (cuuint32_t i = 0; i < rank; i++) REQUIRE(box[i] - 1 < 256, INVALID_VALUE);
    REQUIRE(type <= CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, INVALID_VALUE);
    static const unsigned char bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};
    REQUIRE(interleave || !rank || box[0] * bits[type] % 128 == 0, INVALID_VALUE);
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

MODEL(cuTensorMapReplaceAddress, CUtensorMap *map, void *tensor) {
    NEED_CONTEXT();
    REQUIRE(map && (uintptr_t)tensor % 16 == 0, INVALID_VALUE);
    return CUDA_SUCCESS;
}
