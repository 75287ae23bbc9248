/* A sampler of stacks, preloaded into every process of a profiled command.
 *
 *   timers.c   gives each thread a timer, and handles its signal
 *   waits.c    keeps that signal from cutting a sleep short
 *   native.c   unwinds the C stack, without a lock
 *   python.c   reads the interpreter's frames
 *   guard.c    lets both survive a bad pointer
 *   ring.c     hands the samples to the host, through a file that outlives a crash
 *
 * measure/causes/rings.py is the other end, and docs/method/sampling.md has the method. */
#ifndef STACKS_H
#define STACKS_H

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "layout/python_layout.h"

#define EXPORT __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
/* Defines original_NAME(), which returns the function that the program would have called without
 * this library. It is looked up at the start, since a signal's handler may be the first to call it. */
#define FIND_ORIGINAL(name)                                   \
    static __typeof__(&name) original_##name(void) {          \
        static void *found;                                   \
        return found ? found : (found = dlsym(RTLD_NEXT, #name)); \
    }                                                         \
    __attribute__((constructor)) static void find_##name(void) { original_##name(); }

/* Its default action is to do nothing, so it cannot kill a program that resets its handlers. */
#define SAMPLE_SIGNAL SIGURG

enum { MOST_FRAMES = 512 }; /* of each kind. A deeper stack loses its outermost frames. */

typedef struct {
    uint16_t file, function; /* numbers from `name_number`. A native frame has no function. */
    uint32_t position;       /* Python's line, or where the native function starts in its file */
    uint32_t column;
} Frame;

/* Innermost first. Each frame has an address on the C stack, by which two stacks are merged. */
typedef struct {
    size_t depth;
    Frame frames[MOST_FRAMES];
    uintptr_t addresses[MOST_FRAMES];
} Stack;

enum { ASLEEP = 1, RUNS_PYTHON = 2, THREAD_ENDS = 4, HAS_WOKEN = 8 };
typedef struct {
    uint64_t tick;
    uint32_t thread, flags;
    uint32_t ticks;      /* how many the sample stands for. At a thread's end: how many were missed. */
    uint32_t unused;
} Sample;

/* timers.c */
typedef enum { NO_CALL, A_WAIT, A_TRANSFER } MaskedCall; /* a transfer need not have waited */
extern PER_THREAD volatile MaskedCall masked_call;
/* Blocks or unblocks the signal, and returns whether it was blocked before. */
bool mask_sample_signal(int how);

/* native.c */
void native_prepare(void);
/* Drops what is remembered of addresses, which includes the numbers of names. */
void native_forget(void);
/* Reads the frames up to that address on the C stack. Returns whether the thread is in one of the C
 * library's waits for another thread. */
bool native_read(uintptr_t interrupted_pc, uintptr_t last_address, Stack *stack);

/* python.c */
void python_prepare(void);
bool is_python_process(void);
/* Returns false if the frames were half made, so that the sample must be dropped. */
bool python_read(Stack *stack);
bool python_has_unhandled_signal(void);

/* guard.c. Only one thread at a time may be between these two. */
void guard_begin(const sigset_t *blocked_by_the_program);
void guard_end(void);
/* For the child of a fork, which may have inherited another thread's guard. */
void guard_forget(void);
/* Returns false if `work` has read a bad address. */
bool guarded(void (*work)(void));

/* ring.c */
bool ring_prepare(void);
void ring_forget(void);
/* Returns false if the host gives none. */
bool ring_ask_for_layout(const char *python_version, PythonLayout *layout);
/* Returns false if there is no room for a sample just now. */
bool ring_begin_sample(void);
uint16_t name_number(const void *characters, size_t length, unsigned character_bytes);
void ring_end_sample(const Sample *sample, const Stack *native, const Stack *python);
const char *program_path(void);

#endif
