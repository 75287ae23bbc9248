#include "twins.h"

TWIN(module_load_unload, const char *cubin) {
    CUmodule module;
    EACH_CALL {
        CHECK(cuModuleLoadData(&module, cubin));
        CHECK(cuModuleUnload(module));
    }
}

TWIN(module_get_function, CUmodule module, const char *name) {
    CUfunction function;
    REPEAT(cuModuleGetFunction(&function, module, name));
}

TWIN(func_get_attribute, CUfunction_attribute attribute, CUfunction function) {
    int value;
    REPEAT(cuFuncGetAttribute(&value, attribute, function));
}

TWIN(func_set_attribute, CUfunction function, CUfunction_attribute attribute, int value) {
    REPEAT(cuFuncSetAttribute(function, attribute, value));
}

TWIN(kernel_set_attribute, CUfunction_attribute attribute, int value, CUkernel kernel,
     CUdevice device) {
    REPEAT(cuKernelSetAttribute(attribute, value, kernel, device));
}

TWIN(library_load_unload, const char *cubin, const char *name) {
    CUlibrary library;
    CUkernel kernel;
    EACH_CALL {
        CHECK(cuLibraryLoadData(&library, cubin, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel(&kernel, library, name));
        CHECK(cuLibraryUnload(library));
    }
}

TWIN(library_get_kernel, CUlibrary library, const char *name) {
    CUkernel kernel;
    REPEAT(cuLibraryGetKernel(&kernel, library, name));
}

TWIN(occupancy, CUfunction function, int block_size) {
    int blocks;
    REPEAT(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, block_size, 0));
}

/* A host may have NVRTC without nvJitLink. The operation is then skipped. */
#if __has_include(<nvJitLink.h>)
#include <nvJitLink.h>
#include <stdlib.h>

TWIN(link, const char *ptx, size_t ptx_size, const char *option) {
    nvJitLinkHandle linker;
    size_t size;
    EACH_CALL {
        CHECK(nvJitLinkCreate(&linker, 1, &option));
        CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, ptx, ptx_size, "kernel"));
        CHECK(nvJitLinkComplete(linker));
        CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
        void *cubin = malloc(size);
        CHECK(nvJitLinkGetLinkedCubin(linker, cubin));
        free(cubin);
        CHECK(nvJitLinkDestroy(&linker));
    }
}
#endif
