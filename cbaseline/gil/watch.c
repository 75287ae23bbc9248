/* Watches the GIL of an audit's worker, into which it is preloaded. worker/work/gil.py is its user. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

/* Weak, because the worker's children inherit this library, and need not be Pythons. */
__attribute__((weak)) int PyGILState_Check(void);
__attribute__((weak)) void *PyEval_SaveThread(void);
__attribute__((weak)) void PyEval_RestoreThread(void *state);

/* However the GIL is released, from an extension or inside the interpreter, CPython signals one
 * condition variable, whether or not any thread waits. So its signals are the releases. */
static pthread_cond_t *gil;
static __thread pthread_cond_t *last_signalled;
static __thread long signals;

int pthread_cond_signal(pthread_cond_t *condition) {
    static int (*real)(pthread_cond_t *);
    /* On x86-64, some versions of glibc would give dlsym an older function of the same name. */
    if (!real) real = dlvsym(RTLD_NEXT, "pthread_cond_signal", "GLIBC_2.3.2");
    if (!real) real = dlsym(RTLD_NEXT, "pthread_cond_signal");
    last_signalled = condition;
    signals += condition == gil;
    return real(condition);
}

/* Whether a release can be seen. */
int find_gil(void) {
    last_signalled = NULL;
    void *state = PyEval_SaveThread();
    gil = last_signalled;
    PyEval_RestoreThread(state);
    return gil != NULL;
}

/* By this thread, so far. */
long releases(void) { return signals; }

/* A callback in Python has the GIL by the time it runs, so these look first. */
void (*on_call)(int held, const char *symbol, const void *arguments, int status);
void (*on_cupti)(int held, int domain, unsigned number, const void *data);

/* Calls that are too many for a callback are only tallied, by the address of their name. */
enum { TALLY_SLOTS = 1024 };
struct {
    const char *symbol;
    long calls;
} tally[TALLY_SLOTS];
int is_tallying;

void relay_call(const char *symbol, const void *arguments, int status) {
    if (on_call) on_call(PyGILState_Check(), symbol, arguments, status);
    for (int slot = 0; is_tallying && slot < TALLY_SLOTS; slot++) {
        if (!tally[slot].symbol) tally[slot].symbol = symbol;
        if (tally[slot].symbol != symbol) continue;
        tally[slot].calls++;
        break;
    }
}

void relay_cupti(__attribute__((unused)) void *user, int domain, unsigned number, const void *data) {
    on_cupti(PyGILState_Check(), domain, number, data);
}
