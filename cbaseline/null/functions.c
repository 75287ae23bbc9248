/* What is known of a module's function or a library's kernel. The two answer alike. */
#include "null.h"

#define ATTRIBUTE(name) CU_FUNC_ATTRIBUTE_##name

Object *find_kernel(const void *function_or_kernel) {
    Object *function = find(function_or_kernel, FUNCTION);
    return function ? function : find(function_or_kernel, KERNEL);
}

static CUresult get_parameter(void *handle, Kind kind, size_t index, size_t *offset, size_t *size) {
    REQUIRE(handle, INVALID_VALUE);
    NEED(kernel, handle, kind);
    if (kind == KERNEL) NEED_CONTEXT();
    REQUIRE(index < (size_t)kernel->number, INVALID_VALUE);
    Signature *signature = kernel->data;
    IF_ASKED(size, signature->parameters[index].size);
    ANSWER(offset, signature->parameters[index].offset);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, void *handle, Kind kind) {
    NEED(kernel, handle, kind);
    REQUIRE(attribute < ATTRIBUTE(MAX), INVALID_VALUE);
    ANSWER(value, ((Signature *)kernel->data)->attributes[attribute]);
}

static CUresult set_attribute(CUfunction_attribute attribute, int value, void *handle, Kind kind) {
    NEED(kernel, handle, kind);
    int *own = ((Signature *)kernel->data)->attributes, least = 0, most = INT32_MAX;
    switch (attribute) {
    case ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES):
        most = DEVICE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - own[ATTRIBUTE(SHARED_SIZE_BYTES)];
        break;
    case ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT): least = -1, most = 100; break;
    case ATTRIBUTE(REQUIRED_CLUSTER_WIDTH):
    case ATTRIBUTE(REQUIRED_CLUSTER_HEIGHT):
    case ATTRIBUTE(REQUIRED_CLUSTER_DEPTH): REQUIRE(!own[ATTRIBUTE(CLUSTER_SIZE_MUST_BE_SET)], INVALID_VALUE); break;
    case ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED): value = value != 0; break;
    case ATTRIBUTE(CLUSTER_SCHEDULING_POLICY_PREFERENCE): most = CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    REQUIRE(least <= value && value <= most, INVALID_VALUE);
    own[attribute] = value;
    /* A kernel's setting is also its function's, but not the other way round. */
    if (kind == KERNEL && kernel->link) ((Signature *)((Object *)kernel->link)->data)->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

static CUresult set_cache(void *handle, Kind kind, CUfunc_cache setting) {
    NEED(kernel, handle, kind);
    REQUIRE(setting <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE);
    return CUDA_SUCCESS;
}

MODEL(cuFuncGetParamInfo, CUfunction function, size_t index, size_t *offset, size_t *size) {
    return get_parameter(function, FUNCTION, index, offset, size);
}

MODEL(cuKernelGetParamInfo, CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    return get_parameter(kernel, KERNEL, index, offset, size);
}

MODEL(cuFuncGetAttribute, int *value, CUfunction_attribute attribute, CUfunction function) {
    return get_attribute(value, attribute, function, FUNCTION);
}

MODEL(cuKernelGetAttribute, int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
    NEED_DEVICE(device);
    return get_attribute(value, attribute, kernel, KERNEL);
}

MODEL(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value) {
    return set_attribute(attribute, value, function, FUNCTION);
}

MODEL(cuKernelSetAttribute, CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
    NEED_DEVICE(device);
    return set_attribute(attribute, value, kernel, KERNEL);
}

MODEL(cuFuncSetCacheConfig, CUfunction function, CUfunc_cache setting) { return set_cache(function, FUNCTION, setting); }

MODEL(cuKernelSetCacheConfig, CUkernel kernel, CUfunc_cache setting, CUdevice device) {
    NEED_DEVICE(device);
    return set_cache(kernel, KERNEL, setting);
}

MODEL(cuFuncGetName, const char **name, CUfunction handle) {
    REQUIRE(handle, INVALID_VALUE);
    NEED(function, handle, FUNCTION);
    ANSWER(name, name_of(function));
}

MODEL(cuKernelGetName, const char **name, CUkernel handle) {
    NEED_VALUE(kernel, handle, KERNEL);
    ANSWER(name, name_of(kernel));
}

MODEL(cuFuncGetModule, CUmodule *module, CUfunction handle) {
    REQUIRE(handle, INVALID_VALUE);
    NEED(function, handle, FUNCTION);
    ANSWER(module, (CUmodule)function->owner);
}

MODEL(cuKernelGetLibrary, CUlibrary *library, CUkernel handle) {
    NEED(kernel, handle, KERNEL);
    ANSWER(library, (CUlibrary)kernel->owner);
}

MODEL(cuKernelGetFunction, CUfunction *function, CUkernel handle) {
    NEED(kernel, handle, KERNEL);
    NEED_CONTEXT();
    REQUIRE(function_of(kernel), OUT_OF_MEMORY);
    ANSWER(function, kernel->link);
}

MODEL(cuFuncLoad, CUfunction handle) {
    NEED(function, handle, FUNCTION);
    return CUDA_SUCCESS;
}

MODEL(cuFuncIsLoaded, CUfunctionLoadingState *state, CUfunction handle) {
    NEED(function, handle, FUNCTION);
    ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}
