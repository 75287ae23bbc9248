/* A malloc whose cost does not depend on what was allocated before, so that nothing has to be
 * taken out of a count of instructions. It is preloaded into the workers that count.
 *
 * Each size class has a region of its own, and a list of free blocks. A free block holds the
 * distance to the next one, less the stride. Untouched memory is zero, so it reads as a list of
 * consecutive blocks, and taking a new block costs exactly what reusing one does.
 *
 * Only the main thread, which is the one that is counted, allocates here. Other threads, aligned
 * blocks and very large ones are left to glibc. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

/* Classes are powers of two from 16 bytes to 32 MB, which is where glibc turns to mmap for good. */
enum { SMALLEST_BITS = 4, CLASSES = 22, REGION_BITS = 29, ALIGNMENT = 16 };
#define ARENA_BYTES ((size_t)CLASSES << REGION_BITS)

typedef struct {
    char *next_free, *end;
    size_t stride;
} Class;

static Class classes[CLASSES];
static char *arena;
static size_t arena_bytes;
static __thread __attribute__((tls_model("initial-exec"))) int is_main_thread;

/* What the main thread has asked for so far, and between the last `begin` and `end`. */
static size_t allocations_so_far, bytes_so_far;
size_t allocations, allocated_bytes;

void begin(void) { allocations_so_far = bytes_so_far = 0; }

void end(void) { allocations = allocations_so_far, allocated_bytes = bytes_so_far; }

static size_t capacity(size_t number) { return (size_t)1 << (number + SMALLEST_BITS); }

static size_t class_for(size_t size) { return 64 - __builtin_clzl((size - !!size) | 15) - SMALLEST_BITS; }

static int is_ours(const void *block) { return (uintptr_t)block - (uintptr_t)arena < arena_bytes; }

static size_t class_of(const void *block) { return (size_t)((const char *)block - arena) >> REGION_BITS; }

/* Python's caches are keyed by address. Each layout leaves another gap between blocks, so objects
 * that collide in one layout are unlikely to in the next. An odd gap uses all of a cache's slots. */
__attribute__((constructor)) static void reserve(void) {
    const char *layout = getenv("_CUDA_OVERHEAD_LAYOUT");
    size_t gap = ALIGNMENT * (2 * (layout ? atoi(layout) : 0) + 1);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (arena == MAP_FAILED) {
        fprintf(stderr, "Counting needs %zu GB of address space. Raise `ulimit -v`.\n", ARENA_BYTES >> 30);
        _exit(1);
    }
    for (size_t number = 0; number < CLASSES; number++) {
        char *start = arena + (number << REGION_BITS);
        size_t stride = capacity(number) + gap;
        classes[number] = (Class){start, start + ((size_t)1 << REGION_BITS) - stride, stride};
    }
    arena_bytes = ARENA_BYTES;
    is_main_thread = 1;
}

/* Returns NULL where glibc must serve. */
static inline void *take(size_t size) {
    if (!is_main_thread) return NULL;
    allocations_so_far++;
    bytes_so_far += size;
    size_t number = class_for(size);
    if (number >= CLASSES || classes[number].next_free > classes[number].end) return NULL;
    char *block = classes[number].next_free;
    classes[number].next_free += classes[number].stride + *(ptrdiff_t *)block;
    return block;
}

void *malloc(size_t size) {
    void *block = take(size);
    return block ? block : __libc_malloc(size);
}

/* A block that another thread frees is never used again, so the lists need no lock. */
void free(void *block) {
    if (!is_ours(block)) {
        __libc_free(block);
    } else if (is_main_thread) {
        Class *own = &classes[class_of(block)];
        *(ptrdiff_t *)block = own->next_free - (char *)block - own->stride;
        own->next_free = block;
    }
}

void *calloc(size_t count, size_t each) {
    size_t size;
    void *block = __builtin_mul_overflow(count, each, &size) ? NULL : take(size);
    return block ? memset(block, 0, size) : __libc_calloc(count, each);
}

void *realloc(void *old, size_t size) {
    if (!old) return malloc(size);
    if (!is_ours(old)) return __libc_realloc(old, size);
    if (class_for(size) == class_of(old)) {
        allocations_so_far += is_main_thread;
        bytes_so_far += is_main_thread * size;
        return old;
    }
    size_t held = capacity(class_of(old));
    void *block = malloc(size);
    if (!block) return NULL;
    memcpy(block, old, held < size ? held : size);
    free(old);
    return block;
}

size_t malloc_usable_size(void *block) {
    if (is_ours(block)) return capacity(class_of(block));
    size_t (*in_glibc)(void *) = dlsym(RTLD_NEXT, "malloc_usable_size");
    return in_glibc(block);
}
