/* Stream capture. A capturing stream has the Capture in `link`, and in `extra` the nodes that its next
 * one will follow. An event that was recorded in a capture has those nodes in `extra` too, and the
 * capture's id in `size`. */
#include "graphs.h"
#include <pthread.h>
#include <stdlib.h>

typedef struct Capture {
    Object *graph, *origin;
    Edges streams;
    unsigned long long id;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalid, owns_graph;
    struct Capture *next;
} Capture;

Capture *captures;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PER_THREAD CUstreamCaptureMode thread_mode;
/* The legacy stream's `link` while any stream that it would wait for is capturing. */
static Capture implicit;

static bool holds_up_the_legacy_stream(const Capture *capture) {
    for (size_t i = 0; i < capture->streams.count; i++)
        if (!(((Object *)capture->streams.nodes[i])->flags & CU_STREAM_NON_BLOCKING)) return true;
    return false;
}

static void update_legacy_stream(void) {
    Capture *each = captures;
    while (each && !holds_up_the_legacy_stream(each)) each = each->next;
    legacy_stream.link = each ? &implicit : NULL;
}

/* Invalidates the captures that pass a test, and returns whether there were any. */
static bool invalidate_all(bool (*test)(const Capture *)) {
    bool has_any = false;
    pthread_mutex_lock(&lock);
    for (Capture *each = captures; each; each = each->next)
        if (test(each)) each->is_invalid = has_any = true;
    pthread_mutex_unlock(&lock);
    return has_any;
}

static CUresult invalidate(Capture *capture, CUresult status) {
    if (capture == &implicit) {
        invalidate_all(holds_up_the_legacy_stream);
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    capture->is_invalid = true;
    return status;
}

static CUresult check_usable(Capture *capture) {
    if (capture == &implicit) return invalidate(capture, CUDA_SUCCESS);
    REQUIRE(!capture->is_invalid, STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

static bool forbids_unsafe_calls(const Capture *capture) {
    if (capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    bool is_global = capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture->mode;
    return is_global || pthread_equal(capture->thread, pthread_self());
}

CUresult check_unsafe_call(void) {
    REQUIRE(!invalidate_all(forbids_unsafe_calls), STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

static bool is_of_this_context(const Capture *capture) {
    return !capture->origin->context || capture->origin->context == current_context;
}

CUresult refuse_to_wait_for_captures(void) {
    REQUIRE(!invalidate_all(is_of_this_context), STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult refuse_while_capturing(Object *stream) {
    return invalidate(stream->link, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

static Capture *capture_of_event(const Object *event) {
    pthread_mutex_lock(&lock);
    Capture *each = captures;
    while (each && each->id != event->size) each = each->next;
    pthread_mutex_unlock(&lock);
    return each;
}

CUresult refuse_captured_event(Object *event) {
    Capture *capture = capture_of_event(event);
    return capture ? invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

static void forget_nodes(Object *stream_or_event) {
    if (stream_or_event->kind == STREAM && stream_or_event->link) leave_capture(stream_or_event);
    free_edges(stream_or_event->extra);
    free(stream_or_event->extra);
}

/* Returns the nodes of a stream or an event, emptied. */
static Edges *no_nodes(Object *stream_or_event) {
    if (!stream_or_event->extra) stream_or_event->extra = resized(NULL, sizeof(Edges));
    stream_or_event->finalise = forget_nodes;
    Edges *nodes = stream_or_event->extra;
    nodes->count = 0;
    return nodes;
}

static void add_new(Edges *to, const CUgraphNode *nodes, const CUgraphEdgeData *data, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (place_in(to, nodes[i]) == to->count) add_edge(to, nodes[i], data ? &data[i] : NULL);
}

static CUresult check_members(const Object *graph, const CUgraphNode *nodes, size_t count) {
    REQUIRE(nodes || !count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        REQUIRE(find(nodes[i], GRAPH_NODE) && ((Object *)nodes[i])->owner == graph, INVALID_VALUE);
    return CUDA_SUCCESS;
}

static void join(Capture *capture, Object *stream) {
    no_nodes(stream);
    stream->link = capture;
    pthread_mutex_lock(&lock);
    add_edge(&capture->streams, (CUgraphNode)stream, NULL);
    update_legacy_stream();
    pthread_mutex_unlock(&lock);
}

static void end(Capture *capture, bool keeps_graph) {
    pthread_mutex_lock(&lock);
    Capture **place = &captures;
    while (*place != capture) place = &(*place)->next;
    *place = capture->next;
    for (size_t i = 0; i < capture->streams.count; i++) ((Object *)capture->streams.nodes[i])->link = NULL;
    update_legacy_stream();
    pthread_mutex_unlock(&lock);
    if (capture->owns_graph && !keeps_graph) destroy_handle(capture->graph, GRAPH);
    free_edges(&capture->streams);
    free(capture);
}

void leave_capture(Object *stream) {
    Capture *capture = stream->link;
    if (stream == capture->origin) return end(capture, false);
    pthread_mutex_lock(&lock);
    remove_edge(&capture->streams, (CUgraphNode)stream);
    update_legacy_stream();
    pthread_mutex_unlock(&lock);
}

static CUresult begin(CUstream handle, Object *graph, CUstreamCaptureMode mode) {
    static _Atomic unsigned long long last_id;
    NEED_STREAM(stream, handle);
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    REQUIRE(stream != &legacy_stream, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->link, ILLEGAL_STATE);
    bool owns_graph = !graph;
    if (owns_graph) TRY(create_graph(&graph, NULL));
    Capture *capture = resized(NULL, sizeof *capture);
    pthread_mutex_lock(&lock);
    *capture = (Capture){graph, stream, {0}, ++last_id, mode, pthread_self(), false, owns_graph, captures};
    captures = capture;
    pthread_mutex_unlock(&lock);
    join(capture, stream);
    return CUDA_SUCCESS;
}

MODEL(cuStreamBeginCapture, CUstream handle, CUstreamCaptureMode mode) { return begin(handle, NULL, mode); }

MODEL(cuStreamBeginCaptureToGraph, CUstream handle, CUgraph graph_handle, const CUgraphNode *nodes,
      const CUgraphEdgeData *data, size_t count, CUstreamCaptureMode mode) {
    NEED_VALUE(graph, graph_handle, GRAPH);
    TRY(check_members(graph, nodes, count));
    TRY(begin(handle, graph, mode));
    NEED_STREAM(stream, handle);
    add_new(stream->extra, nodes, data, count);
    return CUDA_SUCCESS;
}

/* Returns whether the origin follows all that the other streams have captured. */
static bool is_joined(const Capture *capture) {
    if (capture->streams.count == 1) return true;
    Edges waiting = {0};
    const Edges *last = capture->origin->extra;
    add_new(&waiting, last->nodes, NULL, last->count);
    EACH_NODE(node, capture->graph) NODE(node)->is_marked = false;
    while (waiting.count) {
        Object *node = find(waiting.nodes[--waiting.count], GRAPH_NODE);
        if (!node || NODE(node)->is_marked) continue;
        NODE(node)->is_marked = true;
        for (size_t i = 0; i < NODE(node)->before.count; i++) add_edge(&waiting, NODE(node)->before.nodes[i], NULL);
    }
    free_edges(&waiting);
    for (size_t i = 0; i < capture->streams.count; i++) {
        last = ((Object *)capture->streams.nodes[i])->extra;
        for (size_t k = 0; k < last->count; k++)
            if (find(last->nodes[k], GRAPH_NODE) && !NODE(last->nodes[k])->is_marked) return false;
    }
    return true;
}

MODEL(cuStreamEndCapture, CUstream handle, CUgraph *graph) {
    NEED_STREAM(stream, handle);
    IF_ASKED(graph, NULL);
    Capture *capture = stream->link;
    REQUIRE(capture && capture != &implicit, ILLEGAL_STATE);
    if (stream != capture->origin) return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->is_invalid) status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture)) status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else IF_ASKED(graph, (CUgraph)capture->graph);
    end(capture, graph && status == CUDA_SUCCESS);
    return status;
}

MODEL(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode) {
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    ANSWER(mode, previous);
}

MODEL(cuStreamIsCapturing, CUstream handle, CUstreamCaptureStatus *status) {
    NEED_STREAM(stream, handle);
    const Capture *capture = stream->link;
    if (!capture) ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE);
    REQUIRE(capture != &implicit, STREAM_CAPTURE_IMPLICIT);
    ANSWER(status, capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

MODEL(cuStreamGetCaptureInfo, CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
      CUgraph *graph, const CUgraphNode **nodes, const CUgraphEdgeData **data, size_t *count) {
    TRY(MODEL_OF(cuStreamIsCapturing)(handle, status));
    REQUIRE(nodes || !data, INVALID_VALUE);
    NEED_STREAM(stream, handle);
    const Capture *capture = *status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? stream->link : NULL;
    const Edges *last = capture ? stream->extra : &(Edges){0};
    IF_ASKED(id, capture ? capture->id : 0);
    IF_ASKED(graph, capture ? (CUgraph)capture->graph : NULL);
    IF_ASKED(nodes, last->nodes);
    IF_ASKED(data, last->data);
    IF_ASKED(count, last->count);
    return CUDA_SUCCESS;
}

MODEL(cuStreamUpdateCaptureDependencies, CUstream handle, CUgraphNode *nodes, const CUgraphEdgeData *data,
      size_t count, unsigned flags) {
    NEED_STREAM(stream, handle);
    REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, INVALID_VALUE);
    REQUIRE(stream->link, ILLEGAL_STATE);
    TRY(check_usable(stream->link));
    TRY(check_members(((Capture *)stream->link)->graph, nodes, count));
    Edges given = {0}; /* they may be the stream's own array */
    add_new(&given, nodes, data, count);
    add_new(flags ? no_nodes(stream) : stream->extra, given.nodes, given.data, given.count);
    free_edges(&given);
    return CUDA_SUCCESS;
}

CUresult capture_node(Object *stream, CUgraphNodeParams *params) {
    Capture *capture = stream->link;
    TRY(check_usable(capture));
    const Edges *last = stream->extra;
    CUgraphNode node;
    TRY(MODEL_OF(cuGraphAddNode)(&node, (CUgraph)capture->graph, last->nodes, last->data, last->count, params));
    add_edge(no_nodes(stream), node, NULL);
    return CUDA_SUCCESS;
}

CUresult capture_record(Object *stream, Object *event, unsigned flags) {
    if (flags) {
        CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {(CUevent)event}};
        return capture_node(stream, &params);
    }
    TRY(check_usable(stream->link));
    const Edges *last = stream->extra;
    add_new(no_nodes(event), last->nodes, last->data, last->count);
    event->size = ((Capture *)stream->link)->id;
    return CUDA_SUCCESS;
}

CUresult capture_wait(Object *stream, Object *event, unsigned flags) {
    Capture *own = stream->link, *others = event->size ? capture_of_event(event) : NULL;
    if (flags) {
        REQUIRE(own, ILLEGAL_STATE);
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {(CUevent)event}});
    }
    if (own) TRY(check_usable(own));
    if (!others) {
        REQUIRE(!event->size, INVALID_VALUE);
        return event->number ? invalidate(own, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    }
    if (stream == &legacy_stream) return invalidate(others, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (own && own != others) return invalidate(own, invalidate(others, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    if (!own) join(others, stream);
    const Edges *last = event->extra;
    add_new(stream->extra, last->nodes, last->data, last->count);
    return CUDA_SUCCESS;
}
