#include "null.h"
#include <stdio.h>
#include <string.h>

_Atomic bool initialised;
PER_THREAD CUcontext current_context;
static char context_storage;
const CUcontext primary_context = (CUcontext)&context_storage;
static _Atomic int retains;

/* The stack below the current context. Some releases of core push one context over and over. */
enum { MOST_COVERED = 64 };
typedef struct {
    CUcontext context;
    long times;
} Covered;
static __thread Covered covered[MOST_COVERED];
static PER_THREAD int depth;

MODEL(cuInit, unsigned flags) {
    REQUIRE(flags == 0, INVALID_VALUE);
    initialised = true;
    return CUDA_SUCCESS;
}

MODEL(cuDriverGetVersion, int *version) { ANSWER(version, CUDA_VERSION); }

MODEL(cuDeviceGetCount, int *count) {
    NEED_INIT();
    ANSWER(count, 1);
}

MODEL(cuDeviceGet, CUdevice *device, int ordinal) {
    NEED_DEVICE(ordinal);
    ANSWER(device, 0);
}

MODEL(cuDeviceGetName, char *name, int size, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(name && size > 0, INVALID_VALUE);
    snprintf(name, size, "null driver");
    return CUDA_SUCCESS;
}

MODEL(cuDeviceTotalMem, size_t *bytes, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(bytes, WINDOW);
}

MODEL(cuDeviceGetUuid, CUuuid *uuid, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(uuid, (CUuuid){{0}});
}

MODEL(cuDeviceGetPCIBusId, char *id, int size, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(id && size > 0, INVALID_VALUE);
    snprintf(id, size, "0000:00:00.0");
    return CUDA_SUCCESS;
}

MODEL(cuDeviceGetAttribute, int *value, CUdevice_attribute attribute, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    switch (attribute) {
    /* The lowest capability that runs every operation. */
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: ANSWER(value, 10);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: ANSWER(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: ANSWER(value, 48 << 10);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: ANSWER(value, 227 << 10);
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: ANSWER(value, 32);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: ANSWER(value, 1);
    default: ANSWER(value, 0);
    }
}

MODEL(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device) {
    NEED_DEVICE(device);
    retains++;
    ANSWER(context, primary_context);
}

MODEL(cuDevicePrimaryCtxRelease, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(retains > 0, INVALID_CONTEXT);
    if (--retains == 0) current_context = NULL;
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetCurrent, CUcontext *context) {
    NEED_INIT();
    ANSWER(context, current_context);
}

static inline bool is_context(CUcontext context) {
    return context == primary_context ? retains > 0 : find(context, CONTEXT) != NULL;
}

MODEL(cuCtxSetCurrent, CUcontext context) {
    NEED_INIT();
    REQUIRE(!context || is_context(context), INVALID_CONTEXT);
    current_context = context;
    return CUDA_SUCCESS;
}

MODEL(cuCtxPushCurrent, CUcontext context) {
    REQUIRE(context, INVALID_VALUE);
    CUcontext before = current_context;
    bool is_repeat = depth && covered[depth - 1].context == before;
    if (before && !is_repeat && depth == MOST_COVERED) return unmodelled("so deep a stack of contexts");
    TRY(MODEL_OF(cuCtxSetCurrent)(context));
    if (is_repeat) covered[depth - 1].times++;
    else if (before) covered[depth++] = (Covered){before, 1};
    return CUDA_SUCCESS;
}

MODEL(cuCtxPopCurrent, CUcontext *context) {
    NEED_CONTEXT();
    if (context) *context = current_context;
    current_context = depth ? covered[depth - 1].context : NULL;
    if (depth && --covered[depth - 1].times == 0) depth--;
    return CUDA_SUCCESS;
}

/* What a context makes is not tied to it: any context can use it, and it outlasts them all. */
MODEL(cuCtxCreate, CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(handle, INVALID_VALUE);
    CREATE(context, CONTEXT, NULL);
    *handle = (CUcontext)context;
    return MODEL_OF(cuCtxPushCurrent)(*handle);
}

MODEL(cuCtxDestroy, CUcontext handle) {
    REQUIRE(find(handle, CONTEXT), INVALID_CONTEXT);
    if (handle == current_context) TRY(MODEL_OF(cuCtxPopCurrent)(NULL));
    return destroy_handle(handle, CONTEXT);
}

MODEL(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer) {
    NEED_DEVICE(device);
    NEED_DEVICE(peer);
    ANSWER(can, 0);
}

MODEL(cuCtxGetDevice, CUdevice *device) {
    NEED_CONTEXT();
    ANSWER(device, 0);
}

MODEL(cuCtxGetDevice_v2, CUdevice *device, CUcontext context) {
    NEED_INIT();
    REQUIRE(is_context(context ? context : current_context), INVALID_CONTEXT);
    ANSWER(device, 0);
}

MODEL(cuCtxGetApiVersion, CUcontext context, unsigned *version) {
    CUdevice device;
    TRY(MODEL_OF(cuCtxGetDevice_v2)(&device, context));
    ANSWER(version, 3020);
}

MODEL(cuCtxSynchronize, void) {
    NEED_CONTEXT();
    return CUDA_SUCCESS;
}

MODEL(cuCtxSynchronize_v2, CUcontext context) {
    CUdevice device;
    return MODEL_OF(cuCtxGetDevice_v2)(&device, context);
}

MODEL(cuCtxGetStreamPriorityRange, int *least, int *greatest) {
    NEED_CONTEXT();
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return CUDA_SUCCESS;
}
