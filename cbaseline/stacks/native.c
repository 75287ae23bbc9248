/* Unwinds the C stack from inside a signal's handler.
 *
 * The unwinder is a private copy of libgcc's. Its usual way to find a function's unwinding table
 * takes the loader's lock, which the interrupted code may hold. So this file does that search. */
#include "stacks.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

/* The section .eh_frame_hdr, as every current linker writes it. */
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t entries_at;
    uint32_t count;
    struct {
        int32_t function, entry;
    } table[];
} FunctionIndex;
enum { UNSIGNED_32 = 0x03, SIGNED_32_FROM_THE_INDEX = 0x3b };

typedef struct {
    uintptr_t base, start, end;
    const FunctionIndex *index;
    const char *path;
} Binary;

enum { MOST_BINARIES = 256, MOST_LOADED = 100000 };
static Binary met[MOST_BINARIES];
static size_t met_count;
static atomic_bool has_unloaded;

FIND_ORIGINAL(dlclose)
EXPORT int dlclose(void *handle) {
    int status = original_dlclose()(handle);
    has_unloaded = true;
    return status;
}

static Binary described(const struct link_map *map) {
    bool is_program = map == _r_debug.r_map;
    const ElfW(Ehdr) *elf = (void *)map->l_addr;
    const ElfW(Phdr) *segments = is_program ? (void *)getauxval(AT_PHDR) : (char *)elf + elf->e_phoff;
    size_t count = is_program ? getauxval(AT_PHNUM) : elf->e_phnum;
    Binary found = {map->l_addr, UINTPTR_MAX, 0, NULL, is_program ? program_path() : map->l_name};
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = map->l_addr + segments[i].p_vaddr, end = start + segments[i].p_memsz;
        if (segments[i].p_type == PT_GNU_EH_FRAME) found.index = (void *)start;
        if (segments[i].p_type != PT_LOAD) continue;
        if (start < found.start) found.start = start;
        if (end > found.end) found.end = end;
    }
    return found;
}

/* NULL for code that was made at run time. */
static const Binary *binary_at(uintptr_t pc) {
    for (size_t i = 0; i < met_count; i++)
        if (met[i].start <= pc && pc < met[i].end) return &met[i];
    const struct link_map *nearest = NULL, *map = _r_debug.r_map;
    for (size_t i = 0; map && i < MOST_LOADED; map = map->l_next, i++)
        if (map->l_addr <= pc && (!nearest || map->l_addr > nearest->l_addr)) nearest = map;
    if (!nearest) return NULL;
    Binary found = described(nearest);
    if (pc < found.start || pc >= found.end) return NULL;
    met_count %= MOST_BINARIES;
    met[met_count] = found;
    return &met[met_count++];
}

/* What is known of the code at one address. */
typedef struct {
    uintptr_t pc, function;
    const void *unwinding; /* NULL if the binary has none for it */
    Frame frame;
} Place;

static Place searched(uintptr_t pc, const Binary *binary) {
    Place found = {pc, .frame.file = name_number(binary->path, strlen(binary->path), 0)};
    const FunctionIndex *index = binary->index;
    if (!index || index->count_encoding != UNSIGNED_32 ||
        index->table_encoding != SIGNED_32_FROM_THE_INDEX || !index->count)
        return found;
    ptrdiff_t wanted = pc - (uintptr_t)index;
    size_t low = 0;
    for (size_t high = index->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(index->table[middle].function <= wanted ? &low : &high) = middle;
    }
    const struct {
        uint32_t length, common_part, start, code_bytes;
    } *entry = (void *)((char *)index + index->table[low].entry);
    ptrdiff_t inside = wanted - index->table[low].function;
    if (inside < 0 || inside >= (ptrdiff_t)entry->code_bytes) return found;
    found.function = pc - inside, found.unwinding = entry;
    found.frame.position = found.function - binary->base;
    return found;
}

/* A search misses the caches at each step, and would be most of what a sample costs. */
enum { PLACES = 4096 };
static Place places[PLACES];

static const Place *place_at(uintptr_t pc) {
    Place *place = &places[(pc ^ pc >> 12) % PLACES];
    if (place->pc == pc) return place;
    const Binary *binary = binary_at(pc);
    if (binary) *place = searched(pc, binary);
    return binary ? place : NULL;
}

void native_forget(void) {
    if (met_count) memset(places, 0, sizeof places);
    met_count = 0;
}

struct dwarf_eh_bases {
    void *text, *data, *function;
};

/* The unwinder calls this for each frame. */
const void *_Unwind_Find_FDE(void *pc, struct dwarf_eh_bases *bases) {
    const Place *place = place_at((uintptr_t)pc);
    *bases = (struct dwarf_eh_bases){.function = place ? (void *)place->function : NULL};
    return place ? place->unwinding : NULL;
}

static const char *const wait_names[] = {
    "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "sem_wait",
};
enum { WAITS = sizeof wait_names / sizeof *wait_names };
static void *waits[WAITS];

static struct {
    uintptr_t interrupted_pc, last_address;
    Stack *stack;
    bool is_past_handler, is_waiting;
} walk;

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *unused) {
    (void)unused;
    int is_exact;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_exact);
    walk.is_past_handler |= pc == walk.interrupted_pc;
    if (!walk.is_past_handler) return _URC_NO_REASON;
    if (_Unwind_GetCFA(context) > walk.last_address) return _URC_END_OF_STACK;
    pc -= !is_exact; /* a return address may already be the next function's */
    const Place *place = pc ? place_at(pc) : NULL;
    if (!place || walk.stack->depth == MOST_FRAMES) return _URC_END_OF_STACK;
    for (size_t i = 0; i < WAITS; i++) walk.is_waiting |= waits[i] && place->function == (uintptr_t)waits[i];
    walk.stack->addresses[walk.stack->depth] = _Unwind_GetCFA(context);
    walk.stack->frames[walk.stack->depth++] = place->frame;
    return _URC_NO_REASON;
}

static void unwind(void) { _Unwind_Backtrace(on_frame, NULL); }

bool native_read(uintptr_t interrupted_pc, uintptr_t last_address, Stack *stack) {
    if (atomic_exchange(&has_unloaded, false)) native_forget();
    walk = (__typeof__(walk)){interrupted_pc, last_address, stack, false, false};
    stack->depth = 0;
    if (!guarded(unwind)) native_forget(); /* the frames so far stand */
    return walk.is_waiting;
}

void native_prepare(void) {
    for (size_t i = 0; i < WAITS; i++) waits[i] = dlsym(RTLD_NEXT, wait_names[i]);
}
