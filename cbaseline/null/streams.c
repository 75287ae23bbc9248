/* Streams and events. Work completes at once, so a stream is always idle. */
#include "null.h"

Object *find_stream(CUstream handle) {
    static Object default_stream = {.kind = STREAM};
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return &default_stream;
    return find(handle, STREAM);
}

MODEL(cuStreamCreateWithPriority, CUstream *handle, unsigned flags, int priority) {
    NEED_CONTEXT();
    REQUIRE(handle && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    CREATE(stream, STREAM, NULL);
    stream->flags = flags;
    stream->number = priority;
    ANSWER(handle, (CUstream)stream);
}

MODEL(cuStreamCreate, CUstream *handle, unsigned flags) {
    return MODEL_OF(cuStreamCreateWithPriority)(handle, flags, 0);
}

MODEL(cuStreamDestroy, CUstream handle) {
    NEED(stream, handle, STREAM);
    destroy(stream);
    return CUDA_SUCCESS;
}

MODEL(cuStreamQuery, CUstream handle) {
    NEED_STREAM(stream, handle);
    REQUIRE(!stream->link, STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

MODEL(cuStreamSynchronize, CUstream handle) { return MODEL_OF(cuStreamQuery)(handle); }

MODEL(cuStreamGetFlags, CUstream handle, unsigned *flags) {
    NEED_STREAM(stream, handle);
    ANSWER(flags, stream->flags);
}

MODEL(cuStreamGetPriority, CUstream handle, int *priority) {
    NEED_STREAM(stream, handle);
    ANSWER(priority, (int)stream->number);
}

MODEL(cuStreamGetCtx, CUstream handle, CUcontext *context) {
    NEED_STREAM(stream, handle);
    ANSWER(context, primary_context);
}

MODEL(cuStreamGetCtx_v2, CUstream handle, CUcontext *context, CUgreenCtx *green) {
    if (green) *green = NULL;
    return MODEL_OF(cuStreamGetCtx)(handle, context);
}

MODEL(cuStreamGetGreenCtx, CUstream handle, CUgreenCtx *green) {
    NEED_STREAM(stream, handle);
    ANSWER(green, NULL);
}

MODEL(cuStreamGetDevice, CUstream handle, CUdevice *device) {
    NEED_STREAM(stream, handle);
    ANSWER(device, 0);
}

MODEL(cuStreamWaitEvent, CUstream handle, CUevent event_handle, unsigned flags) {
    NEED_STREAM(stream, handle);
    NEED(event, event_handle, EVENT);
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuEventCreate, CUevent *handle, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(handle && flags < 2 * CU_EVENT_INTERPROCESS, INVALID_VALUE);
    CREATE(event, EVENT, NULL);
    event->flags = flags;
    ANSWER(handle, (CUevent)event);
}

MODEL(cuEventDestroy, CUevent handle) {
    NEED(event, handle, EVENT);
    destroy(event);
    return CUDA_SUCCESS;
}

MODEL(cuEventRecord, CUevent handle, CUstream stream_handle) {
    NEED_STREAM(stream, stream_handle);
    NEED(event, handle, EVENT);
    event->number = 1; /* recorded */
    return CUDA_SUCCESS;
}

MODEL(cuEventQuery, CUevent handle) {
    NEED(event, handle, EVENT);
    return CUDA_SUCCESS;
}

MODEL(cuEventSynchronize, CUevent handle) { return MODEL_OF(cuEventQuery)(handle); }

MODEL(cuEventElapsedTime, float *milliseconds, CUevent start_handle, CUevent end_handle) {
    NEED(start, start_handle, EVENT);
    NEED(end, end_handle, EVENT);
    REQUIRE(start->number && end->number, INVALID_HANDLE);
    REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    ANSWER(milliseconds, 0);
}
