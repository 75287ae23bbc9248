#include "twins.h"

enum { MAX_ARGUMENTS = 512 };

/* `values` holds `count` arguments of `size` bytes each. */
static inline void point_at(void **arguments, unsigned char *values, int count, size_t size) {
    for (int i = 0; i < count; i++) arguments[i] = values + i * size;
}

TWIN(launch_packed, CUfunction kernel, CUstream stream, void **arguments) {
    REPEAT(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

TWIN(launch_packing, CUfunction kernel, CUstream stream, void *values, int count, size_t size) {
    void *arguments[MAX_ARGUMENTS];
    CHECK(count > MAX_ARGUMENTS);
    EACH_CALL {
        point_at(arguments, values, count, size);
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    }
}

static inline CUlaunchConfig one_thread(CUstream stream) {
    return (CUlaunchConfig){.gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
                            .blockDimX = 1, .blockDimY = 1, .blockDimZ = 1, .hStream = stream};
}

TWIN(launch_reused_config, CUfunction kernel, CUstream stream) {
    CUlaunchConfig config = one_thread(stream);
    REPEAT(cuLaunchKernelEx(&config, kernel, NULL, NULL));
}

TWIN(launch_rebuilt_config, CUfunction kernel, CUstream stream) {
    EACH_CALL {
        CUlaunchConfig config = one_thread(stream);
        CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
    }
}

TWIN(launch_with_shared_memory, CUfunction kernel, CUstream stream, unsigned bytes) {
    EACH_CALL {
        CUlaunchConfig config = one_thread(stream);
        config.sharedMemBytes = bytes;
        CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
    }
}

/* For an attribute whose value is an int or an enum, as `priority` is. */
TWIN(launch_with_attribute, CUfunction kernel, CUstream stream, CUlaunchAttributeID id, int value) {
    EACH_CALL {
        CUlaunchAttribute attribute = {.id = id, .value.priority = value};
        CUlaunchConfig config = one_thread(stream);
        config.attrs = &attribute, config.numAttrs = 1;
        CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
    }
}

TWIN(launch_in_cluster, CUfunction kernel, CUstream stream) {
    EACH_CALL {
        CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                       .value.clusterDim = {1, 1, 1}};
        CUlaunchConfig config = one_thread(stream);
        config.attrs = &attribute, config.numAttrs = 1;
        CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
    }
}
