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
