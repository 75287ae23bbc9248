/* Lets the sampler survive a bad pointer, as in a frame that the signal has caught half made.
 *
 * The program may have handlers of its own for faults, and may chain them. So ours is in place only
 * while a sample is taken. */
#include "stacks.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>

static const int faults[] = {SIGSEGV, SIGBUS};
enum { FAULTS = sizeof faults / sizeof *faults };
static struct sigaction programs_own[FAULTS];
static volatile bool is_guarding;
static PER_THREAD sigjmp_buf *volatile way_out;

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    if (way_out) siglongjmp(*way_out, 1);
    /* Another thread has really crashed. It is to do so again once the program's handler is back. */
    while (is_guarding) sched_yield();
    struct sigaction now;
    sigaction(number, NULL, &now);
    /* A program that set its handler during a sample has taken ours for the one to fall back to. */
    if (now.sa_sigaction == on_fault && !is_guarding) signal(number, SIG_DFL);
    if (info->si_code <= 0) raise(number); /* it was sent, so it would not come again by itself */
}

/* The linker sends the unwinder's assertions here. */
_Noreturn void __wrap_abort(void) { siglongjmp(*way_out, 1); }

void guard_begin(const sigset_t *blocked_by_the_program) {
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    is_guarding = true;
    for (size_t i = 0; i < FAULTS; i++) {
        sigaction(faults[i], &ours, &programs_own[i]);
        if (!sigismember(blocked_by_the_program, faults[i])) continue;
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, faults[i]);
        pthread_sigmask(SIG_UNBLOCK, &one, NULL); /* the end of the signal's handler undoes this */
    }
}

void guard_end(void) {
    for (size_t i = 0; i < FAULTS; i++) {
        struct sigaction meanwhile;
        sigaction(faults[i], &programs_own[i], &meanwhile);
        if (meanwhile.sa_sigaction != on_fault) sigaction(faults[i], &meanwhile, NULL);
    }
    is_guarding = false;
}

void guard_forget(void) {
    for (size_t i = 0; i < FAULTS; i++) {
        struct sigaction now;
        sigaction(faults[i], NULL, &now);
        if (now.sa_sigaction == on_fault) sigaction(faults[i], &programs_own[i], NULL);
    }
    is_guarding = false;
}

bool guarded(void (*work)(void)) {
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        way_out = NULL;
        return false;
    }
    way_out = &here;
    work();
    way_out = NULL;
    return true;
}
