/* Counts a program's driver calls by function, for `cuda-overhead exec --calls`.
 *
 * The counts are in a file that every process of the program maps, so none is lost when a process
 * dies. The null driver calls `count_call`. NVIDIA's calls `InitializeInjection`, which subscribes
 * to CUPTI. measure/user_code/call_counts.py makes the file and reads it. */
#include <dlfcn.h>
#include <fcntl.h>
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

void count_call(const char *name, const void *arguments, int status) {
    (void)arguments, (void)status;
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

static int subscribe_to_cupti(void) {
    const char *path = getenv("_CUDA_OVERHEAD_CUPTI");
    void *cupti = path ? dlopen(path, RTLD_NOW) : NULL, *subscriber;
    if (!cupti) return 0;
    int (*subscribe)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
    int (*enable)(unsigned, void *, int) = dlsym(cupti, "cuptiEnableDomain");
    return subscribe && enable && subscribe(&subscriber, on_cupti, NULL) == 0 &&
           enable(1, subscriber, DRIVER_API) == 0;
}

/* A process whose calls cannot be counted says so under a name that no function has. */
int InitializeInjection(void) {
    if (subscribe_to_cupti()) return 1;
    count_call("uncounted", NULL, 0);
    return 0;
}
