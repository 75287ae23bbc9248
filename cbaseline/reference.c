#include "twins.h"

/* A chain of dependent multiplications: it follows the core's clock and little else. */
TWIN(reference) {
    unsigned long long state = 1;
    EACH_CALL {
        for (int i = 0; i < 256; i++) {
            state = state * state + 3;
            __asm__ volatile("" : "+r"(state));
        }
    }
}
