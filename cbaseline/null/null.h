/* The null driver: a libcuda.so.1 that answers as a GPU's does, and runs no kernel.
 *
 * Every function of cuda.h is exported by generated code (see ../entry_points.py), which calls the
 * MODEL of that name, or returns CUDA_ERROR_NOT_SUPPORTED if there is none. While the `api` family
 * is measured, every function only clears its outputs and succeeds. tests/conformance/ holds each
 * model to the recorded answers of a GPU. If a change moves what a call costs, raise NULL_MODEL and
 * COUNTING_METHOD in the Python code.
 *
 * Threads may call it at once. They write no memory in common and take no lock, except for host
 * memory, large allocations, captures and the counts of shared objects. One graph, reservation or
 * physical allocation is for one thread at a time. */
#ifndef NULL_H
#define NULL_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "models.h" /* generated: holds each MODEL to its signature, and has device.json's facts */

#define EXPORT __attribute__((visibility("default")))
/* The loader has little room for such data, so keep it to a few words. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define ADD_ATOMICALLY(count, change) __atomic_add_fetch(&(count), change, __ATOMIC_ACQ_REL)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define ROUNDED_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))

/* Two levels, so that cuda.h's macros turn cuMemAlloc into cuMemAlloc_v2 first. */
#define MODEL_SYMBOL(symbol) model_##symbol
#define MODEL_OF(name) MODEL_SYMBOL(name)
#define MODEL(name, ...) CUresult MODEL_OF(name)(__VA_ARGS__)

#define REQUIRE(condition, error)                          \
    do {                                                   \
        if (RARELY(!(condition))) return CUDA_ERROR_##error; \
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
#define IF_ASKED(out, value)       \
    do {                           \
        if (out) *(out) = (value); \
    } while (0)

#define NEED_INIT() REQUIRE(initialised, NOT_INITIALIZED)
#define NEED_DEVICE(device)                     \
    do {                                        \
        NEED_INIT();                            \
        REQUIRE((device) == 0, INVALID_DEVICE); \
    } while (0)
#define NEED_CONTEXT()                                         \
    do {                                                       \
        if (RARELY(!has_a_context())) return why_no_context(); \
    } while (0)
#define NEED(name, handle, kind)        \
    Object *name = find(handle, kind); \
    REQUIRE(name, INVALID_HANDLE)
/* For the kinds whose functions take a bad handle for a bad value. */
#define NEED_VALUE(name, handle, kind)  \
    Object *name = find(handle, kind); \
    REQUIRE(name, INVALID_VALUE)
#define NEED_STREAM(name, handle)                              \
    Object *name = find(handle, STREAM);                       \
    if (!name && RARELY(!(name = default_stream(handle)))) return why_no_stream(handle)
/* For a call that a capture in the strict modes forbids. */
#define NEED_NO_CAPTURE()                            \
    do {                                             \
        if (RARELY(captures)) TRY(check_unsafe_call()); \
    } while (0)

/* objects.c */

typedef enum {
    UNUSED, CONTEXT, INACTIVE_CONTEXT, STREAM, EVENT, MODULE, LIBRARY, FUNCTION, KERNEL, LINKER, POOL, DEVICE_MEMORY,
    HOST_MEMORY, RESERVATION, PHYSICAL_MEMORY, MAPPING, ARRAY, MIPMAPPED_ARRAY, TEXTURE, SURFACE,
    GRAPH, GRAPH_NODE, GRAPH_EXEC, CONDITION, USER_OBJECT, REFERENCE
} Kind;

/* A handle is the address of one of these. The file of each kind says what its fields hold. */
typedef struct Object {
    _Alignas(128) Kind kind;
    unsigned flags;
    long long number;
    size_t size;
    void *data; /* from malloc, and freed with the object */
    void *link, *extra;
    struct Object *owner, *children, *next, **before;
    CUcontext context; /* the one that was current when it was made */
    unsigned long long id; /* no other object ever has it */
    void (*finalise)(struct Object *);
} Object;

enum { MAX_OBJECTS = 1 << 19 };
extern Object objects[MAX_OBJECTS];
extern _Atomic bool initialised;
extern PER_THREAD CUcontext current_context;

/* An object with an owner is destroyed with it. */
Object *create(Kind kind, Object *owner);
void adopt(Object *owner, Object *object);
void destroy(Object *object);
CUresult destroy_handle(const void *handle, Kind kind);
/* The end of the slots that have ever been used. */
Object *objects_end(void);
#define CREATE(name, kind, owner)       \
    Object *name = create(kind, owner); \
    REQUIRE(name, OUT_OF_MEMORY)
/* As realloc, for memory that is too small to be worth an error. New memory is zero. */
void *resized(void *memory, size_t bytes);

static inline Object *find(const void *handle, Kind kind) {
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)objects;
    if (offset >= sizeof objects || offset % sizeof(Object)) return NULL;
    Object *object = (Object *)handle;
    return object->kind == kind ? object : NULL;
}

/* device.c and contexts.c */

#define DEVICE(attribute) device_attributes[CU_DEVICE_ATTRIBUTE_##attribute]
extern const int device_attributes[CU_DEVICE_ATTRIBUTE_MAX];
static inline bool has_a_context(void) { return current_context && ((Object *)current_context)->kind == CONTEXT; }
CUresult why_no_context(void);
CUresult check_location(CUmemLocation location);

/* streams.c, events.c and host_functions.c. A stream's `link` is set while work goes into a capture. */

extern Object legacy_stream;
Object *default_stream(CUstream handle);
CUresult why_no_stream(CUstream handle);
void record_event(Object *event, const Object *stream);
/* Host functions are numbered as they are queued. A stream or an event is ready once the last one
 * before it has ended. */
#define EVERY_HOST_FUNCTION SIZE_MAX
void run_host_function(Object *stream, CUhostFn function, void *argument);
bool has_ended(size_t host_function);
size_t last_host_function(const Object *stream);
/* Those that have blocked, and were left running. */
extern _Atomic int host_functions_running;
/* What any wait for the device does. */
void complete_work(size_t host_function);

/* capture.c */

extern struct Capture *captures;
CUresult check_unsafe_call(void);
CUresult refuse_while_capturing(Object *stream);
CUresult capture_node(Object *stream, CUgraphNodeParams *params);
CUresult capture_record(Object *stream, Object *event, unsigned flags);
CUresult capture_wait(Object *stream, Object *event, unsigned flags);
CUresult refuse_captured_event(Object *event);
CUresult refuse_to_wait_for_captures(void);
void leave_capture(Object *stream);

/* Memory. Each object owns one window of addresses, above all that Linux maps. */

#define FIRST_ADDRESS (1ull << 48)
#define WINDOW (1ull << 38)
_Static_assert(TOTAL_MEMORY <= WINDOW, "an allocation must fit into its window");

static inline CUdeviceptr window_of(const Object *object) {
    return FIRST_ADDRESS + (object - objects) * WINDOW;
}

static inline bool in_device_range(CUdeviceptr pointer) {
    return pointer - FIRST_ADDRESS < MAX_OBJECTS * WINDOW;
}

static inline Object *window_owner(CUdeviceptr pointer) {
    return in_device_range(pointer) ? &objects[(pointer - FIRST_ADDRESS) / WINDOW] : NULL;
}

/* The `flags` of an allocation. Its `link` is its pool, if it has one. */
enum { MANAGED = 1, REGISTERED = 2, OF_A_GRAPH = 4, IS_FREED = 8, SYNCS_COPIES = 16 };

/* The allocation or the first mapping, if all of the range lies in memory that the driver knows. */
Object *find_memory(CUdeviceptr pointer, size_t size);
Object *find_host_memory(CUdeviceptr pointer, size_t size);
Object *find_mapping(CUdeviceptr pointer, size_t size);
CUdeviceptr address_of(const Object *memory);
CUresult allocate_on_device(Object **memory, size_t size);
CUresult allocate_on_host(Object **memory, size_t size, unsigned flags);
CUresult free_memory(Object *memory);
void destroy_host_memory(Object *memory);
/* Takes so many bytes of the device's memory, or gives them back if negative. */
bool take_device_memory(long long size);
void note_pool_use(Object *pool, long long size);
extern _Atomic unsigned completions;

/* copies.c and fills.c. A graph checks its copies and fills at once, and runs them at each replay. */

CUresult check_copy(const CUDA_MEMCPY3D *copy);
CUresult run_copy(const CUDA_MEMCPY3D *copy);
CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill);
CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill);
/* An array's bytes lie in its window, row after row. Returns its width in bytes. */
size_t array_extent(const Object *array, size_t *height, size_t *depth);

/* contents.c. Bytes move only under `cuda-overhead exec`. */

extern bool has_contents;
CUresult copy_contents(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult fill_contents(CUdeviceptr to, unsigned value, size_t width, size_t count);
void drop_contents(Object *memory);
/* Memory for the host that costs nothing until it is touched, even once it has been spoilt. */
void *host_bytes(size_t size);
void free_host_bytes(void *bytes, size_t size);
void spoil(void *bytes, size_t size, bool is_ours);
/* A launch spoils all memory that any kernel can write. */
void spoil_device_memory(void);
/* Spoils the host memory that holds `pointer`, or with 0 all managed memory. */
void spoil_host_memory(CUdeviceptr pointer);

/* images.c, functions.c and launches.c */

typedef struct {
    uint16_t offset, size;
} Parameter;

/* The `data` of a function or a kernel, whose `number` counts the parameters. The name follows them. */
typedef struct {
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
    unsigned bytes;
    Parameter parameters[];
} Signature;

static inline const char *name_of(const Object *kernel) {
    return (const char *)&((const Signature *)kernel->data)->parameters[kernel->number];
}

CUresult read_image(Object *module, const void *image);
Object *find_kernel(const void *function_or_kernel);
/* Returns a kernel's function, or the function itself. */
Object *function_of(Object *function_or_kernel);
CUresult check_launch(const CUDA_KERNEL_NODE_PARAMS_v3 *launch);
CUresult check_cluster(const Object *kernel, const CUlaunchConfig *config, unsigned *blocks);
int blocks_on_a_multiprocessor(const Object *kernel, int threads, size_t shared_bytes);
/* The address of each argument within `extra`, or NULL. */
const char *packed_arguments(void **extra);
void spoil_what_it_reaches(const CUDA_KERNEL_NODE_PARAMS_v3 *launch);

/* lookup.c */

CUresult unmodelled(const char *name);
/* Set by an audit. It gets the arguments as one struct, as a CUPTI callback does. */
extern EXPORT void (*cuda_overhead_trace)(const char *symbol, const void *arguments, int status);
extern bool only_succeeds;
/* What a function returns if no model runs: success while `only_succeeds`, and else a refusal. */
CUresult no_model(const char *name);

typedef struct {
    const char *name;
    int since;
    void *function, *with_per_thread_stream;
} EntryPoint;
extern const EntryPoint entry_points[]; /* generated: by rising `since`, ended by a NULL name */
extern EntryPoint spares[];             /* generated: with no names yet, ended by a NULL function */
const char *name_of_status(CUresult status); /* generated: NULL if there is no such status */

#endif
