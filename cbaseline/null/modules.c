/* Modules, libraries and the linker. A library gets a module when one is first asked for, and keeps
 * it in `link`. A kernel and its function in that module have each other in `link`. A library loads
 * lazily, so its `flags` hold what was wrong with its image until it is used. */
#define _GNU_SOURCE
#include "null.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CUresult load(void *handle, Kind kind, const void *image) {
    REQUIRE(handle && image, INVALID_VALUE);
    CREATE(module, kind, NULL);
    CUresult status = read_image(module, image);
    if (kind == LIBRARY && (status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_INVALID_PTX)) {
        while (module->children) destroy(module->children);
        module->flags = status;
        status = CUDA_SUCCESS;
    }
    if (status == CUDA_SUCCESS) *(Object **)handle = module;
    else destroy(module);
    return status;
}

/* The bytes are followed by a zero, and are the caller's to free. */
static CUresult read_file(char **bytes, size_t *size, const char *path) {
    REQUIRE(path, INVALID_VALUE);
    FILE *file = fopen(path, "rb");
    REQUIRE(file, FILE_NOT_FOUND);
    long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    rewind(file);
    *bytes = end >= 0 ? calloc(1, end + 1) : NULL;
    *size = *bytes ? fread(*bytes, 1, end, file) : 0;
    fclose(file);
    return *bytes ? CUDA_SUCCESS : CUDA_ERROR_FILE_NOT_FOUND;
}

static CUresult load_file(void *handle, Kind kind, const char *path) {
    char *image;
    TRY(read_file(&image, &(size_t){0}, path));
    CUresult status = load(handle, kind, image);
    free(image);
    return status;
}

/* Nothing is compiled, so each log is empty. */
static void clear_logs(unsigned count, const CUjit_option *options, void **values) {
    for (unsigned i = 0; options && values && i < count; i++) {
        bool is_log = options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER;
        if (is_log && values[i]) *(char *)values[i] = '\0';
    }
}

MODEL(cuModuleLoadData, CUmodule *module, const void *image) {
    NEED_CONTEXT();
    return load(module, MODULE, image);
}

MODEL(cuModuleLoadDataEx, CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    clear_logs(count, options, values);
    return MODEL_OF(cuModuleLoadData)(module, image);
}

MODEL(cuModuleLoadFatBinary, CUmodule *module, const void *image) { return MODEL_OF(cuModuleLoadData)(module, image); }

MODEL(cuModuleLoad, CUmodule *module, const char *path) {
    NEED_CONTEXT();
    return load_file(module, MODULE, path);
}

MODEL(cuModuleUnload, CUmodule handle) {
    NEED(module, handle, MODULE);
    REQUIRE(!module->owner, NOT_PERMITTED);
    destroy(module);
    return CUDA_SUCCESS;
}

MODEL(cuLibraryLoadData, CUlibrary *library, const void *image, CUjit_option *jit_options, void **jit_values,
      unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    NEED_INIT();
    return load(library, LIBRARY, image);
}

MODEL(cuLibraryLoadFromFile, CUlibrary *library, const char *path, CUjit_option *jit_options, void **jit_values,
      unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    NEED_INIT();
    return load_file(library, LIBRARY, path);
}

MODEL(cuLibraryUnload, CUlibrary handle) {
    NEED(library, handle, LIBRARY);
    destroy(library);
    return CUDA_SUCCESS;
}

static Object *make_module_of(Object *library) {
    Object *module = create(MODULE, library);
    for (Object *kernel = library->children; module && kernel; kernel = kernel->next) {
        if (kernel->kind != KERNEL) continue;
        Object *function = create(FUNCTION, module);
        if (!function) return NULL;
        size_t bytes = name_of(kernel) + strlen(name_of(kernel)) + 1 - (const char *)kernel->data;
        function->data = memcpy(resized(NULL, bytes), kernel->data, bytes);
        function->number = kernel->number;
        function->link = kernel;
        kernel->link = function;
    }
    return module;
}

static Object *module_of(Object *library) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!library->link) library->link = make_module_of(library);
    pthread_mutex_unlock(&lock);
    return library->link;
}

Object *function_of(Object *kernel) {
    if (kernel->kind == FUNCTION) return kernel;
    return kernel->link || module_of(kernel->owner) ? kernel->link : NULL;
}

MODEL(cuLibraryGetModule, CUmodule *module, CUlibrary handle) {
    NEED(library, handle, LIBRARY);
    NEED_CONTEXT();
    TRY(library->flags);
    REQUIRE(module_of(library), OUT_OF_MEMORY);
    ANSWER(module, library->link);
}

static CUresult get_kernel(void *out, const Object *module, Kind kind, const char *name) {
    REQUIRE(name, INVALID_VALUE);
    for (Object *kernel = module->children; kernel; kernel = kernel->next)
        if (kernel->kind == kind && strcmp(name_of(kernel), name) == 0) ANSWER((Object **)out, kernel);
    return CUDA_ERROR_NOT_FOUND;
}

MODEL(cuModuleGetFunction, CUfunction *function, CUmodule handle, const char *name) {
    NEED(module, handle, MODULE);
    return get_kernel(function, module, FUNCTION, name);
}

MODEL(cuLibraryGetKernel, CUkernel *kernel, CUlibrary handle, const char *name) {
    NEED(library, handle, LIBRARY);
    TRY(library->flags);
    return get_kernel(kernel, library, KERNEL, name);
}

/* Returns how many there are, and lists as many as there is room for. */
static unsigned list_kernels(void *out, unsigned room, const Object *module, Kind kind) {
    unsigned count = 0;
    for (Object *child = module->children; child; child = child->next)
        if (child->kind == kind && count++ < room) ((Object **)out)[count - 1] = child;
    return count;
}

MODEL(cuModuleGetFunctionCount, unsigned *count, CUmodule handle) {
    NEED(module, handle, MODULE);
    ANSWER(count, list_kernels(NULL, 0, module, FUNCTION));
}

MODEL(cuModuleEnumerateFunctions, CUfunction *functions, unsigned count, CUmodule handle) {
    NEED(module, handle, MODULE);
    REQUIRE(functions, INVALID_VALUE);
    list_kernels(functions, count, module, FUNCTION);
    return CUDA_SUCCESS;
}

MODEL(cuLibraryGetKernelCount, unsigned *count, CUlibrary handle) {
    NEED(library, handle, LIBRARY);
    ANSWER(count, list_kernels(NULL, 0, library, KERNEL));
}

MODEL(cuLibraryEnumerateKernels, CUkernel *kernels, unsigned count, CUlibrary handle) {
    NEED(library, handle, LIBRARY);
    REQUIRE(kernels, INVALID_VALUE);
    list_kernels(kernels, count, library, KERNEL);
    return CUDA_SUCCESS;
}

static CUresult get_variable(CUdeviceptr *pointer, size_t *size, const Object *module, const char *name) {
    REQUIRE(name && (pointer || size), INVALID_VALUE);
    for (const Object *child = module->children; child; child = child->next) {
        REQUIRE(!find_kernel(child) || strcmp(name_of(child), name) != 0, INVALID_VALUE);
        if (child->kind != DEVICE_MEMORY || strcmp(child->extra, name) != 0) continue;
        IF_ASKED(pointer, window_of(child));
        IF_ASKED(size, child->size);
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

MODEL(cuModuleGetGlobal, CUdeviceptr *pointer, size_t *size, CUmodule handle, const char *name) {
    NEED(module, handle, MODULE);
    return get_variable(pointer, size, module->owner ? module->owner : module, name);
}

MODEL(cuLibraryGetGlobal, CUdeviceptr *pointer, size_t *size, CUlibrary handle, const char *name) {
    NEED(library, handle, LIBRARY);
    NEED_CONTEXT();
    TRY(library->flags);
    return get_variable(pointer, size, library, name);
}

/* The linker joins pieces of PTX in its `data`, and gives them back as the image. */

MODEL(cuLinkCreate, unsigned count, CUjit_option *options, void **values, CUlinkState *state) {
    NEED_CONTEXT();
    REQUIRE(state, INVALID_VALUE);
    clear_logs(count, options, values);
    CREATE(linker, LINKER, NULL);
    ANSWER(state, (CUlinkState)linker);
}

MODEL(cuLinkAddData, CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name, unsigned count,
      CUjit_option *options, void **values) {
    NEED(linker, state, LINKER);
    REQUIRE(data && size, INVALID_VALUE);
    if (type != CU_JIT_INPUT_PTX) return unmodelled("linking anything but PTX");
    size = strnlen(data, size);
    REQUIRE(memmem(data, size, ".version", strlen(".version")), INVALID_IMAGE);
    linker->data = resized(linker->data, linker->size + size + 2);
    strcpy(mempcpy((char *)linker->data + linker->size, data, size), "\n");
    linker->size += size + 1;
    return CUDA_SUCCESS;
}

MODEL(cuLinkAddFile, CUlinkState state, CUjitInputType type, const char *path, unsigned count, CUjit_option *options,
      void **values) {
    char *bytes;
    size_t size;
    TRY(read_file(&bytes, &size, path));
    CUresult status = MODEL_OF(cuLinkAddData)(state, type, bytes, size, path, count, options, values);
    free(bytes);
    return status;
}

MODEL(cuLinkComplete, CUlinkState state, void **image, size_t *size) {
    NEED(linker, state, LINKER);
    if (!linker->data) return unmodelled("linking nothing");
    IF_ASKED(size, linker->size + 1);
    ANSWER(image, linker->data);
}

MODEL(cuLinkDestroy, CUlinkState state) { return destroy_handle(state, LINKER); }
