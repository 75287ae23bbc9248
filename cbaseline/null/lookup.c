#include "null.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The worker reads and clears this. Its presence also tells this library from NVIDIA's. */
EXPORT const char *cuda_overhead_unmodelled;

/* Under `exec` nobody reads that, and a program may swallow the error. */
static void name_once(const char *name) {
    static const char *named[256];
    static _Atomic size_t count;
    for (size_t i = 0; i < count && i < 256; i++)
        if (named[i] == name) return;
    named[count++ % 256] = name;
    bool is_runtime = strcmp(name, "cuGetExportTable") == 0;
    fprintf(stderr, "cuda-overhead: the null driver does not model %s%s\n", name,
            is_runtime ? ". NVRTC does without it, but the CUDA runtime cannot." : "");
}

static void trace_nothing(const char *symbol, const void *arguments, int status) {}

/* CUDA_INJECTION64_PATH is how `exec --calls` gives either driver ../calls/calls.c. */
__attribute__((constructor)) static void start_for_exec(void) {
    has_contents = getenv("_CUDA_OVERHEAD_EXEC");
    const char *path = has_contents ? getenv("CUDA_INJECTION64_PATH") : NULL;
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    void *trace = tool ? dlsym(tool, "count_call") : NULL;
    if (trace) cuda_overhead_trace = trace;
    /* An untraced entry point jumps to its model, and so leaves no frame for a sampler to name. */
    else if (getenv("_CUDA_OVERHEAD_STACKS")) cuda_overhead_trace = trace_nothing;
}

CUresult unmodelled(const char *name) {
    cuda_overhead_unmodelled = name;
    if (has_contents) name_once(name);
    return CUDA_ERROR_NOT_SUPPORTED;
}

EXPORT void (*cuda_overhead_trace)(const char *symbol, const void *arguments, int status);
bool only_succeeds;

/* A modelled function tests only for a tracer, so that this mode costs the other families nothing. */
EXPORT void cuda_overhead_only_succeed(int on) {
    only_succeeds = on;
    if (on && !cuda_overhead_trace) cuda_overhead_trace = trace_nothing;
    if (!on && cuda_overhead_trace == trace_nothing) cuda_overhead_trace = NULL;
}

CUresult no_model(const char *name) {
    if (!only_succeeds) return unmodelled(name);
    cuda_overhead_trace(name, NULL, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

/* An entry point for a function that cuda.h lacks, or NULL once all the spare ones are taken. */
static void *spare_for(const char *name) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    EntryPoint *spare = spares;
    while (spare->name && strcmp(spare->name, name) != 0) spare++;
    if (spare->function && !spare->name) spare->name = strdup(name);
    pthread_mutex_unlock(&lock);
    return spare->name ? spare->function : NULL;
}

MODEL(cuGetProcAddress, const char *name, void **function, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *result) {
    REQUIRE(name && function, INVALID_VALUE);
    *function = NULL;
    bool is_known = false;
    for (const EntryPoint *entry = entry_points; entry->name; entry++) {
        if (strcmp(entry->name, name) != 0) continue;
        is_known = true;
        if (entry->since <= version) *function = entry->function;
    }
    if (!is_known) *function = spare_for(name);
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

#define ERROR(name) \
    case name: ANSWER(text, #name)

MODEL(cuGetErrorName, CUresult error, const char **text) {
    switch (error) {
        ERROR(CUDA_SUCCESS);
        ERROR(CUDA_ERROR_INVALID_VALUE);
        ERROR(CUDA_ERROR_OUT_OF_MEMORY);
        ERROR(CUDA_ERROR_NOT_INITIALIZED);
        ERROR(CUDA_ERROR_INVALID_DEVICE);
        ERROR(CUDA_ERROR_INVALID_IMAGE);
        ERROR(CUDA_ERROR_INVALID_CONTEXT);
        ERROR(CUDA_ERROR_INVALID_HANDLE);
        ERROR(CUDA_ERROR_ILLEGAL_STATE);
        ERROR(CUDA_ERROR_NOT_FOUND);
        ERROR(CUDA_ERROR_NOT_SUPPORTED);
        ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

MODEL(cuGetErrorString, CUresult error, const char **text) {
    return MODEL_OF(cuGetErrorName)(error, text);
}
