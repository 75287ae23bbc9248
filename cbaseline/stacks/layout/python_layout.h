/* Where one build of CPython keeps what the sampler reads. python_layout.c fills it in. */
#ifndef PYTHON_LAYOUT_H
#define PYTHON_LAYOUT_H

#include <stdint.h>

/* All are offsets into the struct that the name starts with, unless a comment says otherwise. */
typedef struct {
    uint32_t version; /* PY_VERSION_HEX of the headers */
    uint32_t runtime_has_signal;
    uint32_t thread_next, thread_id;
    uint32_t thread_frame; /* before 3.13, it leads to a _PyCFrame */
    uint32_t has_cframes;  /* a flag */
    uint32_t cframe_frame, cframe_previous;
    uint32_t frame_code, frame_previous, frame_instruction, frame_owner;
    uint32_t frame_is_entry;    /* only in 3.11 */
    uint32_t frame_code_copy;   /* only without the GIL, where each thread has its own bytecode */
    uint32_t first_entry_owner; /* from 3.12: the least owner of a frame that is on the C stack */
    uint32_t object_type, object_size, bytes_data;
    uint32_t code_file, code_name, code_first_line, code_locations, code_bytecode;
    uint32_t code_copies, copies_entries;
    uint32_t text_length, text_state, text_ascii_data, text_other_data;
    uint32_t text_kind_mask, text_ascii_mask, text_compact_mask; /* bits of the state */
} PythonLayout;

#endif
