/* Memory that the host can read: pinned, registered or managed. Its `data` is its bytes, and its
 * `number` the flags that it was asked for with. */
#include "null.h"
#include <pthread.h>
#include <stdlib.h>

/* It owns all host memory. A search by address must see every thread's, so this has a lock. */
static Object every;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool holds(const Object *memory, CUdeviceptr pointer, size_t size) {
    CUdeviceptr offset = pointer - (CUdeviceptr)memory->data;
    return offset < memory->size && size <= memory->size - offset;
}

Object *find_host_memory(CUdeviceptr pointer, size_t size) {
    pthread_mutex_lock(&lock);
    Object *memory = every.children;
    while (memory && !holds(memory, pointer, size)) memory = memory->next;
    pthread_mutex_unlock(&lock);
    return memory;
}

void spoil_host_memory(CUdeviceptr pointer) {
    pthread_mutex_lock(&lock);
    for (Object *memory = every.children; memory; memory = memory->next) {
        bool is_read_only = memory->flags & REGISTERED && memory->number & CU_MEMHOSTREGISTER_READ_ONLY;
        if (pointer ? holds(memory, pointer, 0) && !is_read_only : memory->flags & MANAGED)
            spoil(memory->data, memory->size, !(memory->flags & REGISTERED));
    }
    pthread_mutex_unlock(&lock);
}

static CUresult add(Object **out, void *bytes, size_t size, unsigned flags) {
    pthread_mutex_lock(&lock);
    Object *memory = *out = create(HOST_MEMORY, &every);
    if (memory) memory->size = size, memory->data = bytes, memory->flags = flags;
    pthread_mutex_unlock(&lock);
    return memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult allocate_on_host(Object **memory, size_t size, unsigned flags) {
    void *bytes = size <= TOTAL_MEMORY ? host_bytes(size) : NULL;
    REQUIRE(bytes, OUT_OF_MEMORY);
    CUresult status = add(memory, bytes, size, flags);
    if (status != CUDA_SUCCESS) free_host_bytes(bytes, size);
    return status;
}

void destroy_host_memory(Object *memory) {
    pthread_mutex_lock(&lock);
    if (!(memory->flags & REGISTERED)) free_host_bytes(memory->data, memory->size);
    memory->data = NULL;
    free(memory->extra);
    destroy(memory);
    pthread_mutex_unlock(&lock);
}

MODEL(cuMemHostAlloc, void **pointer, size_t size, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(pointer && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, INVALID_VALUE);
    if (RARELY(!size)) ANSWER(pointer, NULL);
    NEED_NO_CAPTURE();
    Object *memory;
    TRY(allocate_on_host(&memory, size, 0));
    memory->number = flags;
    ANSWER(pointer, memory->data);
}

MODEL(cuMemAllocHost, void **pointer, size_t size) { return MODEL_OF(cuMemHostAlloc)(pointer, size, 0); }

MODEL(cuMemFreeHost, void *pointer) {
    NEED_INIT();
    if (RARELY(!pointer)) return CUDA_SUCCESS;
    NEED_NO_CAPTURE();
    Object *memory = find_host_memory((CUdeviceptr)pointer, 0);
    REQUIRE(memory && memory->data == pointer, INVALID_VALUE);
    REQUIRE(!(memory->flags & (MANAGED | REGISTERED)) && !memory->link, INVALID_VALUE);
    return free_memory(memory);
}

MODEL(cuMemAllocManaged, CUdeviceptr *pointer, size_t size, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(pointer && size && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST), INVALID_VALUE);
    NEED_NO_CAPTURE();
    Object *memory;
    TRY(allocate_on_host(&memory, size, MANAGED));
    ANSWER(pointer, address_of(memory));
}

/* Returns host memory that shares a byte with the range. */
static Object *overlapping(CUdeviceptr start, size_t size) {
    pthread_mutex_lock(&lock);
    Object *memory = every.children;
    while (memory && !(address_of(memory) < start + size && start < address_of(memory) + memory->size))
        memory = memory->next;
    pthread_mutex_unlock(&lock);
    return memory;
}

MODEL(cuMemHostRegister, void *pointer, size_t size, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(pointer && size && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY, INVALID_VALUE);
    REQUIRE(!in_device_range((CUdeviceptr)pointer), INVALID_VALUE);
    NEED_NO_CAPTURE();
    Object *memory = overlapping((CUdeviceptr)pointer, size);
    if (memory) return memory->flags & REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    TRY(add(&memory, pointer, size, REGISTERED));
    memory->number = flags;
    return CUDA_SUCCESS;
}

MODEL(cuMemHostUnregister, void *pointer) {
    NEED_CONTEXT();
    REQUIRE(pointer, INVALID_VALUE);
    NEED_NO_CAPTURE();
    Object *memory = find_host_memory((CUdeviceptr)pointer, 0);
    REQUIRE(memory, HOST_MEMORY_NOT_REGISTERED);
    REQUIRE(memory->flags & REGISTERED && memory->data == pointer, INVALID_VALUE);
    return free_memory(memory);
}

MODEL(cuMemHostGetDevicePointer, CUdeviceptr *on_device, void *pointer, unsigned flags) {
    NEED_CONTEXT();
    REQUIRE(!flags && find_host_memory((CUdeviceptr)pointer, 0), INVALID_VALUE);
    ANSWER(on_device, (CUdeviceptr)pointer);
}

MODEL(cuMemHostGetFlags, unsigned *flags, void *pointer) {
    NEED_CONTEXT();
    Object *memory = find_host_memory((CUdeviceptr)pointer, 0);
    REQUIRE(memory, INVALID_VALUE);
    ANSWER(flags, memory->number | CU_MEMHOSTALLOC_DEVICEMAP);
}
