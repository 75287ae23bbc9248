/* Gives each thread a timer, and takes a sample of the thread when that sends its signal.
 *
 * Time is divided into ticks. Each tick has one moment, at a random place within it so that no loop
 * can keep step. The moments are the same in every thread and process, so the samples of one tick
 * show who was waiting for whom. */
#include "stacks.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define RESULT(context) (context)->uc_mcontext.gregs[REG_RAX]
#define CALL_NUMBER(context) RESULT(context)
static const unsigned char system_call[] = {0x0f, 0x05};
#elif defined(__aarch64__)
#define PC(context) (context)->uc_mcontext.pc
#define RESULT(context) (context)->uc_mcontext.regs[0]
#define CALL_NUMBER(context) (context)->uc_mcontext.regs[8]
static const unsigned char system_call[] = {0x01, 0x00, 0x00, 0xd4};
#else
#error "Stacks are sampled only on x86-64 and on 64-bit Arm."
#endif

enum {
    MOST_STRIDE = 64,
    NAPS_PER_DOUBLING = 32, /* a thread that sleeps on and on is woken ever more rarely */
    OVERDUE_NS = 250000000,
};

static uint64_t tick_ns, allowed_ns_per_tick;
static bool is_on;
static pthread_key_t at_thread_end;
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

PER_THREAD volatile MaskedCall masked_call;
static PER_THREAD struct {
    bool is_main, has_timer, has_run_python;
    int timer;
    uint32_t id, naps;         /* the samples in a row that have found it asleep */
    uint64_t last_tick, due_ns;
    uint64_t cpu_ns_when_last_awake;
    uintptr_t waiting_at;
    uint32_t usual_handler_ns;
} self;

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static uint64_t moment_ns(uint64_t tick) {
    uint64_t mixed = tick * 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 31) * 0xd6e8feb86659fd93u;
    return tick * tick_ns + (mixed >> 32) % tick_ns;
}

static uint64_t latest_tick(uint64_t now_ns) {
    uint64_t tick = now_ns / tick_ns;
    return moment_ns(tick) <= now_ns ? tick : tick - 1;
}

/* A thread is sampled at every so many ticks: rarely enough to stay within the allowed cost. */
static uint64_t stride(void) {
    uint64_t ticks = 1;
    for (uint32_t naps = NAPS_PER_DOUBLING; ticks < MOST_STRIDE; naps += NAPS_PER_DOUBLING) {
        if (self.naps < naps && self.usual_handler_ns <= ticks * allowed_ns_per_tick) break;
        ticks *= 2;
    }
    return ticks;
}

static void set_timer(uint64_t now_ns) {
    uint64_t ticks = stride();
    self.due_ns = moment_ns((latest_tick(now_ns) / ticks + 1) * ticks);
    struct itimerspec due = {.it_value = {self.due_ns / 1000000000, self.due_ns % 1000000000}};
    syscall(SYS_timer_settime, self.timer, TIMER_ABSTIME, &due, NULL);
}

/* The thread was stopped, or the program has blocked the signal or taken it for itself. */
static bool is_overdue(uint64_t now_ns) { return now_ns > self.due_ns + OVERDUE_NS; }

/* What the signal has interrupted. The kernel steps back to a call that it means to restart. */
static struct {
    ucontext_t *context;
    bool restarts_a_call, has_failed_a_call;
} interrupted;

static void look_for_system_call(void) {
    const char *pc = (const char *)PC(interrupted.context);
    interrupted.restarts_a_call = !memcmp(pc, system_call, sizeof system_call);
    interrupted.has_failed_a_call = (long)RESULT(interrupted.context) == -EINTR &&
                                    !memcmp(pc - sizeof system_call, system_call, sizeof system_call);
}

/* If Ctrl-C comes during a sample, the restart of a wait hides it from Python. The next sample ends
 * the wait as that signal would have. A call that is only about to be made looks like a restart too,
 * so this touches only a wait that the last sample has already found. */
static void let_python_see_its_signal(ucontext_t *context) {
    long call = CALL_NUMBER(context);
    bool is_wait = interrupted.restarts_a_call && (call == SYS_futex || call == SYS_read ||
                   call == SYS_wait4 || call == SYS_waitid || call == SYS_flock || call == SYS_fcntl);
    bool is_same_wait = is_wait && self.waiting_at == (uintptr_t)PC(context);
    self.waiting_at = is_wait ? PC(context) : 0;
    if (is_same_wait && self.is_main && python_has_unhandled_signal()) {
        PC(context) += sizeof system_call;
        RESULT(context) = -EINTR;
    }
}

/* After a long sleep, a sample stands for many ticks. The thread may have worked for few of them. */
static uint32_t ticks_of_work(uint32_t ticks) {
    uint64_t worked_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - self.cpu_ns_when_last_awake;
    return worked_ns / tick_ns + 1 < ticks ? worked_ns / tick_ns + 1 : ticks;
}

static void take_sample(ucontext_t *context, uint64_t now_ns) {
    static Stack native, python;
    uint64_t tick = latest_tick(now_ns);
    interrupted = (__typeof__(interrupted)){.context = context};
    guarded(look_for_system_call);
    bool has_waited = masked_call == A_WAIT || (masked_call && now_ns > self.due_ns + tick_ns);
    bool is_asleep = has_waited || interrupted.restarts_a_call || interrupted.has_failed_a_call ||
                     is_overdue(now_ns);
    let_python_see_its_signal(context);
    /* Without a sample now, the next one stands for these ticks too. */
    if (tick == self.last_tick || !ring_begin_sample() || !python_read(&python)) return;

    bool runs_python = python.depth || (is_python_process() && self.is_main);
    bool is_sleep_telling = runs_python || self.is_main; /* the others' is that of idle pools */
    /* What has called the outermost Python frame is the same in every sample, and dear to read. */
    uintptr_t outermost = python.depth ? python.addresses[python.depth - 1] : UINTPTR_MAX;
    if (is_sleep_telling || !is_asleep) is_asleep |= native_read(PC(context), outermost, &native);
    uint32_t flags = is_asleep * ASLEEP | runs_python * RUNS_PYTHON | has_waited * HAS_WOKEN;
    Sample sample = {tick, self.id, flags, tick - self.last_tick, 0};
    if (!is_asleep && self.naps >= NAPS_PER_DOUBLING) sample.ticks = ticks_of_work(sample.ticks);
    if (is_sleep_telling || !is_asleep) ring_end_sample(&sample, &native, &python);
    self.has_run_python |= runs_python;

    self.last_tick = tick;
    self.naps = is_asleep && !masked_call ? self.naps + 1 : 0; /* a masked wait has ended */
    if (self.naps == 1) self.cpu_ns_when_last_awake = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)number;
    if (info->si_code != SI_TIMER || !self.has_timer) return;
    int error = errno;
    uint64_t start_ns = read_clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&one_at_a_time); /* no interrupted code can hold it */
    guard_begin(&((ucontext_t *)context)->uc_sigmask);
    take_sample(context, start_ns);
    guard_end();
    pthread_mutex_unlock(&one_at_a_time);
    uint64_t end_ns = read_clock_ns(CLOCK_MONOTONIC);
    /* This follows the median, so that a sample which had to page a library in moves it little. */
    uint32_t step_ns = self.usual_handler_ns / 8 + 100;
    bool was_dear = end_ns - start_ns > self.usual_handler_ns || self.usual_handler_ns < step_ns;
    self.usual_handler_ns += was_dear ? step_ns : -step_ns;
    set_timer(end_ns);
    errno = error;
}

bool mask_sample_signal(int how) {
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, SAMPLE_SIGNAL);
    pthread_sigmask(how, &ours, &before);
    return sigismember(&before, SAMPLE_SIGNAL);
}

static void start_this_thread(void) {
    memset(&self, 0, sizeof self);
    self.id = syscall(SYS_gettid);
    self.is_main = self.id == (uint32_t)getpid();
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
    event._sigev_un._tid = self.id;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &self.timer)) return;
    uint64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
    self.last_tick = latest_tick(now_ns), self.has_timer = true;
    pthread_setspecific(at_thread_end, &self);
    mask_sample_signal(SIG_UNBLOCK);
    set_timer(now_ns);
}

static void stop_this_thread(void *unused) {
    (void)unused;
    if (!self.has_timer) return;
    self.has_timer = false;
    syscall(SYS_timer_delete, self.timer);
    uint64_t now_ns = read_clock_ns(CLOCK_MONOTONIC), tick = latest_tick(now_ns);
    if (!self.has_run_python && !is_overdue(now_ns)) return;
    static const Stack nothing;
    Sample last = {tick, self.id, THREAD_ENDS, is_overdue(now_ns) ? tick - self.last_tick : 0, 0};
    pthread_mutex_lock(&one_at_a_time);
    if (ring_begin_sample()) ring_end_sample(&last, &nothing, &nothing);
    pthread_mutex_unlock(&one_at_a_time);
}

typedef struct {
    void *(*function)(void *), *argument;
} Start;

static void *run_thread(void *given) {
    Start start = *(Start *)given;
    free(given);
    start_this_thread();
    return start.function(start.argument);
}

/* A sample is taken on the thread's own stack, so a small stack gets room for it. Returns false if
 * the stack is small and the program has brought it along. */
static bool make_room(const pthread_attr_t **attributes, pthread_attr_t *copy) {
    enum { SMALL_BYTES = 128 << 10, SAMPLE_BYTES = 32 << 10 };
    char *low;
    size_t size;
    if (!*attributes || pthread_attr_getstack(*attributes, (void **)&low, &size)) return true;
    if (!size || size >= SMALL_BYTES) return true;
    if ((uintptr_t)low + size) return false;
    *copy = **attributes, *attributes = copy;
    return !pthread_attr_setstacksize(copy, size + SAMPLE_BYTES);
}

FIND_ORIGINAL(pthread_create)
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument) {
    pthread_attr_t roomier;
    Start *start = is_on && make_room(&attributes, &roomier) ? malloc(sizeof *start) : NULL;
    if (!start) return original_pthread_create()(thread, attributes, function, argument);
    *start = (Start){function, argument};
    int error = original_pthread_create()(thread, attributes, run_thread, start);
    if (error) free(start);
    return error;
}

/* Another thread's sample may have been under way. The fork could not wait for it: that thread may
 * hold a lock of malloc's, which the fork needs. */
static void after_fork_in_child(void) {
    one_at_a_time = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    guard_forget();
    ring_forget();
    start_this_thread();
}

static uint64_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start_process(void) {
    int error = errno;
    tick_ns = setting("_CUDA_OVERHEAD_TICK_NS");
    allowed_ns_per_tick = setting("_CUDA_OVERHEAD_ALLOWED_NS");
    if (tick_ns && ring_prepare() && !pthread_key_create(&at_thread_end, stop_this_thread)) {
        native_prepare();
        python_prepare();
        struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
        sigfillset(&action.sa_mask);
        sigdelset(&action.sa_mask, SIGSEGV);
        sigdelset(&action.sa_mask, SIGBUS);
        sigaction(SAMPLE_SIGNAL, &action, NULL);
        pthread_atfork(NULL, NULL, after_fork_in_child);
        is_on = true;
        start_this_thread();
    }
    errno = error;
}

/* The timer runs on through the other libraries' destructors unless it is overdue. */
__attribute__((destructor)) static void end_process(void) {
    if (is_overdue(read_clock_ns(CLOCK_MONOTONIC))) stop_this_thread(NULL);
}
