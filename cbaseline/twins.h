/* What a file of twins needs. build.py finds every TWIN, so there is no list to edit. */
#ifndef TWINS_H
#define TWINS_H

#include <cuda.h>
#include <stddef.h>

void twins_fail(const char *call, int status);

/* Python passes bytes for a `const char *`, and an integer or a handle for anything else. */
#define TWIN(name, ...) void twin_##name(long calls, ##__VA_ARGS__)

/* Ends the twin at the first failure, so that an error path is never recorded as a time. */
#define CHECK(call)                              \
    do {                                         \
        int status_ = (int)(call);               \
        if (__builtin_expect(status_ != 0, 0)) { \
            twins_fail(#call, status_);          \
            return;                              \
        }                                        \
    } while (0)

/* For a twin that calls nothing: makes the compiler work out the value, every time. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

#define EACH_CALL for (long call_ = 0; call_ < calls; call_++)
#define REPEAT(call) EACH_CALL CHECK(call)

#endif
