#include "null.h"
#include <string.h>

/* The worker reads and clears this. Its presence also tells this library from NVIDIA's. */
EXPORT const char *cuda_overhead_unmodelled;

CUresult unmodelled(const char *name) {
    cuda_overhead_unmodelled = name;
    return CUDA_ERROR_NOT_SUPPORTED;
}

MODEL(cuGetProcAddress, const char *name, void **function, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *result) {
    REQUIRE(name && function, INVALID_VALUE);
    *function = NULL;
    for (const EntryPoint *entry = entry_points; entry->name; entry++)
        if (entry->since <= version && strcmp(entry->name, name) == 0) *function = entry->function;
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
