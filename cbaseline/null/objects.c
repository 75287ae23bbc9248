#include "null.h"
#include <stdlib.h>

Object objects[MAX_OBJECTS];

/* A freed slot waits behind others before it is reused, so that a stale handle is still refused. */
enum { QUARANTINE = 16 };
static Object *oldest_free, *newest_free;
static size_t free_count, never_used;

Object *create(Kind kind, Object *owner) {
    Object *object;
    if (free_count > QUARANTINE) {
        object = oldest_free;
        oldest_free = object->next;
        free_count--;
    } else if (never_used < MAX_OBJECTS) {
        object = &objects[never_used++];
    } else {
        return NULL;
    }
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
    if (free_count++) newest_free->next = object;
    else oldest_free = object;
    newest_free = object;
}
