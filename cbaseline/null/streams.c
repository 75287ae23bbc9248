/* Streams. Work completes at once, so a stream is idle unless a host function has blocked.
 *
 * A stream has its priority in `number`, its last host function in `size`, and any attributes that were
 * set in `data`. capture.c has `link` and `extra`. */
#include "null.h"
#include <string.h>

Object legacy_stream = {.kind = STREAM, .id = 1};
static PER_THREAD Object *own_stream;

/* Each thread's default stream outlasts the thread, and is never mistaken for a handle. */
Object *default_stream(CUstream handle) {
    if (!has_a_context()) return NULL;
    if (!handle || handle == CU_STREAM_LEGACY) return &legacy_stream;
    if (handle != CU_STREAM_PER_THREAD) return NULL;
    if (!own_stream && (own_stream = create(STREAM, NULL))) own_stream->context = NULL;
    return own_stream;
}

CUresult why_no_stream(CUstream handle) {
    NEED_CONTEXT();
    return CUDA_ERROR_INVALID_HANDLE;
}

static int clamped(int priority) { return priority > 0 ? 0 : LARGER(priority, GREATEST_PRIORITY); }

MODEL(cuStreamCreateWithPriority, CUstream *handle, unsigned flags, int priority) {
    NEED_CONTEXT();
    REQUIRE(handle && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    CREATE(stream, STREAM, NULL);
    stream->flags = flags;
    stream->number = clamped(priority);
    ANSWER(handle, (CUstream)stream);
}

MODEL(cuStreamCreate, CUstream *handle, unsigned flags) {
    return MODEL_OF(cuStreamCreateWithPriority)(handle, flags, 0);
}

MODEL(cuStreamDestroy, CUstream handle) { return destroy_handle(handle, STREAM); }

MODEL(cuStreamQuery, CUstream handle) {
    NEED_STREAM(stream, handle);
    if (RARELY(stream->link)) return refuse_while_capturing(stream);
    NEED_NO_CAPTURE();
    REQUIRE(!host_functions_running || has_ended(last_host_function(stream)), NOT_READY);
    return CUDA_SUCCESS;
}

MODEL(cuStreamSynchronize, CUstream handle) {
    NEED_STREAM(stream, handle);
    if (RARELY(stream->link)) return refuse_while_capturing(stream);
    NEED_NO_CAPTURE();
    if (RARELY(has_contents || host_functions_running)) complete_work(last_host_function(stream));
    return CUDA_SUCCESS;
}

MODEL(cuStreamGetFlags, CUstream handle, unsigned *flags) {
    NEED_STREAM(stream, handle);
    ANSWER(flags, stream->flags);
}

MODEL(cuStreamGetPriority, CUstream handle, int *priority) {
    NEED_STREAM(stream, handle);
    ANSWER(priority, (int)stream->number);
}

MODEL(cuStreamGetId, CUstream handle, unsigned long long *id) {
    NEED_STREAM(stream, handle);
    ANSWER(id, stream->id);
}

MODEL(cuStreamGetCtx, CUstream handle, CUcontext *context) {
    NEED_STREAM(stream, handle);
    ANSWER(context, stream->context ? stream->context : current_context);
}

MODEL(cuStreamGetCtx_v2, CUstream handle, CUcontext *context, CUgreenCtx *green) {
    CUcontext unasked;
    IF_ASKED(green, NULL);
    return MODEL_OF(cuStreamGetCtx)(handle, context || !green ? context : &unasked);
}

MODEL(cuStreamGetGreenCtx, CUstream handle, CUgreenCtx *green) {
    NEED_STREAM(stream, handle);
    ANSWER(green, NULL);
}

MODEL(cuStreamGetDevice, CUstream handle, CUdevice *device) {
    NEED_STREAM(stream, handle);
    ANSWER(device, 0);
}

typedef struct {
    CUaccessPolicyWindow window;
    CUsynchronizationPolicy policy;
    CUlaunchMemSyncDomainMap domains;
    CUlaunchMemSyncDomain domain;
} Attributes;

static Attributes *attributes_of(Object *stream) {
    static const Attributes first = {.policy = -1, .domains = {0, 1}};
    if (!stream->data) memcpy(stream->data = resized(NULL, sizeof first), &first, sizeof first);
    return stream->data;
}

MODEL(cuStreamGetAttribute, CUstream handle, CUstreamAttrID attribute, CUstreamAttrValue *value) {
    NEED_STREAM(stream, handle);
    REQUIRE(value, INVALID_VALUE);
    const Attributes *own = attributes_of(stream);
    switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW: value->accessPolicyWindow = own->window; break;
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY: value->syncPolicy = own->policy; break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY: value->priority = stream->number; break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: value->memSyncDomainMap = own->domains; break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: value->memSyncDomain = own->domain; break;
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return unmodelled("this attribute of a stream");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

MODEL(cuStreamSetAttribute, CUstream handle, CUstreamAttrID attribute, const CUstreamAttrValue *value) {
    NEED_STREAM(stream, handle);
    REQUIRE(value, INVALID_VALUE);
    Attributes *own = attributes_of(stream);
    switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        REQUIRE(value->accessPolicyWindow.num_bytes <= (size_t)DEVICE(MAX_ACCESS_POLICY_WINDOW_SIZE), INVALID_VALUE);
        own->window = value->accessPolicyWindow;
        break;
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
        REQUIRE(value->syncPolicy >= CU_SYNC_POLICY_AUTO, INVALID_VALUE);
        REQUIRE(value->syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC, INVALID_VALUE);
        own->policy = value->syncPolicy;
        break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY: stream->number = clamped(value->priority); break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
        REQUIRE(LARGER(value->memSyncDomainMap.default_, value->memSyncDomainMap.remote) < DEVICE(MEM_SYNC_DOMAIN_COUNT),
                INVALID_VALUE);
        own->domains = value->memSyncDomainMap;
        break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
        REQUIRE(value->memSyncDomain <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE, INVALID_VALUE);
        own->domain = value->memSyncDomain;
        break;
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return unmodelled("this attribute of a stream");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

MODEL(cuStreamCopyAttributes, CUstream to_handle, CUstream from_handle) {
    NEED_STREAM(to, to_handle);
    NEED_STREAM(from, from_handle);
    *attributes_of(to) = *attributes_of(from);
    to->number = from->number;
    return CUDA_SUCCESS;
}

static CUresult write_value(CUstream handle, CUdeviceptr to, const void *value, size_t size, unsigned flags) {
    NEED_STREAM(stream, handle);
    REQUIRE(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER, INVALID_VALUE);
    REQUIRE(to % size == 0 && find_memory(to, size), INVALID_VALUE);
    if (stream->link) return unmodelled("capturing the write of a value");
    return has_contents ? copy_contents(to, (CUdeviceptr)value, size) : CUDA_SUCCESS;
}

MODEL(cuStreamWriteValue32, CUstream handle, CUdeviceptr to, cuuint32_t value, unsigned flags) {
    return write_value(handle, to, &value, sizeof value, flags);
}

MODEL(cuStreamWriteValue64, CUstream handle, CUdeviceptr to, cuuint64_t value, unsigned flags) {
    return write_value(handle, to, &value, sizeof value, flags);
}
