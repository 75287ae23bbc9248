/* Modules, libraries and launches. A kernel's name and parameters are read from its cubin or PTX. */
#include "null.h"
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 256, MAX_PARAMETERS = 1024, MAX_THREADS = 1024 };

typedef struct {
    char name[MAX_NAME];
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
    struct {
        uint16_t offset, size;
    } parameters[MAX_PARAMETERS];
} Signature;

/* The section .nv.info.NAME is a list of {u8 format, u8 attribute, u16 size, payload}. */
static int read_parameters(Signature *signature, const uint8_t *at, const uint8_t *end) {
    enum { HAS_PAYLOAD = 4, PARAMETER = 0x17, PARAMETER_V2 = 0x45 };
    int count = 0;
    while (at + 4 <= end) {
        uint16_t size = at[0] == HAS_PAYLOAD ? at[2] | at[3] << 8 : 0;
        struct {
            uint32_t index;
            uint16_t ordinal, offset;
            uint32_t bits;
        } entry;
        if (size == sizeof entry && (at[1] == PARAMETER || at[1] == PARAMETER_V2)) {
            memcpy(&entry, at + 4, sizeof entry);
            if (entry.ordinal >= MAX_PARAMETERS) return -1;
            signature->parameters[entry.ordinal].offset = entry.offset;
            signature->parameters[entry.ordinal].size =
                at[1] == PARAMETER ? entry.bits >> 18 : entry.bits & 0xffff;
            count++;
        }
        at += 4 + size;
    }
    return count;
}

static CUresult add_kernels(Object *module, Kind kind, const uint8_t *image) {
    static const char PREFIX[] = ".nv.info.";
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
    const char *names = (const char *)image + sections[header->e_shstrndx].sh_offset;
    for (int i = 0; i < header->e_shnum; i++) {
        const char *name = names + sections[i].sh_name;
        if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) continue;
        CREATE(kernel, kind, module);
        Signature *signature = kernel->data = malloc(sizeof *signature);
        REQUIRE(signature, OUT_OF_MEMORY);
        memset(signature->attributes, 0, sizeof signature->attributes);
        *stpncpy(signature->name, name + strlen(PREFIX), MAX_NAME - 1) = '\0';
        const uint8_t *info = image + sections[i].sh_offset;
        kernel->number = read_parameters(signature, info, info + sections[i].sh_size);
        if (kernel->number < 0) return unmodelled("a kernel with over 1024 parameters");
    }
    return CUDA_SUCCESS;
}

/* An entry reads `.entry NAME(.param .u32 NAME_param_0, .param .align 1 .b8 NAME_param_1[16])`. */
static CUresult add_kernels_of_ptx(Object *module, Kind kind, const char *text) {
    while ((text = strstr(text, ".entry "))) {
        CREATE(kernel, kind, module);
        Signature *signature = kernel->data = calloc(1, sizeof *signature);
        REQUIRE(signature, OUT_OF_MEMORY);
        const char *end = strchr(text, ')');
        REQUIRE(end && sscanf(text, ".entry %255[^( ]", signature->name) == 1, INVALID_PTX);
        unsigned offset = 0;
        for (const char *at = text; (at = strstr(at + 1, ".param ")) && at < end;) {
            unsigned alignment, bits, size;
            if (sscanf(at, ".param .align %u .b8 %*[^[][%u]", &alignment, &size) != 2) {
                REQUIRE(sscanf(at, ".param .%*c%u", &bits) == 1, INVALID_PTX);
                alignment = size = bits / 8;
            }
            REQUIRE(alignment && kernel->number < MAX_PARAMETERS, INVALID_PTX);
            offset = (offset + alignment - 1) / alignment * alignment;
            signature->parameters[kernel->number].offset = offset;
            signature->parameters[kernel->number++].size = size;
            offset += size;
        }
        text = end;
    }
    return CUDA_SUCCESS;
}

static CUresult load(void **handle, Kind kind, const void *image) {
    REQUIRE(handle && image, INVALID_VALUE);
    bool is_ptx = strncmp(image, "//", 2) == 0;
    REQUIRE(is_ptx || strncmp(image, ELFMAG, SELFMAG) == 0, INVALID_IMAGE);
    CREATE(module, kind, NULL);
    Kind of_kernels = kind == MODULE ? FUNCTION : KERNEL;
    CUresult status = is_ptx ? add_kernels_of_ptx(module, of_kernels, image)
                             : add_kernels(module, of_kernels, image);
    if (status == CUDA_SUCCESS) *handle = module;
    else destroy(module);
    return status;
}

static CUresult get_kernel(void **out, void *handle, Kind kind, const char *name) {
    NEED(module, handle, kind);
    REQUIRE(name, INVALID_VALUE);
    for (Object *kernel = module->children; kernel; kernel = kernel->next)
        if (strcmp(((Signature *)kernel->data)->name, name) == 0) ANSWER(out, kernel);
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult get_parameter(void *handle, Kind kind, size_t index, size_t *offset, size_t *size) {
    NEED(kernel, handle, kind);
    REQUIRE(index < (size_t)kernel->number, INVALID_VALUE);
    Signature *signature = kernel->data;
    if (size) *size = signature->parameters[index].size;
    ANSWER(offset, signature->parameters[index].offset);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, void *handle, Kind kind) {
    NEED(kernel, handle, kind);
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ANSWER(value, MAX_THREADS);
    ANSWER(value, ((Signature *)kernel->data)->attributes[attribute]);
}

/* The attributes before the size of dynamic shared memory can only be read. */
static CUresult set_attribute(CUfunction_attribute attribute, int value, void *handle, Kind kind) {
    NEED(kernel, handle, kind);
    REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    ((Signature *)kernel->data)->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

MODEL(cuModuleLoadData, CUmodule *module, const void *image) {
    NEED_CONTEXT();
    return load((void **)module, MODULE, image);
}

MODEL(cuLibraryLoadData, CUlibrary *library, const void *image, CUjit_option *jit_options,
      void **jit_values, unsigned jit_count, CUlibraryOption *options, void **values,
      unsigned count) {
    NEED_INIT();
    return load((void **)library, LIBRARY, image);
}

/* The linker takes one piece of PTX, and gives it back as the image. */
MODEL(cuLinkCreate, unsigned count, CUjit_option *options, void **values, CUlinkState *state) {
    NEED_CONTEXT();
    CREATE(linker, LINKER, NULL);
    ANSWER(state, (CUlinkState)linker);
}

MODEL(cuLinkAddData, CUlinkState state, CUjitInputType type, void *data, size_t size,
      const char *name, unsigned count, CUjit_option *options, void **values) {
    NEED(linker, state, LINKER);
    if (type != CU_JIT_INPUT_PTX || linker->data) return unmodelled("linking more than one PTX");
    REQUIRE(data, INVALID_VALUE);
    REQUIRE(linker->data = strndup(data, size), OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

MODEL(cuLinkComplete, CUlinkState state, void **image, size_t *size) {
    NEED(linker, state, LINKER);
    REQUIRE(linker->data, INVALID_VALUE);
    if (size) *size = strlen(linker->data) + 1;
    ANSWER(image, linker->data);
}

MODEL(cuLinkDestroy, CUlinkState state) { return destroy_handle(state, LINKER); }

MODEL(cuModuleUnload, CUmodule module) { return destroy_handle(module, MODULE); }

MODEL(cuLibraryUnload, CUlibrary library) { return destroy_handle(library, LIBRARY); }

MODEL(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name) {
    return get_kernel((void **)function, module, MODULE, name);
}

MODEL(cuLibraryGetKernel, CUkernel *kernel, CUlibrary library, const char *name) {
    return get_kernel((void **)kernel, library, LIBRARY, name);
}

MODEL(cuModuleLoadDataEx, CUmodule *module, const void *image, unsigned count,
      CUjit_option *options, void **values) {
    return MODEL_OF(cuModuleLoadData)(module, image);
}

MODEL(cuKernelGetLibrary, CUlibrary *library, CUkernel handle) {
    NEED(kernel, handle, KERNEL);
    ANSWER(library, (CUlibrary)kernel->owner);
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

MODEL(cuKernelGetAttribute, int *value, CUfunction_attribute attribute, CUkernel kernel,
      CUdevice device) {
    NEED_DEVICE(device);
    return get_attribute(value, attribute, kernel, KERNEL);
}

MODEL(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value) {
    return set_attribute(attribute, value, function, FUNCTION);
}

MODEL(cuKernelSetAttribute, CUfunction_attribute attribute, int value, CUkernel kernel,
      CUdevice device) {
    NEED_DEVICE(device);
    return set_attribute(attribute, value, kernel, KERNEL);
}

Object *find_kernel(const void *function_or_kernel) {
    Object *function = find(function_or_kernel, FUNCTION);
    return function ? function : find(function_or_kernel, KERNEL);
}

MODEL(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, CUfunction function,
      int block_size, size_t shared_bytes) {
    NEED_CONTEXT();
    REQUIRE(find_kernel(function), INVALID_HANDLE);
    REQUIRE(block_size > 0, INVALID_VALUE);
    ANSWER(blocks, 2 * MAX_THREADS / block_size);
}

/* `shape` is the grid, then the block. */
CUresult check_launch(const void *handle, const unsigned shape[6], void **arguments, void **extra) {
    Object *kernel = find_kernel(handle);
    REQUIRE(kernel, INVALID_HANDLE);
    uint64_t threads = (uint64_t)shape[3] * shape[4] * shape[5];
    REQUIRE(shape[0] && shape[1] && shape[2] && threads && threads <= MAX_THREADS, INVALID_VALUE);
    REQUIRE(!(arguments && extra) && (arguments || extra || !kernel->number), INVALID_VALUE);
    return CUDA_SUCCESS;
}

/* A kernel can write to pinned memory that it is given, and the host reads that with no copy. */
static void spoil_what_it_reaches(const Object *kernel, void **arguments) {
    const Signature *signature = kernel->data;
    note_launch();
    for (int i = 0; arguments && i < kernel->number; i++) {
        CUdeviceptr pointer = 0;
        if (signature->parameters[i].size == sizeof pointer) memcpy(&pointer, arguments[i], sizeof pointer);
        if (pointer) spoil_host_memory(pointer);
    }
}

MODEL(cuLaunchKernel, CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream handle,
      void **arguments, void **extra) {
    NEED_STREAM(stream, handle);
    const unsigned shape[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
    TRY(check_launch(kernel, shape, arguments, extra));
    if (has_contents) spoil_what_it_reaches(find_kernel(kernel), arguments);
    return stream->link ? capture_launch(stream, kernel) : CUDA_SUCCESS;
}

MODEL(cuLaunchKernelEx, const CUlaunchConfig *c, CUfunction kernel, void **arguments, void **extra) {
    REQUIRE(c, INVALID_VALUE);
    return MODEL_OF(cuLaunchKernel)(kernel, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
                                    c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
                                    arguments, extra);
}
