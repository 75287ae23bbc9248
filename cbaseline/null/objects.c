/* Each thread has its own queue of free slots, and takes more a block at a time. */
#include "null.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A freed slot waits behind others before it is reused, so that a stale handle is still refused. */
enum { QUARANTINE = 16, BLOCK = 32, HOARD = 4096 };
Object objects[MAX_OBJECTS];

static PER_THREAD struct {
    Object *oldest, *newest;
    size_t count;
    /* Slots that this thread has taken from `handed_back`. They enter the queue a block at a time,
       because a queue of HOARD slots is handed back whole at the next destroy. */
    Object *spare;
} queue;
static atomic_size_t never_used;
static _Atomic(Object *) handed_back; /* by threads that ended, or that free what others make */
static pthread_key_t at_thread_exit;

static void hand_back(void) {
    if (!queue.count) return;
    queue.newest->next = handed_back;
    while (!atomic_compare_exchange_weak(&handed_back, &queue.newest->next, queue.oldest)) continue;
    queue.count = 0;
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

static void queue_a_spare(void) {
    Object *slot = queue.spare;
    queue.spare = slot->next;
    jump_queue(slot);
}

static void hand_back_all(void *unused) {
    while (queue.spare) queue_a_spare();
    hand_back();
}

__attribute__((constructor(101))) static void make_key(void) {
    pthread_key_create(&at_thread_exit, hand_back_all);
}

__attribute__((noinline)) static void refill(void) {
    for (int taken = 0; taken < BLOCK; taken++) {
        if (!queue.spare && !(queue.spare = atomic_exchange(&handed_back, NULL))) break;
        queue_a_spare();
    }
    if (queue.count > QUARANTINE) return;
    size_t first = atomic_fetch_add(&never_used, BLOCK);
    for (size_t i = first + BLOCK; i > first && first < MAX_OBJECTS;) {
        objects[i - 1].id = i;
        jump_queue(&objects[--i]);
    }
}

Object *objects_end(void) { return &objects[SMALLER(never_used, (size_t)MAX_OBJECTS)]; }

static void disown(Object *object) {
    if ((*object->before = object->next)) object->next->before = object->before;
}

void adopt(Object *owner, Object *object) {
    if (object->owner) disown(object);
    object->owner = owner;
    object->before = &owner->children;
    if ((object->next = owner->children)) object->next->before = &object->next;
    owner->children = object;
}

/* A free slot has only its id, which goes up by the number of slots each time that it is used. */
Object *create(Kind kind, Object *owner) {
    if (RARELY(queue.count <= QUARANTINE)) {
        refill();
        if (queue.count <= QUARANTINE) return NULL;
    }
    Object *object = queue.oldest;
    queue.oldest = object->next;
    queue.count--;
    object->kind = kind;
    object->context = current_context;
    object->id += MAX_OBJECTS;
    if (owner) adopt(owner, object);
    return object;
}

void destroy(Object *object) {
    if (object->finalise) object->finalise(object);
    while (object->children) destroy(object->children);
    if (object->owner) disown(object);
    if (object->data) free(object->data);
    object->kind = UNUSED;
    object->flags = object->number = object->size = 0;
    object->data = object->link = object->extra = object->owner = NULL;
    object->finalise = NULL;
    if (RARELY(queue.count >= HOARD)) hand_back();
    join_queue(object);
}

CUresult destroy_handle(const void *handle, Kind kind) {
    NEED(object, handle, kind);
    destroy(object);
    return CUDA_SUCCESS;
}

void *resized(void *memory, size_t bytes) {
    memory = memory ? realloc(memory, bytes ? bytes : 1) : calloc(1, bytes ? bytes : 1);
    if (!memory) abort();
    return memory;
}
