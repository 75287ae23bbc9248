/* The null driver: a libcuda.so.1 that checks its arguments, hands out handles and does no work.
 *
 * Every function of cuda.h is exported by generated code (see ../entry_points.py), which calls the
 * MODEL of that name, or returns CUDA_ERROR_NOT_SUPPORTED if there is none. While the `api` family
 * is measured, every function only clears its outputs and succeeds.
 *
 * Threads may call it at once. They write no memory in common and take no lock, except for pinned
 * memory and for the counts of shared objects. One graph, reservation or physical allocation is for
 * one thread at a time. */
#ifndef NULL_H
#define NULL_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "models.h" /* generated: holds each MODEL to its signature in cuda.h */

#define EXPORT __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define ADD_ATOMICALLY(count, change) __atomic_add_fetch(&(count), change, __ATOMIC_ACQ_REL)

/* Two levels, so that cuda.h's macros turn cuMemAlloc into cuMemAlloc_v2 first. */
#define MODEL_SYMBOL(symbol) model_##symbol
#define MODEL_OF(name) MODEL_SYMBOL(name)
#define MODEL(name, ...) CUresult MODEL_OF(name)(__VA_ARGS__)

#define REQUIRE(condition, error)                                       \
    do {                                                                \
        if (__builtin_expect(!(condition), 0)) return CUDA_ERROR_##error; \
    } while (0)
#define TRY(call)                                  \
    do {                                           \
        CUresult status_ = (call);                 \
        if (status_ != CUDA_SUCCESS) return status_; \
    } while (0)
#define ANSWER(out, value)           \
    do {                             \
        REQUIRE(out, INVALID_VALUE); \
        *(out) = (value);            \
        return CUDA_SUCCESS;         \
    } while (0)

#define NEED_INIT() REQUIRE(initialised, NOT_INITIALIZED)
#define NEED_DEVICE(device)                     \
    do {                                        \
        NEED_INIT();                            \
        REQUIRE((device) == 0, INVALID_DEVICE); \
    } while (0)
#define NEED_CONTEXT()                             \
    do {                                           \
        NEED_INIT();                               \
        REQUIRE(current_context, INVALID_CONTEXT); \
    } while (0)
#define NEED(name, handle, kind)        \
    Object *name = find(handle, kind); \
    REQUIRE(name, INVALID_HANDLE)
#define NEED_STREAM(name, handle)       \
    NEED_CONTEXT();                     \
    Object *name = find_stream(handle); \
    REQUIRE(name, INVALID_HANDLE)

typedef enum {
    UNUSED, STREAM, EVENT, MODULE, LIBRARY, FUNCTION, KERNEL, POOL, DEVICE_MEMORY, HOST_MEMORY,
    GRAPH, GRAPH_NODE, GRAPH_EXEC, USER_OBJECT, REFERENCE, RESERVATION, PHYSICAL_MEMORY, MAPPING,
    LINKER, CONTEXT, ARRAY, TEXTURE, SURFACE
} Kind;

/* A handle is the address of one of these. */
typedef struct Object {
    Kind kind;
    unsigned flags;
    long long number;      /* a priority, a release threshold, a count of references or arguments */
    size_t size;
    void *data;            /* from malloc, and freed with the object */
    void *link;            /* a stream's capture, a node's kernel, a reference's target */
    struct Object *owner, *children, *next;
} Object;

enum { MAX_OBJECTS = 1 << 16 };
extern Object objects[MAX_OBJECTS];
extern _Atomic bool initialised;
extern PER_THREAD CUcontext current_context;
extern const CUcontext primary_context;

/* An object with an owner is destroyed with it. */
Object *create(Kind kind, Object *owner);
void destroy(Object *object);
CUresult destroy_handle(const void *handle, Kind kind);
#define CREATE(name, kind, owner)       \
    Object *name = create(kind, owner); \
    REQUIRE(name, OUT_OF_MEMORY)

static inline Object *find(const void *handle, Kind kind) {
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)objects;
    if (offset >= sizeof objects || offset % sizeof(Object)) return NULL;
    Object *object = (Object *)handle;
    return object->kind == kind ? object : NULL;
}

/* Each object owns one window of addresses, above all that Linux maps. A window is as large as the
 * device's memory. */
#define FIRST_ADDRESS (1ull << 48)
#define WINDOW (1ull << 30)

static inline CUdeviceptr window_of(const Object *object) {
    return FIRST_ADDRESS + (object - objects) * WINDOW;
}

static inline bool in_device_range(CUdeviceptr pointer) {
    return pointer - FIRST_ADDRESS < MAX_OBJECTS * WINDOW;
}

static inline Object *window_owner(CUdeviceptr pointer) {
    return in_device_range(pointer) ? &objects[(pointer - FIRST_ADDRESS) / WINDOW] : NULL;
}

/* The mapping at `pointer`, if all of the range is mapped. */
Object *find_mapping(CUdeviceptr pointer, size_t size);
Object *find_stream(CUstream handle);
Object *find_kernel(const void *function_or_kernel);
bool is_device_memory(CUdeviceptr pointer, size_t size);
CUresult check_launch(const void *kernel, const unsigned shape[6], void **arguments, void **extra);
CUresult capture_launch(Object *stream, const void *kernel);
CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                                   const CUgraphNode **, size_t *);
CUresult unmodelled(const char *name);

/* Under `cuda-overhead exec`. See contents.c. */
extern bool has_contents;
CUresult copy_contents(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult fill_contents(CUdeviceptr to, unsigned value, size_t width, size_t count);
CUresult spoil_contents(CUdeviceptr at, size_t size);
void spoil_device_memory(void);
void spoil(void *bytes, size_t size);

/* Likewise, in memory.c. A launch spoils all memory that any kernel can write. */
void note_launch(void);
/* Spoils the pinned allocation that holds `pointer`, or with 0 all managed memory. */
void spoil_host_memory(CUdeviceptr pointer);

/* Set by an audit. It gets the arguments as one struct, as a CUPTI callback does. */
extern EXPORT void (*cuda_overhead_trace)(const char *symbol, const void *arguments, int status);
extern bool only_succeeds;
/* What a function returns if no model runs: success while `only_succeeds`, and else a refusal. */
CUresult no_model(const char *name);

typedef struct {
    const char *name;
    int since;
    void *function;
} EntryPoint;
extern const EntryPoint entry_points[]; /* generated: by rising `since`, ended by a NULL name */
extern EntryPoint spares[];             /* generated: with no names yet, ended by a NULL function */

#endif
