/* Hands samples to the host through a ring of bytes, in a file that both have mapped.
 *
 * Each process has its own file in the host's folder. Nothing is buffered, so a crash loses nothing,
 * and no descriptor stays open for the program to trip over. A name is sent once, and from then on
 * has a number. */
#include "stacks.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { HEADER_BYTES = 8192, RING_BYTES = 1 << 21, ROOM_FOR_A_SAMPLE = 1 << 17 };
enum { NO_QUESTION, ASKING, ANSWERED, REFUSED };
enum { NAME = 1, NAMES_FORGOTTEN, SAMPLE };

/* As in measure/causes/rings.py. */
typedef struct {
    _Atomic uint64_t written, read, question;
    char python_version[488], program[PATH_MAX];
    PythonLayout layout;
} Header;
_Static_assert(sizeof(Header) <= HEADER_BYTES, "the header has outgrown its pages");

static char folder[PATH_MAX - 64], program[PATH_MAX];
static Header *header;
static uint64_t writing_at;

enum { NAME_SLOTS = 1 << 15, MOST_NAMES = NAME_SLOTS / 2 };
static uint64_t name_hashes[NAME_SLOTS];
static size_t name_count;

const char *program_path(void) { return program; }

bool ring_prepare(void) {
    const char *given = getenv("_CUDA_OVERHEAD_STACKS");
    if (!given || strlen(given) >= sizeof folder || access(given, W_OK)) return false;
    strcpy(folder, given);
    return readlink("/proc/self/exe", program, sizeof program - 1) > 0;
}

static char *append_number(char *at, char before, uint64_t number) {
    *at++ = before;
    for (int shift = 60; shift >= 0; shift -= 4) *at++ = "0123456789abcdef"[number >> shift & 15];
    return at;
}

/* The file is named after the process and the time, since `exec` keeps a process's number. */
static bool is_open(void) {
    static char path[PATH_MAX];
    if (header || !*folder) return header;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char *end = append_number(stpcpy(path, folder), '/', getpid());
    *append_number(end, '-', now.tv_sec * 1000000000ull + now.tv_nsec) = '\0';
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return false;
    void *mapped = MAP_FAILED;
    if (posix_fallocate(file, 0, HEADER_BYTES + RING_BYTES) == 0)
        mapped = mmap(NULL, HEADER_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (mapped == MAP_FAILED) *folder = '\0'; /* the host finds an empty file, and says so */
    else header = mapped;
    return header;
}

static void forget_names(void) {
    memset(name_hashes, 0, sizeof name_hashes);
    name_count = 0;
    native_forget();
}

/* For the child of a fork, which needs a file of its own. */
void ring_forget(void) {
    if (!header) return;
    munmap(header, HEADER_BYTES + RING_BYTES);
    header = NULL, writing_at = 0;
    forget_names();
}

bool ring_ask_for_layout(const char *python_version, PythonLayout *layout) {
    enum { PATIENCE_MS = 60000 };
    if (!is_open()) return false;
    strncpy(header->python_version, python_version, sizeof header->python_version - 1);
    strcpy(header->program, program);
    header->question = ASKING;
    for (int ms = 0; header->question == ASKING && ms < PATIENCE_MS && !access(folder, F_OK); ms++)
        usleep(1000);
    *layout = header->layout;
    return header->question == ANSWERED;
}

static size_t room(void) { return RING_BYTES - (writing_at - header->read); }

static void put(const void *bytes, size_t size) {
    char *ring = (char *)header + HEADER_BYTES;
    size_t at = writing_at % RING_BYTES, to_the_end = RING_BYTES - at < size ? RING_BYTES - at : size;
    memcpy(ring + at, bytes, to_the_end);
    memcpy(ring, (const char *)bytes + to_the_end, size - to_the_end);
    writing_at += size;
}

static void start_record(uint32_t kind, uint32_t size) {
    writing_at = header->written; /* a fault may have cut the last record short */
    put((uint32_t[]){kind, size}, 2 * sizeof(uint32_t));
}

bool ring_begin_sample(void) {
    if (!is_open() || room() < ROOM_FOR_A_SAMPLE) return false;
    if (name_count > MOST_NAMES) {
        forget_names();
        start_record(NAMES_FORGOTTEN, 0);
        header->written = writing_at;
    }
    return true;
}

static uint64_t hash_of(const char *bytes, size_t size) {
    uint64_t hash = size, word;
    for (size_t at = 0; at < size; at += sizeof word) {
        word = 0;
        if (size - at >= sizeof word) memcpy(&word, bytes + at, sizeof word);
        else memcpy(&word, bytes + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 29;
    }
    return hash;
}

/* Numbers start at 1. `character_bytes` is 0 for a path, whose bytes are the file system's. */
uint16_t name_number(const void *characters, size_t length, unsigned character_bytes) {
    size_t size = length * (character_bytes ? character_bytes : 1);
    uint64_t hash = (hash_of(characters, size) + character_bytes) | 1ull << 63;
    size_t slot = hash % NAME_SLOTS;
    while (name_hashes[slot] && name_hashes[slot] != hash) slot = (slot + 1) % NAME_SLOTS;
    if (!name_hashes[slot] && room() > ROOM_FOR_A_SAMPLE / 2) {
        uint16_t about[] = {slot + 1, character_bytes};
        start_record(NAME, sizeof about + size);
        put(about, sizeof about);
        put(characters, size);
        header->written = writing_at;
        name_hashes[slot] = hash, name_count++;
    }
    return name_hashes[slot] ? slot + 1 : UINT16_MAX;
}

void ring_end_sample(const Sample *sample, const Stack *native, const Stack *python) {
    start_record(SAMPLE, sizeof *sample + (native->depth + python->depth) * sizeof(Frame));
    put(sample, sizeof *sample);
    for (size_t n = 0, p = 0; n < native->depth || p < python->depth;) {
        bool is_native_next =
            n < native->depth && (p == python->depth || native->addresses[n] <= python->addresses[p]);
        put(is_native_next ? &native->frames[n++] : &python->frames[p++], sizeof(Frame));
    }
    header->written = writing_at;
}
