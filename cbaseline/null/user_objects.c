/* A user object runs its destructor, which is in `extra`, when the last reference in `number` goes.
 * A graph owns a REFERENCE for each that it holds, with that object in `link`. */
#include "graphs.h"
#include <limits.h>

MODEL(cuUserObjectCreate, CUuserObject *handle, void *pointer, CUhostFn destructor, unsigned count,
      unsigned flags) {
    NEED_INIT();
    REQUIRE(handle && destructor && count && count <= INT_MAX, INVALID_VALUE);
    REQUIRE(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, INVALID_VALUE);
    CREATE(user, USER_OBJECT, NULL);
    user->link = pointer;
    user->extra = destructor;
    user->number = count;
    ANSWER(handle, (CUuserObject)user);
}

MODEL(cuUserObjectRetain, CUuserObject handle, unsigned count) {
    NEED_VALUE(user, handle, USER_OBJECT);
    REQUIRE(count && count <= INT_MAX, INVALID_VALUE);
    ADD_ATOMICALLY(user->number, count);
    return CUDA_SUCCESS;
}

MODEL(cuUserObjectRelease, CUuserObject handle, unsigned count) {
    NEED_VALUE(user, handle, USER_OBJECT);
    REQUIRE(count && count <= user->number, INVALID_VALUE);
    if (ADD_ATOMICALLY(user->number, -(long long)count) == 0) {
        CUhostFn destructor = user->extra;
        void *pointer = user->link;
        destroy(user);
        destructor(pointer);
    }
    return CUDA_SUCCESS;
}

static void let_go(Object *reference) {
    if (reference->number) MODEL_OF(cuUserObjectRelease)(reference->link, reference->number);
}

static Object *reference_to(const Object *graph, const void *user) {
    Object *child = graph->children;
    while (child && !(child->kind == REFERENCE && child->link == user)) child = child->next;
    return child;
}

static CUresult hold(Object *graph, Object *user, long long count, bool is_moved) {
    CREATE(reference, REFERENCE, graph);
    reference->link = user;
    reference->number = count;
    reference->finalise = let_go;
    if (!is_moved) ADD_ATOMICALLY(user->number, count);
    return CUDA_SUCCESS;
}

CUresult hold_user_objects(Object *copy, const Object *graph) {
    for (const Object *child = graph->children; child; child = child->next)
        if (child->kind == REFERENCE) TRY(hold(copy, child->link, child->number, false));
    return CUDA_SUCCESS;
}

MODEL(cuGraphRetainUserObject, CUgraph handle, CUuserObject object, unsigned count, unsigned flags) {
    NEED_VALUE(graph, handle, GRAPH);
    NEED_VALUE(user, object, USER_OBJECT);
    REQUIRE(count && count <= INT_MAX && flags <= CU_GRAPH_USER_OBJECT_MOVE, INVALID_VALUE);
    return hold(graph, user, count, flags);
}

MODEL(cuGraphReleaseUserObject, CUgraph handle, CUuserObject object, unsigned count) {
    NEED_VALUE(graph, handle, GRAPH);
    REQUIRE(count && count <= INT_MAX, INVALID_VALUE);
    for (Object *reference; count && (reference = reference_to(graph, object));) {
        unsigned taken = SMALLER(count, reference->number);
        count -= taken;
        if (!(reference->number -= taken)) destroy(reference);
        TRY(MODEL_OF(cuUserObjectRelease)(object, taken));
    }
    return CUDA_SUCCESS;
}
