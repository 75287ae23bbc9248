/* The one device. Its attributes and its memory are those of the GPU in device.json. */
#include "null.h"
#include <stdio.h>

_Atomic bool initialised;
#pragma GCC diagnostic ignored "-Woverride-init" /* some attributes have two names */
const int device_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {DEVICE_ATTRIBUTES};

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

static CUresult answer_in_text(char *out, int size, const char *text) {
    REQUIRE(out && size > 0, INVALID_VALUE);
    snprintf(out, size, "%s", text);
    return CUDA_SUCCESS;
}

MODEL(cuDeviceGetName, char *name, int size, CUdevice device) {
    NEED_DEVICE(device);
    return answer_in_text(name, size, "null driver");
}

MODEL(cuDeviceTotalMem, size_t *bytes, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(bytes, TOTAL_MEMORY);
}

MODEL(cuDeviceGetUuid, CUuuid *uuid, CUdevice device) {
    NEED_DEVICE(device);
    ANSWER(uuid, (CUuuid){"null driver"});
}

MODEL(cuDeviceGetPCIBusId, char *id, int size, CUdevice device) {
    NEED_DEVICE(device);
    return answer_in_text(id, size, "0000:00:00.0");
}

MODEL(cuDeviceGetByPCIBusId, CUdevice *device, const char *id) {
    NEED_INIT();
    unsigned parts[3] = {0};
    REQUIRE(id && sscanf(id, "%x:%x:%x", parts, parts + 1, parts + 2) >= 2, INVALID_VALUE);
    REQUIRE(!(parts[0] | parts[1] | parts[2]), INVALID_DEVICE);
    ANSWER(device, 0);
}

MODEL(cuDeviceGetAttribute, int *value, CUdevice_attribute attribute, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    ANSWER(value, device_attributes[attribute]);
}

MODEL(cuDeviceComputeCapability, int *major, int *minor, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(major, INVALID_VALUE);
    *major = DEVICE(COMPUTE_CAPABILITY_MAJOR);
    ANSWER(minor, DEVICE(COMPUTE_CAPABILITY_MINOR));
}

MODEL(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer) {
    NEED_DEVICE(device);
    NEED_DEVICE(peer);
    ANSWER(can, 0);
}

MODEL(cuModuleGetLoadingMode, CUmoduleLoadingMode *mode) {
    NEED_INIT();
    ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

/* The host has one NUMA node. */
CUresult check_location(CUmemLocation location) {
    switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: REQUIRE(location.id == 0, INVALID_DEVICE); break;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA: REQUIRE(location.id == 0, INVALID_VALUE); break;
    case CU_MEM_LOCATION_TYPE_HOST:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}
