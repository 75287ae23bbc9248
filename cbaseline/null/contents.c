/* What device memory holds, for `cuda-overhead exec`. Otherwise copies move no bytes.
 *
 * Copies and fills are carried out, but no kernel runs. So after any launch, all of the device's
 * memory holds a pattern that no program could take for its result. So does memory that is new. */
#include "null.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

bool has_contents;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned launches = 1;

/* A NaN in floats of 16, 32 and 64 bits, and -524297 as an int. */
void spoil(void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)bytes)[i] = i % 2 ? 0xff : 0xf7;
}

/* The caller has checked the range. An allocation's `flags` counts the launches that it has seen. */
static unsigned char *bytes_at(CUdeviceptr pointer) {
    Object *memory = window_owner(pointer);
    if (!memory) return (unsigned char *)pointer;
    pthread_mutex_lock(&lock);
    if (!memory->data) memory->data = malloc(memory->size);
    if (memory->data && memory->flags != launches) spoil(memory->data, memory->size);
    memory->flags = launches;
    pthread_mutex_unlock(&lock);
    return memory->data ? (unsigned char *)memory->data + pointer % WINDOW : NULL;
}

CUresult copy_contents(CUdeviceptr to, CUdeviceptr from, size_t size) {
    unsigned char *target = bytes_at(to), *source = bytes_at(from);
    REQUIRE(target && source, OUT_OF_MEMORY);
    memmove(target, source, size);
    return CUDA_SUCCESS;
}

CUresult fill_contents(CUdeviceptr to, unsigned value, size_t width, size_t count) {
    unsigned char *target = bytes_at(to);
    REQUIRE(target, OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++) memcpy(target + i * width, &value, width);
    return CUDA_SUCCESS;
}

CUresult spoil_contents(CUdeviceptr at, size_t size) {
    unsigned char *target = bytes_at(at);
    REQUIRE(target, OUT_OF_MEMORY);
    spoil(target, size);
    return CUDA_SUCCESS;
}

void spoil_device_memory(void) { launches++; }
