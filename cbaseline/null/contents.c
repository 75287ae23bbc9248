/* What device memory holds, for `cuda-overhead exec`. Otherwise copies move no bytes.
 *
 * Copies and fills are carried out, but no kernel runs. So after any launch, all of the device's
 * memory holds a pattern that no program could take for its result. So does memory that is new.
 * An object's bytes are in its `data`, and its `number` says which launch they were spoilt for. */
#define _GNU_SOURCE
#include "null.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* From LARGE on, memory is spoilt by mapping a file of the pattern over it, which touches no page. */
enum { ALIGNMENT = 512, LARGE = 256 << 10, PATTERN_BYTES = 16 << 20 };

bool has_contents;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned launches = 1;
static int pattern = -1;

/* A NaN in floats of 16, 32 and 64 bits, and -524297 as an int. */
static void write_pattern(void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)bytes)[i] = ((uintptr_t)bytes + i) % 2 ? 0xff : 0xf7;
}

static void make_pattern(void) {
    int file = memfd_create("cuda-overhead", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, PATTERN_BYTES)) return;
    void *bytes = mmap(NULL, PATTERN_BYTES, PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) return;
    write_pattern(bytes, PATTERN_BYTES);
    munmap(bytes, PATTERN_BYTES);
    pattern = file;
}

void spoil(void *bytes, size_t size, bool is_ours) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!is_ours || size < LARGE) return write_pattern(bytes, size);
    pthread_once(&once, make_pattern);
    for (size_t done = 0; done < size; done += PATTERN_BYTES) {
        size_t part = SMALLER(size - done, (size_t)PATTERN_BYTES);
        int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
        if (pattern < 0 || mmap((char *)bytes + done, part, PROT_READ | PROT_WRITE, flags, pattern, 0) == MAP_FAILED)
            write_pattern((char *)bytes + done, part);
    }
}

/* A small block has the address that malloc gave just before it. */
void *host_bytes(size_t size) {
    if (size >= LARGE) {
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        return bytes == MAP_FAILED ? NULL : bytes;
    }
    char *block = malloc(size + ALIGNMENT);
    if (!block) return NULL;
    void **bytes = (void **)(block + ALIGNMENT - (uintptr_t)block % ALIGNMENT);
    bytes[-1] = block;
    return bytes;
}

void free_host_bytes(void *bytes, size_t size) {
    if (size >= LARGE) munmap(bytes, size);
    else free(((void **)bytes)[-1]);
}

void drop_contents(Object *memory) {
    if (memory->data) free_host_bytes(memory->data, memory->size);
    memory->data = NULL;
}

/* Returns the bytes at an address that the caller has checked, and cuts `size` to those that follow. */
static unsigned char *bytes_at(CUdeviceptr pointer, size_t *size) {
    Object *memory = window_owner(pointer);
    if (!memory) return (unsigned char *)pointer;
    size_t offset = pointer % WINDOW;
    if (memory->kind == RESERVATION) {
        const Object *mapping = find_mapping(pointer, 0);
        offset -= mapping->number;
        *size = SMALLER(*size, mapping->size - offset);
        memory = mapping->link;
    }
    pthread_mutex_lock(&lock);
    if (!memory->data) memory->data = host_bytes(memory->size);
    if (memory->data && memory->number != launches) spoil(memory->data, memory->size, true);
    memory->number = launches;
    pthread_mutex_unlock(&lock);
    return memory->data ? (unsigned char *)memory->data + offset : NULL;
}

static CUresult check_order(void) {
    return host_functions_running ? unmodelled("a copy or a fill behind a host function that blocks") : CUDA_SUCCESS;
}

CUresult copy_contents(CUdeviceptr to, CUdeviceptr from, size_t size) {
    TRY(check_order());
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        unsigned char *target = bytes_at(to + done, &part), *source = bytes_at(from + done, &part);
        REQUIRE(target && source, OUT_OF_MEMORY);
        memmove(target, source, part);
    }
    return CUDA_SUCCESS;
}

CUresult fill_contents(CUdeviceptr to, unsigned value, size_t width, size_t count) {
    TRY(check_order());
    for (size_t size = width * count, done = 0, part; done < size; done += part) {
        part = size - done;
        unsigned char *target = bytes_at(to + done, &part);
        REQUIRE(target, OUT_OF_MEMORY);
        if (width == 1 || !value) memset(target, value, part);
        else for (size_t at = 0; at < part; at += width) memcpy(target + at, &value, width);
    }
    return CUDA_SUCCESS;
}

void spoil_device_memory(void) {
    launches++;
    spoil_host_memory(0);
}
