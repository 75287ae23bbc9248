/* A program that is compiled with one Python's own headers, and prints its PythonLayout in hex. */
#define Py_BUILD_CORE
#include <Python.h>

#include <internal/pycore_frame.h>
#include <internal/pycore_runtime.h>
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_code.h>
#include <internal/pycore_interpframe_structs.h>
#endif

#include "python_layout.h"

/* The bits that one field of a string's state has. */
#define MASK_OF(field, all_ones)                          \
    ({                                                    \
        PyASCIIObject text;                               \
        memset(&text, 0, sizeof text);                    \
        text.state.field = all_ones;                      \
        uint32_t bits;                                    \
        memcpy(&bits, (void *)&text.state, sizeof bits);  \
        bits;                                             \
    })

int main(void) {
    PythonLayout layout = {
        .version = PY_VERSION_HEX,
        .thread_next = offsetof(PyThreadState, next),
        .thread_id = offsetof(PyThreadState, thread_id),
#if PY_VERSION_HEX < 0x030D0000
        .runtime_has_signal = offsetof(_PyRuntimeState, ceval.signals_pending),
        .thread_frame = offsetof(PyThreadState, cframe),
        .has_cframes = 1,
        .cframe_frame = offsetof(_PyCFrame, current_frame),
        .cframe_previous = offsetof(_PyCFrame, previous),
        .frame_code = offsetof(_PyInterpreterFrame, f_code),
        .frame_instruction = offsetof(_PyInterpreterFrame, prev_instr),
#else
        .runtime_has_signal = offsetof(_PyRuntimeState, signals.is_tripped),
        .thread_frame = offsetof(PyThreadState, current_frame),
        .frame_code = offsetof(_PyInterpreterFrame, f_executable),
        .frame_instruction = offsetof(_PyInterpreterFrame, instr_ptr),
#endif
#if PY_VERSION_HEX < 0x030C0000
        .frame_is_entry = offsetof(_PyInterpreterFrame, is_entry),
#else
        .first_entry_owner = FRAME_OWNED_BY_FRAME_OBJECT + 1,
#endif
#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
        .frame_code_copy = offsetof(_PyInterpreterFrame, tlbc_index),
        .code_copies = offsetof(PyCodeObject, co_tlbc),
        .copies_entries = offsetof(_PyCodeArray, entries),
#endif
        .frame_previous = offsetof(_PyInterpreterFrame, previous),
        .frame_owner = offsetof(_PyInterpreterFrame, owner),
        .object_type = offsetof(PyObject, ob_type),
        .object_size = offsetof(PyVarObject, ob_size),
        .bytes_data = offsetof(PyBytesObject, ob_sval),
        .code_file = offsetof(PyCodeObject, co_filename),
        .code_name = offsetof(PyCodeObject, co_qualname),
        .code_first_line = offsetof(PyCodeObject, co_firstlineno),
        .code_locations = offsetof(PyCodeObject, co_linetable),
        .code_bytecode = offsetof(PyCodeObject, co_code_adaptive),
        .text_length = offsetof(PyASCIIObject, length),
        .text_state = offsetof(PyASCIIObject, state),
        .text_ascii_data = sizeof(PyASCIIObject),
        .text_other_data = sizeof(PyCompactUnicodeObject),
        .text_kind_mask = MASK_OF(kind, 7),
        .text_ascii_mask = MASK_OF(ascii, 1),
        .text_compact_mask = MASK_OF(compact, 1),
    };
    for (size_t i = 0; i < sizeof layout; i++) printf("%02x", ((unsigned char *)&layout)[i]);
    return 0;
}
