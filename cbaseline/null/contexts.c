/* Contexts. One has its `flags`, its cache's setting in `size`, and any changed limits in `data`. */
#include "null.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

PER_THREAD CUcontext current_context;
/* It keeps its handle while it is inactive. `number` counts who has retained it. */
static Object *primary;
static const size_t first_limits[] = {CONTEXT_LIMITS};
enum { LIMITS = sizeof first_limits / sizeof *first_limits };

/* The stack below the current context. Some releases of core push one context over and over. */
typedef struct {
    size_t depth, room;
    struct {
        CUcontext context;
        long times;
    } covered[];
} Stack;
static PER_THREAD Stack *stack;
static pthread_key_t frees_the_stack;

static void free_stack(void *unused) {
    free(stack);
    stack = NULL;
}

__attribute__((constructor)) static void make_primary_context(void) {
    primary = create(INACTIVE_CONTEXT, NULL);
    pthread_key_create(&frees_the_stack, free_stack);
}

CUresult why_no_context(void) {
    NEED_INIT();
    return current_context ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
}

/* NULL stands for the current one. */
static CUresult check_context(CUcontext context) {
    if (context) REQUIRE(find(context, CONTEXT), CONTEXT_IS_DESTROYED);
    else NEED_CONTEXT();
    return CUDA_SUCCESS;
}

#define NEED_CURRENT(name) \
    NEED_CONTEXT();        \
    Object *name = (Object *)current_context

/* Libraries, pools, graphs, virtual memory and what a pool has given out belong to no context. */
static void destroy_what_it_made(Object *context) {
    for (Object *each = objects; each < objects_end(); each++) {
        if (each->kind == UNUSED || each->context != (CUcontext)context) continue;
        bool is_plain = !each->link && !(each->flags & OF_A_GRAPH);
        switch (each->kind) {
        case HOST_MEMORY:
            if (is_plain) destroy_host_memory(each);
            break;
        case DEVICE_MEMORY:
            if (is_plain && !each->owner) destroy(each);
            break;
        case STREAM: case EVENT: case MODULE: case ARRAY: case MIPMAPPED_ARRAY: case TEXTURE: case SURFACE:
            if (!each->owner) destroy(each);
            break;
        default: break;
        }
    }
    free(context->data);
    context->data = NULL;
}

static CUresult check_flags(unsigned flags) {
    unsigned scheduling = flags & CU_CTX_SCHED_MASK;
    REQUIRE(flags <= CU_CTX_FLAGS_MASK && !(scheduling & (scheduling - 1)), INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(context, INVALID_VALUE);
    ADD_ATOMICALLY(primary->number, 1);
    if (RARELY(primary->kind != CONTEXT)) primary->kind = CONTEXT;
    ANSWER(context, (CUcontext)primary);
}

MODEL(cuDevicePrimaryCtxReset, CUdevice device) {
    NEED_DEVICE(device);
    destroy_what_it_made(primary);
    primary->kind = INACTIVE_CONTEXT;
    primary->flags = 0;
    return CUDA_SUCCESS;
}

MODEL(cuDevicePrimaryCtxRelease, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(primary->number > 0, INVALID_CONTEXT);
    return ADD_ATOMICALLY(primary->number, -1) ? CUDA_SUCCESS : MODEL_OF(cuDevicePrimaryCtxReset)(device);
}

MODEL(cuDevicePrimaryCtxGetState, CUdevice device, unsigned *flags, int *is_active) {
    NEED_DEVICE(device);
    REQUIRE(flags, INVALID_VALUE);
    *flags = primary->flags;
    ANSWER(is_active, primary->kind == CONTEXT);
}

MODEL(cuDevicePrimaryCtxSetFlags, CUdevice device, unsigned flags) {
    NEED_DEVICE(device);
    TRY(check_flags(flags));
    primary->flags = flags;
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetCurrent, CUcontext *context) {
    NEED_INIT();
    ANSWER(context, current_context);
}

/* Takes the place of the top of the stack. NULL pops it. */
MODEL(cuCtxSetCurrent, CUcontext context) {
    NEED_INIT();
    if (!context) return current_context ? MODEL_OF(cuCtxPopCurrent)(NULL) : CUDA_SUCCESS;
    REQUIRE(context == (CUcontext)primary || find(context, CONTEXT), INVALID_CONTEXT);
    current_context = context;
    return CUDA_SUCCESS;
}

__attribute__((noinline)) static void grow_stack(void) {
    size_t room = stack ? 2 * stack->room : 8;
    stack = resized(stack, sizeof *stack + room * sizeof *stack->covered);
    stack->room = room;
    pthread_setspecific(frees_the_stack, stack);
}

MODEL(cuCtxPushCurrent, CUcontext context) {
    REQUIRE(context, INVALID_VALUE);
    CUcontext before = current_context;
    TRY(MODEL_OF(cuCtxSetCurrent)(context));
    if (!before) return CUDA_SUCCESS;
    if (RARELY(!stack || stack->depth == stack->room)) grow_stack();
    if (stack->depth && stack->covered[stack->depth - 1].context == before) {
        stack->covered[stack->depth - 1].times++;
    } else {
        stack->covered[stack->depth].context = before;
        stack->covered[stack->depth++].times = 1;
    }
    return CUDA_SUCCESS;
}

MODEL(cuCtxPopCurrent, CUcontext *context) {
    NEED_CONTEXT();
    IF_ASKED(context, current_context);
    bool has_more = stack && stack->depth;
    current_context = has_more ? stack->covered[stack->depth - 1].context : NULL;
    if (has_more && --stack->covered[stack->depth - 1].times == 0) stack->depth--;
    return CUDA_SUCCESS;
}

MODEL(cuCtxCreate, CUcontext *handle, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    NEED_DEVICE(device);
    REQUIRE(handle, INVALID_VALUE);
    TRY(check_flags(flags));
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return unmodelled("a context with an affinity or for graphics");
    CREATE(context, CONTEXT, NULL);
    context->flags = flags;
    *handle = (CUcontext)context;
    return MODEL_OF(cuCtxPushCurrent)(*handle);
}

MODEL(cuCtxDestroy, CUcontext handle) {
    REQUIRE(handle, INVALID_VALUE);
    Object *context = find(handle, CONTEXT);
    REQUIRE(context && context != primary, INVALID_CONTEXT);
    if (handle == current_context) TRY(MODEL_OF(cuCtxPopCurrent)(NULL));
    destroy_what_it_made(context);
    destroy(context);
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetDevice, CUdevice *device) { return MODEL_OF(cuCtxGetDevice_v2)(device, NULL); }

MODEL(cuCtxGetDevice_v2, CUdevice *device, CUcontext context) {
    if (context || !current_context) TRY(check_context(context));
    ANSWER(device, 0);
}

MODEL(cuCtxGetApiVersion, CUcontext context, unsigned *version) {
    TRY(check_context(context));
    ANSWER(version, 3020);
}

MODEL(cuCtxGetId, CUcontext context, unsigned long long *id) {
    TRY(check_context(context));
    ANSWER(id, ((Object *)(context ? context : current_context))->id);
}

MODEL(cuCtxGetFlags, unsigned *flags) {
    NEED_CURRENT(context);
    ANSWER(flags, context->flags | (context == primary ? CU_CTX_MAP_HOST : 0));
}

MODEL(cuCtxSetFlags, unsigned flags) {
    NEED_CURRENT(context);
    TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetLimit, size_t *value, CUlimit limit) {
    NEED_CURRENT(context);
    REQUIRE(limit < CU_LIMIT_MAX, INVALID_VALUE);
    REQUIRE((unsigned)limit < LIMITS && first_limits[limit] != NO_LIMIT, UNSUPPORTED_LIMIT);
    ANSWER(value, (context->data ? (size_t *)context->data : first_limits)[limit]);
}

MODEL(cuCtxSetLimit, CUlimit limit, size_t value) {
    size_t before;
    TRY(MODEL_OF(cuCtxGetLimit)(&before, limit));
    if (limit > CU_LIMIT_PERSISTING_L2_CACHE_SIZE) return unmodelled("setting this limit");
    Object *context = (Object *)current_context;
    if (!context->data) memcpy(context->data = resized(NULL, sizeof first_limits), first_limits, sizeof first_limits);
    ((size_t *)context->data)[limit] = value;
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetCacheConfig, CUfunc_cache *setting) {
    NEED_CURRENT(context);
    ANSWER(setting, context->size);
}

MODEL(cuCtxSetCacheConfig, CUfunc_cache setting) {
    NEED_CURRENT(context);
    REQUIRE(setting <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE);
    context->size = setting;
    return CUDA_SUCCESS;
}

MODEL(cuCtxSynchronize, void) { return MODEL_OF(cuCtxSynchronize_v2)(NULL); }

MODEL(cuCtxSynchronize_v2, CUcontext context) {
    TRY(check_context(context));
    if (RARELY(captures)) TRY(refuse_to_wait_for_captures());
    if (RARELY(has_contents || host_functions_running)) complete_work(EVERY_HOST_FUNCTION);
    return CUDA_SUCCESS;
}

MODEL(cuCtxGetStreamPriorityRange, int *least, int *greatest) {
    NEED_CONTEXT();
    IF_ASKED(least, 0);
    IF_ASKED(greatest, GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}
