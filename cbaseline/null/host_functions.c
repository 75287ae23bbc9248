/* Functions that a stream or a graph calls on the host.
 *
 * Each runs on a thread of its own, as on a GPU, and the call that queues it waits for it. One that
 * blocks may be waiting for the caller, so after a moment it is left running. Until it ends, its
 * stream is not ready, and copies are refused, since they would overtake it. */
#define _GNU_SOURCE
#include "null.h"
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { PATIENCE_NS = 500 * 1000 * 1000 };
_Atomic int host_functions_running;
_Atomic unsigned completions;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_has_ended = PTHREAD_COND_INITIALIZER;
static _Atomic size_t queued, ended;

typedef struct {
    CUhostFn function;
    void *argument;
    size_t turn;
} Queued;

static void *run_in_turn(void *given) {
    Queued call = *(Queued *)given;
    free(given);
    pthread_mutex_lock(&lock);
    while (ended < call.turn) pthread_cond_wait(&one_has_ended, &lock);
    pthread_mutex_unlock(&lock);
    call.function(call.argument);
    pthread_mutex_lock(&lock);
    ended++;
    host_functions_running--;
    pthread_cond_broadcast(&one_has_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

void run_host_function(Object *stream, CUhostFn function, void *argument) {
    Queued *call = resized(NULL, sizeof *call);
    pthread_mutex_lock(&lock);
    size_t turn = queued++;
    *call = (Queued){function, argument, turn};
    host_functions_running++;
    stream->size = queued;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_in_turn, call)) abort();
    pthread_detach(thread);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += (limit.tv_nsec + PATIENCE_NS) / 1000000000;
    limit.tv_nsec = (limit.tv_nsec + PATIENCE_NS) % 1000000000;
    while (ended == turn && pthread_cond_timedwait(&one_has_ended, &lock, &limit) == 0) continue;
    pthread_mutex_unlock(&lock);
}

bool has_ended(size_t host_function) { return host_function <= ended; }

/* The legacy stream waits for the others. */
size_t last_host_function(const Object *stream) { return stream == &legacy_stream ? queued : stream->size; }

void complete_work(size_t host_function) {
    completions++;
    if (!host_functions_running) return;
    pthread_mutex_lock(&lock);
    for (size_t last = SMALLER(host_function, queued); ended < last;) pthread_cond_wait(&one_has_ended, &lock);
    pthread_mutex_unlock(&lock);
}

MODEL(cuLaunchHostFunc, CUstream handle, CUhostFn function, void *argument) {
    NEED_STREAM(stream, handle);
    REQUIRE(function, INVALID_VALUE);
    if (stream->link)
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {function, argument}});
    run_host_function(stream, function, argument);
    return CUDA_SUCCESS;
}

typedef struct {
    CUstreamCallback function;
    CUstream stream;
    void *argument;
} Callback;

static void call_back(void *given) {
    Callback callback = *(Callback *)given;
    free(given);
    callback.function(callback.stream, CUDA_SUCCESS, callback.argument);
}

MODEL(cuStreamAddCallback, CUstream handle, CUstreamCallback function, void *argument, unsigned flags) {
    NEED_STREAM(stream, handle);
    REQUIRE(function && !flags, INVALID_VALUE);
    if (stream->link) return refuse_while_capturing(stream);
    Callback *callback = resized(NULL, sizeof *callback);
    *callback = (Callback){function, handle, argument};
    run_host_function(stream, call_back, callback);
    return CUDA_SUCCESS;
}
