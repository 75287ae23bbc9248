/* Reads the interrupted thread's Python frames. It calls nothing that locks or allocates, and it
 * copies each name at once, because a code object can be freed before the host reads the sample. */
#include "stacks.h"

#include <pthread.h>

#define FIELD(type, object, name) (*(type const volatile *)((const char *)(object) + layout.name))
#define POINTER(object, name) ((const char *)FIELD(uintptr_t, object, name))

enum { MOST_THREADS = 100000, LONGEST_NAME = 4096, LONGEST_TABLE = 1 << 24, POINTER_TAGS = 3 };

static PythonLayout layout;
static bool is_python, is_readable;
static const char *runtime, *code_type;
static const char *(*first_interpreter)(void), *(*next_interpreter)(const char *);
static const char *(*first_thread)(const char *);

void python_prepare(void) {
    const char *(*version_text)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    is_python = version_text;
    if (!is_python || !ring_ask_for_layout(version_text(), &layout)) return;
    runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    first_interpreter = dlsym(RTLD_DEFAULT, "PyInterpreterState_Head");
    next_interpreter = dlsym(RTLD_DEFAULT, "PyInterpreterState_Next");
    first_thread = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
    is_readable = runtime && code_type && first_interpreter && next_interpreter && first_thread;
}

bool is_python_process(void) { return is_readable; }

bool python_has_unhandled_signal(void) {
    return is_readable && FIELD(int, runtime, runtime_has_signal);
}

static uint16_t number_of_text(const char *text) {
    uint32_t state = FIELD(uint32_t, text, text_state);
    size_t length = FIELD(size_t, text, text_length);
    unsigned character_bytes = (state & layout.text_kind_mask) >> __builtin_ctz(layout.text_kind_mask);
    if (!(state & layout.text_compact_mask) || length > LONGEST_NAME || character_bytes > 4)
        return name_number("?", 1, 1);
    text += state & layout.text_ascii_mask ? layout.text_ascii_data : layout.text_other_data;
    return name_number(text, length, character_bytes);
}

static unsigned take_number(const uint8_t **at) {
    unsigned value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        value |= (unsigned)(**at & 63) << shift;
        if (!(*(*at)++ & 64)) break;
    }
    return value;
}

/* Finds the line and column of an instruction in the code's table of locations. Python's own
 * function for that can take a lock. An instruction with no location gets the one before it. */
static void locate(const char *code, ptrdiff_t instruction, Frame *frame) {
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    const char *table = POINTER(code, code_locations);
    const uint8_t *at = (const uint8_t *)table + layout.bytes_data;
    const uint8_t *end = at + FIELD(size_t, table, object_size) % LONGEST_TABLE;
    frame->position = FIELD(int, code, code_first_line);
    while (instruction >= 0 && at < end) {
        unsigned form = *at >> 3 & 15;
        instruction -= (*at++ & 7) + 1;
        if (form < SAME_LINE) {
            frame->column = form * 8 + (*at >> 4 & 7);
        } else if (form < NO_COLUMNS) {
            frame->position += form - SAME_LINE;
            frame->column = *at;
        } else if (form != NO_LOCATION) {
            unsigned step = take_number(&at);
            frame->position += step & 1 ? -(step >> 1) : step >> 1;
            unsigned column_from_1 = form == LONG_FORM ? (take_number(&at), take_number(&at)) : 0;
            frame->column = column_from_1 ? column_from_1 - 1 : 0;
        }
        while (at < end && !(*at & 128)) at++; /* the top bit starts the next entry */
    }
}

static Frame described(const char *frame, const char *code) {
    const char *bytecode = code + layout.code_bytecode;
    if (layout.frame_code_copy) {
        const char *const *copies = (void *)(POINTER(code, code_copies) + layout.copies_entries);
        bytecode = copies[FIELD(int32_t, frame, frame_code_copy)];
    }
    Frame found = {
        .file = number_of_text(POINTER(code, code_file)),
        .function = number_of_text(POINTER(code, code_name)),
    };
    locate(code, (POINTER(frame, frame_instruction) - bytecode) / 2, &found);
    return found;
}

static Stack *stack;
static bool is_whole;

/* Each run of the interpreter's loop keeps an entry frame, or in 3.11 a _PyCFrame, on the C stack.
 * That address places all the Python frames of the run among the native ones. */
static void read_frames(const char *thread) {
    const char *cframe = POINTER(thread, thread_frame);
    const char *frame = layout.has_cframes ? POINTER(cframe, cframe_frame) : cframe;
    size_t placed = stack->depth;
    for (size_t steps = 0; frame && stack->depth < MOST_FRAMES; steps++) {
        const char *run_at = NULL;
        if (layout.first_entry_owner && FIELD(uint8_t, frame, frame_owner) >= layout.first_entry_owner) {
            run_at = frame;
        } else {
            const char *code = (char *)(FIELD(uintptr_t, frame, frame_code) & ~(uintptr_t)POINTER_TAGS);
            if (POINTER(code, object_type) != code_type) is_whole = false;
            if (!is_whole) return;
            stack->frames[stack->depth] = described(frame, code);
            stack->addresses[stack->depth++] = UINTPTR_MAX;
            if (layout.frame_is_entry && FIELD(bool, frame, frame_is_entry)) {
                run_at = cframe;
                cframe = POINTER(cframe, cframe_previous);
            }
        }
        while (run_at && placed < stack->depth) stack->addresses[placed++] = (uintptr_t)run_at;
        if (steps > 2 * MOST_FRAMES) return; /* a ring of stale entry frames */
        frame = POINTER(frame, frame_previous);
    }
}

/* Python's own way to this thread's state goes through thread-local storage, which can allocate. */
static void read_this_thread(void) {
    size_t steps = 0;
    for (const char *each = first_interpreter(); each; each = next_interpreter(each)) {
        for (const char *thread = first_thread(each); thread; thread = POINTER(thread, thread_next)) {
            if (++steps > MOST_THREADS) return;
            if (FIELD(unsigned long, thread, thread_id) == pthread_self()) read_frames(thread);
        }
        if (++steps > MOST_THREADS) return;
    }
}

bool python_read(Stack *into) {
    stack = into, stack->depth = 0, is_whole = true;
    return !is_readable || (guarded(read_this_thread) && is_whole);
}
