/* Finding a function by its name, and saying what is not modelled. */
#include "null.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The worker reads and clears this. Its presence also tells this library from NVIDIA's. */
EXPORT const char *cuda_overhead_unmodelled;

static const char RUNTIME_TABLES[] = "cuGetExportTable", OTHER_TABLES[] = "another table";

/* Under `exec` nobody reads that, and a program may swallow the error. */
static void name_once(const char *name) {
    static const char *named[256];
    static _Atomic size_t count;
    for (size_t i = 0; i < count && i < 256; i++)
        if (named[i] == name) return;
    named[count++ % 256] = name;
    if (name == RUNTIME_TABLES)
        fputs("cuda-overhead: this program needs a GPU. It uses the CUDA runtime, which asks for private "
              "tables of NVIDIA's driver.\n", stderr);
    else if (name == OTHER_TABLES)
        fputs("cuda-overhead: this program asks for private tables of NVIDIA's driver, as CUPTI does. If it "
              "cannot do without them, it needs a GPU.\n", stderr);
    else fprintf(stderr, "cuda-overhead: the null driver does not model %s\n", name);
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
    REQUIRE(name && function && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, INVALID_VALUE);
    /* A user's program meets the driver that was recorded. The `api` family counts newer functions too. */
    REQUIRE(version <= CUDA_VERSION || !has_contents, INVALID_VALUE);
    *function = NULL;
    bool is_known = false;
    for (const EntryPoint *entry = entry_points; entry->name; entry++) {
        if (strcmp(entry->name, name) != 0) continue;
        is_known = true;
        if (entry->since > version) continue;
        bool is_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && entry->with_per_thread_stream;
        *function = is_per_thread ? entry->with_per_thread_stream : entry->function;
    }
    if (!is_known && !strchr(name, '_')) *function = spare_for(name);
    IF_ASKED(result, *function ? CU_GET_PROC_ADDRESS_SUCCESS
                     : is_known ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

/* No table is imitated. The runtime cannot start without the first that it asks for. The compilers do
 * without theirs. */
MODEL(cuGetExportTable, const void **table, const CUuuid *id) {
    static const char of_the_runtime[] = "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9";
    static const char of_the_compilers[] = "\xda\x91\x51\xd3\x3a\xe6\xcc\x41\xa5\xc0\x4f\x26\xd5\x33\xe3\x28";
    REQUIRE(table && id, INVALID_VALUE);
    *table = NULL;
    if (memcmp(id, of_the_runtime, sizeof *id) == 0) return unmodelled(RUNTIME_TABLES);
    if (has_contents && memcmp(id, of_the_compilers, sizeof *id) != 0) name_once(OTHER_TABLES);
    return CUDA_ERROR_INVALID_VALUE;
}

MODEL(cuGetErrorName, CUresult status, const char **text) {
    REQUIRE(text && (*text = name_of_status(status)), INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuGetErrorString, CUresult status, const char **text) { return MODEL_OF(cuGetErrorName)(status, text); }
