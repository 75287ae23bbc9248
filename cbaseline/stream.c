#include "twins.h"

TWIN(stream_create_destroy, unsigned flags) {
    CUstream stream;
    EACH_CALL {
        CHECK(cuStreamCreate(&stream, flags));
        CHECK(cuStreamDestroy(stream));
    }
}

TWIN(stream_query, CUstream stream) { REPEAT(cuStreamQuery(stream)); }

TWIN(stream_synchronize, CUstream stream) { REPEAT(cuStreamSynchronize(stream)); }

TWIN(stream_wait_event, CUstream stream, CUevent event) {
    REPEAT(cuStreamWaitEvent(stream, event, 0));
}

TWIN(stream_from_handle, size_t handle) { EACH_CALL KEEP((CUstream)handle); }

TWIN(stream_get_device, CUstream stream) {
    CUdevice device;
    REPEAT(cuStreamGetDevice(stream, &device));
}

TWIN(stream_address, CUstream stream) { EACH_CALL KEEP(&stream); }

TWIN(stream_record_new_event, CUstream stream, unsigned flags) {
    CUevent event;
    EACH_CALL {
        CHECK(cuEventCreate(&event, flags));
        CHECK(cuEventRecord(event, stream));
        CHECK(cuEventDestroy(event));
    }
}
