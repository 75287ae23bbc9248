#include "twins.h"
#include <cuda_runtime_api.h>

TWIN(runtime_get_device) {
    int device;
    REPEAT(cudaGetDevice(&device));
}

TWIN(runtime_set_device) { REPEAT(cudaSetDevice(0)); }

TWIN(runtime_stream_query, cudaStream_t stream) { REPEAT(cudaStreamQuery(stream)); }

TWIN(runtime_event_record, cudaEvent_t event, cudaStream_t stream) {
    REPEAT(cudaEventRecord(event, stream));
}

TWIN(runtime_malloc_free_async, size_t size, cudaStream_t stream) {
    void *memory;
    EACH_CALL {
        CHECK(cudaMallocAsync(&memory, size, stream));
        CHECK(cudaFreeAsync(memory, stream));
    }
}

TWIN(runtime_event_query, cudaEvent_t event) { REPEAT(cudaEventQuery(event)); }

TWIN(runtime_event_synchronize, cudaEvent_t event) { REPEAT(cudaEventSynchronize(event)); }

TWIN(runtime_event_create_destroy) {
    cudaEvent_t event;
    EACH_CALL {
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        CHECK(cudaEventDestroy(event));
    }
}

TWIN(runtime_stream_synchronize, cudaStream_t stream) { REPEAT(cudaStreamSynchronize(stream)); }

TWIN(runtime_stream_wait_event, cudaStream_t stream, cudaEvent_t event) {
    REPEAT(cudaStreamWaitEvent(stream, event, 0));
}

TWIN(runtime_device_get_attribute, enum cudaDeviceAttr attribute) {
    int value;
    REPEAT(cudaDeviceGetAttribute(&value, attribute, 0));
}

TWIN(runtime_copy_async, void *to, void *from, size_t size, enum cudaMemcpyKind kind,
     cudaStream_t stream) {
    REPEAT(cudaMemcpyAsync(to, from, size, kind, stream));
}

TWIN(runtime_memset_async, void *memory, size_t size, cudaStream_t stream) {
    REPEAT(cudaMemsetAsync(memory, 0, size, stream));
}
