/* Tells Callgrind when to count, and forks the worker. Outside Valgrind the marks do nothing. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

enum { START_OVER = 77 };

void instrument(void) { CALLGRIND_START_INSTRUMENTATION; }

/* Clearing and dumping each go through all that has ever run. A count that nobody reads does neither. */
static int is_read = 1;
void set_is_read(int value) { is_read = value; }

void toggle(void) { CALLGRIND_TOGGLE_COLLECT; }
void dump(void) { CALLGRIND_DUMP_STATS; }

void begin(void) {
    if (is_read) CALLGRIND_ZERO_STATS; /* system calls are counted even while collection is off */
    CALLGRIND_TOGGLE_COLLECT;
}

void end(void) {
    CALLGRIND_TOGGLE_COLLECT;
    if (is_read) dump();
}

/* Returns in a child, and again in a new one whenever the last has called `start_over`. The parent
 * stays in here, so no Python runs in it, and every child starts from the very same memory. If a
 * child ends in any other way, the parent ends in that way too. */
void keep_state(void) {
    for (;;) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            return;
        }
        if (child < 0 || waitpid(child, &status, 0) < 0) raise(SIGKILL);
        if (WIFSIGNALED(status)) {
            signal(WTERMSIG(status), SIG_DFL);
            raise(WTERMSIG(status));
        }
        if (WEXITSTATUS(status) != START_OVER) _exit(WEXITSTATUS(status));
    }
}

void start_over(void) { _exit(START_OVER); }

/* If `is_wanted`, returns IN_DETOUR in a child, which must exit, and then whether that succeeded.
 * What the child does leaves no trace in this process. */
enum { NOT_DONE, DONE, IN_DETOUR };

int detour(int is_wanted) {
    int status;
    pid_t child = is_wanted ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return IN_DETOUR;
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) return NOT_DONE;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF) raise(SIGPROF); /* its time was up */
    return status == 0 ? DONE : NOT_DONE;
}
