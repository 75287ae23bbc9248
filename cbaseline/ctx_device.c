#include "twins.h"

TWIN(ctx_get_current) {
    CUcontext context;
    REPEAT(cuCtxGetCurrent(&context));
}

TWIN(ctx_set_current, CUcontext context) { REPEAT(cuCtxSetCurrent(context)); }

TWIN(ctx_get_device) {
    CUdevice device;
    REPEAT(cuCtxGetDevice(&device));
}

TWIN(device_get) {
    CUdevice device;
    REPEAT(cuDeviceGet(&device, 0));
}

TWIN(device_get_attribute, CUdevice_attribute attribute, CUdevice device) {
    int value;
    REPEAT(cuDeviceGetAttribute(&value, attribute, device));
}

TWIN(primary_ctx_retain, CUdevice device) {
    CUcontext context;
    EACH_CALL {
        CHECK(cuDevicePrimaryCtxRetain(&context, device));
        CHECK(cuDevicePrimaryCtxRelease(device));
    }
}

TWIN(ctx_push_pop, CUcontext context) {
    CUcontext popped;
    EACH_CALL {
        CHECK(cuCtxPushCurrent(context));
        CHECK(cuCtxPopCurrent(&popped));
    }
}
