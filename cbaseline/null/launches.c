/* Launches. A launch is checked, and then captured, or taken as having written all that it could. */
#include "null.h"
#include <string.h>

#define OWN(kernel, name) (unsigned)((const Signature *)(kernel)->data)->attributes[CU_FUNC_ATTRIBUTE_##name]
typedef CUDA_KERNEL_NODE_PARAMS_v3 Launch;

const char *packed_arguments(void **extra) {
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) return extra[1];
    return NULL;
}

/* Subtracting one makes a size of zero too large. */
static inline CUresult check(const Object *kernel, const Launch *launch) {
    REQUIRE(launch->gridDimX - 1 < LIMIT_MAX_GRID_DIM_X && launch->gridDimY - 1 < LIMIT_MAX_GRID_DIM_Y &&
            launch->gridDimZ - 1 < LIMIT_MAX_GRID_DIM_Z && launch->blockDimZ <= LIMIT_MAX_BLOCK_DIM_Z, INVALID_VALUE);
    uint64_t threads = (uint64_t)launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    REQUIRE(threads - 1 < OWN(kernel, MAX_THREADS_PER_BLOCK), INVALID_VALUE);
    REQUIRE(launch->sharedMemBytes <= OWN(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES), INVALID_VALUE);
    if (RARELY(launch->extra)) REQUIRE(!launch->kernelParams && (!kernel->number || packed_arguments(launch->extra)), INVALID_VALUE);
    else REQUIRE(launch->kernelParams || !kernel->number, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult check_launch(const Launch *launch) { return check((Object *)launch->func, launch); }

/* A kernel can write to host memory that it is given, also within a struct, and the host reads that
 * with no copy. */
void spoil_what_it_reaches(const Launch *launch) {
    const Object *kernel = find_kernel(launch->func);
    const char *packed = packed_arguments(launch->extra);
    spoil_device_memory();
    for (int i = 0; kernel && i < kernel->number; i++) {
        Parameter parameter = ((const Signature *)kernel->data)->parameters[i];
        const char *value = packed ? packed + parameter.offset : launch->kernelParams[i];
        for (size_t at = 0; at + sizeof(CUdeviceptr) <= parameter.size; at += sizeof(CUdeviceptr)) {
            CUdeviceptr pointer;
            memcpy(&pointer, value + at, sizeof pointer);
            if (pointer && !in_device_range(pointer)) spoil_host_memory(pointer);
        }
    }
}

__attribute__((noinline)) static CUresult capture_or_run(Object *stream, Launch launch) {
    if (!stream->link) return spoil_what_it_reaches(&launch), CUDA_SUCCESS;
    launch.func = (CUfunction)function_of((Object *)launch.func);
    return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = launch});
}

static CUresult check_cooperative(const Object *kernel, const CUlaunchConfig *c) {
    int each = blocks_on_a_multiprocessor(kernel, c->blockDimX * c->blockDimY * c->blockDimZ, c->sharedMemBytes);
    uint64_t blocks = (uint64_t)c->gridDimX * c->gridDimY * c->gridDimZ;
    REQUIRE(blocks <= (uint64_t)each * DEVICE(MULTIPROCESSOR_COUNT), COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

__attribute__((noinline)) static CUresult check_attributes(const Object *kernel, CUlaunchConfig config) {
    REQUIRE(config.attrs || !config.numAttrs, INVALID_VALUE);
    for (unsigned i = 0; i < config.numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config.attrs[i];
        REQUIRE(attribute->id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, INVALID_VALUE);
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative)
            TRY(check_cooperative(kernel, &config));
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
            return unmodelled("a kernel node that the device can update");
    }
    return check_cluster(kernel, &config, &(unsigned){0});
}

static inline CUresult launch(const CUlaunchConfig *c, CUfunction function, void **arguments, void **extra) {
    NEED_STREAM(stream, c->hStream);
    Object *kernel = find_kernel(function);
    REQUIRE(kernel, INVALID_HANDLE);
    Launch whole = {function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY, c->blockDimZ,
                    c->sharedMemBytes, arguments, extra, NULL, NULL};
    TRY(check(kernel, &whole));
    if (RARELY(c->numAttrs || OWN(kernel, REQUIRED_CLUSTER_WIDTH))) TRY(check_attributes(kernel, *c));
    return RARELY(stream->link || has_contents) ? capture_or_run(stream, whole) : CUDA_SUCCESS;
}

MODEL(cuLaunchKernelEx, const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    REQUIRE(config, INVALID_VALUE);
    return launch(config, function, arguments, extra);
}

MODEL(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
      unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra) {
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0};
    return launch(&config, function, arguments, extra);
}

MODEL(cuLaunchCooperativeKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
      unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &attribute, 1};
    return MODEL_OF(cuLaunchKernelEx)(&config, function, arguments, NULL);
}
