/* Counts a program's driver calls by function, for `cuda-overhead exec --calls`, and lists those of
 * a block for the fixture `driver_calls`.
 *
 * The counts are in a file that every process of the program maps, so none is lost when a process
 * dies. The null driver calls `count_call`. NVIDIA's calls `InitializeInjection`, which subscribes
 * to CUPTI. measure/user_code/call_counts.py makes the file and reads it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 4096, NAME_BYTES = 112 };
typedef struct {
    _Atomic uint64_t hash, calls;
    char name[NAME_BYTES];
} Slot;
static Slot *slots;

__attribute__((constructor)) static void map_counts(void) {
    const char *path = getenv("_CUDA_OVERHEAD_CALLS");
    int file = path ? open(path, O_RDWR) : -1;
    void *mapped = mmap(NULL, SLOTS * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped != MAP_FAILED) slots = mapped;
    if (file >= 0) close(file);
}

/* While any block is open, every call of any thread adds a line with its name. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int open_blocks;
static char *list;
static size_t list_bytes, list_room;

static void add_to_list(const char *name) {
    size_t length = strlen(name);
    pthread_mutex_lock(&list_lock);
    if (list_bytes + length + 1 > list_room) {
        list_room = 2 * (list_room + length + 1);
        if (!(list = realloc(list, list_room))) abort();
    }
    memcpy(list + list_bytes, name, length);
    list_bytes += length + 1;
    list[list_bytes - 1] = '\n';
    pthread_mutex_unlock(&list_lock);
}

/* Returns the list's size, and copies as much from `start` on as there is room for. */
size_t read_list(size_t start, char *out, size_t room) {
    pthread_mutex_lock(&list_lock);
    size_t size = list_bytes;
    if (room && start + room <= size) memcpy(out, list + start, room);
    pthread_mutex_unlock(&list_lock);
    return size;
}

void count_call(const char *name, const void *arguments, int status) {
    (void)arguments, (void)status;
    if (open_blocks) add_to_list(name);
    uint64_t hash = 5381;
    for (const char *at = name; *at; at++) hash = hash * 1099511628211u + (unsigned char)*at;
    for (size_t i = 0; slots && i < SLOTS; i++) {
        Slot *slot = &slots[(hash + i) % SLOTS];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&slot->hash, &found, hash))
            strncpy(slot->name, name, NAME_BYTES - 1);
        else if (found != hash)
            continue;
        slot->calls++;
        return;
    }
}

/* The start of CUpti_CallbackData, and the constants that go with it. */
typedef struct {
    int site;
    const char *name;
} CallbackData;
enum { DRIVER_API = 1, API_ENTER = 0 };

static void on_cupti(void *user, int domain, unsigned number, const CallbackData *data) {
    (void)user, (void)domain, (void)number;
    if (data->site == API_ENTER) count_call(data->name, NULL, 0);
}

static void *cupti, *subscriber;

static int subscribe_to_cupti(void) {
    const char *path = getenv("_CUDA_OVERHEAD_CUPTI");
    if (!(cupti = path && *path ? dlopen(path, RTLD_NOW) : NULL)) return 0;
    int (*subscribe)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
    int (*enable)(unsigned, void *, int) = dlsym(cupti, "cuptiEnableDomain");
    return subscribe && enable && subscribe(&subscriber, on_cupti, NULL) == 0 &&
           enable(1, subscriber, DRIVER_API) == 0;
}

/* A process whose calls cannot be counted says so under a name that no function has. */
int InitializeInjection(void) {
    if (subscriber || subscribe_to_cupti()) return 1;
    count_call("uncounted", NULL, 0);
    return 0;
}

/* The null driver's hook, or NULL for NVIDIA's driver. */
static void **hook_of_null_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, "cuda_overhead_trace") : NULL;
}

/* Returns whether the calls can be listed. CUPTI takes one subscriber, so it is held only while a
 * block is open, unless all calls are being counted. */
int open_block(void) {
    void **hook = hook_of_null_driver();
    if (hook) *hook = count_call;
    else if (!subscriber && !subscribe_to_cupti()) return 0;
    open_blocks++;
    return 1;
}

void close_block(void) {
    if (--open_blocks) return;
    pthread_mutex_lock(&list_lock);
    list_bytes = 0;
    pthread_mutex_unlock(&list_lock);
    if (subscriber && !slots) {
        ((int (*)(void *))dlsym(cupti, "cuptiUnsubscribe"))(subscriber);
        subscriber = NULL;
    }
}
