/* Events. One has the time of its last record in `number`, and the last host function before it in
 * `link`. capture.c has `size` and `extra`. */
#include "null.h"
#include <time.h>

/* Reading the clock would be most of a record's cost, so it is read only for a user's program. */
void record_event(Object *event, const Object *stream) {
    event->link = RARELY(host_functions_running) ? (void *)last_host_function(stream) : NULL;
    event->number = 1;
    event->size = 0;
    if (RARELY(has_contents) && !(event->flags & CU_EVENT_DISABLE_TIMING)) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        event->number = now.tv_sec * 1000000000ll + now.tv_nsec;
    }
}

static bool is_ready(const Object *event) { return !event->link || has_ended((size_t)event->link); }

MODEL(cuEventCreate, CUevent *handle, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(handle && flags < 2 * CU_EVENT_INTERPROCESS, INVALID_VALUE);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
    CREATE(event, EVENT, NULL);
    event->flags = flags;
    ANSWER(handle, (CUevent)event);
}

MODEL(cuEventDestroy, CUevent handle) { return destroy_handle(handle, EVENT); }

MODEL(cuEventRecordWithFlags, CUevent handle, CUstream stream_handle, unsigned flags) {
    NEED(event, handle, EVENT);
    NEED_STREAM(stream, stream_handle);
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL, INVALID_VALUE);
    REQUIRE(event->context == (stream->context ? stream->context : current_context), INVALID_HANDLE);
    if (RARELY(stream->link)) return capture_record(stream, event, flags);
    REQUIRE(!flags, ILLEGAL_STATE);
    record_event(event, stream);
    return CUDA_SUCCESS;
}

MODEL(cuEventRecord, CUevent handle, CUstream stream) {
    return MODEL_OF(cuEventRecordWithFlags)(handle, stream, 0);
}

MODEL(cuStreamWaitEvent, CUstream handle, CUevent event_handle, unsigned flags) {
    NEED_STREAM(stream, handle);
    NEED(event, event_handle, EVENT);
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    if (RARELY(stream->link || event->size)) return capture_wait(stream, event, flags);
    REQUIRE(!flags, ILLEGAL_STATE);
    if (RARELY(event->link)) stream->size = LARGER(stream->size, (size_t)event->link);
    return CUDA_SUCCESS;
}

MODEL(cuEventQuery, CUevent handle) {
    NEED(event, handle, EVENT);
    if (RARELY(event->size)) return refuse_captured_event(event);
    NEED_NO_CAPTURE();
    REQUIRE(is_ready(event), NOT_READY);
    return CUDA_SUCCESS;
}

MODEL(cuEventSynchronize, CUevent handle) {
    NEED(event, handle, EVENT);
    if (RARELY(event->size)) return refuse_captured_event(event);
    NEED_NO_CAPTURE();
    if (RARELY(has_contents || event->link) && event->number) complete_work((size_t)event->link);
    return CUDA_SUCCESS;
}

MODEL(cuEventElapsedTime, float *milliseconds, CUevent start_handle, CUevent end_handle) {
    REQUIRE(milliseconds, INVALID_HANDLE);
    NEED(start, start_handle, EVENT);
    NEED(end, end_handle, EVENT);
    REQUIRE(!start->size && !end->size, CAPTURED_EVENT);
    REQUIRE(start->number && end->number, INVALID_HANDLE);
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    REQUIRE(is_ready(start) && is_ready(end), NOT_READY);
    ANSWER(milliseconds, (end->number - start->number) / 1e6);
}
