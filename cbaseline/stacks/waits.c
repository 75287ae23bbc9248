/* The calls that fail with EINTR after any signal's handler, even one that asks for a restart.
 *
 * The sampler's signal is held back while they wait. It then arrives before the call returns, so
 * that one sample has the right stack for the whole wait. */
#undef _FORTIFY_SOURCE /* or the headers would define some of these themselves */
#include "stacks.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static void unmask_after(MaskedCall call) {
    int error = errno;
    masked_call = call;
    mask_sample_signal(SIG_UNBLOCK);
    masked_call = NO_CALL;
    errno = error;
}

#define MASKED(call, type, name, parameters, arguments)  \
    FIND_ORIGINAL(name)                                  \
    EXPORT type name parameters {                        \
        bool was_masked = mask_sample_signal(SIG_BLOCK); \
        type result = original_##name() arguments;       \
        if (!was_masked) unmask_after(call);             \
        return result;                                   \
    }
#define WAIT(...) MASKED(A_WAIT, __VA_ARGS__)
#define TRANSFER(...) MASKED(A_TRANSFER, __VA_ARGS__)

/* A copy of the program's set of signals, to which `change` has been applied for ours. */
static const sigset_t *changed(const sigset_t *set, int change(sigset_t *, int), sigset_t *copy) {
    if (!set) return NULL;
    *copy = *set;
    change(copy, SAMPLE_SIGNAL);
    return copy;
}
#define WITH_OURS(set) changed(set, sigaddset, &(sigset_t){0})
#define WITHOUT_OURS(set) changed(set, sigdelset, &(sigset_t){0})

typedef struct timespec Time;
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
int sem_clockwait(sem_t *, clockid_t, const Time *); /* older C libraries lack it */

WAIT(unsigned, sleep, (unsigned s), (s))
WAIT(int, usleep, (useconds_t us), (us))
WAIT(int, nanosleep, (const Time *t, Time *left), (t, left))
WAIT(int, clock_nanosleep, (clockid_t c, int f, const Time *t, Time *left), (c, f, t, left))

WAIT(int, poll, (struct pollfd *p, nfds_t n, int ms), (p, n, ms))
WAIT(int, __poll_chk, (struct pollfd *p, nfds_t n, int ms, size_t size), (p, n, ms, size))
WAIT(int, ppoll, (struct pollfd *p, nfds_t n, const Time *t, const sigset_t *m), (p, n, t, WITH_OURS(m)))
WAIT(int, select, (int n, fd_set *r, fd_set *w, fd_set *e, struct timeval *t), (n, r, w, e, t))
WAIT(int, pselect, (int n, fd_set *r, fd_set *w, fd_set *e, const Time *t, const sigset_t *m),
       (n, r, w, e, t, WITH_OURS(m)))
WAIT(int, epoll_wait, (int f, struct epoll_event *e, int n, int ms), (f, e, n, ms))
WAIT(int, epoll_pwait, (int f, struct epoll_event *e, int n, int ms, const sigset_t *m),
       (f, e, n, ms, WITH_OURS(m)))

WAIT(int, pause, (void), ())
WAIT(int, sigsuspend, (const sigset_t *m), (WITH_OURS(m)))
WAIT(int, sigwait, (const sigset_t *s, int *number), (WITHOUT_OURS(s), number))
WAIT(int, sigwaitinfo, (const sigset_t *s, siginfo_t *i), (WITHOUT_OURS(s), i))
WAIT(int, sigtimedwait, (const sigset_t *s, siginfo_t *i, const Time *t), (WITHOUT_OURS(s), i, t))

WAIT(int, sem_timedwait, (sem_t *s, const Time *t), (s, t))
WAIT(int, sem_clockwait, (sem_t *s, clockid_t c, const Time *t), (s, c, t))
WAIT(int, semop, (int id, struct sembuf *o, size_t n), (id, o, n))
WAIT(int, semtimedop, (int id, struct sembuf *o, size_t n, const Time *t), (id, o, n, t))
WAIT(int, msgsnd, (int id, const void *m, size_t n, int f), (id, m, n, f))
WAIT(ssize_t, msgrcv, (int id, void *m, size_t n, long type, int f), (id, m, n, type, f))

/* These fail on a socket that has a timeout, or return only a part of what was asked for. */
TRANSFER(int, accept, (int s, __SOCKADDR_ARG a, socklen_t *n), (s, a, n))
TRANSFER(int, accept4, (int s, __SOCKADDR_ARG a, socklen_t *n, int f), (s, a, n, f))
TRANSFER(int, connect, (int s, __CONST_SOCKADDR_ARG a, socklen_t n), (s, a, n))
TRANSFER(ssize_t, recv, (int s, void *b, size_t n, int f), (s, b, n, f))
TRANSFER(ssize_t, recvfrom, (int s, void *b, size_t n, int f, __SOCKADDR_ARG a, socklen_t *size),
       (s, b, n, f, a, size))
TRANSFER(ssize_t, recvmsg, (int s, struct msghdr *m, int f), (s, m, f))
TRANSFER(ssize_t, send, (int s, const void *b, size_t n, int f), (s, b, n, f))
TRANSFER(ssize_t, sendto, (int s, const void *b, size_t n, int f, __CONST_SOCKADDR_ARG a, socklen_t size),
       (s, b, n, f, a, size))
TRANSFER(ssize_t, sendmsg, (int s, const struct msghdr *m, int f), (s, m, f))

/* A write to a full pipe returns early with a part, which many a program takes for the whole. */
TRANSFER(ssize_t, write, (int file, const void *b, size_t n), (file, b, n))
