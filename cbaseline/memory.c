#include "twins.h"

TWIN(alloc_free, size_t size) {
    CUdeviceptr memory;
    EACH_CALL {
        CHECK(cuMemAlloc(&memory, size));
        CHECK(cuMemFree(memory));
    }
}

TWIN(alloc_free_async, size_t size, CUstream stream) {
    CUdeviceptr memory;
    EACH_CALL {
        CHECK(cuMemAllocAsync(&memory, size, stream));
        CHECK(cuMemFreeAsync(memory, stream));
    }
}

TWIN(pool_alloc_free, size_t size, CUmemoryPool pool, CUstream stream) {
    CUdeviceptr memory;
    EACH_CALL {
        CHECK(cuMemAllocFromPoolAsync(&memory, size, pool, stream));
        CHECK(cuMemFreeAsync(memory, stream));
    }
}

TWIN(pool_alloc_free_synchronize, size_t size, CUmemoryPool pool, CUstream stream) {
    CUdeviceptr memory;
    EACH_CALL {
        CHECK(cuMemAllocFromPoolAsync(&memory, size, pool, stream));
        CHECK(cuMemFreeAsync(memory, stream));
        CHECK(cuStreamSynchronize(stream));
    }
}

TWIN(pinned_alloc_free, size_t size) {
    void *memory;
    EACH_CALL {
        CHECK(cuMemAllocHost(&memory, size));
        CHECK(cuMemFreeHost(memory));
    }
}

TWIN(copy_htod, CUdeviceptr to, void *from, size_t size) { REPEAT(cuMemcpyHtoD(to, from, size)); }

TWIN(copy_dtoh, void *to, CUdeviceptr from, size_t size) { REPEAT(cuMemcpyDtoH(to, from, size)); }

TWIN(copy_dtod, CUdeviceptr to, CUdeviceptr from, size_t size) {
    REPEAT(cuMemcpyDtoD(to, from, size));
}

TWIN(copy_async, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    REPEAT(cuMemcpyAsync(to, from, size, stream));
}

TWIN(memset_sync, CUdeviceptr memory, size_t size) { REPEAT(cuMemsetD8(memory, 0, size)); }

TWIN(memset_async, CUdeviceptr memory, size_t size, CUstream stream) {
    REPEAT(cuMemsetD8Async(memory, 0, size, stream));
}

TWIN(copy_htod_async, CUdeviceptr to, void *from, size_t size, CUstream stream) {
    REPEAT(cuMemcpyHtoDAsync(to, from, size, stream));
}

TWIN(copy_dtoh_async, void *to, CUdeviceptr from, size_t size, CUstream stream) {
    REPEAT(cuMemcpyDtoHAsync(to, from, size, stream));
}

TWIN(copy_dtod_async, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    REPEAT(cuMemcpyDtoDAsync(to, from, size, stream));
}

TWIN(memset_32_async, CUdeviceptr memory, size_t count, CUstream stream) {
    REPEAT(cuMemsetD32Async(memory, 1, count, stream));
}

TWIN(address_range, CUdeviceptr memory) {
    CUdeviceptr base;
    size_t size;
    REPEAT(cuMemGetAddressRange(&base, &size, memory));
}
