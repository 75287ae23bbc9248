/* Tells Callgrind when to count. Outside Valgrind these do nothing. */
#include <valgrind/callgrind.h>

void instrument(void) { CALLGRIND_START_INSTRUMENTATION; }

void begin(void) { CALLGRIND_TOGGLE_COLLECT; }

void end(void) {
    CALLGRIND_TOGGLE_COLLECT;
    CALLGRIND_DUMP_STATS;
}
