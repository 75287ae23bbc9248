#include "twins.h"

TWIN(event_create_destroy, unsigned flags) {
    CUevent event;
    EACH_CALL {
        CHECK(cuEventCreate(&event, flags));
        CHECK(cuEventDestroy(event));
    }
}

TWIN(event_record, CUevent event, CUstream stream) { REPEAT(cuEventRecord(event, stream)); }

TWIN(event_query, CUevent event) { REPEAT(cuEventQuery(event)); }

TWIN(event_synchronize, CUevent event) { REPEAT(cuEventSynchronize(event)); }

TWIN(event_elapsed_time, CUevent start, CUevent end) {
    float milliseconds;
    REPEAT(cuEventElapsedTime(&milliseconds, start, end));
}
