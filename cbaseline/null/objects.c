/* Each thread has its own queue of free slots, and takes more a block at a time. */
#include "null.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A freed slot waits behind others before it is reused, so that a stale handle is still refused.
 * A block is whole cache lines, so that the objects of two threads share none. */
enum { QUARANTINE = 16, BLOCK = 32, HOARD = 4096 };
_Alignas(128) Object objects[MAX_OBJECTS];
_Static_assert(BLOCK * sizeof(Object) % 128 == 0, "a block ends inside a cache line");

static PER_THREAD struct {
    Object *oldest, *newest;
    size_t count;
} queue;
static atomic_size_t never_used;
static _Atomic(Object *) handed_back; /* by threads that ended, or that free what others make */
static pthread_key_t at_thread_exit;

static void hand_back(void *unused) {
    if (!queue.count) return;
    queue.newest->next = handed_back;
    while (!atomic_compare_exchange_weak(&handed_back, &queue.newest->next, queue.oldest)) continue;
    queue.count = 0;
}

__attribute__((constructor(101))) static void make_key(void) {
    pthread_key_create(&at_thread_exit, hand_back);
}

static void join_queue(Object *object) {
    object->next = NULL;
    if (queue.count++) {
        queue.newest->next = object;
    } else {
        queue.oldest = object;
        pthread_setspecific(at_thread_exit, object);
    }
    queue.newest = object;
}

static void jump_queue(Object *object) {
    if (!queue.count) return join_queue(object);
    object->next = queue.oldest;
    queue.oldest = object;
    queue.count++;
}

__attribute__((noinline)) static void refill(void) {
    for (Object *next, *slot = atomic_exchange(&handed_back, NULL); slot; slot = next) {
        next = slot->next;
        jump_queue(slot);
    }
    if (queue.count > QUARANTINE) return;
    size_t first = atomic_fetch_add(&never_used, BLOCK);
    for (size_t i = first + BLOCK; i > first && first < MAX_OBJECTS;) jump_queue(&objects[--i]);
}

Object *create(Kind kind, Object *owner) {
    if (queue.count <= QUARANTINE) refill();
    if (queue.count <= QUARANTINE) return NULL;
    Object *object = queue.oldest;
    queue.oldest = object->next;
    queue.count--;
    *object = (Object){.kind = kind, .owner = owner};
    if (owner) {
        object->next = owner->children;
        owner->children = object;
    }
    return object;
}

void destroy(Object *object) {
    while (object->children) destroy(object->children);
    if (object->owner) {
        Object **place = &object->owner->children;
        while (*place != object) place = &(*place)->next;
        *place = object->next;
    }
    free(object->data);
    *object = (Object){.kind = UNUSED};
    if (queue.count >= HOARD) hand_back(NULL);
    join_queue(object);
}

CUresult destroy_handle(const void *handle, Kind kind) {
    NEED(object, handle, kind);
    destroy(object);
    return CUDA_SUCCESS;
}
