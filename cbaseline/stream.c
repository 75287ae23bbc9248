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
